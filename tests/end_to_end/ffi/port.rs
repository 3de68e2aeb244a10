//! A C library against its port to Rust.

use predicates::str::contains;

use super::column;
use crate::common::Tree;
use crate::common::manual::commands;

const RUN: [&str; 5] = ["run", "--runs", "10000", "--seed", "1"];

#[test]
fn each_difference_is_found_and_addresses_padding_and_the_cs_own_bug_are_none() {
    let tree = Tree::copy_of("tests/libraries/runs");
    tree.tool(&["init", "--port", "nowhere"])
        .assert()
        .code(1)
        .stderr(contains("give its crate's folder with --port"));
    assert!(
        tree.type_in(&commands("docs/ffi.md")[3..5])
            .contains("runs-rs, which has 8 of 9 functions")
    );
    let findings = &tree.json(&RUN)["findings"];
    let kinds = Vec::from_iter(column(findings, &["function", "kind", "grade"]));
    assert_eq!(
        kinds,
        [
            "runs_counter_total port-differs confirmed",
            "runs_digest port-differs confirmed",
            "runs_encode port-differs confirmed",
            "runs_kind heap-buffer-overflow confirmed",
            "runs_kind port-crashes confirmed",
        ]
    );
    let encoding =
        findings.as_array().unwrap().iter().find(|it| it["function"] == "runs_encode").unwrap();
    let shown = tree.tool(&["repro", encoding["id"].as_str().unwrap()]).assert().code(3);
    shown.stdout(
        predicates::str::is_match(r"(?s)its output\nC: .*\\003.*\nport: .*\\004.*It still happens")
            .unwrap(),
    );

    tree.tool(&["init", "--no-trial", "--port-features", "faithful"]).assert().success();
    let mut run = tree.json(&RUN);
    assert!(run["compared"].as_u64() > Some(1000), "{run:#}");
    let mut findings = run["findings"].take();
    findings.as_array_mut().unwrap().retain(|it| it["is_fixed"] == false);
    assert_eq!(column(&findings, &["kind"]), ["heap-buffer-overflow"]);

    tree.init_without_trial(&["runs_counter_is_empty"]);
    let vain = tree.tool(&["run", "--runs=100", "--fail-on", "never"]).assert();
    vain.code(1).stderr(contains("no input was compared with the port"));
}
