//! `cargo intelligen findings`.

use super::{Exit, Global};
use crate::console;
use crate::project::Project;
use crate::triage::{self, Finding, Grade};

/// List the distinct crashes, graded
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo intelligen findings --json")]
pub struct Args {
    /// Also list the crashes that were the harnesses' own fault
    #[arg(long)]
    misuse: bool,
    /// Also write the findings to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<std::path::PathBuf>,
    #[command(flatten)]
    gate: Gate,
}

#[derive(clap::Args)]
pub struct Gate {
    /// Exit with status 3 for an open finding of this grade or a stronger one
    #[arg(long, value_enum, default_value_t, value_name = "GRADE")]
    fail_on: FailOn,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum FailOn {
    #[default]
    Confirmed,
    Unconfirmed,
    Resource,
    Never,
}

pub fn run(args: Args, global: &Global) -> anyhow::Result<Exit> {
    let project = global.project()?;
    let findings = checked(&project)?;
    if let Some(path) = &args.sarif {
        triage::sarif::write(path, &findings, &global.model(&project)?.library)?;
    }
    global.print(&serde_json::json!({ "findings": findings }), || {
        triage::listing(&findings, args.misuse)
    })?;
    if let Some(first) =
        findings.first().filter(|it| !global.json && (args.misuse || it.grade != Grade::Misuse))
    {
        console::note(format!(
            "`cargo intelligen repro {}` shows the calls and the report",
            first.id
        ));
    }
    Ok(args.gate.exit(&findings))
}

/// The findings, after a warning for each id in `intelligen.toml` that is none of theirs.
pub fn checked(project: &Project) -> anyhow::Result<Vec<Finding>> {
    let findings = triage::findings(project)?;
    for (table, id) in triage::unmatched_remarks(project, &findings)? {
        console::warn(format!(
            "[[{table}]] in intelligen.toml has the id `{id}`, which matches no finding; correct it, or delete it"
        ));
    }
    Ok(findings)
}

impl Gate {
    pub fn exit(&self, findings: &[Finding]) -> Exit {
        let weakest = match self.fail_on {
            FailOn::Confirmed => Grade::Confirmed,
            FailOn::Unconfirmed => Grade::Unconfirmed,
            FailOn::Resource => Grade::Resource,
            FailOn::Never => return Exit::Done,
        };
        if findings.iter().any(|it| it.is_open() && it.grade <= weakest) {
            Exit::Findings
        } else {
            Exit::Done
        }
    }
}
