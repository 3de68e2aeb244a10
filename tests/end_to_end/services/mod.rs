//! What git, GitHub, cargo and the temporary folder get from us. No test here builds a harness.

mod cargo;
mod repository;
mod sarif;
mod temporary;
mod workflow;

use crate::common::Tree;

/// A repository with a library in the folder `library`, whose stored fuzz crate has findings.
fn repository(library: &str) -> Tree {
    let tree = Tree::empty("repository");
    for (from, to) in [("tests/libraries/outline", ""), ("tests/stored/0.2.0", "fuzz")] {
        std::fs::rename(&Tree::copy_of(from).root, tree.root.join(library).join(to)).unwrap();
    }
    let notes = Tree::copy_of("tests/libraries/notes");
    for name in ["notes.c", "notes.h"] {
        tree.write(&format!("{library}/{name}"), notes.read(name));
    }
    // The stored one accepts the leak.
    tree.write(&format!("{library}/fuzz/intelligen.toml"), "version = 1\n");
    tree.git(&["init"]);
    tree.git(&["add", "--all"]);
    tree
}
