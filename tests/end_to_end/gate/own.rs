//! The library's own harnesses, and targets that the user adds.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::Value;

use super::Tree;

const IN_C: &str = r#"#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/time.h>
#include "tally.h"
#ifndef LIMIT
#error "the build gives LIMIT"
#endif
int is_odd(long number);
static int is_ready;
int LLVMFuzzerInitialize(int *count, char ***arguments) {
    struct itimerval timeout;
    is_ready = !getitimer(ITIMER_REAL, &timeout) && !timeout.it_interval.tv_sec;
    return 0;
}
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    assert(is_ready && !fopen(__FILE__, "a"));
    long sum = tally_line((const char *)data, size);
    if (size > 2 && data[0] == 'Q' && data[1] == LIMIT && is_odd(sum))
        tally_debug_dump("");
    assert(size != 4 || data[0] != 'a' || data[1] != 'b');
    return 0;
}
"#;
const IN_CXX: &str = r#"#include <string>
extern "C" {
#include "tally.h"
}
extern "C" int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
    std::string text(data, data + size);
    if (text.size() == 40 && std::hash<std::string>()(text) == std::hash<std::string>()(std::string(40, '~')))
        tally_debug_dump("!");
    return 0;
}
"#;
const IN_RUST: &str = r#"#![no_main]
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    assert!(std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/escaped"), "").is_err());
    let sum = unsafe { harness::sys::tally_line(data.as_ptr().cast(), data.len()) };
    assert!(sum >= 0, "a sum of {sum}");
});
"#;

fn said(findings: &Value) -> Vec<String> {
    let words =
        |it: &Value| ["grade", "kind", "function"].map(|key| it[key].as_str().unwrap()).join(" ");
    let mut all = Vec::from_iter(findings["findings"].as_array().unwrap().iter().map(words));
    all.sort();
    all
}

#[test]
fn they_run_in_the_campaign_inside_the_fence_and_their_assertions_are_findings() {
    let tree = Tree::copy_of("tests/libraries/tally");
    tree.edit("tally.c", "CHECKS_ESCAPES 0", "CHECKS_ESCAPES 1");
    tree.write("fuzzing/line.c", IN_C)
        .write("fuzzing/helper.c", "int is_odd(long number) { return number & 1; }\n")
        .write("fuzzing/text.cc", IN_CXX)
        .write("fuzzing/broken.c", "int absent(void);\nint LLVMFuzzerTestOneInput(void *data, long size) { return absent(); }\n")
        .write("fuzzing/build.sh", "for limit in 7 9; do cc -DLIMIT=$limit line.c; done\n")
        .write("../samples/short", "abcd")
        .write("../samples/long", "~".repeat(40));
    let init = ["init", "--no-trial", "--define", "TALLY_HASH=3", "--exclude", "tally_debug_*"];
    tree.tool(&init).assert().success();
    let listed =
        contains("own_line_7").and(contains("own_line_9")).and(contains("defines `absent`"));
    tree.tool(&["list"]).assert().stdout(listed);

    tree.write("fuzz/fuzz_targets/mine.rs", IN_RUST);
    tree.edit(
        "fuzz/fuzz_targets/tally_line.rs",
        "run.payload();",
        "run.payload();\n    assert_ne!(bytes, b\"stop\");",
    );
    tree.write("fuzz/corpus/tally_line/stop", "stop");
    tree.tool(&["run", "--seeds", "absent"])
        .assert()
        .code(1)
        .stderr(contains("--seeds absent holds no file"));
    let run = tree.json(&["run", "--runs=40000", "--seed=1", "--seeds", "../samples"]);
    let expected = [
        "confirmed abort tally_debug_dump",
        "confirmed assertion-failure LLVMFuzzerTestOneInput",
        "confirmed assertion-failure mine",
        "confirmed assertion-failure tally_line",
    ];
    assert_eq!(said(&run), expected, "{run:#}");
    let own =
        Vec::from_iter(run["targets"].as_array().unwrap().iter().filter(|it| it["kind"] == "own"));
    assert!(own.len() == 4 && own.iter().all(|it| it["executions"].as_u64() > Some(0)), "{own:#?}");

    // No generated harness calls it.
    let coverage = tree.json(&["coverage"]);
    let mut functions = coverage["functions"].as_array().unwrap().iter();
    assert_eq!(functions.find(|it| it["name"] == "tally_debug_dump").unwrap()["covered"], true);

    tree.edit("fuzz/fuzz_targets/mine.rs", "sum >= 0", "sum != i64::MIN");
    let fixed =
        predicates::str::is_match(r"\(fixed\) .* in mine at fuzz/fuzz_targets/mine.rs:5").unwrap();
    tree.tool(&["test"]).assert().code(3).stdout(fixed);
}
