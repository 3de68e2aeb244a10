//! A maintainer's week.

use std::fs;

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::json;

use super::Tree;

const OPTIONS: [&str; 4] = ["--define", "TALLY_HASH=3", "--exclude", "tally_debug_*"];
const RUN: [&str; 3] = ["run", "--runs=20000", "--seed=1"];

fn git(tree: &Tree, arguments: &[&str]) -> String {
    duct::cmd("git", arguments).dir(&tree.root).read().unwrap()
}

fn changed_files(tree: &Tree) -> Vec<String> {
    git(tree, &["status", "--porcelain", "--untracked-files"])
        .lines()
        .map(|it| it[3..].to_owned())
        .collect()
}

fn commit(tree: &Tree) {
    tree.git(&["add", "--all"]);
    tree.git(&["commit", "--allow-empty", "--message", "More"]);
}

fn branches(tree: &Tree) -> u64 {
    tree.json(&["coverage"])["totals"]["branches"]["covered"].as_u64().unwrap()
}

#[test]
fn no_step_passes_in_silence_or_leaves_a_stray_change() {
    let (first, clone) = (Tree::copy_of("tests/libraries/tally"), Tree::empty("another place"));
    let bug = find_and_fix_a_bug(&first);
    let reached = branches(&first);
    clone.git(&["clone", first.root.to_str().unwrap(), "."]);
    let tracked = duct::cmd!("git", "grep", "-lF", first.root.parent().unwrap()).dir(&clone.root);
    assert_eq!(tracked.unchecked().read().unwrap(), "", "these hold an absolute path");
    drop(first);

    a_clone_is_tested_and_stays_clean(&clone, reached);
    a_new_function_fails_the_test_until_it_is_taken_up(&clone);

    clone.edit("tally.c", "CHECKS_ESCAPES 1", "CHECKS_ESCAPES 0");
    clone.tool(&["test"]).assert().code(3).stdout(contains(format!("{bug}  confirmed  data")));
    assert_eq!(changed_files(&clone), [&format!("fuzz/findings/{bug}/finding.json"), "tally.c"]);
    commit(&clone);

    a_planted_bug_is_found_in_what_changed(&clone, &bug);
    a_crashing_file_becomes_a_finding(&clone, &bug);
}

fn find_and_fix_a_bug(tree: &Tree) -> String {
    tree.write(".gitignore", "build/\n*.lock\n").git(&["init"]);
    commit(tree);
    tree.tool(&["init", "--no-trial"]).args(OPTIONS).assert().success();
    tree.tool(&["test"]).assert().code(1).stderr(contains("the library was not tested"));
    tree.tool(&RUN).assert().code(3);
    let findings = tree.json(&["findings"]);
    let [finding] = &findings["findings"].as_array().unwrap()[..] else { panic!("{findings:#}") };

    tree.edit("tally.c", "CHECKS_ESCAPES 0", "CHECKS_ESCAPES 1");
    tree.tool(&RUN).assert().success().stdout(contains("confirmed (fixed)"));
    commit(tree);
    finding["id"].as_str().unwrap().to_owned()
}

fn a_clone_is_tested_and_stays_clean(clone: &Tree, reached: u64) {
    assert!(!clone.root.join("fuzz/corpus").exists());
    let inputs = clone.json(&["test"])["inputs"].as_u64().unwrap();
    assert!((1..10).contains(&inputs), "{inputs}");
    // The inputs are chosen by edges, and the optimiser leaves none for a branch that it can compute.
    assert!((reached - 1..=reached).contains(&branches(clone)));
    for command in ["test", "findings", "report", "list"] {
        clone.tool(&[command]).assert().success();
    }
    // Someone else's `init` has the options, and gives the same harnesses.
    clone.tool(&["init"]).assert().success();
    assert_eq!(changed_files(clone), [""; 0]);

    let config = clone.read("fuzz/intelligen.toml");
    clone.write(
        "fuzz/intelligen.toml",
        format!("{config}[[accepted]]\nid = \"0000beef\"\nreason = \"Old.\"\n"),
    );
    clone.tool(&["findings"]).assert().stderr(contains("`0000beef`, which matches no finding"));
    clone.write("fuzz/intelligen.toml", config);

    for cache in ["model.json", "stamps.json", "written.json"] {
        clone.write(&format!("fuzz/target/intelligen/{cache}"), "{ damaged");
    }
    clone.tool(&["list"]).assert().success().stdout(contains("tally_line"));
}

fn a_new_function_fails_the_test_until_it_is_taken_up(clone: &Tree) {
    let head = "int tally_words(const char *text)";
    clone.write("tally.h", clone.read("tally.h") + head + ";\n");
    let body = " {\n    int count = 0;\n    for (; *text; text++)\n        count += *text == ' ';\n    return count;\n}\n";
    clone.write("tally.c", clone.read("tally.c") + head + body);
    commit(clone);
    let refusal = contains("`tally_words` is new").and(contains("run `cargo intelligen init`"));
    clone.tool(&["test"]).assert().code(1).stderr(refusal);
    assert_eq!(changed_files(clone), [""; 0]);

    clone.tool(&["init"]).assert().success();
    assert!((2..=4).contains(&changed_files(clone).len()), "{:?}", changed_files(clone));
    clone.git(&["stash", "--include-untracked"]);
    clone.tool(&RUN).assert().success();
    assert!(clone.read("fuzz/c/calls.c").contains("intelligen_call_tally_words"));
    commit(clone);
    clone.tool(&["test"]).assert().success();
    assert_eq!(changed_files(clone), [""; 0]);
}

fn a_planted_bug_is_found_in_what_changed(clone: &Tree, old_bug: &str) {
    let planted = "    if (percent == 101 && percent < 0)
        return -1;
    if (percent == 37) {
        volatile int *steps = malloc(4 * sizeof *steps);
        steps[value % 8 == 5 ? 4 : 0] = percent;
        free((void *)steps);
    }
    if (percent < 0 ||";
    clone.edit("tally.c", "    if (percent < 0 ||", planted);
    clone
        .tool(&["run", "--since", "nothing"])
        .assert()
        .code(1)
        .stderr(contains("no commit `nothing`"));
    let run = clone.json(&[&RUN[..], &["--since", "HEAD"]].concat());
    let confirmed =
        run["findings"].as_array().unwrap().iter().filter(|it| it["grade"] == "confirmed");
    let (old, new): (Vec<_>, Vec<_>) = confirmed.partition(|it| it["id"] == old_bug);
    assert_eq!(
        (old.len(), new.len(), &new[0]["function"]),
        (1, 1, &json!("tally_scale")),
        "{run:#}"
    );
    assert_eq!(run["since"]["new_findings"], json!([new[0]["id"]]));
    assert_eq!(run["since"]["unreached"], json!({ "tally.c": [28] }));
    assert_eq!(run["since"]["reached"], json!({ "tally.c": [27, 29, 30, 31, 32, 33] }));
}

fn a_crashing_file_becomes_a_finding(clone: &Tree, bug: &str) {
    let record = format!("fuzz/findings/{bug}/finding.json");
    clone.write(&record, "<<<<<<< ours");
    clone
        .tool(&["findings"])
        .assert()
        .code(1)
        .stderr(contains(format!("{record} is damaged; restore it")));
    assert_eq!(clone.read(&record), "<<<<<<< ours");

    fs::remove_dir_all(clone.root.join("fuzz/findings")).unwrap();
    let file = "../clusterfuzz-testcase-minimized-tally_line-1234";
    clone.write(file, "12#\\");
    let shown = contains("confirmed").and(contains("in tally_line")).and(contains("reproducer.c"));
    clone.tool(&["repro", file]).assert().code(3).stdout(shown);
    clone.tool(&["repro", "../absent"]).assert().code(1).stderr(contains("is no file"));
}
