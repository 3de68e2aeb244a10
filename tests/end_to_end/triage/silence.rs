//! A status of 0, or a finding marked as fixed, is never given for a bug that is still there.

use predicates::str::contains;
use serde_json::Value;

use crate::common::Tree;

const RUN: [&str; 3] = ["run", "--runs=20000", "--seed=1"];

fn library(header: &str, source: &str) -> Tree {
    let tree = Tree::empty("lib");
    tree.write("lib.h", format!("#include <stdlib.h>\n#include <string.h>\n{header}\n"))
        .write("lib.c", format!("#include \"lib.h\"\n{source}\n"));
    tree
}

/// The function and grade of each finding that is not fixed.
fn open(listed: &Value) -> Vec<String> {
    let open = listed["findings"].as_array().unwrap().iter().filter(|it| it["is_fixed"] == false);
    let words = |it: &Value| ["function", "grade"].map(|key| it[key].as_str().unwrap()).join(" ");
    itertools::sorted(open.map(words)).collect()
}

#[test]
fn a_bug_fails_the_test_after_its_return_a_partial_fix_and_a_change_to_what_is_generated() {
    let tree = library(
        "int weigh(const unsigned char *data, size_t size);",
        "#include \"refusal.h\"
        int weigh(const unsigned char *data, size_t size) {
            if (size < 2 || REFUSED(data[1]))
                return -1;
            volatile char *weights = calloc(1, 8);
            int weight = weights[data[1] % 16];
            free((void *)weights);
            return weight;
        }",
    );
    let refuse = |condition: &str| tree.write("refusal.tbl", condition);
    refuse("0").write(
        "Makefile",
        "liblib.a: lib.o\n\tar rc $@ $<\nlib.o: refusal.h\n\
         refusal.h: refusal.tbl\n\techo \"#define REFUSED(byte) ($$(cat $<))\" > $@\n",
    );
    let listed = tree.json(&["init", "--entry", "weigh"]);
    assert_eq!(open(&listed), ["weigh confirmed"]);
    let id = listed["findings"][0]["id"].as_str().unwrap();
    let committed = tree.read("fuzz/generated/refusal.h");

    // It is fixed before any command has shrunk it.
    refuse("byte % 16 >= 8");
    tree.tool(&["test"]).assert().success().stdout(contains(format!("{id}  confirmed (fixed)")));
    refuse("byte == 0");
    tree.tool(&["test"]).assert().code(3);
    assert_eq!(tree.read("fuzz/generated/refusal.h"), committed);

    let input = std::fs::read(tree.root.join(format!("fuzz/findings/{id}/input"))).unwrap();
    refuse(&format!("byte == {}", input[1]));
    tree.tool(&RUN).assert().code(3);
    let tested = tree.json(&["test"]);
    assert_eq!(open(&tested), ["weigh confirmed"]);
    assert_ne!(tested["findings"][0]["id"], id);

    refuse("byte % 16 >= 8");
    let broken = "__attribute__((constructor)) static void start(void) { abort(); }\n";
    tree.write("lib.c", tree.read("lib.c") + broken);
    std::fs::remove_dir_all(tree.root.join("fuzz/findings")).unwrap();
    tree.tool(&["test"]).assert().code(1).stderr(contains("dies before its first input"));
    tree.tool(&RUN).assert().code(1).stderr(contains("no harness runs"));
}

#[test]
fn a_leak_of_every_call_hides_no_other_and_a_moved_allocation_cures_nothing() {
    let tree = library(
        "int scan(const unsigned char *data, size_t size);",
        "static void *volatile seen;
        __attribute__((noinline)) static void greet(void) {
            seen = malloc(500);
            seen = NULL;
        }
        __attribute__((noinline)) static void quote(void) {
            seen = malloc(5);
            seen = NULL;
        }
        __attribute__((noinline)) static int spare(void) {
            seen = malloc(1);
            if (!seen)
                return 0;
            free(seen);
            return 1;
        }
        __attribute__((noinline)) static void mark(void) {
            volatile char *volatile flag = malloc(1);
            *flag = 1;
            free((void *)flag);
        }
        int scan(const unsigned char *data, size_t size) {
            greet();
            if (size > 9)
                quote();
            if (spare() && spare() && spare())
                mark();
            return 0;
        }",
    );
    tree.init_without_trial(&["scan"]);
    let found = tree.json(&RUN);
    assert_eq!(open(&found), ["greet confirmed", "quote confirmed"], "{found:#}");
    let findings = found["findings"].as_array().unwrap();
    let id = &findings.iter().find(|it| it["function"] == "greet").unwrap()["id"];
    let accepted = format!("[[accepted]]\nid = {id}\nreason = \"Once.\"\n");
    tree.write("fuzz/intelligen.toml", tree.read("fuzz/intelligen.toml") + &accepted);
    tree.edit("lib.c", "malloc(5);", "malloc(5), free(seen);");
    tree.tool(&["test"]).assert().success().stdout(contains("confirmed (fixed)"));

    tree.edit("lib.c", "malloc(500);", "malloc(500), free(seen);");
    let failing = tree.json(&[&RUN[..], &["--fail-allocations"]].concat());
    assert_eq!(open(&failing), ["mark confirmed"], "{failing:#}");
    for folder in ["fuzz/corpus", "fuzz/regression"] {
        std::fs::remove_dir_all(tree.root.join(folder)).unwrap();
    }
    tree.edit("lib.c", "if (spare() &&", "if (spare() && spare() && spare() &&");
    tree.tool(&["test"]).assert().code(3).stdout(contains("in mark"));
}

#[test]
fn a_stated_property_is_checked_beside_a_named_entry_and_a_checks_crash_is_listed() {
    let tree = library(
        "long pack_encode(const unsigned char *data, size_t size, unsigned char *out, size_t capacity);
        long pack_decode(const unsigned char *data, size_t size, unsigned char *out, size_t capacity);
        int pack_version(void);",
        "int pack_version(void) { return 1; }
        long pack_encode(const unsigned char *data, size_t size, unsigned char *out, size_t capacity) {
            return size > capacity ? -1 : (memcpy(out, data, size), (long)size);
        }
        long pack_decode(const unsigned char *data, size_t size, unsigned char *out, size_t capacity) {
            static volatile char names[32];
            if (size > capacity || size == 64 && !memcmp(data, data + 1, 63) && *data == 'a' && names[capacity % 2 + 32])
                return -1;
            return memcpy(out, data, size), size;
        }",
    );
    let init = tree.tool(&["init"]).assert().success();
    init.stdout(contains("in pack_decode"));

    let stated =
        "[[properties]]\nkind = 'round-trip'\nfunctions = ['pack_encode', 'pack_decode']\n";
    tree.write("fuzz/intelligen.toml", stated);
    let (_, model) = tree.init_without_trial(&["pack_version"]);
    assert_eq!(model.targets[1].calls, ["round_trip_pack_encode_and_pack_decode"]);
}
