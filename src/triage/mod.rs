//! Turns crashing inputs into graded findings.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::builder::Variant;
use crate::project::{Lesson, Model, Project};
use crate::toolchain::Toolchain;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Confirmed,
    Unconfirmed,
    Misuse,
    Resource,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub grade: Grade,
    /// Such as `heap-buffer-overflow`.
    pub kind: String,
    /// The innermost frame in the library.
    pub function: String,
    /// The harnesses that have hit it.
    pub targets: Vec<String>,
    /// Why it has its grade.
    pub reason: String,
}

/// What one crash turned out to be.
pub struct Verdict {
    pub finding: Finding,
    pub is_new: bool,
    /// The public function that was being called.
    pub call: Option<String>,
    pub lessons: Vec<Lesson>,
}

pub struct Triage<'a> {
    pub project: &'a Project,
    pub model: &'a Model,
    pub toolchain: &'a Toolchain,
    pub variant: Variant,
}

impl Triage<'_> {
    /// Files a crash of `target`. `log` is the end of the fuzzer's stderr, not symbolized.
    /// Quick for a known crash. A new one is replayed and checked for misuse, and its lessons are recorded.
    pub fn examine(&self, _target: &str, _input: &Path, _log: &str) -> anyhow::Result<Verdict> {
        unimplemented!()
    }

    /// The slow part, for after the fuzzing: shrinks new findings, and builds and runs their reproducers.
    pub fn finish(&self) -> anyhow::Result<()> {
        unimplemented!()
    }
}

pub fn findings(_project: &Project) -> anyhow::Result<Vec<Finding>> {
    unimplemented!()
}
