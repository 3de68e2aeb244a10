//! `cargo intelligen test`.

use std::path::PathBuf;

use anyhow::ensure;

use super::findings::{self, Gate};
use super::{Exit, Global};
use crate::builder::{self, Variant};
use crate::project::REGRESSION;
use crate::toolchain::Toolchain;
use crate::{console, pipeline, triage};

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
    #[command(flatten)]
    gate: Gate,
}

pub fn run(args: Args, global: &Global) -> anyhow::Result<Exit> {
    let project = global.project()?;
    let _lock = project.lock()?;
    let toolchain = Toolchain::find()?;
    let pipeline = pipeline::Pipeline::open(&project, &toolchain)?;
    let model = pipeline.current()?;
    pipeline.check_match(&model)?;
    builder::build(&project, args.sanitizer, &toolchain)?;
    let past = triage::findings(&project)?;
    let (mut unchecked, mut failures) = (Vec::new(), Vec::new());
    let mut inputs = 0;
    for variant in Variant::SANITIZERS {
        if variant != args.sanitizer {
            if !past.iter().any(|it| it.sanitizer == variant) {
                continue;
            }
            builder::build(&project, variant, &toolchain)?;
        }
        let triage = pipeline.triage(&model, variant);
        triage.review(|_| true)?;
        for target in
            model.targets.iter().filter(|it| variant == args.sanitizer && it.is_built_for(variant))
        {
            let triage::Replayed { files: count, failure, .. } =
                triage.replay_corpus(&target.name)?;
            if let Some(log) = failure {
                failures.push(format!(
                    "{} dies before its first input, so it has tested nothing\n{log}",
                    target.name
                ));
                continue;
            }
            console::status("Replayed", format!("{count} inputs of {}", target.name));
            inputs += count;
            unchecked.extend((count == 0).then_some(target.name.as_str()));
        }
        triage.complete()?;
    }
    let findings = findings::checked(&project)?;
    if let Some(path) = &args.sarif {
        triage::sarif::write(path, &findings, &model.library)?;
    }
    let json = serde_json::json!({ "inputs": inputs, "findings": findings });
    global.print(&json, || triage::listing(&findings, false))?;
    let (exit, remedy) = (args.gate.exit(&findings), project.command("run --time 60"));
    ensure!(failures.is_empty() || exit != Exit::Done, "{}", failures[0]);
    failures.iter().for_each(console::warn);
    ensure!(
        inputs > 0 || exit != Exit::Done,
        "no harness has an input to replay, so the library was not tested; run `{remedy}`, and commit {}",
        project.dir.join(REGRESSION).display()
    );
    if !unchecked.is_empty() {
        console::warn(format!(
            "there is no input yet for {}; `{remedy}` makes some",
            unchecked.join(", ")
        ));
    }
    Ok(exit)
}
