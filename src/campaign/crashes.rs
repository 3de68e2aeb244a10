//! What happens when a fuzzer dies: its crash is filed, and the next process avoids it if it can.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail};

use super::harness::Offence;
use super::inputs::{self, check_free_space};
use super::supervisor::{Death, Supervisor};
use super::tuning;
use crate::builder::FENCE_REFUSED;
use crate::console;
use crate::process::tail;
use crate::project::TargetKind;
use crate::triage::{Finding, Grade, Verdict};

const MOST_FAILED_STARTS: u32 = 3;

impl Death {
    fn is_leak(&self) -> bool {
        self.log.contains("LeakSanitizer: detected memory leaks")
    }
}

impl Supervisor<'_> {
    pub fn handle(&mut self, death: &Death) -> Result<()> {
        if death.status.code() == Some(FENCE_REFUSED) {
            let reason = death.log.lines().last().unwrap_or_default();
            bail!("{}", reason.trim_start_matches("error: "));
        }
        if death.was_stuck && death.was_loading && !death.log.contains(inputs::CRASH_SAVED) {
            self.retire(death, "it hangs on its first inputs, and its timeout cannot end that");
            return Ok(());
        }
        let harness = &self.harnesses[death.harness];
        check_free_space(&harness.inputs.corpus)?;
        let (crash, started) = (harness.inputs.crash_in(&death.log), Instant::now());
        let is_our_doing =
            |input| !self.triage.fails_alone(&harness.target.name, input, &death.log);
        let is_aftermath = death.has_abandoned
            && !death.was_refused_memory
            && crash.as_deref().is_some_and(is_our_doing);
        self.grading += started.elapsed();
        let has_progressed = match crash {
            Some(input) if is_aftermath => {
                self.seats(death.harness).for_each(|seat| seat.never_abandons.set(true));
                inputs::remove(&input)?;
                true
            }
            // The input would not crash by itself. If the fault is real, it will be met again.
            Some(input) if death.was_refused_memory => {
                self.seats(death.harness).for_each(|seat| seat.gets_all_memory.set(true));
                inputs::remove(&input)?;
                true
            }
            // Leaks that we chose to ignore have added up; the last input is not to blame.
            Some(input)
                if !harness.libfuzzer_finds_leaks && death.log.contains("out-of-memory (used") =>
            {
                inputs::remove(&input)?;
                false
            }
            Some(input) => self.file_crash(death, input)?,
            None => {
                // A twin that has crashed on the same input has had that file removed.
                let is_silent = !death.was_loading && !death.log.contains(inputs::CRASH_SAVED);
                if is_silent && !harness.has_died_silently && !super::is_interrupted() {
                    let (name, status, log) =
                        (&harness.target.name, death.status, tail(&death.log));
                    console::warn(format!("{name} died and left no input ({status})\n{log}"));
                    self.harnesses[death.harness].has_died_silently = true;
                }
                false
            }
        };
        let harness = &mut self.harnesses[death.harness];
        harness.vain_deaths += u32::from(!has_progressed);
        let has_failed = death.was_loading && !has_progressed;
        harness.failed_starts = if has_failed { harness.failed_starts + 1 } else { 0 };
        if harness.failed_starts >= MOST_FAILED_STARTS {
            self.retire(death, &format!("it cannot start ({})", death.status));
        }
        Ok(())
    }

    fn retire(&mut self, death: &Death, reason: &str) {
        self.harnesses[death.harness].failure = Some(format!("{reason}\n{}", tail(&death.log)));
        self.bandit.retire(death.harness);
    }

    /// Says whether the crash was news, or led to a change that keeps it from coming back.
    fn file_crash(&mut self, death: &Death, input: PathBuf) -> Result<bool> {
        let harness = &mut self.harnesses[death.harness];
        let bytes = fs_err::read(&input)?;
        // An input that only leaks stays, as a leak is reported once.
        let is_set_aside =
            death.was_loading && !death.is_leak() && harness.inputs.set_aside(&bytes)?;
        if is_set_aside && !std::mem::replace(&mut harness.has_set_aside, true) {
            let (name, dir) = (&harness.target.name, harness.inputs.artifacts.display());
            console::note(format!(
                "an input in the corpus of {name} crashes; it is now in {dir}, where any others go too"
            ));
        }
        let is_first_input = death.was_loading && matches!(bytes[..], [] | [b'\n']);
        let starts_skipping = is_first_input && !harness.skips_first_inputs;
        harness.skips_first_inputs |= is_first_input;

        let started = Instant::now();
        let verdict = self.examine(death, &input, is_set_aside)?;
        self.grading += started.elapsed();
        let is_refusal = |it: &Verdict| {
            it.finding.grade == Grade::Resource && death.log.contains("failed to allocate")
        };
        if verdict.as_ref().is_some_and(is_refusal) {
            self.seats(death.harness).for_each(|seat| seat.abandons_huge_allocations.set(true));
        }
        if verdict.as_ref().is_some_and(|it| it.finding.kind == "timeout") {
            self.seats(death.harness).for_each(|seat| seat.debt.set(tuning::WORK_OF_A_HANG));
        }
        let is_useful = verdict.is_some_and(|it| self.react(death, it, bytes.is_empty()));
        Ok(is_useful || is_set_aside || starts_skipping)
    }

    /// A crash that triage fails on is kept, and does not end the campaign.
    fn examine(
        &mut self,
        death: &Death,
        input: &Path,
        is_set_aside: bool,
    ) -> Result<Option<Verdict>> {
        let harness = &mut self.harnesses[death.harness];
        let verdict = match self.sampler.examine(
            self.triage,
            &harness.target.name,
            input,
            &death.log,
            death.is_survivable,
        ) {
            Ok(verdict) => Some(verdict),
            // The input stays where the next campaign looks first.
            Err(_) if super::is_interrupted() => return Ok(None),
            Err(error) => {
                let kept = harness.inputs.keep_artifact(input)?;
                console::warn(format!("cannot examine the crash {}: {error:#}", kept.display()));
                None
            }
        };
        if let Some(verdict) = &verdict {
            *harness.crashes.entry(verdict.finding.id.clone()).or_default() += 1;
            if !is_set_aside {
                harness.inputs.keep_example(input, &verdict.finding.id)?;
            }
            if verdict.is_new && !self.options.is_trial && verdict.finding.grade != Grade::Misuse {
                let Finding { kind, function, id, .. } = &verdict.finding;
                console::status(
                    "Found",
                    format!("{kind} in {function}, by {} ({id})", harness.target.name),
                );
            }
        }
        inputs::remove(input)?;
        Ok(verdict)
    }

    /// Says whether the crash was news to its harness, or is now avoided.
    fn react(&mut self, death: &Death, verdict: Verdict, is_empty_input: bool) -> bool {
        let harness = &mut self.harnesses[death.harness];
        let is_repeat = harness.crashes[&verdict.finding.id] > 1;
        if is_empty_input {
            harness.empty_input_crash = Some(verdict.finding.grade);
        }
        let offence = match verdict.is_blamed || is_empty_input {
            true => Offence::Certain,
            false if verdict.finding.kind == "timeout" => Offence::Hang,
            // Nothing catches a crash in that harness, and a wrapper's faults are met at once.
            false
                if is_repeat
                    && harness.target.kind == TargetKind::Safe
                    && verdict.finding.grade != Grade::Misuse =>
            {
                Offence::Certain
            }
            false => Offence::Crash,
        };
        let is_avoided = if death.is_leak() {
            // The runtime reports each leak once. libFuzzer, which sees the untracked ones too, would do so each time.
            let is_libfuzzers = death.log.contains("-detect_leaks=0");
            harness.libfuzzer_finds_leaks &= !(is_libfuzzers && (is_repeat || death.was_loading));
            !is_libfuzzers || !harness.libfuzzer_finds_leaks
        } else if verdict.finding.kind == "exit" && !harness.survives_exit {
            harness.survives_exit = true;
            true
        } else if death.is_survivable && !(self.options.is_trial && verdict.is_blamed) {
            true
        } else {
            let avoid = |call| harness.avoid(call, offence, death.mutations, self.options);
            verdict.call.clone().is_some_and(avoid)
        };
        self.grades.insert(verdict.finding.id, verdict.finding.grade);
        !is_repeat || is_avoided
    }
}
