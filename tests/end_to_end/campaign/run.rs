use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use predicates::str::contains;
use serde_json::Value;

use super::{names, with};
use crate::common::Tree;

pub fn bad_arguments_are_explained(tree: &Tree) {
    tree.tool(&["run", "nothing"]).assert().code(1).stderr(contains("choose from"));
    tree.tool(&["run", "--time", "soon"]).assert().code(2).stderr(contains("such as 60"));
    tree.tool(&["run", "--jobs", "0"]).assert().code(2);
    tree.tool(&["run", "--", "-fork=2"]).assert().code(2).stderr(contains("--jobs"));
}

pub fn a_run_goes_on_after_a_crash_and_keeps_the_function(tree: &Tree) {
    let run = tree.tool(&["run", "--runs", "5000", "--seed", "1", "--json"]).assert().code(3);
    let run: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    for target in run["targets"].as_array().unwrap() {
        assert!(target["executions"].as_u64().unwrap() >= 4000, "{target:#}");
    }
    let sequence = with(&run["targets"], "name", "sequence");
    assert_eq!(sequence["switched_off"], serde_json::json!([]));
    assert!((1..10).contains(&sequence["crashes"].as_u64().unwrap()), "{sequence:#}");
    assert_eq!(sequence["crashes_by_grade"]["confirmed"], sequence["crashes"]);
    assert_eq!(with(&run["findings"], "function", "ledger_last")["grade"], "confirmed");
    assert!((1..=3).contains(&names(tree, "fuzz/artifacts/sequence").len()));
}

pub fn the_same_seed_and_runs_give_the_same_corpus(tree: &Tree, parser: &str) {
    let dir = format!("fuzz/corpus/{parser}");
    let corpus = |seed| {
        for folder in [&dir, "fuzz/regression"] {
            fs::remove_dir_all(tree.root.join(folder)).unwrap();
        }
        tree.json(&["run", parser, "--runs", "3000", "--seed", seed]);
        names(tree, &dir)
    };
    let first = corpus("7");
    assert!(first.len() > 3);
    assert_eq!(first, corpus("7"));
    assert_ne!(first, corpus("8"));
}

pub fn a_corpus_file_that_crashes_is_set_aside(tree: &Tree, parser: &str) {
    tree.write(&format!("fuzz/corpus/{parser}/bad"), "please crash");
    let run = tree.json(&["run", parser, "--runs", "100", "--seed", "1"]);
    assert_eq!(run["crashes"], 1);
    assert!(run["executions"].as_u64().unwrap() >= 100);
    assert_eq!(with(&run["findings"], "function", "ledger_parse")["grade"], "confirmed");
    assert!(!tree.root.join(format!("fuzz/corpus/{parser}/bad")).exists());
    assert_eq!(tree.read(&format!("fuzz/artifacts/{parser}/corpus-bad")), "please crash");
}

pub fn a_crash_left_unexamined_is_met_again(tree: &Tree, parser: &str) {
    tree.write(&format!("fuzz/target/intelligen/incoming/{parser}/crash-1"), "please crash");
    assert_eq!(tree.json(&["run", parser, "--runs", "1", "--seed", "1"])["crashes"], 1);
}

pub fn an_endless_loop_is_a_bug(tree: &Tree, parser: &str) {
    tree.write(&format!("fuzz/corpus/{parser}/slow"), "please hang");
    let run = tree.json(&["run", parser, "--runs=100", "--time=239", "--seed=1"]);
    assert!(run["executions"].as_u64().unwrap() >= 100);
    assert_eq!(with(&run["findings"], "kind", "timeout")["grade"], "confirmed");
    assert!(names(tree, &format!("fuzz/target/intelligen/incoming/{parser}")).is_empty());
}

pub fn an_interrupted_run_finishes_and_a_killed_one_leaves_no_child(tree: &Tree) {
    let run = start_endless_run(tree);
    tree.tool(&["coverage"]).assert().code(1).stderr(contains("another `cargo intelligen`"));
    // SAFETY: it signals our own child, which has not been waited for.
    unsafe { libc::kill(run.id() as i32, libc::SIGINT) };
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    let outcome: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(outcome["interrupted"], true);
    assert!(outcome["second_look"][0]["replayed"].as_u64() > Some(0), "{outcome:#}");
    assert_eq!(fuzzers(tree), 0);

    let mut run = start_endless_run(tree);
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until(|| fuzzers(tree) == 0);
}

fn start_endless_run(tree: &Tree) -> Child {
    let tool = tree.plain_tool(&["run", "--jobs", "2", "--seed", "1", "--json"]);
    let mut command = Command::new(tool.get_program());
    command.args(tool.get_args()).current_dir(&tree.root).stdout(Stdio::piped());
    command.envs(tool.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let run = command.spawn().unwrap();
    wait_until(|| fuzzers(tree) >= 2);
    run
}

/// How many processes run one of this tree's harnesses.
fn fuzzers(tree: &Tree) -> usize {
    let binaries = tree.root.join("fuzz/target/intelligen/address");
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let programs = processes.filter_map(|process| fs::read_link(process.path().join("exe")).ok());
    programs.filter(|program| program.starts_with(&binaries)).count()
}

fn wait_until(condition: impl Fn() -> bool) {
    let is_met = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        condition()
    });
    assert!(is_met, "it did not happen in five minutes");
}
