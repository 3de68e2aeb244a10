//! `cargo intelligen findings`.

use super::{Exit, Global};
use crate::{console, triage};

/// List the distinct crashes, graded
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo intelligen findings --json")]
pub struct Args {}

pub fn run(_args: Args, global: &Global) -> anyhow::Result<Exit> {
    let findings = triage::findings(&global.project()?)?;
    global.print(&serde_json::json!({ "findings": findings }), || triage::listing(&findings))?;
    if let Some(first) = findings.first().filter(|_| !global.json) {
        console::note(format!(
            "`cargo intelligen repro {}` shows the calls and the report",
            first.id
        ));
    }
    Ok(Exit::of_findings(&findings))
}

impl Exit {
    pub(super) fn of_findings(findings: &[triage::Finding]) -> Self {
        if findings.iter().any(triage::Finding::is_failure) { Self::Findings } else { Self::Done }
    }
}
