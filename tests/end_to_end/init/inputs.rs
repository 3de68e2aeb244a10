//! Stored inputs and the user's files outlast changes to the harnesses.

use std::fs;

use cargo_intelligen::store::files_in;
use predicates::str::contains;

use crate::common::Tree;

const INIT: [&str; 4] = ["init", "--no-trial", "--top", "1"];

fn contents(tree: &Tree, folder: &str) -> Vec<Vec<u8>> {
    files_in(&tree.root.join(folder)).into_iter().map(|it| fs::read(it.0).unwrap()).collect()
}

#[test]
fn inputs_follow_a_renamed_function_and_wait_for_an_edited_harness() {
    let tree = Tree::empty("lib");
    let head = "int scan(int mode, int level, const unsigned char *key, unsigned long size)";
    let body = "{ return mode == 5 && level == 7 ? key[0] + key[15] : key[size - 1]; }";
    tree.write("lib.h", format!("{head};\n")).write("lib.c", format!("{head} {body}\n"));
    tree.write("../seeds/first", "first")
        .tool(&INIT)
        .args(["--seeds", "../seeds"])
        .assert()
        .success();
    tree.write("../seeds/second", "second");
    let config =
        tree.read("fuzz/intelligen.toml") + "[functions.scan.parameters]\nsize.values = [16, 32]\n";
    tree.write("fuzz/intelligen.toml", &config);
    let ran = tree.json(&["run", "--runs=20000", "--seed=1"]);
    assert_eq!(ran["findings"], serde_json::json!([]), "the buffer has the length that is allowed");
    assert!(contents(&tree, "fuzz/corpus/scan").contains(&b"second".to_vec()));

    let (harness, corpus) = ("fuzz/fuzz_targets/scan.rs", contents(&tree, "fuzz/corpus/scan"));
    tree.write(harness, tree.read(harness) + "// Mine.\n")
        .write("fuzz/intelligen.toml", config + "mode.values = [5]\n");
    tree.tool(&INIT).assert().success().stderr(contains("kept your changes"));
    assert!(contents(&tree, "fuzz/corpus/scan") == corpus, "the harness still reads `mode`");
    fs::rename(tree.root.join(format!("{harness}.new")), tree.root.join(harness)).unwrap();
    tree.write("fuzz/fuzz_targets/mine.rs", tree.read(harness).replacen("wrote", "began", 1));
    tree.tool(&INIT).assert().success().stderr(contains("Migrated"));
    assert!(tree.read("fuzz/Cargo.toml").contains("mine.rs"));

    let committed = contents(&tree, "fuzz/regression/scan");
    fs::remove_file(tree.root.join("fuzz/fuzz_targets/mine.rs")).unwrap();
    for file in ["lib.h", "lib.c", "fuzz/intelligen.toml"] {
        tree.edit(file, "scan", "search");
    }
    tree.tool(&INIT).assert().success().stderr(contains("no longer a harness, to search"));
    assert!(!committed.is_empty() && contents(&tree, "fuzz/regression/search") == committed);
}
