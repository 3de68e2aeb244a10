//! A C++ library, from its sources to findings and to OSS-Fuzz.

use std::path::Path;

use assert_cmd::Command;
use cargo_intelligen::export::image::{Builder, Sanitizer};
use cargo_intelligen::export::{Export, check};
use cargo_intelligen::project::Project;
use cargo_intelligen::toolchain::Toolchain;
use predicates::str::contains;

use crate::common::Tree;

const RUN: [&str; 5] = ["run", "--runs", "40000", "--seed", "1"];

#[test]
fn the_bug_behind_each_kind_of_interface_is_confirmed_once_under_its_own_name() {
    let tree = Tree::copy_of("tests/libraries/atlas");
    tree.tool(&["init"]).assert().success();
    tree.tool(&RUN).assert().code(3);

    let listed = tree.json(&["findings"]);
    let mut found = listed["findings"].as_array().unwrap().clone();
    found.sort_by_key(|it| it["function"].to_string());
    let graded =
        found.iter().map(|it| [&it["grade"], &it["function"]].map(|it| it.as_str().unwrap()));
    let planted = ["Grid::label", "Route::measure", "Track::load", "draw", "minutes", "read_north"];
    let planted = planted.map(|it| format!("atlas::{it}"));
    assert_eq!(
        Vec::from_iter(graded),
        planted.each_ref().map(|it| ["confirmed", it.as_str()]),
        "{listed:#}"
    );

    let folder = format!("fuzz/findings/{}", found[1]["id"].as_str().unwrap());
    let reproducer = tree.read(&format!("{folder}/reproducer.cpp"));
    assert!(reproducer.contains("atlas::Route::begin()") && reproducer.contains("->measure("));
    assert!(!reproducer.contains("intelligen_"), "{reproducer}");

    tree.tool(&["rank"]).assert().success().stdout(contains("atlas::read_scale"));
    let overloads = tree.tool(&["explain", "atlas::Grid::label"]).assert();
    overloads.stderr(contains("atlas::Grid::label(int)"));
    let list = tree.json(&["list"]).to_string();
    assert!(list.contains("atlas::survey") && list.contains("long double"), "{list}");
    assert!(!list.contains("unchecked") && !list.contains("wipe"), "{list}");
}

#[test]
fn the_twin_that_throws_has_no_findings_and_builds_with_the_images_standard_library() {
    let tree = Tree::copy_of("tests/libraries/atlas");
    tree.tool(&["init", "--define", "FIXED"]).assert().success();
    tree.tool(&RUN).assert().success();
    let listed = tree.json(&["findings"]);
    assert_eq!(listed["findings"], serde_json::json!([]), "{listed:#}");

    let upstream =
        ["oss-fuzz", "--repo", "https://example.org/a.git", "--contact", "a@example.org"];
    let export: Export = serde_json::from_value(tree.json(&upstream)).unwrap();
    assert!(tree.read("fuzz/oss-fuzz/atlas/project.yaml").contains("language: c++\n"));
    let toolchain = Toolchain::find().unwrap();
    let target_dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("oss-fuzz");
    let builder = Builder::Local { clang: toolchain.clang.clone(), target_dir };
    let (project, dir) =
        (Project { dir: tree.root.join("fuzz") }, tree.root.with_file_name("image"));
    let out = builder.build(&project, &export, Sanitizer::Address, &dir).unwrap();
    let fuzzer = out.join(&export.fuzzers[0].name);
    Command::new("nm")
        .arg("-C")
        .arg(fuzzer)
        .assert()
        .stdout(contains("atlas::parse_degrees(std::__1::"));
    let faults = check::build_faults(&export, &out, Sanitizer::Address, &toolchain).unwrap();
    assert_eq!(faults, [""; 0]);
}
