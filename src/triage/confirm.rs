//! Shrinks new findings, and confirms those that a standalone program shows too.

use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;

use super::crash::{Class, Crash};
use super::filing::PENDING;
use super::judge::Draft;
use super::lab::Lab;
use super::program::Program;
use super::record::{self, Record};
use super::reproducer::{Form, Reproducer, file_name};
use super::{Examination, Finding, Grade, OWN, Triage, reproducer, shrink};
use crate::capture::Language;
use crate::console;

/// Each try costs a compilation.
const FARTHEST_SHIFT: i64 = 4;
const VARIATIONS: usize = 24;
const TIME_FOR_A_BUG: Duration = Duration::from_secs(15);
const TIME_FOR_ANOTHER: Duration = Duration::from_secs(2);

impl Triage<'_> {
    /// The slow part, for after the fuzzing: shrinks new findings, and builds and runs their reproducers.
    pub fn complete(&self) -> Result<()> {
        let mut records = self.pending()?;
        // The likely bugs come first, in case the user does not wait.
        records.sort_by_key(Record::strength);
        records.into_iter().par_bridge().try_for_each(|record| {
            let spinner = console::spinner("Shrinking");
            spinner.set_message(console::printable(&record.finding.summary));
            self.complete_record(record)
        })
    }

    /// The quick part: confirms the likely bugs whose reproducers work as they are. They stay pending, to be shrunk.
    pub fn confirm_unshrunk(&self) -> Result<()> {
        let mut records = self.pending()?;
        records.retain(|it| it.finding.grade != Grade::Confirmed && it.is_suspected_bug);
        records.into_par_iter().try_for_each(|mut record| {
            let spinner = console::spinner("Confirming");
            spinner.set_message(console::printable(&record.finding.summary));
            let (input, program) = (record.input()?, record.program(self.project)?);
            let lab = self.lab_for(&record)?;
            let text = reproducer::render(self, &record.finding, &program, Form::OnHeap);
            match text.filter(|_| record.finding.rule != OWN) {
                Some(text) if self.doubt_about(&lab, &text, &record, &program)?.is_none() => {
                    conclude(&mut record, None, Some(&text));
                    record.save_with(self.project, &input, &program, Some(&text))
                }
                _ => self.complete_record(record),
            }
        })
    }

    /// One that was fixed before its turn has to wait, as it would look as if its reproducer did not work.
    fn pending(&self) -> Result<Vec<Record>> {
        let mut records = record::all(self.project)?;
        records.retain(|it| {
            it.finding.sanitizer == self.variant && it.finding.is_pending && !it.finding.is_fixed
        });
        Ok(records)
    }

    pub(super) fn lab_for(&self, record: &Record) -> Result<Lab<'_>> {
        Ok(Lab::new(self, self.harness_for(&record.finding)?)?.for_record(record))
    }

    fn complete_record(&self, mut record: Record) -> Result<()> {
        if record.cause.is_in_safe_rust {
            return self.complete_safe(record);
        }
        let (mut input, mut program) = (record.input()?, record.program(self.project)?);
        let target = self.harness_for(&record.finding)?;
        let lab = self.lab_for(&record)?;
        // Each try at these would cost seconds.
        if !matches!(record.cause.class, Class::Exhaustion | Class::Recursion) {
            let time = if record.is_suspected_bug { TIME_FOR_A_BUG } else { TIME_FOR_ANOTHER };
            if let Some(crash) = lab.run_input(&input)?.crash.filter(|it| self.is_of(&record, it))
                && let Some(smaller) = shrink::input(&lab, &input, &crash, time)?
                && let Some(calls) =
                    self.adopt(&mut record, self.examine_input(target, &smaller, crash)?)
            {
                (input, program) = (smaller, calls);
            }
            if record.finding.rule != OWN
                && let Some(crash) =
                    lab.replay(&program)?.crash.filter(|it| self.is_of(&record, it))
                && let Some(plainer) = shrink::calls(&lab, &program, &crash, time)?
            {
                let examination =
                    self.judge_run(Lab::new(self, target)?, crash, |lab| lab.replay(&plainer))?;
                program = self.adopt(&mut record, examination).unwrap_or(program);
            }
        }
        if record.finding.rule == OWN {
            // The harness and its input are the reproducer.
            let finding = &mut record.finding;
            finding.grade = if record.is_suspected_bug { Grade::Confirmed } else { finding.grade };
            (finding.reason, finding.is_pending) = (finding.reason.replace(PENDING, ""), false);
            return record.save_with(self.project, &input, &program, None);
        }
        let render =
            |program: &Program, form| reproducer::render(self, &record.finding, program, form);
        let mut text = render(&program, Form::OnHeap);
        if record.is_suspected_bug {
            // Local variables read better, but the crash may need the harness's allocations.
            let mut doubt = Some("But its calls cannot be written as a program.".to_owned());
            let mut forms = Vec::from_iter(
                [Form::Plain, Form::CatchingEach, Form::OnHeap]
                    .into_iter()
                    .filter_map(|it| render(&program, it)),
            );
            forms.dedup();
            for form in forms {
                (doubt, text) = (self.doubt_about(&lab, &form, &record, &program)?, Some(form));
                if doubt.is_none() {
                    break;
                }
            }
            // Unoptimised code of the reproducer's own may allocate more or less often than the harness did.
            let shift = if record.finding.needs_failed_allocation() { FARTHEST_SHIFT } else { 0 };
            let draft = Draft::of(&program);
            let moved = draft.failing_nearby(&program, shift).map(|it| it.finish().0);
            for moved in moved.filter(Program::fails_an_allocation) {
                let Some(other) = doubt.as_ref().and_then(|_| render(&moved, Form::OnHeap)) else {
                    break;
                };
                if self.doubt_about(&lab, &other, &record, &program)?.is_none() {
                    (doubt, text) = (None, Some(other));
                }
            }
            // An access far out of bounds is seen only if it happens to land in a red zone, and those lie elsewhere in the reproducer.
            let may_be_luck =
                doubt.is_some() && text.is_some() && record.cause.class == Class::Access;
            for other in program.clone().variations().take(if may_be_luck { VARIATIONS } else { 0 })
            {
                let Some(other_text) = render(&other, Form::OnHeap) else { break };
                if self.shows(&lab, &other, &record)?
                    && self.doubt_about(&lab, &other_text, &record, &other)?.is_none()
                {
                    (doubt, text, program) = (None, Some(other_text), other);
                    break;
                }
            }
            record.finding.calls = reproducer::calls(&program, self.model);
            conclude(&mut record, doubt, text.as_ref());
        }
        record.finding.is_pending = false;
        record.save_with(self.project, &input, &program, text.as_ref())
    }

    /// Makes a shrunk case the finding's own, if it is the same crash and is judged the same.
    fn adopt(&self, record: &mut Record, shrunk: Examination) -> Option<Program> {
        let new = self.record("", &shrunk);
        let is_alike = (new.strength(), &new.blame) == (record.strength(), &record.blame);
        (shrunk.does_repeat && is_alike && record.has_cause(&new.cause, new.finding.severity)).then(
            || {
                let Finding { id, targets, lessons, .. } = record.finding.clone();
                record.finding = Finding { id, targets, lessons, ..new.finding };
                record.spoiler = new.spoiler;
                shrunk.ruling.program
            },
        )
    }

    fn shows(&self, lab: &Lab, program: &Program, record: &Record) -> Result<bool> {
        Ok(lab.replay(program)?.crash.is_some_and(|it| self.is_of(record, &it)))
    }

    /// Why the reproducer does not confirm the finding, if it does not.
    fn doubt_about(
        &self,
        lab: &Lab,
        reproducer: &Reproducer,
        record: &Record,
        calls: &Program,
    ) -> Result<Option<String>> {
        let program = match lab
            .build_reproducer(&lab.write(&reproducer.file, reproducer.text.as_bytes())?)?
        {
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

/// Grades a likely bug by what its reproducer has shown.
fn conclude(record: &mut Record, doubt: Option<String>, reproducer: Option<&Reproducer>) {
    let is_cxx = reproducer.is_some_and(|it| it.file == file_name(Language::Cxx));
    let language = if is_cxx { Language::Cxx } else { Language::C };
    let reproduced = format!(
        " A {} program that uses only the public API shows it too, on the library built without hooks.",
        language.name()
    );
    let finding = &mut record.finding;
    record.is_suspected_bug = doubt.is_none();
    (finding.grade, finding.rule) = match doubt {
        None => (Grade::Confirmed, super::SURVIVED.to_owned()),
        Some(_) => (Grade::Unconfirmed, "no-reproducer".to_owned()),
    };
    finding.reason = finding.reason.replace(PENDING, "").replace(&reproduced, "");
    finding.reason += &doubt.map_or(reproduced, |it| format!(" {it}"));
}
