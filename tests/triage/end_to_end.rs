//! From a library's sources to confirmed findings, with no hints.

use predicates::str::contains;

use crate::common::Tree;

#[test]
fn each_defect_is_confirmed_exactly_once() {
    let tree = Tree::copy_of("tests/libraries/defects");
    tree.tool(&["init"]).assert().success();
    tree.tool(&["run", "--runs", "60000", "--seed", "1"]).assert().code(3);

    let listed = tree.json(&["findings"]);
    let findings = listed["findings"].as_array().unwrap();
    let mut found: Vec<_> = findings
        .iter()
        .map(|it| (it["grade"].as_str().unwrap(), it["function"].as_str().unwrap()))
        .collect();
    found.sort_unstable();
    let defects = [
        "archive_first_entry",
        "archive_load_file",
        "archive_load_stream",
        "archive_parse_header",
        "archive_parse_name",
    ];
    assert_eq!(found, defects.map(|function| ("confirmed", function)), "{listed:#}");

    let accept = |it: &serde_json::Value| {
        format!("[[accepted]]\nid = {}\nreason = \"Planted.\"\n", it["id"])
    };
    tree.write("fuzz/intelligen.toml", findings[1..].iter().map(accept).collect::<String>());
    tree.tool(&["test"]).assert().code(3);
    tree.write("fuzz/intelligen.toml", findings.iter().map(accept).collect::<String>());
    tree.tool(&["test"]).assert().success().stdout(contains("confirmed (accepted)"));
}
