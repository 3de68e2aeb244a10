//! `cargo intelligen oss-fuzz`.

use anyhow::Result;
use serde::Serialize;

use super::{Exit, Global};
use crate::export::check::{self, Verdict};
use crate::export::{Export, Exporter, Options};
use crate::toolchain::Toolchain;
use crate::{console, pipeline};

/// Export to OSS-Fuzz or ClusterFuzzLite
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cargo intelligen oss-fuzz --contact me@example.org --check\n  \
    cargo intelligen oss-fuzz --clusterfuzzlite"
)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Then apply OSS-Fuzz's presubmit rules, build the export and run check_build's tests
    #[arg(long)]
    check: bool,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    export: Export,
    check: Option<Verdict>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let _lock = project.lock()?;
    let toolchain = Toolchain::find()?;
    let pipeline = pipeline::Pipeline::open(&project, &toolchain)?;
    let (model, capture) = (pipeline.refresh()?, pipeline.settings.capture);
    let exporter = Exporter {
        project: &project,
        model: &model,
        toolchain: &toolchain,
        capture: &capture,
        options: &args.options,
    };
    let export = exporter.export()?;
    let check = args.check.then(|| check::run(&project, &export, &toolchain)).transpose()?;

    let outcome = Outcome { export, check };
    global.print(&outcome, || outcome.text())?;
    let faults = outcome.check.map(|verdict| verdict.faults).unwrap_or_default();
    faults.iter().for_each(console::error);
    Ok(if faults.is_empty() { Exit::Done } else { Exit::Status(1) })
}

impl Outcome {
    fn text(&self) -> String {
        let Self { export, check } = self;
        let names: Vec<&str> = export.fuzzers.iter().map(|fuzzer| fuzzer.name.as_str()).collect();
        let mut lines =
            vec![format!("Exported {} to {}", names.join(", "), export.folder.display())];
        lines.extend(
            export.left_out.iter().map(|it| format!("Left out {}: {}", it.target, it.reason)),
        );
        lines.push(match export.crate_travels {
            true => "The folder has its own copy of the fuzz crate. OSS-Fuzz prefers it in the library's repository: commit it there, and export again.".into(),
            false => "The fuzz crate comes from the library's repository, so push it.".into(),
        });
        if !export.has_seeds {
            lines.push("The seeds are the crate's regression/ in the library's repository: fill it with `cargo intelligen run`, and commit it.".into());
        }
        lines.extend(check.iter().map(|Verdict { builder, faults }| {
            format!(
                "The check {} with {builder}.",
                if faults.is_empty() { "passed" } else { "failed" }
            )
        }));
        if check.as_ref().is_none_or(|verdict| verdict.faults.is_empty()) {
            let check_first =
                if check.is_none() { "run this again with --check, then " } else { "" };
            lines.push(match export.is_clusterfuzzlite {
                true => {
                    format!("Next, {check_first}commit .clusterfuzzlite and .github/workflows.")
                }
                false => format!(
                    "Next, {check_first}send the folder to google/oss-fuzz as projects/{}.",
                    export.name
                ),
            });
        }
        lines.join("\n")
    }
}
