//! What gets a campaign past the checks and crashes that stand before deeper code.

use serde_json::Value;

use super::with;
use crate::common::Tree;

/// The findings of a run on a library whose one function, `gate_open`, has this `body`.
fn fuzz(helpers: &str, body: &str, runs: &str) -> Value {
    let tree = Tree::empty("gate");
    let signature = "int gate_open(const unsigned char *data, size_t size)";
    tree.write("gate.h", format!("#include <stddef.h>\n{signature};")).write(
        "gate.c",
        format!(
            "#include \"gate.h\"
             #define APART __attribute__((noinline)) static
             {helpers}
             {signature} {{ {body} }}"
        ),
    );
    tree.init_without_trial(&["gate_open"]);
    tree.json(&["run", "gate_open", "--runs", runs, "--seed=1"])
}

#[test]
fn comparisons_are_passed_whatever_form_the_input_gives_the_value() {
    let run = fuzz(
        "APART long wide(const unsigned char *at) { return at[0] << 16 | at[1] << 8 | at[2]; }
         APART long decimal(const unsigned char *at, const unsigned char *end) {
             unsigned number = 0;
             for (; at < end && *at >= '0' && *at <= '9'; at++) number = number * 10 + *at - '0';
             return number; }
         APART int behind(const unsigned char *at) { return *at; }",
        "if (size < 7 || wide(data) != 0xc0ffee || wide(data + 3) != 0x51deca) return 0;
         return decimal(data + 6, data + size) == 7319405 ? behind(data + size) : 1;",
        "30000",
    );
    assert_eq!(with(&run["findings"], "function", "behind")["grade"], "confirmed");
}

#[test]
fn a_frequent_crash_costs_few_restarts_and_hides_no_other_in_its_function() {
    let run = fuzz(
        "static int *volatile missing;
         APART int shallow(const unsigned char *at) { return *at; }
         APART int null(void) { return *missing; }
         APART int deep(const unsigned char *at) { return at[1]; }",
        "if (size < 4) return 0;
         if (data[3] % 4 == 1) return shallow(data + size);
         if (data[3] % 4 == 2) return null();
         return data[0] == 'g' && data[1] == 'o' && data[2] == '!' ? deep(data + size) : 1;",
        "30000",
    );
    for function in ["shallow", "null", "deep"] {
        assert_eq!(with(&run["findings"], "function", function)["grade"], "confirmed");
    }
    assert!(run["crashes"].as_u64() < Some(16), "{run:#}");
    assert!(run["executions"].as_u64() > Some(15_000), "{run:#}");
}

#[test]
fn a_checksum_is_repaired_so_that_what_lies_behind_it_is_fuzzed() {
    let run = fuzz(
        "static volatile unsigned char kinds[256] = { [20 ... 35] = 1, [99 ... 114] = 2, [200 ... 215] = 3 };
         APART unsigned sum(const unsigned char *at, size_t size) {
             unsigned hash = 2166136261u;
             while (size--) hash = (hash ^ *at++) * 16777619u;
             return hash; }
         APART int behind(const unsigned char *at) { return *at; }",
        "if (size < 7 || *(const unsigned *)data != sum(data + 4, size - 4)) return 0;
         if (kinds[data[4]] != 1) return 1;
         if (kinds[data[5]] != 2) return 2;
         return kinds[data[6]] == 3 ? behind(data + size) : 3;",
        "100000",
    );
    assert_eq!(with(&run["findings"], "function", "behind")["grade"], "confirmed");
}
