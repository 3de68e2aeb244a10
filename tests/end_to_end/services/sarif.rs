//! SARIF, held against its schema and against what GitHub's code scanning asks besides.

use serde_json::{Value, json};

use super::{Tree, repository};

const LEAK: &str = "9ad4ace5";

fn change_leak(tree: &Tree, key: &str, value: Value) {
    let file = format!("the library/fuzz/findings/{LEAK}/finding.json");
    let mut record: Value = serde_json::from_str(&tree.read(&file)).unwrap();
    record["data"][key] = value;
    tree.write(&file, record.to_string());
}

fn results(tree: &Tree) -> Vec<Value> {
    let write = ["findings", "--fuzz-dir", "the library/fuzz", "--fail-on", "never"];
    tree.tool(&write).args(["--sarif", "out.sarif"]).assert().success();
    tree.sarif_results("out.sarif")
}

fn of<'a>(results: &'a [Value], id: &str) -> Option<&'a Value> {
    results.iter().find(|it| it["partialFingerprints"]["primaryLocationLineHash"] == id)
}

fn place(location: &Value) -> String {
    let physical = &location["physicalLocation"];
    let uri = physical["artifactLocation"]["uri"].as_str().unwrap();
    format!("{uri}:{}", physical["region"]["startLine"])
}

#[test]
fn a_finding_without_frames_is_placed_at_its_functions_declaration() {
    let tree = repository("the library");
    change_leak(&tree, "stack", json!([]));
    let header = tree.read("the library/outline.h");
    let line = header.lines().position(|line| line.contains("outline_check(")).unwrap() + 1;
    let found = place(&of(&results(&tree), LEAK).unwrap()["locations"][0]);
    assert_eq!(found, format!("the%20library/outline.h:{line}"));
}

#[test]
fn a_stack_is_a_flow_from_the_repositorys_root_and_an_accepted_finding_is_left_out() {
    let tree = repository("the library");
    let frame = |file: &str, line: u32| json!({ "file": file, "function": "f", "line": line });
    let stack = [frame("/usr/include/stdio.h", 1), frame("outline.c", 28), frame("outline.c", 9)];
    change_leak(&tree, "stack", json!(stack));
    let shown = results(&tree);
    let leak = of(&shown, LEAK).unwrap();
    assert_eq!(place(&leak["locations"][0]), "the%20library/outline.c:28");
    let flow = leak["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap();
    let flow = Vec::from_iter(flow.iter().map(|it| place(&it["location"])));
    assert_eq!(flow, ["the%20library/outline.c:9", "the%20library/outline.c:28"]);

    let config = "the library/fuzz/intelligen.toml";
    let accepted = format!("\n[[accepted]]\nid = \"{LEAK}\"\nreason = \"It is small.\"\n");
    tree.write(config, tree.read(config) + &accepted);
    assert!(of(&results(&tree), LEAK).is_none());
}
