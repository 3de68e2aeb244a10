//! `run`, `coverage` and `report` on one generated crate, since making it is most of the cost.

mod coverage;
mod depth;
mod network;
mod report;
mod run;
mod trial;

use std::fs;
use std::process::Command;

use crate::common::Tree;
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::shared::variable;
use serde_json::Value;

#[test]
fn a_library_is_fuzzed_measured_and_reported() {
    let tree = Tree::copy_of("tests/libraries/ledger");
    tree.tool(&["init"]).assert().success();
    let listed = tree.json(&["list"]);
    let parser = with(&listed["targets"], "kind", "entry")["name"].as_str().unwrap();

    run::bad_arguments_are_explained(&tree);
    run::a_run_goes_on_after_a_crash_and_keeps_the_function(&tree);
    run::the_same_seed_and_runs_give_the_same_corpus(&tree, parser);
    coverage::every_file_counts_and_bad_inputs_are_survived(&tree, parser);
    run::a_corpus_file_that_crashes_is_set_aside(&tree, parser);
    run::a_crash_left_unexamined_is_met_again(&tree, parser);
    run::an_endless_loop_is_a_bug(&tree, parser);
    trial::a_harness_that_adds_nothing_or_cannot_start_is_dropped(&tree, parser);
    run::an_interrupted_run_finishes_and_a_killed_one_leaves_no_child(&tree);
    report::the_page_shows_everything_and_keeps_text_as_text(&tree);
    coverage::empty_corpora_cover_nothing(&tree);
}

#[test]
fn coverage_through_invented_memory_is_labelled() {
    let tree = Tree::copy_of("examples/protocol");
    tree.tool(&["init"]).assert().success();
    let [all, real] = [&["coverage"][..], &["coverage", "--no-lazy"]].map(|arguments| {
        let branches = &tree.json(arguments)["totals"]["branches"];
        ["covered", "invented"].map(|key| branches[key].as_u64().unwrap())
    });
    assert!(all[1] > 0);
    assert_eq!(real, [all[0] - all[1], 0]);
}

#[test]
fn a_library_that_takes_its_memory_for_granted_gets_it() {
    let tree = Tree::empty("canvas");
    tree.write(
        "canvas.h",
        "#include <stddef.h>\nint canvas_load(const unsigned char *data, size_t size);",
    )
    .write(
        "canvas.c",
        "#include <stdlib.h>
         #include \"canvas.h\"
         int canvas_load(const unsigned char *data, size_t size) {
             if (size < 2) return 0;
             volatile char *pixels = malloc(1 + (size_t)(data[1] == 250) * (40 << 20));
             pixels[0] = 1;
             free((void *)pixels);
             return 1;
         }",
    );
    tree.tool(&["init"]).assert().success();
    let run = tree.json(&["run", "canvas_load", "--runs=5000", "--seed=1"]);
    assert_eq!(run["findings"], serde_json::json!([]));
    // The inputs that died of a refusal, and mutations that gave nothing, are no executions.
    assert!(run["executions"].as_u64().unwrap() >= 4950, "{run:#}");
}

#[test]
fn a_slow_input_is_not_run_again_until_the_library_changes() {
    let tree = Tree::empty("mill");
    let source = |stones: &str| {
        format!(
            "#include <stdio.h>
             #include <stdlib.h>
             #include \"mill.h\"
             int mill_grind(const unsigned char *data, size_t size) {{
                 if (size != 1000) return 0;
                 volatile char *stones = malloc({stones});
                 for (int turn = 0; turn < 1000000; turn++) stones[turn % 8] = data[0];
                 free((void *)stones);
                 return fputs(\"grinding\\n\", stderr);
             }}"
        )
    };
    tree.write(
        "mill.h",
        "#include <stddef.h>\nint mill_grind(const unsigned char *data, size_t size);",
    )
    .write("mill.c", source("8"))
    .write("grain", "g".repeat(1000));
    let (project, _) = tree.init_without_trial(&["mill_grind"]);
    let binary = builder::binary(&project, Variant::Address, "mill_grind");
    let grind = || {
        let footprints = tree.root.join("footprints");
        let output = Command::new(&binary)
            .env(variable::RECALL, builder::recall(&binary))
            .env(variable::FOOTPRINTS, &footprints)
            .args(["-detect_leaks=0".as_ref(), tree.root.join("grain").as_os_str()])
            .output()
            .unwrap();
        (String::from_utf8(output.stderr).unwrap(), fs::read(footprints).unwrap())
    };
    let [(first, edges), (second, recalled)] = [grind(), grind()];
    assert!(first.contains("grinding") && !second.contains("grinding"), "{first}{second}");
    assert!(edges[4..].iter().any(|bits| *bits != 0));
    assert_eq!(edges, recalled);

    tree.write("mill.c", source("7")).init_without_trial(&["mill_grind"]);
    assert!(grind().0.contains("heap-buffer-overflow"));
}

#[test]
fn neither_a_link_in_place_of_a_file_nor_a_known_assertion_on_invented_memory_ends_a_fuzzer() {
    let tree = Tree::empty("crate");
    tree.write("crate.h", "int crate_unpack(const char *path);\nint crate_weigh(void *scales);")
        .write(
            "crate.c",
            "#include <assert.h>
         #include <stdio.h>
         #include <unistd.h>
         #include \"crate.h\"
         int crate_unpack(const char *path) {
             FILE *file = fopen(path, \"rb\");
             if (file) fclose(file);
             return unlink(path) || symlink(\"/nowhere/else\", path);
         }
         struct scales { int *pan; };
         int crate_weigh(void *scales) {
             int weight = *((struct scales *)scales)->pan;
             assert(weight != 3);
             return weight;
         }",
        );
    tree.init_without_trial(&["crate_unpack", "crate_weigh"]);
    let run = tree.json(&["run", "--runs=3000", "--seed=1"]);
    let crashes = |name| with(&run["targets"], "name", name)["crashes"].as_u64();
    assert_eq!(crashes("crate_unpack"), Some(0), "{run:#}");
    assert!(matches!(crashes("crate_weigh"), Some(1..=5)), "{run:#}");
    assert_eq!(with(&run["findings"], "function", "crate_weigh")["kind"], "assertion-failure");
}

#[test]
fn a_crashing_constructor_is_replaced_and_a_call_that_always_fails_is_named() {
    let work: String =
        (0..60).map(|it| format!("if (data[{it} % size] == {it}) sink = {it};\n")).collect();
    let tree = Tree::empty("vault");
    tree.write(
        "vault.h",
        "#include <stddef.h>
         typedef struct vault vault;
         vault *vault_new(void); vault *vault_new_sized(int size); void vault_free(vault *v);
         int vault_parse(vault *v, const unsigned char *data, size_t size);
         int vault_unlock(const unsigned char *data, size_t size, unsigned key);",
    )
    .write(
        "vault.c",
        format!(
            "#include <stdlib.h>
             #include \"vault.h\"
             struct vault {{ int sum; }}; static volatile int sink, four = 4; static int *volatile missing;
             vault *vault_new(void) {{ return vault_new_sized(*missing); }}
             vault *vault_new_sized(int size) {{ return calloc(1, sizeof(vault)); }}
             void vault_free(vault *v) {{ free(v); }}
             int vault_parse(vault *v, const unsigned char *d, size_t n) {{ while (n--) if (d[n] == 7) sink = v->sum++; else if (d[n] == 9) sink = v->sum--; return 0; }}
             int vault_unlock(const unsigned char *data, size_t size, unsigned key) {{
                 if (key * key + four != 3 || !size)
                     return -1;
                 {work} return 0;
             }}"
        ),
    );
    let said = tree.tool(&["init"]).assert().success().get_output().stdout.clone();
    let said = String::from_utf8(said).unwrap();
    for expected in [
        "`vault_unlock` has always failed, as with the result -1",
        "It stops at vault.c:9: if (key * key",
        "`functions.vault_unlock.parameters.key.values`",
    ] {
        assert!(said.contains(expected), "{said}");
    }
    let run = tree.tool(&["run", "--runs=1000", "--seed=1", "--json"]).output().unwrap();
    let run: Value = serde_json::from_slice(&run.stdout).unwrap();
    assert_eq!(run["shortfall"]["obstacles"][0]["call"], "vault_unlock");
    assert!(
        with(&run["targets"], "name", "vault_parse")["executions"].as_u64() > Some(500),
        "{run:#}"
    );
}

/// The first element of `list` whose `key` is `value`.
fn with<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|element| element[key] == value);
    found.unwrap_or_else(|| panic!("no {key} is {value} in {list:#}"))
}

/// The sorted names in a folder of the tree.
fn names(tree: &Tree, dir: &str) -> Vec<String> {
    let entries = std::fs::read_dir(tree.root.join(dir)).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
