//! Replays stored findings and corpora against the library as it is now.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;

use super::crash::{Class, Crash};
use super::filing::summary;
use super::judge::Draft;
use super::lab::{Lab, Stop};
use super::record::{self, FRAMES_KEPT, Record};
use super::reproducer::{self, Form};
use super::{Finding, Grade, OWN, Triage};
use crate::console;
use crate::project::TargetKind;

/// Keeps a command line within the system's limit.
const BATCH: usize = 500;
/// A hang costs as much time as this many crashes.
const CRASHES_FOR_A_HANG: usize = 10;
/// Each step costs two processes, whenever a fixed finding is replayed.
const FARTHEST_SHIFT: i64 = 16;

/// What a finding does now.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", content = "report", rename_all = "snake_case")]
pub enum Recheck {
    /// It still happens, with this report.
    Repeats(String),
    /// Its calls now crash in another way.
    Differs(String),
    Gone,
    /// No harness can make its calls any longer.
    Unknown,
}

#[derive(Default)]
pub struct Replayed {
    pub files: usize,
    pub crashes: usize,
    /// The harness dies before its first input, and this is the end of its log.
    pub failure: Option<String>,
    /// Without the judging.
    pub time: Duration,
}

impl Triage<'_> {
    /// Replays a finding, and records whether it is fixed.
    pub fn recheck(&self, finding: &Finding) -> Result<Recheck> {
        let mut record = record::all(self.project)?
            .into_iter()
            .find(|it| it.finding.id == finding.id)
            .with_context(|| format!("finding {} is no longer there", finding.id))?;
        self.recheck_record(&mut record)
    }

    /// Replays the findings that are `wanted`, and judges those that have come back or have not been judged by repair.
    pub fn review(&self, wanted: impl Fn(&Finding) -> bool) -> Result<()> {
        let mut records = record::all(self.project)?;
        records.retain(|it| it.finding.sanitizer == self.variant && wanted(&it.finding));
        let spinner = console::spinner("Replaying");
        for mut record in records {
            spinner.set_message(console::printable(&record.finding.summary));
            let Finding { is_fixed, is_pending, grade, .. } = record.finding;
            let is_due = is_fixed && !is_pending || record.finding.rule.is_empty();
            let is_open = matches!(self.recheck_record(&mut record)?, Recheck::Repeats(_));
            if is_open && is_due && grade != Grade::Confirmed {
                self.judge_again(record)?;
            }
        }
        Ok(())
    }

    /// Its lessons are those of the new ruling, and so is its grade unless that is weaker.
    fn judge_again(&self, mut record: Record) -> Result<()> {
        let (target, program) = (self.harness_for(&record.finding)?, record.program(self.project)?);
        let logged = Crash::unexplained(&record.finding.kind, "");
        let examination =
            self.judge_run(self.lab_for(&record)?, logged, |lab| lab.replay(&program.tidied()))?;
        if !examination.does_repeat {
            return Ok(());
        }
        let mut new = self.record(target, &examination);
        let lessons = std::mem::take(&mut new.finding.lessons);
        if new.strength() < record.strength() {
            (new.finding.id, new.finding.targets) =
                (record.finding.id.clone(), record.finding.targets.clone());
            new.add_lessons(lessons);
            return new.save_with(
                self.project,
                &record.input()?,
                &examination.ruling.program,
                None,
            );
        }
        (record.blame, record.finding.rule, record.finding.reason) =
            (new.blame, new.finding.rule, new.finding.reason);
        record.finding.lessons.clear();
        record.add_lessons(lessons);
        record.save(self.project)
    }

    pub(super) fn recheck_record(&self, record: &mut Record) -> Result<Recheck> {
        let mut rerun = self.rerun(record)?;
        if let Some(Some(crash)) = &rerun
            && self.is_another_leak(crash, record)?
        {
            rerun = Some(None);
        }
        if matches!(rerun, Some(None)) && record.finding.needs_failed_allocation() {
            rerun = Some(self.follow_allocation(record)?);
        }
        if let Some(Some(crash)) = &rerun
            && record.is_renamed_as(&crash.kind, &crash.stack.frames)
        {
            // From now on, other ways to the same cause find it too.
            record.cause = self.cause(crash);
            record.save(self.project)?;
        }
        let outcome = match rerun {
            None => Recheck::Unknown,
            Some(None) => Recheck::Gone,
            Some(Some(crash)) if self.is_still(&crash, record) => {
                self.follow_lines(record, &crash)?;
                Recheck::Repeats(crash.text)
            }
            Some(Some(crash)) => Recheck::Differs(crash.text),
        };
        let is_fixed = outcome == Recheck::Gone && record.does_repeat;
        if outcome != Recheck::Unknown && is_fixed != record.finding.is_fixed {
            record.finding.is_fixed = is_fixed;
            record.save(self.project)?;
        }
        Ok(outcome)
    }

    /// The list, SARIF and `run --since` need today's line numbers.
    fn follow_lines(&self, record: &mut Record, crash: &Crash) -> Result<()> {
        let finding = &mut record.finding;
        let stack = Vec::from_iter(crash.stack.frames.iter().take(FRAMES_KEPT).cloned());
        let same_way = stack.iter().zip(&finding.stack);
        let mut same_way = same_way.take_while(|(new, old)| new.function == old.function);
        // Where a timeout or a recursion is stopped differs from run to run.
        let is_steady = !matches!(crash.class(), Class::Recursion | Class::Exhaustion);
        if !is_steady || same_way.all(|(new, old)| (&new.file, new.line) == (&old.file, old.line)) {
            return Ok(());
        }
        (finding.summary, finding.stack) = (summary(crash, &finding.function), stack);
        finding.report = crash.text.trim_end().to_owned();
        record.save(self.project)
    }

    /// Any allocation that is added or removed before it gives the one that has to fail another number.
    fn follow_allocation(&self, record: &mut Record) -> Result<Option<Crash>> {
        let lab = self.lab_for(record)?;
        let program = record.program(self.project)?;
        for moved in Draft::of(&program).failing_nearby(&program, FARTHEST_SHIFT) {
            let moved = moved.finish().0;
            let is_its = |it: &Crash| self.is_of(record, it);
            let crash = moved.fails_an_allocation().then(|| lab.replay(&moved)).transpose()?;
            let Some(crash) = crash.and_then(|it| it.crash).filter(is_its) else { continue };
            record.finding.calls = reproducer::calls(&moved, self.model);
            let text = reproducer::render(self, &record.finding, &moved, Form::OnHeap);
            record.save_with(self.project, &record.input()?, &moved, text.as_ref())?;
            return Ok(Some(crash));
        }
        Ok(None)
    }

    pub(super) fn is_of(&self, record: &Record, crash: &Crash) -> bool {
        record.has_cause(&self.cause(crash), crash.severity())
    }

    /// An attempt at a fix changes the line's text, and with it the cause.
    pub(super) fn is_still(&self, crash: &Crash, record: &Record) -> bool {
        if record.cause.is_in_safe_rust {
            return crash.is_like_in_safe_rust(record.cause.class, &record.finding.kind);
        }
        let is_in_function = crash.site().is_some_and(|it| it.function == record.finding.function);
        let has_no_site = matches!(
            crash.class(),
            Class::Leak | Class::Recursion | Class::Exhaustion | Class::Exit | Class::Wrong
        );
        crash.class() == record.cause.class && (is_in_function || has_no_site)
            || self.cause(crash).is_same_as(&record.cause)
    }

    /// By the means that depends least on today's harnesses. `None` if there is no means.
    fn rerun(&self, record: &Record) -> Result<Option<Option<Crash>>> {
        let target = self.harness_for(&record.finding)?;
        let lab = self.lab_for(record)?;
        let program = record.program(self.project)?;
        if let Some(path) = record.finding.reproducer.as_ref().filter(|_| record.is_suspected_bug)
            && let Ok(built) = lab.build_reproducer(path)?
        {
            let crash = lab.run_reproducer(&built)?;
            if crash.is_some() || program.calls().next().is_none() {
                return Ok(Some(crash));
            }
            // An edit may have moved its red zones or its allocations, and left the bug.
            let crash = lab.replay(&program.tidied())?.crash;
            return Ok(Some(crash.filter(|it| self.is_still(it, record))));
        }
        if !program.invents_memory()
            && program.calls().next().is_some()
            && record.finding.rule != OWN
        {
            let run = lab.replay(&program.tidied())?;
            if !run.trace.lacks_a_name {
                return Ok(Some(run.crash));
            }
        } else if record.finding.targets.first().is_some_and(|first| first == target) {
            // In a harness that has changed since, the input may stand for other calls.
            let run = lab.run_input(&record.input()?)?;
            let mut made = run.trace.program.calls();
            let is_same = program.calls().all(|call| made.any(|it| it.function == call.function));
            return Ok((is_same || run.crash.is_some()).then(|| run.crash.clone()));
        }
        Ok(None)
    }

    /// The finding's own harness if it still exists. Any other can replay its calls.
    pub(super) fn harness_for(&self, finding: &Finding) -> Result<&str> {
        let own = self.model.targets.iter().find(|it| finding.targets.first() == Some(&it.name));
        own.map_or_else(|| self.any_harness(), |it| Ok(&it.name))
    }

    pub(super) fn any_harness(&self) -> Result<&str> {
        let plain = self
            .model
            .c_targets()
            .min_by_key(|it| (it.kind == TargetKind::Own, it.kind == TargetKind::Lazy));
        Ok(&plain.context("the crate has no harness; run `cargo intelligen init`")?.name)
    }

    /// Runs the harness on each of its inputs, and files the crashes.
    pub fn replay_corpus(&self, target: &str) -> Result<Replayed> {
        self.replay_files(target, &self.project.inputs(target), usize::MAX)
    }

    /// The same for these files, as far as that many crashes.
    pub fn replay_files(
        &self,
        target: &str,
        files: &[PathBuf],
        most_crashes: usize,
    ) -> Result<Replayed> {
        let (lab, mut done) = (Lab::new(self, target)?, Replayed::default());
        while done.files < files.len() && done.crashes < most_crashes {
            let batch = &files[done.files..files.len().min(done.files + BATCH)];
            let started = Instant::now();
            let stop = lab.run_batch(batch)?;
            done.time += started.elapsed();
            let Some(Stop { index, crash, log, has_started }) = stop else {
                done.files += batch.len();
                continue;
            };
            self.examine(target, &batch[index], &log)?;
            done.crashes += if crash.kind == "timeout" { CRASHES_FOR_A_HANG } else { 1 };
            if !has_started {
                done.failure = Some(crate::process::tail(&log));
                break;
            }
            done.files += index + 1;
        }
        Ok(done)
    }
}
