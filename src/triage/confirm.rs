//! Shrinks new findings, and confirms those that a standalone C program shows too.

use std::time::Duration;

use anyhow::Result;

use super::crash::{Class, Crash};
use super::filing::PENDING;
use super::lab::Lab;
use super::program::Program;
use super::record::{self, Record};
use super::{Finding, Grade, Triage, reproducer, shrink};
use crate::console;

const VARIATIONS: usize = 24;
const TIME_FOR_A_BUG: Duration = Duration::from_secs(15);
const TIME_FOR_ANOTHER: Duration = Duration::from_secs(2);

impl Triage<'_> {
    /// The slow part, for after the fuzzing: shrinks new findings, and builds and runs their reproducers.
    pub fn complete(&self) -> Result<()> {
        let mut records = record::all(self.project)?;
        records.retain(|it| it.finding.sanitizer == self.variant && it.finding.is_pending);
        // The likely bugs come first, in case the user does not wait.
        records.sort_by_key(Record::strength);
        for record in records {
            let spinner = console::spinner("Shrinking");
            spinner.set_message(console::printable(&record.finding.summary));
            self.complete_record(record)?;
        }
        Ok(())
    }

    fn complete_record(&self, mut record: Record) -> Result<()> {
        let (mut input, mut program) = (record.input()?, record.program(self.project)?);
        let target = self.harness_for(&record.finding)?;
        let lab = Lab::new(self, target)?.for_kind(&record.finding.kind);
        if let Some(smaller) = self.shrink_record(&lab, target, &mut record, &input)? {
            (input, program) = smaller;
        }
        let mut text = reproducer::render(self, &record.finding, &program)?;
        if record.is_suspected_bug {
            let mut doubt = match &text {
                Some(text) => self.doubt_about(&lab, text, &record, &program)?,
                None => Some("But its calls cannot be written as C.".to_owned()),
            };
            // An access far out of bounds is seen only if it happens to land in a red zone, and those lie elsewhere in the reproducer.
            let may_be_luck =
                doubt.is_some() && text.is_some() && record.cause.class == Class::Access;
            for other in program.clone().variations().take(if may_be_luck { VARIATIONS } else { 0 })
            {
                let Some(other_text) = reproducer::render(self, &record.finding, &other)? else {
                    break;
                };
                if self.shows(&lab, &other, &record)?
                    && self.doubt_about(&lab, &other_text, &record, &other)?.is_none()
                {
                    record.finding.calls = reproducer::calls(&other, &self.model.api);
                    (doubt, text, program) = (None, Some(other_text), other);
                    break;
                }
            }
            let finding = &mut record.finding;
            record.is_suspected_bug = doubt.is_none();
            (finding.grade, finding.rule) = match doubt {
                None => (Grade::Confirmed, super::SURVIVED.to_owned()),
                Some(_) => (Grade::Unconfirmed, "no-reproducer".to_owned()),
            };
            let outcome = doubt.as_deref().unwrap_or(
                "A C program that uses only the public API shows it too, on the library built without hooks.",
            );
            finding.reason = format!("{} {outcome}", finding.reason.trim_end_matches(PENDING));
        }
        record.finding.is_pending = false;
        record.save_with(self.project, &input, &program, text.as_deref())
    }

    /// Makes a shrunk case the finding's own, if it is the same crash and is judged the same.
    fn shrink_record(
        &self,
        lab: &Lab,
        target: &str,
        record: &mut Record,
        input: &[u8],
    ) -> Result<Option<(Vec<u8>, Program)>> {
        // Each try at these would cost seconds.
        if matches!(record.cause.class, Class::Exhaustion | Class::Recursion) {
            return Ok(None);
        }
        let is_its = |crash: &Crash| record.has_cause(&self.cause(crash), crash.severity());
        let Some(crash) = lab.run_input(input)?.crash.filter(is_its) else { return Ok(None) };
        let time = if record.is_suspected_bug { TIME_FOR_A_BUG } else { TIME_FOR_ANOTHER };
        let smaller = shrink::shrink(lab, input, &crash, time)?;
        if smaller == input {
            return Ok(None);
        }
        let shrunk = self.examine_input(target, &smaller, crash)?;
        let new = self.record(target, &shrunk);
        if !shrunk.does_repeat
            || !is_its(&shrunk.ruling.crash)
            || (new.strength(), &new.blame) != (record.strength(), &record.blame)
        {
            return Ok(None);
        }
        let Finding { id, targets, lessons, .. } = record.finding.clone();
        record.finding = Finding { id, targets, lessons, ..new.finding };
        Ok(Some((smaller, shrunk.ruling.program)))
    }

    fn shows(&self, lab: &Lab, program: &Program, record: &Record) -> Result<bool> {
        Ok(lab
            .replay(program)?
            .crash
            .is_some_and(|it| record.has_cause(&self.cause(&it), it.severity())))
    }

    /// Why the reproducer does not confirm the finding, if it does not.
    fn doubt_about(
        &self,
        lab: &Lab,
        reproducer: &str,
        record: &Record,
        calls: &Program,
    ) -> Result<Option<String>> {
        let program = match lab.build_reproducer(reproducer)? {
            Ok(program) => program,
            Err(complaint) => {
                return Ok(Some(format!("But its reproducer does not build:\n{complaint}")));
            }
        };
        let is_replayed_alike = |crash: &Crash| {
            Ok::<_, anyhow::Error>(
                lab.replay(calls)?.crash.is_some_and(|it| self.is_same_crash(&it, crash)),
            )
        };
        Ok(match lab.run_reproducer(&program)? {
            Some(crash) if self.cause(&crash).is_same_as(&record.cause) || is_replayed_alike(&crash)? => None,
            Some(crash) => Some(format!("But its reproducer shows something else: {}.", crash.headline())),
            None if self.model.library.bindings.is_some() => Some(
                "But its C reproducer runs without a report, so the crate's declaration may be wrong; run `cargo intelligen check-ffi`.".to_owned(),
            ),
            None => Some("But its reproducer runs without a report.".to_owned()),
        })
    }
}
