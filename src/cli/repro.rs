//! `cargo intelligen repro`.

use super::findings::Gate;
use super::{Exit, Global};
use crate::builder;
use crate::pipeline::Pipeline;
use crate::toolchain::Toolchain;
use crate::triage::{self, Recheck};

/// Replay one finding on the library as it is now
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo intelligen repro 3fa9c2d1")]
pub struct Args {
    /// An id from `cargo intelligen findings`, or its start
    id: String,
    /// Start gdb or lldb on the reproducer, inside the fence
    #[arg(long)]
    debug: bool,
    #[command(flatten)]
    gate: Gate,
}

pub fn run(args: Args, global: &Global) -> anyhow::Result<Exit> {
    let project = global.project()?;
    let _lock = project.lock()?;
    let finding = triage::find(&project, &args.id)?;
    let toolchain = Toolchain::find()?;
    let pipeline = Pipeline::open(&project, &toolchain)?;
    let model = pipeline.current()?;
    builder::build(&project, finding.sanitizer, &toolchain)?;
    let triage = pipeline.triage(&model, finding.sanitizer);
    if args.debug {
        return triage.debug(&finding).map(Exit::Status);
    }
    let recheck = triage.recheck(&finding)?;
    let finding = triage::find(&project, &finding.id)?;
    let (report, conclusion) = match &recheck {
        Recheck::Repeats(report) => (report, "It still happens."),
        Recheck::Differs(report) => {
            (report, "These calls now crash in another way, as reported above.")
        }
        Recheck::Gone if finding.is_fixed => (
            &finding.report,
            "It is gone: these calls now run cleanly. The report above is the old one.",
        ),
        Recheck::Gone => {
            (&finding.report, "It did not repeat. The report above is from the fuzzer.")
        }
        Recheck::Unknown => (
            &finding.report,
            "No harness can make these calls now. The report above is the old one.",
        ),
    };
    global.print(&serde_json::json!({ "finding": finding, "replay": recheck }), || {
        format!("{}\n{conclusion}", triage::details(&finding, report))
    })?;
    Ok(args.gate.exit(&[finding]))
}
