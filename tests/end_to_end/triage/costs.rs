//! Leaks and unbounded recursion are bugs, and a campaign finds them by itself.

use predicates::str::contains;

use crate::common::Tree;

#[test]
fn each_leak_and_a_recursion_are_confirmed_and_what_the_harness_holds_is_no_leak() {
    let tree = Tree::copy_of("tests/libraries/outline");
    tree.tool(&["init"]).assert().success();
    let gap = "Leaks in sequence: no destructor is known for `marker`";
    tree.tool(&["list"]).assert().stdout(contains(gap));
    tree.tool(&["run", "--runs=30000", "--seed=1"]).assert().code(3).stdout(contains(gap));

    let listed = tree.json(&["findings"]);
    let findings = listed["findings"].as_array().unwrap();
    let found = findings
        .iter()
        .map(|it| ["grade", "reach", "kind", "function"].map(|key| it[key].as_str().unwrap()));
    let expected = [
        ["confirmed", "data", "stack-overflow", "depth_from"],
        ["confirmed", "data", "memory-leak", "allocate"],
        ["confirmed", "data", "memory-leak", "allocate"],
        ["confirmed", "calls", "memory-leak", "outline_reserve"],
    ];
    assert_eq!(Vec::from_iter(found), expected, "{listed:#}");
    let reproducer = std::fs::read_to_string(findings[0]["reproducer"].as_str().unwrap()).unwrap();
    assert!(reproducer.len() < 2000, "the nesting is written out in {} bytes", reproducer.len());

    let unchecked = tree.tool(&["run", "--runs=10", "--", "-detect_leaks=0"]).assert();
    unchecked.stdout(contains("you passed `detect_leaks=0`"));
}
