//! No finding and no lesson hides a later, stronger crash, and no record is lost.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::Value;

use crate::common::Tree;

fn set(tree: &Tree, switch: &str, value: u8) {
    let source = tree.read("notes.c");
    tree.write(
        "notes.c",
        source.replace(&format!("{switch} {}", 1 - value), &format!("{switch} {value}")),
    );
}

/// The findings in `function`, as `test` leaves them.
fn tested(tree: &Tree, function: &str) -> Vec<Value> {
    let all = tree.json(&["test"])["findings"].as_array().unwrap().clone();
    all.into_iter().filter(|it| it["function"] == function).collect()
}

/// The path has a quote, which must make no difference.
fn notes(entry: &str) -> Tree {
    let mut tree = Tree::copy_of("tests/libraries/notes");
    let quoted = tree.root.with_file_name("a \"quoted\" (path)");
    std::fs::rename(&tree.root, &quoted).unwrap();
    tree.root = quoted;
    tree.init_without_trial(&[entry]);
    tree
}

#[test]
fn a_weak_finding_hides_no_overflow_on_its_line_and_replaces_no_fixed_one() {
    let tree = notes("notes_expand");
    tree.write("fuzz/corpus/notes_expand/huge", "NG\x01x")
        .write("fuzz/corpus/notes_expand/long", "N \x01xy");
    let [weak] = &tested(&tree, "notes_expand")[..] else { panic!() };
    assert_eq!(weak["grade"], "resource");
    tree.tool(&["findings"]).assert().success();
    tree.tool(&["findings", "--fail-on", "resource"]).assert().code(3);
    let remark = |table: &str| format!("[[{table}]]\nid = {}\nreason = \"Known.\"\n", weak["id"]);
    tree.write("fuzz/intelligen.toml", remark("real"));
    tree.tool(&["findings"]).assert().code(3).stdout(contains("confirmed (by you)"));
    tree.tool(&["findings", "--fail-on", "never"]).assert().success();
    tree.write("fuzz/intelligen.toml", remark("accepted"));

    set(&tree, "CHECKS_ROOM", 0);
    let [strong, _] = &tested(&tree, "notes_expand")[..] else { panic!() };
    assert_eq!([&strong["grade"], &strong["kind"]], ["confirmed", "heap-buffer-overflow"]);
    tree.tool(&["findings"]).assert().code(3);
    let folder = format!("fuzz/findings/{}", strong["id"].as_str().unwrap());
    let evidence =
        || ["input", "calls.json", "reproducer.c"].map(|it| tree.read(&format!("{folder}/{it}")));
    let before = evidence();

    set(&tree, "CHECKS_ROOM", 1);
    std::fs::remove_dir_all(tree.root.join("fuzz/findings").join(weak["id"].as_str().unwrap()))
        .unwrap();
    tree.tool(&["test"])
        .assert()
        .success()
        .stdout(contains("confirmed (fixed)").and(contains("resource")));
    assert_eq!(evidence(), before);

    std::fs::remove_dir_all(tree.root.join("fuzz/corpus")).unwrap();
    set(&tree, "CHECKS_ROOM", 0);
    tree.tool(&["test"]).assert().code(3);
}

#[test]
fn a_finding_keeps_its_id_where_an_earlier_release_had_another_name_for_its_function() {
    let tree = notes("notes_expand");
    set(&tree, "CHECKS_ROOM", 0);
    tree.write("fuzz/corpus/notes_expand/long", "N \x01xy");
    let [found] = &tested(&tree, "notes_expand")[..] else { panic!() };
    let folder = |id: &str| tree.root.join("fuzz/findings").join(id);
    std::fs::rename(folder(found["id"].as_str().unwrap()), folder("0123abcd")).unwrap();
    let record = "fuzz/findings/0123abcd/finding.json";
    let renamed = tree.read(record).replace("\"notes_expand\",", "\"other\",");
    tree.write(record, renamed.replace("\"notes_expand ", "\"other "));

    let listed = tree.json(&["test"]);
    let [kept] = &listed["findings"].as_array().unwrap()[..] else { panic!("{listed:#}") };
    assert_eq!((&kept["id"], &kept["is_fixed"]), (&"0123abcd".into(), &false.into()));
}

#[test]
fn a_lesson_lapses_with_its_finding_or_its_code_and_hides_nothing_afterwards() {
    let tree = notes("notes_expand");
    std::fs::remove_file(tree.root.join("fuzz/intelligen.toml")).unwrap();
    set(&tree, "CHECKS_MEMORY", 1);
    let is_left_out = || tree.json(&["explain", "notes_weigh"])["skipped"].is_string();
    let learn = || {
        let init = tree.tool(&["init", "--fresh"]).assert().success();
        init.stderr(contains("`notes_weigh` is left out"))
            .stdout(contains("misused the library in 1 way"));
        assert!(is_left_out());
    };
    learn();
    tree.tool(&["findings"]).assert().stdout(contains("notes_weigh").not());
    tree.tool(&["findings", "--misuse"]).assert().success().stdout(contains("in notes_weigh"));

    std::fs::remove_dir_all(tree.root.join("fuzz/findings")).unwrap();
    assert!(!is_left_out());
    learn();
    // It warns again, so it had forgotten.
    learn();

    set(&tree, "TAKES_ANY_SCALE", 1);
    tree.tool(&["explain", "notes_weigh"]).assert().stderr(contains("Forgot"));
    assert_eq!(tested(&tree, "notes_weigh")[0]["is_fixed"], true);
    let run = tree.tool(&["run", "--runs=30000", "--seed=1"]).assert().code(3);
    run.stdout(contains("heap-buffer-overflow in notes_weigh"));
}
