//! From a library's sources to confirmed findings, with no hints.

use cargo_intelligen::triage::SURVIVED;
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

#[test]
fn objects_that_are_structs_by_value_or_numbers_show_their_bugs_and_no_others() {
    let tree = Tree::copy_of("tests/libraries/tokens");
    tree.tool(&["init", "--no-trial"]).assert().success();
    let listed = tree.json(&["list"]);
    let parser =
        listed["targets"].as_array().unwrap().iter().find(|it| it["name"] == "shelf_parse");
    assert!(
        parser.unwrap()["calls"].as_array().unwrap().contains(&"shelf_put".into()),
        "{listed:#}"
    );
    let listed = tree.json(&["run", "--runs", "20000", "--seed", "1"]);
    let findings = tree.json(&["findings"])["findings"].as_array().unwrap().clone();
    let mut found = Vec::from_iter(
        findings
            .iter()
            .map(|it| ["function", "grade", "rule"].map(|key| it[key].as_str().unwrap())),
    );
    found.sort_unstable();
    let bug = |function| [function, "confirmed", SURVIVED];
    let doubt = ["place_size", "unconfirmed", "empty-view"];
    assert_eq!(found, [bug("pad_cut"), doubt, bug("shelf_parse"), bug("word_last")], "{listed:#}");

    for (function, line) in [("pad_cut", "int pad = pad_open("), ("word_last", "word it = word_")] {
        let id = &findings.iter().find(|it| it["function"] == function).unwrap()["id"];
        tree.tool(&["repro", id.as_str().unwrap()]).assert().stdout(contains(line));
    }
}

#[test]
fn bugs_behind_globals_an_iterator_and_a_lender_repeat_and_are_confirmed() {
    sequences_confirm("registry", &["chain_next", "registry_add", "script_run"]);
}

#[test]
fn bugs_behind_an_unchecked_index_and_a_counted_reference_are_confirmed() {
    sequences_confirm("orchard", &["shelf_erase", "twig_depth"]);
}

#[test]
fn a_container_gets_callbacks_that_order_and_free_its_elements_but_not_its_own_memory() {
    sequences_confirm("grove", &["free_from"]);
}

fn sequences_confirm(library: &str, planted: &[&str]) {
    let tree = Tree::copy_of(&format!("tests/libraries/{library}"));
    tree.tool(&["init", "--no-trial"]).assert().success();
    let run = tree.json(&["run", "sequence", "--runs=20000", "--seed=1"]);
    let findings = run["findings"].as_array().unwrap().iter();
    let mut found = Vec::from_iter(
        findings.map(|it| ["function", "grade"].map(|key| it[key].as_str().unwrap())),
    );
    found.sort_unstable();
    assert_eq!(found, Vec::from_iter(planted.iter().map(|it| [*it, "confirmed"])), "{run:#}");
}
