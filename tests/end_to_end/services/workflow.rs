//! `cargo intelligen workflow`.

use assert_cmd::assert::Assert;
use predicates::str::contains;

use super::{Tree, repository};

const FILE: &str = ".github/workflows/intelligen.yml";
const LIBRARY: &str = "it's: [a] $library";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// `place` is what `cargo install --list` says after the tool's version.
fn workflow(tree: &Tree, place: &str, options: &[&str]) -> Assert {
    let listed = format!(
        "other v1.0.0:\n    other\ncargo-intelligen v{VERSION}{place}:\n    cargo-intelligen"
    );
    tree.path_with(&["cargo"], &format!("cat <<'END'\n{listed}\nEND"));
    let mut tool = tree.tool(&["workflow", "--fuzz-dir", &format!("{LIBRARY}/fuzz")]);
    tool.args(options).env("CARGO", tree.root.join("../mocks/cargo")).assert()
}

#[test]
fn the_workflow_passes_actionlint_with_odd_names_and_an_edit_is_kept() {
    let tree = repository(LIBRARY);
    workflow(&tree, "", &["--time", "5m", "--install", "--git 'https://example.org/a;b #c'"])
        .success();
    let text = tree.linted_workflows().concat();
    for part in [
        "FUZZ_DIR: \"./it's: [a] $library/fuzz\"",
        "/it's: [[]a[]] $library/fuzz/corpus\"",
        "cargo install --locked --git 'https://example.org/a;b #c' cargo-intelligen --root",
        "fetch-depth: 0",
        "--since \"$BASE\" --time 300\n",
        "\"$FUZZ_DIR\" --time 3600\n",
        "Upload the SARIF file\n        if: ${{ !cancelled() &&",
    ] {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }

    a_finding_outlasts_its_runner(&tree, &text);

    workflow(&tree, "", &[]).success();
    tree.write(FILE, "mine");
    workflow(&tree, "", &[]).code(1).stderr(contains("--force"));
    assert_eq!(tree.read(FILE), "mine");
    workflow(&tree, "", &["--force"]).success();
    assert!(tree.read(FILE).contains("--time 600\n"));
}

fn a_finding_outlasts_its_runner(tree: &Tree, workflow: &str) {
    let run_step = |name: &str| {
        let step = workflow.split("- name: ").find(|it| it.starts_with(name)).unwrap();
        let mut shell = tree.shell(step.split_once("run: |").unwrap().1);
        shell.env("FUZZ_DIR", format!("./{LIBRARY}/fuzz")).env("RUNNER_TEMP", tree.root.join(".."));
        shell.assert().success();
    };
    let input = format!("{LIBRARY}/fuzz/findings/0000beef/input");
    tree.write(&input, "crash");
    run_step("Set aside the findings");
    assert_eq!(std::fs::read_dir(tree.root.join("../intelligen-findings")).unwrap().count(), 1);
    std::fs::remove_dir_all(tree.root.join(&input).parent().unwrap()).unwrap();
    run_step("Add those that are not committed");
    assert_eq!(tree.read(&input), "crash");
}

#[test]
fn the_workflow_installs_the_tool_from_where_this_copy_came() {
    let (tree, clone) = (repository(LIBRARY), Tree::empty("clone"));
    clone.git(&["init"]);
    clone.git(&["commit", "--allow-empty", "--message", "Start"]);
    clone.git(&["remote", "add", "origin", "git@example.org:tool.git"]);
    let in_clone = format!(" ({})", clone.root.display());
    workflow(&tree, &in_clone, &[]).code(1).stderr(contains("--install"));
    clone.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);

    for (place, arguments) in [
        ("", &*format!("--version '={VERSION}' cargo-intelligen")),
        (" (registry `ours`)", "--registry ours --version"),
        (
            " (https://me:secret@example.org/tool?branch=next#0123abcd)",
            "--git https://example.org/tool --rev 0123abcd cargo-intelligen",
        ),
        (&format!(" ({}/tools/it)", tree.root.display()), "--path ./tools/it"),
        (&in_clone, "--git https://example.org/tool.git --rev "),
    ] {
        workflow(&tree, place, &[]).success();
        let text = tree.read(FILE);
        assert!(text.contains(&format!("cargo install --locked {arguments}")), "{text}");
    }
}

#[test]
fn what_github_cannot_run_is_refused_with_the_next_step() {
    let tree = repository(LIBRARY);
    for (place, options, advice) in [
        ("-other", &[][..], "--install"),
        (" (file:///tool#0123abcd)", &[], "--install"),
        ("", &["--install", "--git 'open"], "--install"),
        ("", &["--install", "--git '${{ github.job }}'"], "do without"),
        ("", &["--scheduled-time", "6h"], "at most 5h"),
        ("", &["--package", "a; true"], "--package"),
    ] {
        workflow(&tree, place, options).code(1).stderr(contains(advice));
    }
    std::fs::remove_dir_all(tree.root.join(".git")).unwrap();
    workflow(&tree, "", &[]).code(1).stderr(contains("commit the library"));
    assert!(!tree.root.join(FILE).exists());
}
