//! Shrinks new findings, and confirms those that a standalone C program shows too.

use anyhow::Result;

use super::crash::{Class, Crash};
use super::finding::{self, Record};
use super::lab::Lab;
use super::{Examination, Grade, Triage, reproducer, shrink};
use crate::console;

impl Triage<'_> {
    /// The slow part, for after the fuzzing: shrinks new findings, and builds and runs their reproducers.
    /// It also notices which confirmed findings have been fixed.
    pub fn finish(&self) -> Result<()> {
        let mut records = finding::records(self.project)?;
        records.retain(|it| it.finding.sanitizer == self.variant);
        // The likely bugs come first, in case the user does not wait.
        records.sort_by_key(|it| !it.is_suspected_bug);
        for record in records {
            if record.finding.is_pending {
                let spinner = console::spinner("Shrinking");
                spinner.set_message(console::printable(&record.finding.summary));
                self.complete(record)?;
            } else if record.finding.grade == Grade::Confirmed && !record.finding.is_fixed {
                self.recheck(&record.finding)?;
            }
        }
        Ok(())
    }

    fn complete(&self, mut record: Record) -> Result<()> {
        let (mut input, mut program) = (record.input()?, record.program(self.project)?);
        let target = self.harness_for(&record.finding)?;
        let lab = Lab::new(self, target)?.for_kind(&record.finding.kind);
        // Each try at these would cost seconds.
        let is_slow = matches!(record.cause.class, Class::Exhaustion | Class::Recursion);
        let crash = if is_slow { None } else { lab.run_input(&input)?.crash };
        let crash = crash.filter(|it| self.cause(it).is_same_as(&record.cause));
        if let Some(crash) = &crash {
            let smaller = shrink::shrink(&lab, &input, crash)?;
            let examination = self.examine_input(target, &smaller, crash.clone())?;
            if self.adopt(&mut record, target, &examination, crash) {
                (input, program) = (smaller, examination.program);
            }
        }
        let text = reproducer::render(self, &record.finding, &program)?;
        if record.is_suspected_bug {
            let doubt = match &text {
                Some(text) => self.doubt_about(&lab, text, &record)?,
                None => Some("Its calls cannot be written as C.".to_owned()),
            };
            record.is_suspected_bug = doubt.is_none();
            record.finding.grade =
                if doubt.is_none() { Grade::Confirmed } else { Grade::Unconfirmed };
            record.finding.reason = doubt.unwrap_or_else(|| {
                "A C program that uses only the public API shows the same report, on the library built without hooks."
                    .to_owned()
            });
        }
        record.finding.is_pending = false;
        record.save_with(self.project, &input, &program, text.as_deref())
    }

    /// Makes the shrunk case the finding's own, if it is the same crash with the same grade.
    fn adopt(
        &self,
        record: &mut Record,
        target: &str,
        shrunk: &Examination,
        crash: &Crash,
    ) -> bool {
        if !shrunk.does_repeat || !shrunk.crash.is_same_as(crash) {
            return false;
        }
        let new = self.record(target, shrunk);
        // With the noise gone, a misuse may show that the longer case hid.
        if record.is_suspected_bug && new.finding.grade == Grade::Misuse {
            record.is_suspected_bug = false;
            record.finding.reason =
                format!("A simpler input crashes there through misuse. {}", new.finding.reason);
            return false;
        }
        if (new.is_suspected_bug, new.finding.grade)
            != (record.is_suspected_bug, record.finding.grade)
        {
            return false;
        }
        let super::Finding { call, reason, stack, calls, report, .. } = new.finding;
        record.finding =
            super::Finding { call, reason, stack, calls, report, ..record.finding.clone() };
        true
    }

    /// Why the reproducer does not confirm the finding, if it does not.
    fn doubt_about(&self, lab: &Lab, reproducer: &str, record: &Record) -> Result<Option<String>> {
        let program = match lab.build_reproducer(reproducer)? {
            Ok(program) => program,
            Err(complaint) => {
                return Ok(Some(format!("Its reproducer does not build:\n{complaint}")));
            }
        };
        Ok(match lab.run_reproducer(&program)? {
            Some(crash) if self.cause(&crash).is_same_as(&record.cause) => None,
            Some(crash) => Some(format!("Its reproducer shows something else: {}.", crash.kind)),
            None if self.model.library.bindings.is_some() => Some(
                "Its C reproducer runs without a report, so the crate's declaration may be wrong; run `cargo intelligen check-ffi`.".to_owned(),
            ),
            None => Some("Its reproducer runs without a report.".to_owned()),
        })
    }
}
