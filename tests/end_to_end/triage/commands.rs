//! `findings`, `repro` and `test`, through the life of a bug.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::Value;

use super::staged::Staged;

#[test]
fn a_bug_fails_the_test_until_it_is_accepted_or_fixed() {
    let Staged { tree, .. } = Staged::new();
    tree.tool(&["findings"]).assert().success().stdout("No findings.\n");
    tree.write("fuzz/corpus/version/a", "closed_files:\x01x")
        .write("fuzz/corpus/version/b", "parse:\x1b[31m much that does not matter \\")
        .write("fuzz/corpus/second_time/c", "parse:\\")
        .write("fuzz/corpus/second_time/d", b"scale:\xff");

    tree.tool(&["test", "--sarif", "out.sarif"]).assert().code(3);
    let listed = tree.json(&["findings"]);
    let [finding] = &listed["findings"].as_array().unwrap()[..] else { panic!("{listed:#}") };
    let text = |key: &str| finding[key].as_str().unwrap();
    let id = text("id");
    assert_eq!(
        [text("grade"), text("kind"), text("function")],
        ["confirmed", "heap-buffer-overflow", "parse"]
    );
    assert_eq!(std::fs::read(text("input")).unwrap(), b"parse:\\");
    let reproducer = std::fs::read_to_string(text("reproducer")).unwrap();
    assert!(reproducer.contains("parse(data, 1, MODE_WIDE, NULL);"), "{reproducer}");
    assert!(reproducer.lines().count() < 12, "{reproducer}");
    let command = reproducer.lines().nth(1).unwrap().split_once(": ").unwrap().1;
    let shown =
        duct::cmd!("sh", "-c", command).dir(&tree.root).stderr_to_stdout().unchecked().read();
    assert!(shown.unwrap().contains("-buffer-overflow"), "{command}");
    let debugged =
        tree.tool(&["repro", id, "--debug"]).write_stdin("backtrace\nkill\nquit\n").assert();
    debugged
        .stdout(predicates::str::is_match(r"(?s)#\d+ [^\n]* parse \(.*pitfalls.c:\d+").unwrap());
    let saved = tree.read(&format!("fuzz/findings/{id}/finding.json"));
    assert!(!saved.contains(tree.root.to_str().unwrap()), "{saved}");

    let sarif: Value = serde_json::from_str(&tree.read("out.sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["level"], "error");
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "pitfalls.c");

    let shown =
        contains("MODE_WIDE").and(contains("parse pitfalls.c:")).and(contains("still happens"));
    tree.tool(&["repro", &id[..4]]).assert().code(3).stdout(shown);
    tree.tool(&["repro", "nothing"])
        .assert()
        .code(1)
        .stderr(contains("there is no finding `nothing`"));

    let source = tree.read("pitfalls.c");
    tree.write("pitfalls.c", format!("/* Every line moves. */\n{source}"));
    assert_eq!(tree.json(&["test"])["findings"].as_array().unwrap().len(), 1);

    tree.write("pitfalls.c", source.replace("&& data[at] ==", "&& at + 1 < size && data[at] =="));
    tree.tool(&["repro", id]).assert().success().stdout(contains("It is gone"));
    tree.tool(&["test"]).assert().success().stdout(contains("confirmed (fixed)"));

    let undefined = tree.json(&["test", "--sanitizer", "undefined"]);
    let overflow = &undefined["findings"][0];
    assert_eq!(
        [&overflow["grade"], &overflow["kind"]],
        ["confirmed", "signed-integer-overflow"],
        "{undefined:#}"
    );

    // The stored finding catches the bug's return, with no corpus to help.
    std::fs::remove_dir_all(tree.root.join("fuzz/corpus")).unwrap();
    tree.write("pitfalls.c", source);
    tree.tool(&["test"]).assert().code(3).stdout(contains("(fixed)").not());
}
