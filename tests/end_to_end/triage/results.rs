//! Bugs that AddressSanitizer alone does not see.

use predicates::prelude::PredicateBooleanExt;
use predicates::str::contains;
use serde_json::Value;

use crate::common::Tree;

const RUN: [&str; 5] = ["run", "--runs", "40000", "--seed", "1"];

fn text<'a>(finding: &'a Value, key: &str) -> &'a str {
    finding[key].as_str().unwrap_or_default()
}

/// A property that is dropped leaves a record of misuse, which is no finding to a user.
fn findings(tree: &Tree) -> Vec<Value> {
    let listed = tree.json(&["findings"]);
    let all = listed["findings"].as_array().unwrap().iter();
    all.filter(|it| it["rule"] != "no-property").cloned().collect()
}

#[test]
fn a_plain_run_confirms_one_bug_of_each_kind_once() {
    let tree = Tree::copy_of("tests/libraries/vellum");
    tree.tool(&["init"]).assert().success();
    let said = tree.plain_tool(&RUN).assert().code(3);
    said.stdout(contains("new inputs under MemorySanitizer."))
        .stdout(contains("Leaks in properties: "));

    let findings = findings(&tree);
    let mut found = Vec::from_iter(
        findings.iter().map(|it| ["function", "kind", "grade"].map(|key| text(it, key))),
    );
    found.sort_unstable();
    let planted = [
        ("bound_vellum_compress_and_vellum_compress_bound", "bound-exceeded"),
        ("pieces_vellum_reader_feed", "pieces-differ"),
        ("round_trip_vellum_compress_and_vellum_decompress", "round-trip"),
        ("vellum_bind", "segv"),
        ("vellum_each_line", "heap-buffer-overflow"),
        ("vellum_fold", "invalid-shift"),
        ("vellum_is_faded", "use-of-uninitialized-value"),
        ("vellum_margin", "heap-buffer-overflow"),
        ("vellum_number_pages", "heap-buffer-overflow"),
        ("vellum_scribe", "heap-use-after-free"),
        ("vellum_stamp", "use-of-uninitialized-value"),
        ("vellum_title", "heap-buffer-overflow"),
    ];
    assert_eq!(found, planted.map(|(function, kind)| [function, kind, "confirmed"]));

    let named = |function: &str| {
        findings.iter().find(|it| text(it, "function").starts_with(function)).unwrap()
    };
    assert_eq!(named("vellum_bind")["reach"], "allocation");
    assert!(text(named("vellum_is_faded"), "report").contains("created by a heap allocation"));
    let repro = tree.tool(&["repro", text(named("round_trip"), "id")]).assert();
    repro.stdout(contains("expected: ")).stdout(contains("actual: "));

    let unwanted =
        "[[properties]]\nkind = 'pieces'\nfunctions = ['vellum_reader_feed']\nholds = false\n";
    tree.tool(&["explain", "vellum_reader_feed"]).assert().stdout(contains("property: pieces"));
    tree.write("fuzz/intelligen.toml", unwanted);
    assert_eq!(tree.json(&["explain", "vellum_reader_feed"])["properties"], serde_json::json!([]));
    tree.write(
        "fuzz/intelligen.toml",
        "[[properties]]\nkind = 'bound'\nfunctions = ['vellum_free']\n",
    );
    tree.tool(&["explain", "vellum_free"])
        .assert()
        .failure()
        .stderr(contains("not an encoder and its bound"));
}

#[test]
fn the_corrected_twin_has_none_though_a_codec_is_lossy_and_a_printer_normalises() {
    let tree = Tree::copy_of("tests/libraries/vellum");
    tree.tool(&["init", "--define", "FIXED"]).assert().success();
    tree.plain_tool(&RUN)
        .assert()
        .success()
        .stdout(contains("No findings."))
        .stdout(contains("misused").not());
    assert_eq!(findings(&tree), Vec::<Value>::new());
    tree.tool(&["explain", "vellum_ink_encode"])
        .assert()
        .stdout(contains("fails on ordinary data"));
    tree.tool(&["explain", "vellum_print"])
        .assert()
        .stdout(contains("round-trip"))
        .stdout(contains("By the manual"));

    // Error paths are reached only where allocations may fail.
    let edges = |more: &[&str]| {
        let run = ["run", "sequence", "--runs", "3000", "--seed", "1"];
        tree.json(&[&run[..], more].concat())["edges"].as_u64().unwrap()
    };
    assert!(edges(&[]) < edges(&["--fail-allocations"]));

    // What has held is not taken for lossy when a change breaks it on all data.
    let source = tree.read("vellum.c");
    tree.write("vellum.c", source.replace("BUG(starts_with(out, length, 'R'))", "length > 1"));
    let tested = tree.tool(&["test"]).assert().code(3);
    tested.stdout(contains("round-trip in round_trip_vellum_compress_and_vellum_decompress"));
}
