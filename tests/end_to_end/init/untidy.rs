use std::fs;

use predicates::prelude::*;
use predicates::str::contains;

use crate::common::Tree;

/// A workspace above the library, with settings that no fuzzer builds under.
fn surround(tree: &Tree) {
    tree.write("../Cargo.toml", "[workspace]\n[profile.release]\nlto = true\n")
        .write("../.cargo/config.toml", "[build]\ntarget = \"x86_64-unknown-linux-musl\"\n");
}

#[test]
fn awkward_declarations_encodings_and_surroundings_are_all_fuzzed() {
    let tree = Tree::copy_of("tests/libraries/untidy");
    surround(&tree);
    for file in ["untidy.h", "shapes.c"] {
        let text = tree.read(file).replace('\n', "\r\n");
        tree.write(file, [b"\xef\xbb\xbf/* Caf\xe9 */\r\n", text.as_bytes()].concat());
    }
    let listed = tree.json(&["init"]);
    let skipped = listed["skipped"].as_array().unwrap();
    assert_eq!(Vec::from_iter(skipped.iter().map(|it| &it["function"])), ["declared_only"]);
    assert!(listed["targets"].as_array().unwrap().iter().all(|it| it["kind"] != "lazy"));

    // The library is correct. Its C++ hides a dereference from the analysis. An object that is never destroyed is no leak.
    let run = tree.json(&["run", "--runs", "60000", "--seed", "1"]);
    for finding in run["findings"].as_array().unwrap() {
        assert_eq!(finding["rule"], "null-argument", "{finding:#}");
    }
    let coverage = tree.json(&["coverage"]);
    let functions = coverage["functions"].as_array().unwrap().iter();
    let marks =
        Vec::from_iter(functions.filter(|it| it["name"].as_str().unwrap().starts_with("reached_")));
    assert_eq!(marks.len(), 10, "{marks:#?}");
    let missed = Vec::from_iter(marks.iter().filter(|it| it["covered"] == false));
    assert!(missed.is_empty(), "{missed:#?}");

    only_what_changed_is_done_again(&tree);
}

fn only_what_changed_is_done_again(tree: &Tree) {
    let init = |arguments: &[&str]| tree.tool(&[&["init"], arguments].concat()).assert().success();
    init(&[]).stderr(contains("nothing has changed").and(contains("Analysing").not()));

    // Refused once the analysis is done, which spares building anything.
    let refused =
        |more: &[&str]| tree.tool(&[&["init", "--exclude", "*"], more].concat()).assert().code(1);
    refused(&[]).stderr(contains("Analysing").and(contains("Capturing").not()));
    refused(&["--fresh"]).stderr(contains("Capturing"));

    // A change that keeps the file's size and time.
    let source = tree.root.join("codec.c");
    let modified = fs::metadata(&source).unwrap().modified().unwrap();
    tree.write("codec.c", tree.read("codec.c").replace("0xff", "0xfe"));
    fs::File::open(&source).unwrap().set_modified(modified).unwrap();
    refused(&[]).stderr(contains("Capturing"));
}
