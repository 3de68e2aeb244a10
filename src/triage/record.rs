//! A finding's folder under `findings/`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::crash::Class;
use super::log::Report;
use super::program::Program;
use super::reproducer::{RUST_FILE, Reproducer, file_name};
use super::{Finding, Frame, Grade, Severity, Verdict};
use crate::capture::Language;
use crate::project::{Lesson, Project};
use crate::store;

pub const FRAMES_KEPT: usize = 32;
const RECORD: &str = "finding.json";
const PROGRAM: &str = "calls.json";
const INPUT: &str = "input";

/// A finding with what only triage needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub finding: Finding,
    pub cause: Cause,
    /// The guess of the harness's that explains it.
    pub blame: Option<String>,
    /// The earlier call that has left the object broken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spoiler: Option<String>,
    /// It survived every repair, and no reproducer has failed.
    pub is_suspected_bug: bool,
    /// It happened again when its input ran alone, so a clean replay means a fix.
    pub does_repeat: bool,
}

fn root(project: &Project) -> PathBuf {
    project.dir.join("findings")
}

pub fn all(project: &Project) -> Result<Vec<Record>> {
    let root = root(project);
    if !root.exists() {
        return Ok(Vec::new());
    }
    let mut records = Vec::new();
    for entry in fs::read_dir(&root)? {
        records.extend(Record::load(&entry?.path())?);
    }
    records.sort_by(|a, b| a.finding.id.cmp(&b.finding.id));
    Ok(records)
}

/// The input file of each finding, after the harness that it is for.
pub fn stored_inputs(project: &Project) -> impl Iterator<Item = (String, PathBuf)> {
    let files = store::files_in(&root(project)).into_iter().map(|it| it.0);
    files.filter(|it| it.ends_with(INPUT)).map(|input| {
        let record = input.parent().and_then(|it| Record::load(it).ok()?);
        (record.and_then(|it| it.finding.targets.into_iter().next()).unwrap_or_default(), input)
    })
}

pub fn forget_lessons(project: &Project) -> Result<()> {
    for mut record in all(project)?.into_iter().filter(|it| !it.finding.lessons.is_empty()) {
        record.finding.lessons.clear();
        record.save(project)?;
    }
    Ok(())
}

fn reproducers(dir: &Path) -> [PathBuf; 3] {
    [file_name(Language::C), file_name(Language::Cxx), RUST_FILE.into()].map(|it| dir.join(it))
}

impl Record {
    fn load(dir: &Path) -> Result<Option<Self>> {
        let Some(mut record) = store::load::<Self>(&dir.join(RECORD))? else { return Ok(None) };
        // The id names the folder that we write to, so it is never taken from the file.
        record.finding.id = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
        record.finding.lessons.iter_mut().for_each(|it| it.finding = record.finding.id.clone());
        record.finding.input = dir.join(INPUT);
        record.finding.reproducer = reproducers(dir).into_iter().find(|path| path.exists());
        record.finding.severity = Severity::of(record.cause.class, &record.finding.report);
        Ok(Some(record))
    }

    /// Less is stronger.
    pub fn strength(&self) -> Grade {
        if self.is_suspected_bug { Grade::Confirmed } else { self.finding.grade }
    }

    /// A null, a read and a write on one line are three mistakes. In Rust, an empty slice has an address like null.
    pub fn has_cause(&self, cause: &Cause, severity: Severity) -> bool {
        self.cause.is_same_as(cause)
            && (cause.class == Class::Lifetime
                || cause.is_in_safe_rust
                || self.cause.class == Class::Lifetime
                || self.finding.severity == severity)
    }

    /// Whether a crash on its very lines differs only in what an earlier release called its kind or its functions.
    pub fn is_renamed_as(&self, kind: &str, frames: &[Frame]) -> bool {
        let Finding { stack, report, .. } = &self.finding;
        let pairs = || stack.iter().zip(frames);
        let is_of_kind =
            self.finding.kind == kind || Report::parse(report).is_some_and(|it| it.kind == kind);
        is_of_kind
            && stack.len() == frames.len().min(FRAMES_KEPT)
            && pairs().all(|(old, new)| (&old.file, old.line) == (&new.file, new.line))
            && pairs().any(|(old, new)| old.function != new.function || self.finding.kind != kind)
    }

    pub fn note_target(&mut self, project: &Project, target: &str) -> Result<()> {
        if self.finding.targets.iter().any(|it| it == target) {
            return Ok(());
        }
        self.finding.targets.push(target.to_owned());
        self.save(project)
    }

    pub fn add_lessons(&mut self, lessons: Vec<Lesson>) {
        for lesson in lessons {
            self.finding.lessons.retain(|it| !it.is_same_as(&lesson));
            self.finding.lessons.push(Lesson { finding: self.finding.id.clone(), ..lesson });
        }
    }

    /// For a crash in `call` that is taken for this finding.
    pub fn verdict(&self, call: Option<String>) -> Verdict {
        let finding = self.finding.clone();
        Verdict {
            is_new: false,
            call: call.or(finding.call.clone()),
            rule: finding.rule.clone(),
            reason: finding.reason.clone(),
            is_blamed: self.blame.is_some(),
            finding,
        }
    }

    fn dir(&self, project: &Project) -> PathBuf {
        root(project).join(&self.finding.id)
    }

    /// Saves no absolute path, since the folder may be committed.
    pub fn save(&self, project: &Project) -> Result<()> {
        let mut portable = self.clone();
        portable.finding.input = INPUT.into();
        portable.finding.reproducer =
            self.finding.reproducer.as_ref().and_then(|it| Some(it.file_name()?.into()));
        store::save(&self.dir(project).join(RECORD), &portable)
    }

    /// Saves what shows the crash, then the record, so that no record is ever without it.
    pub fn save_with(
        &mut self,
        project: &Project,
        input: &[u8],
        program: &Program,
        reproducer: Option<&Reproducer>,
    ) -> Result<()> {
        let dir = self.dir(project);
        self.finding.input = dir.join(INPUT);
        store::write_atomically(&self.finding.input, input)?;
        store::save(&dir.join(PROGRAM), program)?;
        self.finding.reproducer = reproducer.map(|it| dir.join(&it.file));
        if let Some((path, reproducer)) = self.finding.reproducer.as_ref().zip(reproducer) {
            store::write_atomically(path, reproducer.text.as_bytes())?;
        }
        let is_stale = |it: &&PathBuf| it.exists() && Some(*it) != self.finding.reproducer.as_ref();
        reproducers(&dir).iter().filter(is_stale).try_for_each(fs::remove_file)?;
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
        Ok(fs::read(&self.finding.input)?)
    }
}
