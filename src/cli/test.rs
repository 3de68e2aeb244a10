//! `cargo intelligen test`.

use std::path::PathBuf;

use super::{Exit, Global};
use crate::builder::{self, Variant};
use crate::toolchain::Toolchain;
use crate::triage::{self, Grade, Triage};
use crate::{console, store};

/// Replay the corpora and all findings, for CI
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo intelligen test --sarif findings.sarif")]
pub struct Args {
    /// The sanitizer for the corpora; a finding is replayed under the one that found it
    #[arg(long, value_enum, default_value_t)]
    sanitizer: Variant,
    /// Also write the findings to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

pub fn run(args: Args, global: &Global) -> anyhow::Result<Exit> {
    let project = global.project()?;
    let _lock = project.lock()?;
    let (model, toolchain) = (project.model()?, Toolchain::find()?);
    let past = triage::findings(&project)?;
    let mut inputs = 0;
    for variant in [Variant::Address, Variant::Undefined] {
        let own: Vec<_> =
            past.iter().filter(|it| it.sanitizer == variant && it.grade != Grade::Misuse).collect();
        if variant != args.sanitizer && own.is_empty() {
            continue;
        }
        builder::build(&project, variant, &toolchain)?;
        let triage = Triage { project: &project, model: &model, toolchain: &toolchain, variant };
        // `finish` replays the confirmed ones that are still open.
        for finding in own.into_iter().filter(|it| it.is_fixed || it.grade != Grade::Confirmed) {
            triage.recheck(finding)?;
        }
        for target in model.targets.iter().filter(|_| variant == args.sanitizer) {
            let count = triage.replay_corpus(&target.name)?;
            console::status("Replayed", format!("{count} inputs of {}", target.name));
            inputs += count;
        }
        triage.finish()?;
    }
    let findings = triage::findings(&project)?;
    if let Some(path) = &args.sarif {
        let sarif = format!("{:#}\n", triage::sarif::render(&findings));
        store::write_atomically(&std::path::absolute(path)?, sarif.as_bytes())?;
    }
    let json = serde_json::json!({ "inputs": inputs, "findings": findings });
    global.print(&json, || triage::listing(&findings))?;
    Ok(Exit::of_findings(&findings))
}
