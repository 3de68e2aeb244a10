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

/// `tests/stored/0.2.0` has a misuse with its lesson, an accepted leak and an edited harness.
#[test]
fn the_findings_of_0_2_0_keep_their_ids_and_only_get_stronger() {
    let (tree, notes) =
        (Tree::copy_of("tests/libraries/outline"), Tree::copy_of("tests/libraries/notes"));
    tree.write("notes.c", notes.read("notes.c")).write("notes.h", notes.read("notes.h"));
    fs::rename(&Tree::copy_of("tests/stored/0.2.0").root, tree.root.join("fuzz")).unwrap();
    let harness = tree.read("fuzz/fuzz_targets/outline_depth.rs");
    let grade = |id: &str| {
        let listed = tree.json(&["findings"]);
        let finding = listed["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["id"] == id)
            .unwrap()
            .clone();
        format!("{} {}", finding["grade"], finding["accepted"])
    };
    assert_eq!(grade("9ad4ace5"), r#""resource" "Known.""#);

    tree.tool(&["init"]).assert().success();
    let run = tree.tool(&["run", "outline_depth", "--runs=100"]).assert();
    run.stdout(contains("called `expect_leftovers`"));
    assert_eq!(grade("9ad4ace5"), r#""confirmed" "Known.""#);
    assert_eq!(grade("fc315063"), r#""misuse" null"#);
    assert!(tree.json(&["explain", "notes_weigh"])["skipped"].is_string());
    assert_eq!(tree.read("fuzz/fuzz_targets/outline_depth.rs"), harness);
}
