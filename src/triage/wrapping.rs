//! Makes an input's calls again with sizes that wrap around. Harnesses pass none, since most functions trust their caller for that.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Triage;
use super::judge::wraps;
use super::lab::Lab;

impl Triage<'_> {
    pub fn has_sizes_to_wrap(&self, function: &str) -> bool {
        !wraps::sizes(self.model, function).is_empty()
    }

    /// Varies the first call of `function`, and files a crash only if the library bears a size that is merely too large.
    /// Gives the time that the search took.
    pub fn wrap_sizes(&self, target: &str, input: &Path, function: &str) -> Result<Duration> {
        // A count that is taken on trust makes the calls hang.
        let (lab, started) = (Lab::new(self, target)?.for_kind("timeout"), Instant::now());
        let run = lab.run_input(&fs_err::read(input)?)?;
        let program = &run.trace.program;
        let is_plain = run.crash.is_none() && !program.fails_an_allocation();
        let call = program.calls().find(|it| is_plain && it.function == function);
        let mut wrapped = Vec::new();
        for varied in call.into_iter().flat_map(|it| wraps::variations(self.model, program, it)) {
            let run = lab.replay(&varied)?;
            if run.crash.as_ref().is_some_and(|it| it.kind == "timeout") {
                break;
            }
            wrapped.extend(wraps::has_wrapped(&lab, &run)?.then_some(varied));
        }
        let spent = started.elapsed();
        for varied in &wrapped {
            self.examine_calls(varied)?;
        }
        Ok(spent)
    }
}
