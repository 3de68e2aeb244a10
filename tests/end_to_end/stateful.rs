//! Libraries with a strict order of calls.

use crate::common::Tree;
use cargo_intelligen::process::Command;
use cargo_intelligen::toolchain::Toolchain;
use predicates::str::contains;
use serde_json::Value;

fn names(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|it| it[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_consumers_calls_lead_to_a_defect_behind_an_option_and_to_nothing_false() {
    let tree = Tree::copy_of("tests/libraries/raster");
    // Its own harness is wrong on purpose, to show that nothing is learned from it.
    let listed = tree.json(&["init", "--exclude", "own_*"]);
    let targets = listed["targets"].as_array().unwrap();
    let slice =
        targets.iter().find(|it| it["name"] == "raster_read_rows_as_used").expect("a slice");
    let protocol = [
        "raster_default_errors",
        "raster_init",
        "raster_set_source",
        "raster_read_header",
        "raster_start",
        "raster_read_rows",
        "raster_destroy",
    ];
    assert_eq!(slice["calls"].as_array().unwrap()[..protocol.len()], protocol);

    let corpus = std::fs::read_dir(tree.root.join("fuzz/corpus/raster_read_rows_as_used")).unwrap();
    let corpus: Vec<Vec<u8>> =
        corpus.map(|it| std::fs::read(it.unwrap().path()).unwrap()).collect();
    assert!(
        corpus.contains(&b"RS\x01\x01\x03\x01\x02\x03".to_vec()),
        "the test's literal is no seed"
    );
    assert!(!corpus.contains(&b"from the harness".to_vec()));

    let explained = tree.tool(&["explain", "raster_init"]).assert().success();
    explained.stdout(contains("version: the string \"2.1\"")).stdout(contains("size: always 32"));

    tree.tool(&["run", "--runs", "40000", "--seed", "1"]).assert().code(3);
    let findings = &tree.json(&["findings"])["findings"];
    assert_eq!(names(findings, "function"), ["raster_read_rows"], "{findings:#}");
    assert_eq!(names(findings, "grade"), ["confirmed"]);
    let reproducer = std::fs::read_to_string(findings[0]["reproducer"].as_str().unwrap()).unwrap();
    assert!(reproducer.contains("raster_control(&image, RASTER_SET_PALETTE, "), "{reproducer}");
}

#[test]
fn methods_and_a_table_of_callbacks_lead_to_a_defect_and_to_nothing_false() {
    let tree = Tree::copy_of("tests/libraries/bundle");
    tree.json(&["init"]);
    tree.tool(&["run", "--runs", "20000", "--seed", "1"]).assert().code(3);
    let findings = &tree.json(&["findings"])["findings"];
    assert_eq!(names(findings, "function"), ["extract"], "{findings:#}");
    assert_eq!(names(findings, "grade"), ["confirmed"], "{findings:#}");
    let reproducer = std::fs::read_to_string(findings[0]["reproducer"].as_str().unwrap()).unwrap();
    for call in ["= reader->open(reader, path, BUNDLE_", "= bundle->entries;", "->extract(reader, "]
    {
        assert!(reproducer.contains(call), "{reproducer}");
    }
}

#[test]
fn a_dispatchers_commands_lead_to_a_defect_in_a_later_packet_and_to_nothing_false() {
    let tree = Tree::copy_of("tests/libraries/reel");
    tree.json(&["init"]);
    tree.tool(&["run", "--runs", "30000", "--seed", "1"]).assert().code(3);
    let findings = &tree.json(&["findings"])["findings"];
    assert_eq!(names(findings, "function"), ["decode"], "{findings:#}");
    assert_eq!(names(findings, "grade"), ["confirmed"], "{findings:#}");
    let reproducer = std::fs::read_to_string(findings[0]["reproducer"].as_str().unwrap()).unwrap();
    for line in [".cmd = REEL_CMD_DECODE,", "reel_api_set_mode(handle, REEL_FRAMES);"] {
        assert!(reproducer.contains(line), "{reproducer}");
    }
}

#[test]
fn a_consumer_folder_must_exist() {
    let tree = Tree::copy_of("tests/libraries/raster");
    let refused = tree.tool(&["init", "--consumer", "absent"]).assert().code(1);
    refused.stderr(contains("--consumer absent is no folder"));
    assert!(!tree.root.join("fuzz").exists());
}

#[test]
fn objects_from_a_system_librarys_allocator_are_used_and_destroyed() {
    let system = Tree::empty("system");
    system.write(
        "pool.c",
        "#include <stdlib.h>\nvoid *pool_malloc(size_t size) { return calloc(1, size); }\nvoid pool_free(void *it) { free(it); }\n",
    );
    let clang = Command::new(Toolchain::find().unwrap().clang).dir(&system.root);
    clang.args(["-shared", "-fPIC", "pool.c", "-o", "libpool.so"]).read().unwrap();

    let tree = Tree::copy_of("tests/libraries/hoard");
    let build =
        format!("$CC -shared -fPIC hoard.c -L{} -lpool -o libhoard.so", system.root.display());
    tree.tool(&["init", "--build-cmd", &build]).assert().success();
    let ran = tree.json(&["run", "--runs", "20000", "--seed", "1"]);
    assert_eq!(names(&ran["findings"], "function"), ["hoard_count"]);
    assert_eq!(names(&ran["findings"], "grade"), ["confirmed"]);
    let covered = tree.json(&["coverage"]);
    assert_eq!(covered["totals"]["functions"]["covered"], 3);
}
