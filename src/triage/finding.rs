//! A finding, and its folder under `findings/`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::program::Program;
use super::symbols::Frame;
use crate::builder::Variant;
use crate::config::Config;
use crate::project::{Lesson, Project};
use crate::store;

const RECORD: &str = "finding.json";
const PROGRAM: &str = "calls.json";
const INPUT: &str = "input";
const REPRODUCER: &str = "reproducer.c";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Confirmed,
    Unconfirmed,
    Misuse,
    Resource,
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
    /// The innermost frame in the library.
    pub function: String,
    /// The public function that was being called.
    pub call: Option<String>,
    /// The harnesses that have hit it. `input` is for the first.
    pub targets: Vec<String>,
    pub sanitizer: Variant,
    /// One line that says what happened and where.
    pub summary: String,
    /// Why it has its grade.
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
    pub input: PathBuf,
    pub reproducer: Option<PathBuf>,
}

impl Finding {
    /// Whether it makes `run` and `test` exit with status 3.
    pub fn is_failure(&self) -> bool {
        self.grade == Grade::Confirmed && !self.is_fixed && self.accepted.is_none()
    }

    /// The grade, with what qualifies it.
    pub fn status(&self) -> String {
        let note = match (self.is_fixed, &self.accepted) {
            (true, _) => " (fixed)",
            (false, Some(_)) => " (accepted)",
            (false, None) => "",
        };
        format!("{}{note}", self.grade.name())
    }
}

/// A finding with what only triage needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub finding: Finding,
    pub cause: Cause,
    /// No check found fault with the harness, and no reproducer has failed.
    pub is_suspected_bug: bool,
    /// It happened again when its input ran alone, so a clean replay means a fix.
    pub does_repeat: bool,
    /// How often it has been filed.
    pub hits: u64,
    /// Each harness and public call through which it has been examined.
    pub routes: Vec<(String, Option<String>)>,
}

/// Most serious first.
pub fn findings(project: &Project) -> Result<Vec<Finding>> {
    let accepted = Config::load(project)?.accepted;
    let mut findings: Vec<Finding> = records(project)?.into_iter().map(|it| it.finding).collect();
    for finding in &mut findings {
        let entry = accepted.iter().find(|entry| entry.id == finding.id);
        finding.accepted = entry.map(|entry| entry.reason.clone());
    }
    findings.sort_by_key(|it| (it.is_fixed, it.grade, it.function.clone(), it.id.clone()));
    Ok(findings)
}

/// Whether a confirmed finding is neither fixed nor accepted.
pub fn has_failures(project: &Project) -> Result<bool> {
    Ok(findings(project)?.iter().any(Finding::is_failure))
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

fn root(project: &Project) -> PathBuf {
    project.dir.join("findings")
}

pub fn records(project: &Project) -> Result<Vec<Record>> {
    let root = root(project);
    if !root.exists() {
        return Ok(Vec::new());
    }
    let mut records = Vec::new();
    for entry in fs::read_dir(&root).with_context(|| format!("cannot read {}", root.display()))? {
        records.extend(Record::load(&entry?.path())?);
    }
    records.sort_by(|a, b| a.finding.id.cmp(&b.finding.id));
    Ok(records)
}

impl Record {
    fn load(dir: &Path) -> Result<Option<Self>> {
        let Some(mut record) = store::load::<Self>(&dir.join(RECORD))? else { return Ok(None) };
        // The id names the folder that we write to, so it is never taken from the file.
        record.finding.id = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
        record.finding.input = dir.join(INPUT);
        record.finding.reproducer = Some(dir.join(REPRODUCER)).filter(|path| path.exists());
        Ok(Some(record))
    }

    fn dir(&self, project: &Project) -> PathBuf {
        root(project).join(&self.finding.id)
    }

    /// Saves no absolute path, since the folder may be committed.
    pub fn save(&self, project: &Project) -> Result<()> {
        let mut portable = self.clone();
        portable.finding.input = INPUT.into();
        portable.finding.reproducer = self.finding.reproducer.as_ref().map(|_| REPRODUCER.into());
        store::save(&self.dir(project).join(RECORD), &portable)
    }

    /// Saves what shows the crash, then the record, so that no record is ever without it.
    pub fn save_with(
        &mut self,
        project: &Project,
        input: &[u8],
        program: &Program,
        reproducer: Option<&str>,
    ) -> Result<()> {
        let dir = self.dir(project);
        self.finding.input = dir.join(INPUT);
        store::write_atomically(&self.finding.input, input)?;
        store::save(&dir.join(PROGRAM), program)?;
        let path = dir.join(REPRODUCER);
        match reproducer {
            Some(text) => store::write_atomically(&path, text.as_bytes())?,
            None if path.exists() => fs::remove_file(&path)?,
            None => {}
        }
        self.finding.reproducer = reproducer.map(|_| path);
        self.save(project)
    }

    pub fn program(&self, project: &Project) -> Result<Program> {
        let path = self.dir(project).join(PROGRAM);
        let program: Program = store::load(&path)?.unwrap_or_default();
        if !program.is_well_formed() {
            bail!("{} is damaged; restore it, or remove its folder", path.display());
        }
        Ok(program)
    }

    pub fn input(&self) -> Result<Vec<u8>> {
        read(&self.finding.input)
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
