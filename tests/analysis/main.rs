//! The stages between capture and emission, on C text. No fuzz crate is built here.

#[path = "../common/mod.rs"]
mod common;

mod consumers;
mod contracts;
mod counters;
mod inputs;
mod left_out;
mod manual;
mod members;
mod objects;
mod overrides;
mod plans;
mod programs;
mod protocols;
mod set_up;
mod values;
mod ways_in;

use cargo_intelligen::api::{self, Api};
use cargo_intelligen::capture;
use cargo_intelligen::config::Config;
use cargo_intelligen::contracts::{
    Commands, Contracts, Sources, by_value, handles, ids, infer, inline, methods,
};
use cargo_intelligen::edited::Edited;
use cargo_intelligen::facts::Facts;
use cargo_intelligen::manual::Manual;
use cargo_intelligen::project::{Lesson, Project};
use cargo_intelligen::toolchain::Toolchain;
use common::Tree;

const INCLUDES: &str = "#include <assert.h>\n#include <stdarg.h>\n#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";

struct Analysed {
    tree: Tree,
    library: capture::Library,
    api: Api,
    facts: Facts,
    commands: Commands,
    edited: Edited,
}

fn analyse(header: &str, source: &str) -> Analysed {
    let tree = Tree::empty("lib");
    tree.write("lib.h", format!("{INCLUDES}{header}"))
        .write("lib.c", format!("#include \"lib.h\"\n{source}"));
    analyse_tree(tree)
}

fn analyse_tree(tree: Tree) -> Analysed {
    let mut toolchain = Toolchain::find().unwrap();
    toolchain.wrapper = env!("CARGO_BIN_EXE_cargo-intelligen").into();
    let work = tempfile::tempdir().unwrap();
    let library = capture::capture(
        &tree.root,
        &Default::default(),
        &tree.root.join("fuzz"),
        work.path(),
        &toolchain,
    )
    .unwrap();
    let mut api = api::read(&library, &toolchain).unwrap();
    let wrappers =
        inline::wrappers(&mut api, &library, &work.path().join("wrappers.c"), &toolchain).unwrap();
    let mut facts =
        Facts::gather(&[library.units.clone(), vec![wrappers]].concat(), &toolchain).unwrap();
    methods::declare(&mut api, &mut facts);
    handles::declare(&mut api, &facts);
    by_value::declare(&mut api, &facts);
    ids::declare(&mut api, &mut facts);
    Analysed { tree, library, api, facts, commands: Commands::default(), edited: Edited::default() }
}

impl Analysed {
    /// The contracts under this `intelligen.toml`.
    fn contracts_with(&self, config: &[u8], lessons: &[Lesson]) -> anyhow::Result<Contracts> {
        self.tree.write("fuzz/intelligen.toml", config);
        let config = Config::load(&Project { dir: self.tree.root.join("fuzz") })?;
        infer(&Sources {
            api: &self.api,
            facts: &self.facts,
            manual: &Manual::read(&self.library, &self.api, &self.tree.root.join("fuzz")),
            commands: &self.commands,
            lessons,
            config: &config,
            wanted: &[],
            edited: &self.edited,
            is_all_lazy: false,
        })
    }

    fn contracts(&self) -> Contracts {
        self.contracts_with(b"", &[]).unwrap()
    }
}

/// Checks lines of the form `function: what explain says`, or `function: skipped: reason`. Each needs only be a prefix.
#[track_caller]
fn check(contracts: &Contracts, expected: &str) {
    let mut said: Vec<String> = contracts
        .skipped
        .iter()
        .map(|skipped| format!("{}: skipped: {}", skipped.function, skipped.reason))
        .collect();
    for explained in contracts.callable.iter().map(|contract| contract.explanation()) {
        let terms = explained
            .parameters
            .iter()
            .chain(&explained.result)
            .map(|term| format!("{} is {};", term.name, term.role));
        said.extend(
            terms
                .chain(explained.notes.iter().cloned())
                .map(|line| format!("{}: {line}", explained.function)),
        );
    }
    let missing: Vec<&str> = expected
        .lines()
        .map(str::trim)
        .filter(|line| !said.iter().any(|said| said.starts_with(line)))
        .collect();
    assert!(missing.is_empty(), "missing:\n{}\n\nsaid:\n{}", missing.join("\n"), said.join("\n"));
}
