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

#[test]
fn an_api_beyond_the_limit_is_refused() {
    let header: String = (0..=20_000).map(|number| format!("int f{number}(void);\n")).collect();
    fails(library().write("lib.h", header), &["init", "--header", "lib.h"], "the limit is 20000");
}

#[test]
fn every_command_shows_an_example_and_has_completions() {
    let tree = Tree::empty("nothing");
    let said = |arguments: &[&str]| {
        String::from_utf8(tree.tool(arguments).assert().success().get_output().stdout.clone())
            .unwrap()
    };
    let (help, script) = (said(&["--help"]), said(&["completions", "bash"]));
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let commands = listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let commands = Vec::from_iter(commands.filter(|name| !["", "help"].contains(name)));
    assert!(commands.len() > 10, "{help}");
    for command in commands {
        let help = said(&[command, "--help"]);
        let examples = help.split_once("Example").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("cargo intelligen {command}")), "{help}");
        assert!(script.contains(&format!("cargo__intelligen,{command})")), "{command}");
    }
}
