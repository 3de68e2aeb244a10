//! Renders a plan as the source files of a fuzz crate. It reads no files and starts no processes.

mod arguments;
mod c_layer;
mod call;
mod callbacks;
mod catalog;
mod declared;
mod dictionary;
mod harness;
mod interface;
mod library;
pub mod port;
pub mod readings;
mod syntax;

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::api::Api;
use crate::capture::Bindings;
use crate::contracts::Contract;
use crate::edited::Edited;
use crate::facts::Facts;
use crate::input::Encodings;
use crate::plan::Plan;
use crate::store::Files;
use catalog::Catalog;
pub use declared::DEPENDENCY;
pub use interface::checks as interface_checks;

/// Before a function's name, this names its thunk.
pub const THUNK_PREFIX: &str = "intelligen_call_";
pub const RUST_LIBRARY: &str = "src/lib.rs";
pub const C_LAYER: &str = crate::build_support::C_LAYER;
/// The `extern "C"` functions for a C++ API.
pub const BRIDGE: &str = "c/bridge.cpp";
/// The user's own definitions of callbacks, if there are any.
pub const OWN_CALLBACKS: &str = "c/callbacks.h";

pub struct Sources<'a> {
    pub api: &'a Api,
    pub bindings: Option<&'a Bindings>,
    pub facts: &'a Facts,
    /// The words of the library's own dictionaries.
    pub shipped_words: &'a BTreeSet<Vec<u8>>,
    /// Those of [`interface_checks`] that compile.
    pub checks: &'a [String],
    pub own_callbacks: Option<&'a str>,
    pub edited: &'a Edited,
    /// The functions and callbacks whose strings and buffers are not to be read.
    pub unread: &'a BTreeSet<&'a str>,
    /// Each call is to be compared with the same call of a port.
    pub has_port: bool,
}

pub fn target_file(name: &str) -> PathBuf {
    format!("fuzz_targets/{name}.rs").into()
}

pub fn files(plan: &Plan, sources: &Sources) -> (Files, Encodings) {
    let catalog = Catalog::new(sources, plan);
    let (mut files, mut lists) = (Vec::new(), library::Lists::new());
    for harness in &plan.harnesses {
        let words = dictionary::dictionary(harness, sources.facts, sources.shipped_words);
        files.push((target_file(&harness.name), harness::target(&catalog, harness, &mut lists)));
        files.push((format!("dictionaries/{}.dict", harness.name).into(), words));
    }
    // An edited harness outlives its plan. Any call will do for it, since each checks its own objects.
    for used in &sources.edited.lists {
        let plain = plan.steps.iter().filter(|it| !it.contract.is_lazy());
        lists.entry(used.clone()).or_insert_with(|| plain.copied().collect());
    }
    let (root, encodings) = library::root(&catalog, &lists);
    files.extend([
        (RUST_LIBRARY.into(), root),
        ("c/library.h".into(), sources.api.prelude.clone()),
        (C_LAYER.into(), c_layer::calls(&catalog, sources)),
    ]);
    files.extend(crate::api::cxx::source(sources.api).map(|text| (BRIDGE.into(), text)));
    (files.into_iter().map(|(path, text)| (path, text.into_bytes())).collect(), encodings)
}

/// The binary for a harness of the library's own. `source` is its file, from the library's folder.
pub fn own_target(source: &str, has_bindings: bool) -> String {
    let link = if has_bindings { harness::early_link(false) } else { String::new() };
    include_str!("own_target.rs.in")
        .replace("{{link}}", &link)
        .replace("{{source}}", &source.replace(char::is_control, " "))
}

/// The C for each of `contracts`, for a check that it compiles.
pub fn c_parts(contracts: &[Contract], api: &Api) -> Vec<String> {
    let mut seen = BTreeSet::new();
    contracts.iter().map(|contract| c_layer::everything_for(contract, api, &mut seen)).collect()
}

/// A file in which an error in the part at position N is reported for a file named `part-N`.
pub fn c_probe(api: &Api, parts: &[String]) -> String {
    let parts =
        parts.iter().enumerate().map(|(at, part)| format!("#line 1 \"part-{at}\"\n{part}\n"));
    format!("{}\n{}{}", api.prelude, c_layer::preamble(), parts.collect::<String>())
}
