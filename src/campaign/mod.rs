//! Runs harnesses: the short trial and the campaign.

use crate::project::{Model, Project};
use crate::toolchain::Toolchain;
use crate::triage::Verdict;

pub struct Trial {
    /// Harnesses that are invalid or add nothing, each with its reason.
    pub dropped: Vec<(String, String)>,
    /// One for each distinct crash.
    pub verdicts: Vec<Verdict>,
}

/// Gives each built harness a short run, bounded by runs and seed.
pub fn trial(_project: &Project, _model: &Model, _toolchain: &Toolchain) -> anyhow::Result<Trial> {
    unimplemented!()
}
