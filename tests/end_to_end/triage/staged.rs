//! A fuzz crate for `tests/libraries/pitfalls` whose harnesses make the calls that a test names.
//! Generated ones would not do: they avoid the very mistakes that triage has to recognize.

use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::process::Command;
use cargo_intelligen::project::{Model, Project};
use cargo_intelligen::toolchain::Toolchain;
use cargo_intelligen::triage::{Triage, Verdict};

use crate::common::Tree;

pub const TARGETS: [&str; 2] = ["version", "second_time"];
/// These would be left out for their effects, or for trusting their caller.
const WANTED: [&str; 3] = ["box_new_default", "sum_table", "atlas_load"];

pub struct Staged {
    pub tree: Tree,
    pub project: Project,
    model: Model,
    toolchain: Toolchain,
}

impl Staged {
    pub fn new() -> Self {
        let tree = Tree::copy_of("tests/libraries/pitfalls");
        let wishes = WANTED.map(|it| format!("functions.{it}.skip = false\n")).concat();
        tree.write("fuzz/.intelligen/lock", "").write("fuzz/intelligen.toml", wishes);
        let (project, model) = tree.init_without_trial(&TARGETS);
        for target in TARGETS {
            tree.write(&format!("fuzz/fuzz_targets/{target}.rs"), include_str!("scenarios.rs.in"));
        }
        tree.write("fuzz/corpus/version/harmless", "parse:");
        tree.tool(&["test"]).assert().success();
        Self { tree, project, model, toolchain: Toolchain::find().unwrap() }
    }

    pub fn triage(&self) -> Triage<'_> {
        Triage {
            project: &self.project,
            model: &self.model,
            toolchain: &self.toolchain,
            variant: Variant::Address,
        }
    }

    /// Runs the inputs in one process, as a campaign would, and files the crash of the last.
    pub fn crash(&self, target: &str, inputs: &[&str]) -> Verdict {
        let files: Vec<_> =
            (0..inputs.len()).map(|index| self.tree.root.join(format!("input-{index}"))).collect();
        files.iter().zip(inputs).for_each(|(file, input)| std::fs::write(file, input).unwrap());
        // Only the long loops may time out, however busy the machine is.
        let timeout = if inputs[0].starts_with("spin") { "-timeout=1" } else { "-timeout=600" };
        let output = Command::new(builder::binary(&self.project, Variant::Address, target))
            .args([timeout, "-close_fd_mask=3"])
            .args(&files)
            .dir(&self.tree.root)
            .env("ASAN_OPTIONS", "symbolize=0:malloc_context_size=6")
            .output()
            .unwrap();
        assert!(!output.status.success(), "{inputs:?} did not crash");
        self.triage()
            .examine(target, files.last().unwrap(), &String::from_utf8_lossy(&output.stderr))
            .unwrap()
    }
}
