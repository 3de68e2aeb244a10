use std::fs;

use serde_json::json;

use crate::common::Tree;
use crate::with;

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
