//! Runs the commands that the README and the manual's job pages show, in the order shown.

mod common;

use std::path::Path;

use common::Tree;
use regex::Regex;

/// Each is a line of its own in an indented block. Fuzzing is bounded by runs here.
fn commands(page: &str) -> Vec<String> {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(page)).unwrap();
    let shown = Regex::new(r"(?m)^ {4,}((?:cargo intelligen|git) .*)$").unwrap();
    let time = Regex::new(r"--time \w+").unwrap();
    let bounded =
        |line: &str| time.replace(line, "--runs 3000 --seed 1 --no-second-look").into_owned();
    let all = Vec::from_iter(shown.captures_iter(&text).map(|it| bounded(&it[1])));
    assert!(!all.is_empty(), "{page} shows no command");
    all
}

/// Gives its status, which is 3 for findings and otherwise 0, and what it has printed.
fn run(tree: &Tree, command: &str) -> (i32, String) {
    // `workflow` asks cargo where the tool has come from.
    let cargo = format!(
        "case $1 in\nintelligen) exec {:?} \"$@\" ;;\ninstall) echo 'cargo-intelligen v{}:' ;;\n*) exec {:?} \"$@\" ;;\nesac",
        env!("CARGO_BIN_EXE_cargo-intelligen"),
        env!("CARGO_PKG_VERSION"),
        env!("CARGO"),
    );
    let mut shell = assert_cmd::Command::new("sh");
    shell
        .args(["-c", command])
        .env("PATH", tree.path_with(&["cargo"], &cargo))
        .env_remove("CARGO")
        .current_dir(&tree.root);
    let output = shell.env("CARGO_TARGET_DIR", common::shared_target_dir()).output().unwrap();
    let status = output.status.code().unwrap();
    assert!([0, 3].contains(&status), "{command}\n{}", String::from_utf8_lossy(&output.stderr));
    (status, String::from_utf8_lossy(&output.stdout).into_owned())
}

fn run_page(tree: &Tree, page: &str) -> String {
    commands(page).iter().map(|it| run(tree, it).1).collect()
}

#[test]
fn the_jobs_on_a_c_library() {
    let tree = Tree::copy_of("examples/ini");
    tree.write(
        "examples/show.c",
        "#include <ini.h>\nint main(void) { return !ini_parse(\"a=1\", 3, 0); }\n",
    );
    let identity = "git config user.name test && git config user.email test@example.org";
    run(&tree, &format!("git init -b main && {identity} && git add . && git commit -m Start"));
    run(
        &tree,
        "git remote add origin https://example.org/ini && git update-ref refs/remotes/origin/main HEAD",
    );

    let readme =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("README.md")).unwrap();
    let finding = readme.lines().find(|it| it.contains("  confirmed  ")).unwrap();
    assert!(run_page(&tree, "README.md").contains(finding));
    run_page(&tree, "docs/first-run.md");

    let fixing = commands("docs/fixing.md");
    let (before, after) = fixing.split_at(2);
    assert!(before.iter().all(|it| run(&tree, it).0 == 3));
    tree.write(
        "src/parse.c",
        tree.read("src/parse.c").replace("if (*from == '\\\\')", "if (*from == '\\\\' && from[1])"),
    );
    assert!(after.iter().all(|it| run(&tree, it).0 == 0));

    run_page(&tree, "docs/low-coverage.md");
    run_page(&tree, "docs/ci.md");
    run_page(&tree, "docs/oss-fuzz.md");
}

#[test]
fn the_job_on_a_cxx_library() {
    let tree = Tree::empty("tag");
    tree.write("tag.hpp", "#include <string>\nstruct Tag { explicit Tag(const std::string &text); char first; };\n")
        .write("tag.cpp", "#include \"tag.hpp\"\nTag::Tag(const std::string &text) : first(text.empty() ? 0 : text[0]) {}\n");
    assert!(run_page(&tree, "docs/cxx.md").contains("Tag::Tag"));
}
