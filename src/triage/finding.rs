//! A finding, as users see it.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::crash::Class;
use super::record;
use super::symbols::Frame;
use crate::builder::Variant;
use crate::config::{Config, Remark};
use crate::project::{Lesson, Project};

/// Strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Confirmed,
    Unconfirmed,
    Resource,
    Misuse,
}

/// What it takes to reach a bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Untrusted data alone.
    Data,
    /// Particular calls or numbers.
    Calls,
    /// An allocation that fails.
    Allocation,
}

/// Worst first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Write,
    Read,
    Null,
    /// The process ends, with no damage to memory.
    #[default]
    Abort,
    /// A result is wrong.
    Wrong,
    Hang,
    Leak,
}

impl Reach {
    pub fn name(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Calls => "calls",
            Self::Allocation => "alloc",
        }
    }
}

impl Severity {
    pub(super) fn of(class: Class, report: &str) -> Self {
        let says = |phrases: &[&str]| {
            let mut prose = report.lines().filter(|line| !line.starts_with(' '));
            prose.any(|line| phrases.iter().any(|it| line.contains(it)))
        };
        match class {
            Class::Access if says(&["points to the zero page", "null pointer of type"]) => {
                Self::Null
            }
            Class::Access | Class::Lifetime => {
                match says(&["WRITE", "error: store to", "double-free", "attempting free"]) {
                    true => Self::Write,
                    false => Self::Read,
                }
            }
            Class::Wrong => Self::Wrong,
            Class::Leak => Self::Leak,
            Class::Exhaustion => Self::Hang,
            Class::Abort | Class::Arithmetic | Class::Recursion | Class::Exit => Self::Abort,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Write => "write",
            Self::Read => "read",
            Self::Null => "null",
            Self::Abort => "abort",
            Self::Wrong => "wrong",
            Self::Hang => "hang",
            Self::Leak => "leak",
        }
    }
}

impl Grade {
    pub fn name(self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::Unconfirmed => "unconfirmed",
            Self::Misuse => "misuse",
            Self::Resource => "resource",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub grade: Grade,
    /// Such as `heap-buffer-overflow`.
    pub kind: String,
    /// Read off the report.
    #[serde(skip_deserializing)]
    pub severity: Severity,
    /// Known for a bug.
    pub reach: Option<Reach>,
    /// The innermost frame in the library.
    pub function: String,
    /// The public function that was being called.
    pub call: Option<String>,
    /// The harnesses that have hit it. `input` is for the first.
    pub targets: Vec<String>,
    pub sanitizer: Variant,
    /// One line that says what happened and where.
    pub summary: String,
    /// The rule that gave it its grade. Empty if it is still to be judged by repair.
    #[serde(default)]
    pub rule: String,
    /// What that rule tried and saw.
    pub reason: String,
    /// The library's frames, innermost first, with paths from the library's root.
    pub stack: Vec<Frame>,
    /// The calls that lead to it, as lines of C with long data cut short.
    pub calls: Vec<String>,
    /// The sanitizer's report, symbolized.
    pub report: String,
    /// What it taught us about the library's contracts.
    pub lessons: Vec<Lesson>,
    /// It is still to be shrunk, and its reproducer to be run.
    pub is_pending: bool,
    /// It did not happen when it was last replayed.
    pub is_fixed: bool,
    /// The reason for which `intelligen.toml` accepts it.
    pub accepted: Option<String>,
    /// The reason for which `intelligen.toml` takes it for real, whatever triage says.
    pub marked_real: Option<String>,
    pub input: PathBuf,
    pub reproducer: Option<PathBuf>,
}

impl Finding {
    pub fn is_open(&self) -> bool {
        !self.is_fixed && self.accepted.is_none()
    }

    pub fn needs_failed_allocation(&self) -> bool {
        self.reach == Some(Reach::Allocation)
    }

    /// The grade, with what qualifies it.
    pub fn status(&self) -> String {
        let note = match (self.is_fixed, &self.accepted) {
            (true, _) => " (fixed)",
            (false, Some(_)) => " (accepted)",
            (false, None) if self.marked_real.is_some() => " (by you)",
            (false, None) => "",
        };
        format!("{}{note}", self.grade.name())
    }
}

/// Most serious first.
pub fn findings(project: &Project) -> Result<Vec<Finding>> {
    let config = Config::load(project)?;
    let mut findings = Vec::from_iter(record::all(project)?.into_iter().map(|it| it.finding));
    for finding in &mut findings {
        let reason =
            |all: &[Remark]| all.iter().find(|it| it.id == finding.id).map(|it| it.reason.clone());
        (finding.accepted, finding.marked_real) = (reason(&config.accepted), reason(&config.real));
        if finding.marked_real.is_some() {
            finding.grade = Grade::Confirmed;
        }
    }
    findings.sort_by_key(|it| {
        let reach = it.reach.unwrap_or(Reach::Calls);
        (it.is_fixed, it.grade, reach, it.severity, it.function.clone(), it.id.clone())
    });
    Ok(findings)
}

/// The finding whose id is `id` or starts with it.
pub fn find(project: &Project, id: &str) -> Result<Finding> {
    let mut matches = findings(project)?;
    matches.retain(|finding| finding.id.starts_with(id));
    match matches.len() {
        1 => Ok(matches.remove(0)),
        0 => bail!("there is no finding `{id}`; `cargo intelligen findings` lists them"),
        count => bail!("{count} findings start with `{id}`; give more of the id"),
    }
}

/// The ids in `intelligen.toml` that are no finding's, each with its table.
pub fn unmatched_remarks(
    project: &Project,
    findings: &[Finding],
) -> Result<Vec<(&'static str, String)>> {
    let Config { accepted, real, .. } = Config::load(project)?;
    let all = [("accepted", accepted), ("real", real)].into_iter();
    let ids = all.flat_map(|(table, remarks)| remarks.into_iter().map(move |it| (table, it.id)));
    Ok(ids.filter(|(_, id)| findings.iter().all(|it| it.id != *id)).collect())
}
