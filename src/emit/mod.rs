//! Renders a plan as the source files of a fuzz crate. It reads no files and starts no processes.

mod arguments;
mod c_layer;
mod call;
mod catalog;
mod declared;
mod dictionary;
mod harness;
mod library;
mod syntax;

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::api::Api;
use crate::capture::Bindings;
use crate::contracts::Contract;
use crate::facts::Facts;
use crate::input::Encodings;
use crate::plan::Plan;
use crate::store::Files;
use catalog::Catalog;
pub use declared::DEPENDENCY;

pub fn target_file(name: &str) -> PathBuf {
    format!("fuzz_targets/{name}.rs").into()
}

/// `shipped` are the words of the library's own dictionaries.
pub fn files(
    api: &Api,
    bindings: Option<&Bindings>,
    facts: &Facts,
    plan: &Plan,
    shipped: &BTreeSet<Vec<u8>>,
) -> (Files, Encodings) {
    let catalog = Catalog::new(api, bindings, plan);
    let contracts: Vec<&Contract> = plan.contracts().collect();
    let (steps, encodings) = library::steps(&catalog, plan);
    let shared = [
        ("src/lib.rs", library::root(&catalog)),
        ("src/bindings.rs", api.bindings.clone()),
        ("src/table.rs", library::table(&catalog)),
        ("src/c.rs", library::functions(&catalog)),
        ("src/objects.rs", library::objects(&catalog)),
        ("src/steps.rs", steps),
        ("c/library.h", api.prelude.clone()),
        ("c/callbacks.h", c_layer::callbacks(&catalog)),
        ("c/calls.c", c_layer::calls(&catalog, &contracts)),
    ];
    let mut files: Files =
        shared.into_iter().map(|(path, text)| (path.into(), text.into_bytes())).collect();
    files.extend(
        bindings.map(|_| ("src/declared.rs".into(), declared::thunks(&catalog).into_bytes())),
    );
    for harness in &plan.harnesses {
        files.insert(target_file(&harness.name), harness::target(&catalog, harness).into_bytes());
        files.insert(
            format!("dictionaries/{}.dict", harness.name).into(),
            dictionary::dictionary(harness, facts, shipped).into_bytes(),
        );
    }
    (files, encodings)
}

/// The C for each of `contracts`, for a check that it compiles. An error in the C of the
/// one at position N is reported in a file named `contract-N`.
pub fn c_probe(api: &Api, contracts: &[Contract]) -> String {
    let mut seen = BTreeSet::new();
    let parts = contracts.iter().enumerate().map(|(position, contract)| {
        format!(
            "#line 1 \"contract-{position}\"\n{}",
            c_layer::everything_for(api, contract, &mut seen)
        )
    });
    format!(
        "{}{}{}",
        c_layer::PREAMBLE.replace("#include \"library.h\"", &api.prelude),
        c_layer::CALLBACK_PREAMBLE,
        parts.collect::<String>()
    )
}
