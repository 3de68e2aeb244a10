//! `cargo intelligen report`.

use std::path::PathBuf;

use anyhow::ensure;

use super::{Exit, Global};
use crate::campaign::{Shortfall, Timeline};
use crate::toolchain::Toolchain;
use crate::{coverage, pipeline, report, store, triage};

/// Write one HTML page of findings, coverage and what is not yet reached
#[derive(clap::Args)]
#[command(after_help = "Example:\n  xdg-open \"$(cargo intelligen report)\"")]
pub struct Args {
    /// Where to write it [default: target/intelligen/report.html in the fuzz crate]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Leave out what is reached only through invented memory
    #[arg(long)]
    no_lazy: bool,
}

pub fn run(args: Args, global: &Global) -> anyhow::Result<Exit> {
    let project = global.project()?;
    let path = std::path::absolute(args.out.unwrap_or(project.work_dir().join("report.html")))?;
    ensure!(
        !path.exists() || path.is_file(),
        "{} is not a regular file; give --out a name such as report.html",
        path.display()
    );
    let _lock = project.lock()?;
    let toolchain = Toolchain::find()?;
    let model = pipeline::Pipeline::open(&project, &toolchain)?.current()?;
    let coverage = coverage::measure(&project, &model, &toolchain, !args.no_lazy)?;
    let findings = triage::findings(&project)?;
    let (timeline, shortfall) = (Timeline::load(&project), Shortfall::load(&project));
    let page = report::render(&model, &coverage, &findings, &timeline, shortfall.as_ref())?;
    store::write_atomically(&path, page.as_bytes())?;
    global.print(&serde_json::json!({ "path": path }), || path.display().to_string())?;
    Ok(Exit::Done)
}
