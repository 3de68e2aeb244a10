//! What happens when a fuzzer dies: its crash is filed, and the next process avoids it if it can.

use std::path::Path;

use anyhow::{Result, bail};

use super::inputs::{self, check_free_space};
use super::supervisor::{Death, Supervisor};
use crate::builder::FENCE_REFUSED;
use crate::console;
use crate::process::tail;
use crate::triage::{Grade, Verdict};

const MOST_FAILED_STARTS: u32 = 3;

impl Supervisor<'_> {
    pub fn handle(&mut self, death: &Death) -> Result<()> {
        if death.status.code() == Some(FENCE_REFUSED) {
            let reason = death.log.lines().last().unwrap_or_default();
            bail!("{}", reason.trim_start_matches("error: "));
        }
        let harness = &self.harnesses[death.harness];
        check_free_space(&harness.inputs.corpus)?;
        let has_progressed = match harness.inputs.crash_in(&death.log) {
            // Leaks that we chose to ignore have added up; the last input is not to blame.
            Some(input) if !harness.detects_leaks && death.log.contains("out-of-memory (used") => {
                inputs::remove(&input)?;
                false
            }
            Some(input) => self.file_crash(death, &input)?,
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
    fn file_crash(&mut self, death: &Death, input: &Path) -> Result<bool> {
        let harness = &mut self.harnesses[death.harness];
        let name = &harness.target.name;
        let bytes = inputs::read(input)?;
        let was_set_aside = death.was_loading && harness.inputs.set_aside(&bytes)?;
        if was_set_aside {
            let dir = harness.inputs.artifacts.display();
            console::note(format!("an input in the corpus of {name} crashes; it is now in {dir}"));
        }
        let is_first_input = death.was_loading && matches!(bytes[..], [] | [b'\n']);
        let starts_skipping = is_first_input && !harness.skips_first_inputs;
        harness.skips_first_inputs |= is_first_input;

        let verdict = match self.triage.examine(name, input, &death.log) {
            Ok(verdict) => verdict,
            // The input stays where the next campaign looks first.
            Err(_) if super::is_interrupted() => return Ok(true),
            Err(error) => {
                let kept = harness.inputs.keep_artifact(input)?;
                inputs::remove(input)?;
                console::warn(format!("cannot examine the crash {}: {error:#}", kept.display()));
                return Ok(was_set_aside || starts_skipping);
            }
        };
        let crashes = harness.crashes.entry(verdict.finding.id.clone()).or_default();
        *crashes += 1;
        let is_repeat = *crashes > 1;
        if !was_set_aside {
            harness.inputs.keep_example(input, &verdict.finding.id)?;
        }
        inputs::remove(input)?;
        if bytes.is_empty() {
            harness.empty_input_crash = Some(verdict.finding.grade);
        }

        let is_leak = death.log.contains("LeakSanitizer: detected memory leaks");
        let is_avoided = if is_leak {
            // The code that leaks is still worth fuzzing for worse.
            is_repeat && std::mem::take(&mut harness.detects_leaks)
        } else {
            harness.avoid(&verdict, death.mutations, self.options)
        };
        if verdict.is_new {
            announce(&verdict, name);
        }
        self.remember(verdict);
        Ok(!is_repeat || is_avoided || was_set_aside || starts_skipping)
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
