//! Files a judged crash under its cause. A record only ever gets stronger, and a fixed one is never replaced.

use anyhow::Result;

use super::crash::{Class, Crash};
use super::record::{self, FRAMES_KEPT, Record};
use super::{Examination, Finding, Grade, Reach, Recheck, Ruling, Triage, Verdict, reproducer};
use crate::project::Lesson;

/// Ends the reason of a likely bug until its reproducer has run.
pub const PENDING: &str = " Its reproducer is yet to be run; `cargo intelligen test` does that.";

impl Triage<'_> {
    /// Counts the crash for the finding `known`, or for a likely bug with its cause, if there is one.
    pub(super) fn file_unseen(
        &self,
        target: &str,
        crash: &Crash,
        known: Option<String>,
    ) -> Result<Option<Verdict>> {
        let (cause, severity) = (self.cause(crash), crash.severity());
        let mut records = record::all(self.project)?;
        records.retain(|it| {
            // The log does not say whether this crash needs a failed allocation too.
            let is_bug = it.is_suspected_bug
                && it.has_cause(&cause, severity)
                && !it.finding.needs_failed_allocation();
            !it.finding.is_fixed && (is_bug || known.as_ref() == Some(&it.finding.id))
        });
        let Some(mut record) = records.into_iter().min_by_key(Record::strength) else {
            return Ok(None);
        };
        record.note_target(self.project, target)?;
        Ok(Some(record.verdict(crash.stack.call.clone())))
    }

    pub(super) fn file(
        &self,
        target: &str,
        input: &[u8],
        examination: Examination,
    ) -> Result<Verdict> {
        let mut new = self.record(target, &examination);
        let own = new.verdict(None);
        let records = record::all(self.project)?;
        let (mut record, is_new) = match self.home_of(&new, &records)? {
            Some(mut known) if known.strength() <= new.strength() => {
                known.note_target(self.project, target)?;
                // It may teach what the first crash did not.
                if !known.is_suspected_bug && !new.finding.lessons.is_empty() {
                    known.add_lessons(new.finding.lessons);
                    known.save(self.project)?;
                }
                return Ok(Verdict { finding: known.finding, ..own });
            }
            Some(known) => {
                new.finding.id = known.finding.id;
                new.finding
                    .targets
                    .extend(known.finding.targets.into_iter().filter(|it| it != target));
                (new, false)
            }
            None => {
                let is_taken = |id: &String| records.iter().any(|it| it.finding.id == *id);
                let others =
                    (2..).map(|count| new.cause.id(&format!("{} {count}", new.finding.id)));
                let free =
                    std::iter::once(new.finding.id.clone()).chain(others).find(|id| !is_taken(id));
                new.finding.id = free.unwrap_or_default();
                (new, true)
            }
        };
        let lessons = std::mem::take(&mut record.finding.lessons);
        record.add_lessons(lessons);
        record.save_with(self.project, input, &examination.ruling.program, None)?;
        Ok(Verdict { finding: record.finding, is_new, ..own })
    }

    /// The record that `new` belongs to. A fixed one is that only if its own calls crash again.
    fn home_of(&self, new: &Record, records: &[Record]) -> Result<Option<Record>> {
        let is_misuse = |record: &Record| record.finding.grade == Grade::Misuse;
        let mut homes = Vec::from_iter(records.iter().filter(|it| {
            let is_cured_alike = new.blame.is_some() && it.blame == new.blame
                || new.spoiler.is_some() && it.spoiler == new.spoiler && it.is_suspected_bug;
            let is_blamed_otherwise =
                new.blame.is_some() && it.blame.is_some() && it.finding.rule != new.finding.rule;
            let is_same = it.has_cause(&new.cause, new.finding.severity)
                || it.is_renamed_as(&new.finding.kind, &new.finding.stack);
            is_cured_alike
                || is_same
                    && is_misuse(it) == is_misuse(new)
                    && it.finding.needs_failed_allocation() == new.finding.needs_failed_allocation()
                    && !is_blamed_otherwise
        }));
        homes.sort_by_key(|it| (it.finding.is_fixed, it.strength()));
        for home in homes {
            let mut home = home.clone();
            let is_here = home.finding.sanitizer == self.variant;
            if !home.finding.is_fixed
                || is_here && matches!(self.recheck_record(&mut home)?, Recheck::Repeats(_))
            {
                return Ok(Some(home));
            }
        }
        Ok(None)
    }

    fn lesson(&self, ruling: &Ruling) -> Option<Lesson> {
        let ((function, rule), root) = (ruling.lesson.clone()?, &self.model.library.root);
        let header = self
            .model
            .api
            .function(&function)
            .and_then(|it| it.location.file.strip_prefix(root).ok());
        let files = ruling.crash.stack.frames.iter().map(|it| it.file.as_path()).chain(header);
        Some(Lesson::new(function, rule, ruling.reason.clone(), root, files))
    }

    pub(super) fn record(
        &self,
        target: &str,
        Examination { ruling, does_repeat }: &Examination,
    ) -> Record {
        let crash = &ruling.crash;
        let (cause, call) = (self.cause(crash), crash.stack.call.clone());
        let qualifier = match ruling.grade {
            Grade::Misuse => format!("misuse of {}", call.as_deref().unwrap_or_default()),
            _ if ruling.reach == Some(Reach::Allocation) => "failed allocation".into(),
            _ if crash.is_in_safe_rust => "safe Rust".into(),
            _ => String::new(),
        };
        let function = crash.site().map(|it| it.function.clone()).or(call.clone());
        let function = function.unwrap_or_else(|| "(harness)".to_owned());
        let is_suspected_bug = ruling.grade == Grade::Confirmed;
        let finding = Finding {
            id: cause.id(&qualifier),
            grade: if is_suspected_bug { Grade::Unconfirmed } else { ruling.grade },
            kind: crash.kind.clone(),
            severity: crash.severity(),
            reach: ruling.reach,
            summary: summary(crash, &function),
            function,
            call,
            targets: vec![target.to_owned()],
            sanitizer: self.variant,
            rule: ruling.rule.to_owned(),
            reason: ruling.reason.clone() + if is_suspected_bug { PENDING } else { "" },
            stack: crash.stack.frames.iter().take(FRAMES_KEPT).cloned().collect(),
            calls: match crash.is_in_safe_rust {
                true => crash.script.statements(Default::default()),
                false => reproducer::calls(&ruling.program, self.model),
            },
            report: crash.text.trim_end().to_owned(),
            lessons: Vec::from_iter(self.lesson(ruling)),
            is_pending: ruling.grade != Grade::Misuse,
            is_fixed: false,
            accepted: None,
            marked_real: None,
            input: Default::default(),
            reproducer: None,
        };
        Record {
            finding,
            cause,
            blame: ruling.blame.clone(),
            spoiler: ruling.spoiler.clone(),
            is_suspected_bug,
            does_repeat: *does_repeat,
        }
    }
}

pub(super) fn summary(crash: &Crash, function: &str) -> String {
    let access = match crash.class() {
        Class::Access | Class::Lifetime if crash.is_write => " (write)",
        _ => "",
    };
    let place = crash.site().filter(|it| it.line > 0);
    let place = place.map(|it| format!(" at {}:{}", it.file.display(), it.line));
    format!("{}{access} in {function}{}", crash.kind, place.unwrap_or_default())
}
