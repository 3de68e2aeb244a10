use std::fs;

use serde_json::json;

use super::with;
use crate::common::Tree;

pub fn every_file_counts_and_bad_inputs_are_survived(tree: &Tree, parser: &str) {
    let clean = tree.json(&["coverage"]);
    let paths = ["audit.c", "ledger.c"].map(|name| tree.root.join(name));
    assert_eq!(clean["files"].as_array().unwrap().len(), paths.len(), "{clean:#}");
    let [audit, ledger] = paths.map(|path| with(&clean["files"], "path", path.to_str().unwrap()));
    assert_eq!(audit["branches"], json!({ "covered": 0, "total": 4, "invented": 0 }));
    assert!(ledger["branches"]["covered"].as_u64().unwrap() >= 12, "{ledger:#}");
    assert_eq!(with(&clean["functions"], "name", "ledger_audit")["covered"], false);
    let parse = with(&clean["functions"], "name", "ledger_parse");
    assert!(parse["covered"] == true && parse["public"] == true && parse["called"] == true);

    // One sorts among the other inputs and one after them.
    let bad =
        ["8-crash", "z-hang"].map(|name| tree.root.join(format!("fuzz/corpus/{parser}/{name}")));
    fs::write(&bad[0], "please crash").unwrap();
    fs::write(&bad[1], "please hang").unwrap();
    let spoiled = tree.json(&["coverage"]);
    assert!(spoiled["failed_inputs"].as_array().unwrap().contains(&json!(bad[1])));
    assert!(
        spoiled["totals"]["branches"]["covered"].as_u64()
            >= clean["totals"]["branches"]["covered"].as_u64()
    );
    bad.iter().for_each(|path| fs::remove_file(path).unwrap());
}

pub fn empty_corpora_cover_nothing(tree: &Tree) {
    for folder in ["fuzz/corpus", "fuzz/regression"] {
        fs::remove_dir_all(tree.root.join(folder)).unwrap();
    }
    let coverage = tree.json(&["coverage"]);
    assert_eq!(coverage["totals"]["branches"]["covered"], 0);
    assert!(coverage["totals"]["branches"]["total"].as_u64().unwrap() > 20);
}

#[test]
fn no_input_is_blamed_for_anothers_exit_or_for_what_a_system_library_frees() {
    let tree = Tree::empty("mine");
    tree.write("mine.h", "int mine_arm(const char *text);").write(
        "mine.c",
        "#define _GNU_SOURCE
         #include <dlfcn.h>
         #include <unistd.h>
         #include \"mine.h\"
         static int is_armed;
         __attribute__((destructor)) static void at_exit(void) { if (is_armed) _exit(1); }
         int mine_arm(const char *text) {
             void (*unseen_free)(const void *) = dlsym(RTLD_DEFAULT, \"free\");
             if (*text == 'x') is_armed = 1;
             unseen_free(text);
             return is_armed;
         }",
    );
    tree.init_without_trial(&["mine_arm"]);
    tree.write("fuzz/corpus/mine_arm/1", "x").write("fuzz/corpus/mine_arm/2", "y");
    let coverage = tree.json(&["coverage"]);
    assert_eq!(coverage["failed_inputs"], json!([]));
    assert_eq!(with(&coverage["functions"], "name", "mine_arm")["branches"]["covered"], 2);
    tree.edit("mine.c", "_exit(1)", "{}");
    assert_eq!(tree.json(&["test"])["findings"], json!([]));
}
