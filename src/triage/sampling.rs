//! Which of a campaign's crashes are judged. A later crash at a known place may be something else,
//! so each place is looked at again whenever its crashes have multiplied.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::crash::Class;
use super::{Triage, Verdict};

const FACTOR: u64 = 4;
/// For crashes of which the runtime lets only a few through.
const SIFTED_FACTOR: u64 = 2;
/// Each look at a hang takes seconds.
const SLOW_FACTOR: u64 = 32;

/// For each harness, call and kind of crash at one place: how many there were, and the last one's finding.
#[derive(Default)]
pub struct Sampler(HashMap<String, (u64, String)>);

impl Sampler {
    /// Like [`Triage::examine`], but most repeats are taken for what the last one was.
    pub fn examine(
        &mut self,
        triage: &Triage,
        target: &str,
        input: &Path,
        log: &str,
        is_sifted: bool,
    ) -> Result<Verdict> {
        let mut place = String::new();
        let verdict = triage.examine_unless(target, input, log, |crash| {
            // Behind an allocator's wrapper, all leaks have one id.
            let cause = match triage.cause(crash) {
                cause if cause.class == Class::Leak => format!("{cause:?}"),
                cause => cause.id(crash.severity().name()),
            };
            place = format!("{target} {:?} {cause}", crash.stack.call);
            // Only its calls tell one missing lifetime from another.
            let is_told_by_place = !(crash.is_in_safe_rust && crash.class() == Class::Lifetime);
            let (count, finding) = self.0.get(&place).filter(|_| is_told_by_place)?;
            let factor = match crash.class() {
                Class::Exhaustion => SLOW_FACTOR,
                _ if is_sifted => SIFTED_FACTOR,
                _ => FACTOR,
            };
            let is_due = factor.pow((count + 1).ilog(factor)) == count + 1;
            (!is_due).then(|| finding.clone())
        })?;
        let (count, finding) = self.0.entry(place).or_default();
        (*count, *finding) = (*count + 1, verdict.finding.id.clone());
        Ok(verdict)
    }
}
