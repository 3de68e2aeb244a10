//! `cargo intelligen oss-fuzz`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValue;
use serde::Serialize;

use super::{Exit, Global, options};
use crate::export::check::{self, Verdict};
use crate::export::image::Ubuntu;
use crate::export::{Export, Exporter};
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

#[derive(clap::Args, Serialize)]
struct Options {
    /// The project folder to write [default: oss-fuzz/NAME in the fuzz crate]
    #[arg(long, value_name = "DIR", conflicts_with = "clusterfuzzlite")]
    out: Option<PathBuf>,
    /// The library's git repository [default: the git remote, or Cargo.toml's]
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// A committer with a Google account, who gets the reports [default: Cargo.toml's first author]
    #[arg(long, value_name = "EMAIL")]
    contact: Option<String>,
    /// The library's web page [default: Cargo.toml's, or the repository]
    #[arg(long, value_name = "URL")]
    homepage: Option<String>,
    /// The project's name [default: the library's]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// Write .clusterfuzzlite/ and GitHub workflows into the library's repository instead
    #[arg(long)]
    clusterfuzzlite: bool,
    /// Export this harness even if it would be left out (repeatable)
    #[arg(long, value_name = "TARGET")]
    include: Vec<String>,
    /// Export every harness
    #[arg(long)]
    all: bool,
    /// An Ubuntu package that the library needs, in place of those that dpkg names (repeatable)
    #[arg(long = "package", value_name = "NAME")]
    packages: Vec<String>,
    /// The Ubuntu of the image
    #[arg(long, value_enum, default_value_t)]
    ubuntu: Ubuntu,
    /// Copy the fuzz crate into the project folder even if it is committed
    #[arg(long, conflicts_with = "clusterfuzzlite")]
    copy_crate: bool,
    /// Replace files that were edited, or that no earlier export wrote
    #[arg(long)]
    force: bool,
}

impl clap::ValueEnum for Ubuntu {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Focal, Self::Noble]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(if *self == Self::Focal { "20.04" } else { "24.04" }.into())
    }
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
        options: &options::for_stage(&args.options)?,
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
