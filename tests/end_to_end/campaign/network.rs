//! A client and a server, fuzzed through the peer that the harness plays.

use predicates::str::contains;
use serde_json::Value;

use super::with;
use crate::common::Tree;

const ENTRIES: [&str; 8] = [
    "courier_greet",
    "courier_ask",
    "courier_look_up",
    "courier_serve",
    "courier_loop",
    "courier_recode",
    "courier_label",
    "courier_stall",
];

#[test]
fn replies_are_input_and_no_wait_or_report_holds_a_run_up() {
    let tree = Tree::copy_of("tests/libraries/courier");
    tree.init_without_trial(&ENTRIES);
    let (stall, others) = ENTRIES.split_last().unwrap();
    let run = tree.tool(&[&["run", "--runs=3000", "--seed=1", "--json"], others].concat()).assert();
    let run: Value = serde_json::from_slice(&run.code(3).get_output().stdout).unwrap();

    for name in others {
        assert!(with(&run["targets"], "name", name)["executions"].as_u64() > Some(1000), "{run:#}");
    }
    let mut found = Vec::from_iter(run["findings"].as_array().unwrap().iter().map(|it| {
        ["function", "kind", "grade", "reach"].map(|key| it[key].as_str().unwrap_or("-")).join(" ")
    }));
    found.sort();
    let expected = [
        "courier_ask global-buffer-overflow confirmed data",
        "courier_greet stack-buffer-overflow confirmed data",
        "courier_label memory-leak confirmed data",
        "courier_look_up global-buffer-overflow confirmed data",
        "courier_recode heap-buffer-overflow confirmed data",
        "courier_serve timeout confirmed data",
    ];
    assert_eq!(found, expected, "{:#}", run["findings"]);

    let stalled = tree.tool(&["run", stall, "--runs=10", "--", "-timeout=1"]).assert();
    stalled.code(1).stderr(contains("courier_stall: it hangs on its first inputs"));
}
