//! A lazy harness from the real tool, on the command protocol in `examples/protocol`.

use std::process::Command;

use crate::common::Tree;

/// Fuzzes the lazy harness from its corpus. Gives whether it ran to the end, and its log.
fn fuzz(tree: &Tree) -> (bool, String) {
    let list = tree.json(&["list"]);
    let targets = list["targets"].as_array().unwrap();
    let target = targets.iter().find(|target| target["kind"] == "lazy").expect("no lazy harness");
    let corpus = tree.root.join("fuzz/corpus").join(target["name"].as_str().unwrap());
    std::fs::create_dir_all(&corpus).unwrap();
    let mut fuzzer = Command::new(target["binary"].as_str().unwrap());
    let output = fuzzer
        .arg(corpus)
        .args(["-runs=300000", "-seed=1"])
        .current_dir(&tree.root)
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn a_correct_protocol_is_explored_to_its_depth_and_a_planted_overflow_is_caught() {
    let tree = Tree::copy_of("examples/protocol");
    tree.tool(&["init"]).assert().success();
    let (finished, log) = fuzz(&tree);
    assert!(finished, "{log}");
    let coverage = tree.json(&["coverage"]);
    let functions = coverage["functions"].as_array().unwrap();
    let deepest =
        functions.iter().find(|function| function["name"] == "enter_service_mode").unwrap();
    assert_eq!(deepest["covered"], true, "{coverage}");
    assert_eq!(tree.json(&["findings"])["findings"], serde_json::json!([]));

    tree.write("device.c", tree.read("device.c").replace("BUFFER_SIZE - used", "BUFFER_SIZE"));
    tree.tool(&["init", "--lazy"]).assert().success();
    let (finished, log) = fuzz(&tree);
    assert!(!finished && log.contains("AddressSanitizer: heap-buffer-overflow"), "{log}");
    assert!(log.contains(" in transfer "), "{log}");

    // No caller may be able to make such memory, so the finding says what was invented.
    let crash =
        log.split("Test unit written to ").nth(1).and_then(|rest| rest.lines().next()).unwrap();
    let name = tree.json(&["list"])["targets"][0]["name"].as_str().unwrap().to_owned();
    tree.write(&format!("fuzz/corpus/{name}/crash"), std::fs::read(tree.root.join(crash)).unwrap());
    let replayed = tree.json(&["test"]);
    let findings = replayed["findings"].as_array().unwrap();
    let finding = findings.iter().find(|it| it["function"] == "transfer").unwrap();
    assert_eq!(finding["grade"], "unconfirmed");
    assert!(
        finding["reason"].as_str().unwrap().contains("It needs invented memory for `"),
        "{finding:#}"
    );
}
