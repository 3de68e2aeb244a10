//! Leaks and unbounded recursion are bugs, and a campaign finds them by itself.

use assert_cmd::Command;
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::toolchain::Toolchain;
use predicates::str::contains;

use crate::common::Tree;

#[test]
fn each_leak_and_a_recursion_are_confirmed_and_what_the_harness_holds_is_no_leak() {
    let tree = Tree::copy_of("tests/libraries/outline");
    tree.tool(&["init"]).assert().success();
    let gap = "Leaks in sequence: no destructor is known for `marker`";
    tree.tool(&["list"]).assert().stdout(contains(gap));
    tree.tool(&["run", "--runs=30000", "--seed=1"]).assert().code(3).stdout(contains(gap));

    let listed = tree.json(&["findings"]);
    let findings = listed["findings"].as_array().unwrap();
    let found = findings
        .iter()
        .map(|it| ["grade", "reach", "kind", "function"].map(|key| it[key].as_str().unwrap()));
    let expected = [
        ["confirmed", "data", "stack-overflow", "depth_from"],
        ["confirmed", "data", "memory-leak", "allocate"],
        ["confirmed", "data", "memory-leak", "allocate"],
        ["confirmed", "calls", "memory-leak", "outline_reserve"],
    ];
    assert_eq!(Vec::from_iter(found), expected, "{listed:#}");
    let reproducer = std::fs::read_to_string(findings[0]["reproducer"].as_str().unwrap()).unwrap();
    assert!(reproducer.len() < 2000, "the nesting is written out in {} bytes", reproducer.len());

    let unchecked = tree.tool(&["run", "--runs=10", "--", "-detect_leaks=0"]).assert();
    unchecked.stdout(contains("you passed `detect_leaks=0`"));
}

#[test]
fn what_the_library_keeps_in_its_globals_seldom_costs_a_search_for_leaks() {
    let tree = Tree::empty("diary");
    tree.write("diary.h", "void diary_note(const char *mood);\n").write(
        "diary.c",
        "#include <stdlib.h>
        static struct entry { struct entry *older; int mood; } *newest;
        void diary_note(const char *mood) {
            struct entry *entry = malloc(sizeof *entry);
            if (entry) *entry = (struct entry){newest, *mood}, newest = entry;
        }",
    );
    let (project, _) = tree.init_without_trial(&[]);
    builder::build(&project, Variant::Address, &Toolchain::find().unwrap()).unwrap();
    let mut fuzzer = Command::new(builder::binary(&project, Variant::Address, "sequence"));
    fuzzer.args(["-runs=1000", "-seed=1"]).env("LSAN_OPTIONS", "log_threads=1");
    let log = String::from_utf8_lossy(&fuzzer.assert().success().get_output().stderr).into_owned();
    let searches = log.matches("Processing thread").count();
    assert!((2..50).contains(&searches), "{searches} searches");
}

#[test]
fn a_destructor_that_mostly_frees_twice_does_not_end_the_search_for_other_bugs() {
    let tree = Tree::empty("jar");
    tree.write(
        "jar.h",
        "#include <stdlib.h>
        typedef struct jar jar;
        jar *jar_new(void); void jar_fill(jar *jar, const unsigned char *data, size_t size); void jar_free(jar *jar);",
    )
    .write(
        "jar.c",
        "#include \"jar.h\"
        struct jar { void *volatile label; size_t size; };
        jar *jar_new(void) { return calloc(1, sizeof(jar)); }
        void jar_fill(jar *jar, const unsigned char *data, size_t size) {
            free(jar->label);
            jar->label = malloc(1), jar->size = size;
        }
        void jar_free(jar *jar) {
            if (jar->size % 2)
                free(jar->label);
            free(jar->label);
            free(jar);
        }",
    );
    tree.init_without_trial(&["jar_fill"]);
    let run = tree.json(&["run", "jar_fill", "--runs=5000", "--seed=1"]);
    assert_eq!(run["findings"][0]["kind"], "double-free", "{run:#}");
    assert!(run["targets"][0]["executions"].as_u64().unwrap() > 2000, "{run:#}");
}
