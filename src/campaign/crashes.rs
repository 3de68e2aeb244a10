//! What happens when a fuzzer dies: its crash is filed, and the next process avoids it if it can.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::harness::Offence;
use super::inputs::{self, check_free_space};
use super::supervisor::{Death, Supervisor};
use super::tuning::SHORT_CAMPAIGN;
use crate::builder::FENCE_REFUSED;
use crate::console;
use crate::process::tail;
use crate::triage::{Grade, Verdict};

const MOST_FAILED_STARTS: u32 = 3;

pub struct Crash {
    harness: usize,
    input: PathBuf,
    log: String,
    /// It came from the corpus, and is among the artifacts already.
    is_set_aside: bool,
}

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
        let harness = &self.harnesses[death.harness];
        check_free_space(&harness.inputs.corpus)?;
        let has_progressed = match harness.inputs.crash_in(&death.log) {
            // The input would not crash by itself. If the fault is real, it will be met again.
            Some(input) if death.was_refused_memory => {
                self.seats(death.harness).for_each(|seat| seat.gets_all_memory.set(true));
                inputs::remove(&input)?;
                true
            }
            // Leaks that we chose to ignore have added up; the last input is not to blame.
            Some(input) if !harness.detects_leaks && death.log.contains("out-of-memory (used") => {
                inputs::remove(&input)?;
                false
            }
            Some(input) => self.file_crash(death, input)?,
            None => false,
        };
        let harness = &mut self.harnesses[death.harness];
        harness.vain_deaths += u32::from(!has_progressed);
        let has_failed = death.was_loading && !has_progressed;
        harness.failed_starts = if has_failed { harness.failed_starts + 1 } else { 0 };
        if harness.failed_starts >= MOST_FAILED_STARTS {
            harness.failure =
                Some(format!("it cannot start ({})\n{}", death.status, tail(&death.log)));
            self.bandit.retire(death.harness);
        }
        Ok(())
    }

    /// Says whether the crash was news, or led to a change that keeps it from coming back.
    fn file_crash(&mut self, death: &Death, input: PathBuf) -> Result<bool> {
        let harness = &mut self.harnesses[death.harness];
        let bytes = inputs::read(&input)?;
        // An input that only leaks stays, as the search for leaks can be turned off.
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
        let crash = Crash { harness: death.harness, input, log: death.log.clone(), is_set_aside };

        let is_hang = death.log.contains("ERROR: libFuzzer: timeout");
        let is_short = self.options.time.is_some_and(|time| time <= SHORT_CAMPAIGN);
        let is_useful = if is_hang && is_short {
            let call = self.triage.call_in(&death.log).ok().flatten();
            self.postponed.push(crash);
            call.is_some_and(|call| {
                harness.avoid(call, Offence::Hang, death.mutations, self.options)
            })
        } else if let Some(verdict) = self.examine(&crash)? {
            self.react(death, verdict, bytes.is_empty(), is_hang)
        } else {
            false
        };
        Ok(is_useful || is_set_aside || starts_skipping)
    }

    /// Files the hangs that were too slow to replay on the campaign's clock.
    pub fn examine_postponed(&mut self) -> Result<()> {
        for crash in std::mem::take(&mut self.postponed) {
            if crash.input.exists() {
                self.examine(&crash)?;
            }
        }
        Ok(())
    }

    /// A crash that triage fails on is kept, and does not end the campaign.
    fn examine(&mut self, crash: &Crash) -> Result<Option<Verdict>> {
        let harness = &mut self.harnesses[crash.harness];
        let verdict = match self.triage.examine(&harness.target.name, &crash.input, &crash.log) {
            Ok(verdict) => Some(verdict),
            // The input stays where the next campaign looks first.
            Err(_) if super::is_interrupted() => return Ok(None),
            Err(error) => {
                let kept = harness.inputs.keep_artifact(&crash.input)?;
                console::warn(format!("cannot examine the crash {}: {error:#}", kept.display()));
                None
            }
        };
        if let Some(verdict) = &verdict {
            *harness.crashes.entry(verdict.finding.id.clone()).or_default() += 1;
            if !crash.is_set_aside {
                harness.inputs.keep_example(&crash.input, &verdict.finding.id)?;
            }
            if verdict.is_new && !self.options.is_trial {
                announce(verdict, &harness.target.name);
            }
        }
        inputs::remove(&crash.input)?;
        Ok(verdict)
    }

    /// Says whether the crash was news to its harness, or is now avoided.
    fn react(
        &mut self,
        death: &Death,
        verdict: Verdict,
        is_empty_input: bool,
        is_hang: bool,
    ) -> bool {
        let harness = &mut self.harnesses[death.harness];
        let is_repeat = harness.crashes[&verdict.finding.id] > 1;
        if is_empty_input {
            harness.empty_input_crash = Some(verdict.finding.grade);
        }
        let offence = match verdict.finding.grade == Grade::Misuse || !verdict.lessons.is_empty() {
            true => Offence::Misuse,
            false if is_hang => Offence::Hang,
            false => Offence::Crash,
        };
        let is_avoided = if death.is_leak() {
            // The code that leaks is still worth fuzzing for worse.
            (is_repeat || death.was_loading) && std::mem::take(&mut harness.detects_leaks)
        } else if verdict.finding.kind == "exit" && !harness.survives_exit {
            harness.survives_exit = true;
            true
        } else {
            let avoid = |call| harness.avoid(call, offence, death.mutations, self.options);
            verdict.call.clone().is_some_and(avoid)
        };
        self.remember(verdict);
        !is_repeat || is_avoided
    }

    fn remember(&mut self, verdict: Verdict) {
        let Some(known) = self.verdicts.iter_mut().find(|it| it.finding.id == verdict.finding.id)
        else {
            return self.verdicts.push(verdict);
        };
        known.finding = verdict.finding;
        for lesson in verdict.lessons {
            if !known.lessons.contains(&lesson) {
                known.lessons.push(lesson);
            }
        }
    }
}

fn announce(Verdict { finding, .. }: &Verdict, harness: &str) {
    if finding.grade == Grade::Misuse {
        console::status("Learned", format!("{}: {}", finding.function, finding.reason));
    } else {
        let (kind, function, id) = (&finding.kind, &finding.function, &finding.id);
        console::status("Found", format!("{kind} in {function}, by {harness} ({id})"));
    }
}
