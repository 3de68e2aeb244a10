//! What an earlier release stored opens whole.

use std::fs;

use predicates::str::contains;

use crate::common::Tree;

/// `tests/stored/0.1.0` has the records, a finding and a corpus that this release left for `examples/ini`.
#[test]
fn the_records_findings_and_corpus_of_0_1_0_are_read_and_kept() {
    let (tree, stored) = (Tree::copy_of("examples/ini"), Tree::copy_of("tests/stored/0.1.0"));
    fs::rename(&stored.root, tree.root.join("fuzz")).unwrap();
    let users_files = || {
        let files =
            ["corpus", "findings"].map(|it| walkdir::WalkDir::new(tree.root.join("fuzz").join(it)));
        Vec::from_iter(files.into_iter().flatten().map(|it| it.unwrap().into_path()))
    };
    let before = users_files();
    assert_eq!(tree.json(&["list"])["targets"][0]["kind"], "entry");
    let finding = &tree.json(&["findings"])["findings"][0];
    assert_eq!(finding["grade"], "confirmed");

    tree.tool(&["init"]).assert().success();
    let id = finding["id"].as_str().unwrap();
    tree.tool(&["repro", id, "--json"])
        .assert()
        .code(3)
        .stdout(contains(r#""outcome": "repeats""#));
    assert!(before.iter().all(|file| file.exists()));
}
