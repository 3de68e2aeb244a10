//! What an earlier release stored opens whole.

use std::collections::BTreeMap;
use std::fs;

use cargo_intelligen::store::files_in;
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

/// Each archive has a library, the whole crate that this release made and fuzzed for it, and the
/// branches that its `coverage` gave for each function. A harness and `intelligen.toml` are edited.
#[test]
fn a_whole_crate_of_each_release_opens_and_reaches_what_it_reached() {
    for release in ["0.2.0", "0.3.0"] {
        let tree = Tree::empty("settings");
        let archive = format!("{}/tests/stored/{release}.tar.xz", env!("CARGO_MANIFEST_DIR"));
        duct::cmd!("tar", "-xf", archive).dir(&tree.root).run().unwrap();
        let inputs = files_in(&tree.root.join("fuzz/corpus"));
        let findings = || {
            let all = tree.json(&["findings"])["findings"].as_array().unwrap().clone();
            Vec::from_iter(
                all.iter().map(|it| format!("{} {} {}", it["id"], it["grade"], it["accepted"])),
            )
        };
        let before = findings();
        assert_eq!(before[0], r#""b7826557" "confirmed" "Known.""#);

        tree.tool(&["init", "--no-trial"]).assert().success();
        let coverage = tree.json(&["coverage"]);
        let reached: BTreeMap<String, u64> =
            serde_json::from_str(&tree.read("reached.json")).unwrap();
        for (name, branches) in reached {
            let now = coverage["functions"]
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["name"] == name)
                .unwrap();
            assert!(
                now["covered"] == true && now["branches"]["covered"].as_u64() >= Some(branches),
                "{release}: {now}"
            );
        }
        assert!(inputs.iter().all(|(file, _)| file.exists()));
        tree.tool(&["repro", "b7826557"]).assert().success().stdout(contains("still happens"));
        assert_eq!(findings(), before);

        let left_out = |function| tree.json(&["explain", function])["skipped"].is_string();
        assert!(left_out("notes_weigh") && left_out("stamp_debug"), "{release}");
        assert!(tree.read("fuzz/fuzz_targets/stamp_make.rs").contains("Ours: a stamp"));
        let config = tree.read("fuzz/intelligen.toml");
        for kept in ["Café rules", "flags = [1, 2]", r#"define = ["STAMPED=1"]"#] {
            assert!(config.contains(kept), "{config}");
        }
    }
}
