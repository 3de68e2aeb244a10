//! The harness of a wrapper's safe API.

use predicates::prelude::PredicateBooleanExt;
use predicates::str::contains;
use serde_json::Value;

use super::column;
use crate::common::Tree;
use crate::common::manual::commands;

const RUN: [&str; 6] = ["run", "safe_api", "--runs", "60000", "--seed", "1"];

#[test]
fn each_unsoundness_is_confirmed_once_by_a_safe_test_and_the_sound_twin_has_none() {
    let tree = Tree::copy_of("tests/libraries/journal");
    tree.type_in(&commands("docs/ffi.md")[..3]);
    let harness = tree.read("intelligen-fuzz/fuzz_targets/safe_api.rs");
    assert!(
        harness.contains("#![forbid(unsafe_code)]")
            && harness.contains("call_journal_letters(this: Lent<"),
        "{harness}"
    );
    tree.tool(&["list"])
        .assert()
        .stdout(contains("journal::Journal::archive: no type is obvious for `A`"));

    let ran = tree.json(&RUN);
    let planted = [
        "Filter::new",
        "Journal::clone",
        "Journal::count",
        "Journal::each",
        "Journal::letters",
        "checksum",
    ];
    assert_eq!(
        column(&ran["findings"], &["call", "grade"]),
        planted.map(|it| format!("journal::{it} confirmed"))
    );
    let about = |call: &str| {
        ran["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["call"] == format!("journal::{call}"))
            .unwrap()
    };
    assert_eq!(about("Journal::each")["kind"], "unwind-into-c");
    assert!(about("checksum")["reason"].as_str().unwrap().contains("The C alone has not shown it"));
    let test =
        std::fs::read_to_string(about("Journal::letters")["reproducer"].as_str().unwrap()).unwrap();
    assert!(
        test.contains("#![forbid(unsafe_code)]\n\n#[test]\n") && test.lines().count() <= 16,
        "{test}"
    );

    // `cargo fuzz` has its own folder, and later commands keep the features.
    assert_cmd::Command::new("cargo")
        .args(["fuzz", "init"])
        .current_dir(&tree.root)
        .assert()
        .success();
    tree.tool(&["init", "--no-trial", "--features", "sound"]).assert().success();
    assert!(
        tree.read("intelligen-fuzz/fuzz_targets/safe_api.rs")
            .contains("call_journal_letters(this: Kept<")
    );
    let ran = tree.json(&RUN);
    assert!(
        ran["findings"].as_array().unwrap().iter().all(|it| it["is_fixed"] == true),
        "{:#}",
        ran["findings"]
    );
    assert_eq!(ran["safe_functions"]["not_called"], Value::from(["journal::Journal::archive"]));
    tree.tool(&["test"])
        .assert()
        .success()
        .stderr(contains("inputs of safe_api").and(contains("Capturing").not()));

    // Its build script does not tell cargo of the C.
    let (file, dies) =
        ("sys/c/journal.c", "__attribute__((constructor)) void die(void) { abort(); }\n");
    let sound = tree.read(file);
    tree.write(file, sound.clone() + dies);
    tree.tool(&["test"]).assert().code(3).stderr(contains("safe_api dies before its first input"));
    tree.write(file, sound);

    tree.write("src/lib.rs", tree.read("src/lib.rs") + "pub fn added() {}\n");
    tree.tool(&["test"]).assert().code(1).stderr(contains("`journal::added` is new"));

    tree.git(&["init"]);
    tree.git(&["add", "Cargo.toml", "src", "sys"]);
    tree.git(&["commit", "-m", "Start"]);
    tree.tool(&["workflow", "--install=--path ."]).assert().success();
    assert!(tree.linted_workflows()[0].contains("cargo intelligen check-ffi --fuzz-dir"));
    tree.tool(&["check-ffi", "--fuzz-dir", "intelligen-fuzz"])
        .assert()
        .success()
        .stdout(contains("journal-sys"));
}
