use predicates::str::contains;

use crate::common::Tree;

fn library() -> Tree {
    let tree = Tree::empty("lib");
    tree.write("lib.h", "int parse(const char *text);\n")
        .write("lib.c", "int parse(const char *text) { return *text; }\n");
    tree
}

#[track_caller]
fn fails(tree: &Tree, arguments: &[&str], expected: &str) {
    tree.tool(arguments).assert().code(1).stderr(contains(expected));
    assert!(!tree.root.join("fuzz").exists() && !tree.root.join("Cargo.toml").exists());
}

#[test]
fn a_failed_init_names_the_cause_and_leaves_nothing_behind() {
    fails(&Tree::empty("nothing"), &["init"], "no C");
    fails(&library(), &["init", "missing"], "cannot open missing");
    fails(&library(), &["init", "lib.c"], "give the folder");
    fails(&library(), &["init", "--entry", "prase"], "did you mean `parse`?");
    fails(&library(), &["init", "--exclude", "["], "not a valid pattern");
    fails(&library(), &["init", "--exclude", "*"], "parse: it matches --exclude");
    fails(&library(), &["init", "--build-cmd", "echo broken; false"], "broken");
    fails(library().write("lib.h", "int parse(;\n"), &["init", "--header", "lib.h"], "lib.h");
    library()
        .tool(&["init"])
        .env("INTELLIGEN_CLANG", "/no/such/clang")
        .assert()
        .code(1)
        .stderr(contains("INTELLIGEN_CLANG"));
}

#[test]
fn a_folder_that_is_not_ours_is_left_alone() {
    let tree = library();
    tree.write("mine/notes.txt", "mine");
    tree.tool(&["init", "--fuzz-dir", "mine"]).assert().code(1).stderr(contains("is not empty"));
    assert_eq!(std::fs::read_dir(tree.root.join("mine")).unwrap().count(), 1);
    tree.tool(&["list"]).assert().code(1).stderr(contains("run `cargo intelligen init`"));
}
