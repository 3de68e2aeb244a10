//! What experiments on crashes have shown about the library's preconditions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    pub function: String,
    #[serde(flatten)]
    pub rule: Rule,
    /// What was tried and seen, as a sentence for `explain`.
    pub evidence: String,
    /// The id of the finding that taught it.
    #[serde(default)]
    pub finding: String,
    /// A digest of each file that it was learned on.
    #[serde(default)]
    pub code: BTreeMap<PathBuf, String>,
}

impl Lesson {
    /// `files` are those that it was learned on, with paths from the library's `root`.
    pub fn new<'a>(
        function: String,
        rule: Rule,
        evidence: String,
        root: &Path,
        files: impl Iterator<Item = &'a Path>,
    ) -> Self {
        let code = files.filter(|it| it.is_relative()).map(|it| (it.to_owned(), digest(root, it)));
        Self { function, rule, evidence, finding: String::new(), code: code.collect() }
    }

    pub fn is_of_code_in(&self, root: &Path) -> bool {
        self.code.iter().all(|(file, then)| digest(root, file) == *then)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.function, &self.rule) == (&other.function, &other.rule)
    }
}

fn digest(root: &Path, file: &Path) -> String {
    crate::store::digest(std::fs::read(root.join(file)).unwrap_or_default())[..16].to_owned()
}

/// Parameters count from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "rule", rename_all = "snake_case")]
pub enum Rule {
    NotNull {
        parameter: usize,
    },
    /// It points to at least this many bytes, whatever the data. Text with a length gets a terminator too.
    MinimumSize {
        parameter: usize,
        bytes: u64,
    },
    /// Outside this range the function asserts, or only spends time and memory.
    Range {
        parameter: usize,
        min: i64,
        max: i64,
    },
    /// It asserts if called twice on one object.
    Once,
    /// One of these must have been called on its first object.
    After {
        functions: Vec<String>,
    },
    /// None of these may have made its first object, or been called on it.
    NeverAfter {
        functions: Vec<String>,
    },
    /// It has a precondition that we cannot express, so no harness calls it.
    Avoid,
    /// What it hands out is not of the form that we took it for. It may be a callback of ours.
    Unread,
}
