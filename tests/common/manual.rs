//! The commands that the manual shows, to be run as a user would type them.

use std::path::Path;

use regex::Regex;

use super::{Tree, shared_target_dir};

pub fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

/// Each is a line of its own in an indented block. Fuzzing is bounded by runs in place of time.
pub fn commands(name: &str) -> Vec<String> {
    let (shown, time) = (
        Regex::new(r"(?m)^ {4,}((?:cargo intelligen|git) .*)$").unwrap(),
        Regex::new(r"--time \w+").unwrap(),
    );
    let bounded =
        |line: &str| time.replace(line, "--runs 3000 --seed 1 --no-second-look").into_owned();
    let all = Vec::from_iter(shown.captures_iter(&page(name)).map(|it| bounded(&it[1])));
    assert!(!all.is_empty(), "{name} shows no command");
    all
}

impl Tree {
    /// A shell in which the tool is installed, as from a registry.
    pub fn shell(&self, command: &str) -> assert_cmd::Command {
        let cargo = format!(
            "case $1 in\nintelligen) exec {:?} \"$@\" ;;\ninstall) echo 'cargo-intelligen v{}:' ;;\n*) exec {:?} \"$@\" ;;\nesac",
            env!("CARGO_BIN_EXE_cargo-intelligen"),
            env!("CARGO_PKG_VERSION"),
            env!("CARGO"),
        );
        let mut shell = assert_cmd::Command::new("sh");
        shell
            .args(["-c", command])
            .current_dir(&self.root)
            .env("PATH", self.path_with(&["cargo"], &cargo));
        shell.env_remove("CARGO").env("CARGO_TARGET_DIR", shared_target_dir());
        shell
    }

    /// Gives what they print. Each must end with status 0, or 3 for findings.
    pub fn type_in(&self, commands: &[String]) -> String {
        let printed = |command: &String| {
            let output = self.shell(command).output().unwrap();
            assert!(
                matches!(output.status.code(), Some(0 | 3)),
                "{command}\n{}",
                String::from_utf8_lossy(&output.stderr)
            );
            String::from_utf8_lossy(&output.stdout).into_owned()
        };
        commands.iter().map(printed).collect()
    }
}
