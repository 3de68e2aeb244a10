use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use cargo_intelligen::project::{Dropped, Project};
use cargo_intelligen::store::files_in;
use predicates::str::contains;
use serde_json::{Value, json};

use crate::common::Tree;

fn strings<'a>(list: &'a Value, key: &str) -> BTreeSet<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

#[test]
fn a_correct_library_full_of_contracts_is_covered_and_never_crashes() {
    let tree = Tree::copy_of("tests/libraries/depot");
    let listed = tree.json(&["init"]);
    assert_eq!(
        strings(&listed["skipped"], "function"),
        ["depot_control", "depot_planned", "depot_set_allocator"].into()
    );
    assert_eq!(strings(&listed["targets"], "kind"), ["entry", "sequence"].into());

    tree.tool(&["run", "--runs", "150000", "--seed", "1", "--jobs", "1"]).assert().success();
    assert_eq!(tree.json(&["findings"])["findings"], json!([]));
    let coverage = tree.json(&["coverage"]);
    let functions = coverage["functions"].as_array().unwrap();
    let missed: BTreeSet<&str> = functions
        .iter()
        .filter(|function| function["covered"] == false)
        .map(|function| function["name"].as_str().unwrap())
        .collect();
    assert_eq!(missed, ["depot_control", "depot_set_allocator"].into());

    // A second `init` keeps what is the user's, and carries the corpus over to a changed contract.
    let entry = format!("fuzz/fuzz_targets/{}.rs", listed["targets"][0]["name"].as_str().unwrap());
    let edited = tree.read(&entry) + "pub static LEFT_OUT: &Step = &steps::depot_set_allocator;\n";
    let manifest = tree.read("fuzz/Cargo.toml") + "# Mine.\n";
    let config = "[functions.depot_load.parameters]\nflags = { values = [0, 2] }\n";
    tree.write(&entry, &edited)
        .write("fuzz/Cargo.toml", &manifest)
        .write("fuzz/intelligen.toml", config)
        .write("fuzz/artifacts/sequence/mine", "kept");
    let committed = files_in(&tree.root.join("fuzz/regression/sequence"));
    let as_finding = |number| tree.root.join(format!("fuzz/findings/{number}/input"));
    for (number, (file, _)) in committed.iter().enumerate() {
        tree.write(as_finding(number).to_str().unwrap(), fs::read(file).unwrap());
    }
    let corpus = || fs::read_dir(tree.root.join("fuzz/corpus/sequence")).unwrap().count();
    let inputs = corpus();
    tree.tool(&["explain", "depot_load"])
        .assert()
        .success()
        .stdout(contains("flags: one of 0, 2\n      evidence: intelligen.toml, line 2"));
    tree.tool(&["init"]).assert().success().stderr(contains("Migrated"));
    assert!(corpus() >= inputs);
    for folder in ["sequence", "regression", "findings"] {
        assert!(tree.root.join("fuzz/corpus-originals").join(folder).is_dir(), "{folder}");
    }
    for (number, (file, _)) in committed.iter().enumerate() {
        assert_eq!(fs::read(as_finding(number)).unwrap(), fs::read(file).unwrap());
    }
    for (path, content) in [
        (entry.as_str(), edited.as_str()),
        ("fuzz/intelligen.toml", config),
        ("fuzz/artifacts/sequence/mine", "kept"),
    ] {
        assert_eq!(tree.read(path), content);
    }
    assert!(tree.read("fuzz/Cargo.toml").contains("# Mine.\n") && corpus() > 0);
}

#[test]
fn a_plain_harness_catches_a_planted_overflow_and_takes_samples_unchanged() {
    let tree = Tree::copy_of("examples/ini");
    let listed = tree.json(&["init"]);
    let target = &listed["targets"][0];
    assert_eq!(target["kind"], "entry");
    let corpus = tree.root.join("fuzz/corpus").join(target["name"].as_str().unwrap());
    let sample = tree.read("samples/server.ini").into_bytes();
    assert!(
        fs::read_dir(&corpus)
            .unwrap()
            .any(|input| fs::read(input.unwrap().path()).unwrap() == sample)
    );

    let output = Command::new(target["binary"].as_str().unwrap())
        .arg(corpus)
        .args(["-runs=500000", "-seed=1"])
        .current_dir(&tree.root)
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        log.contains("AddressSanitizer: heap-buffer-overflow") && log.contains("src/parse.c"),
        "{log}"
    );

    // One that a trial has dropped comes back when it is asked for.
    let name = target["name"].as_str().unwrap();
    let dropped = Dropped { name: name.into(), reason: "it cannot start".into() };
    Project { dir: tree.root.join("fuzz") }.save_dropped(&[dropped]).unwrap();
    assert_eq!(tree.json(&["init", "--no-trial", "--entry", name])["targets"][0]["name"], name);
}
