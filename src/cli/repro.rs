//! `cargo intelligen repro`.

use std::path::Path;

use anyhow::ensure;
use itertools::Itertools;

use super::findings::Gate;
use super::{Exit, Global};
use crate::builder::{self, Variant};
use crate::capture::OWN_PREFIX;
use crate::pipeline::Pipeline;
use crate::project::{Model, Target, TargetKind};
use crate::toolchain::Toolchain;
use crate::triage::{self, Finding, Recheck};

/// Replay one finding on the library as it is now, or make one of a crashing input
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cargo intelligen repro 3fa9c2d1\n  cargo intelligen repro ~/Downloads/clusterfuzz-testcase-parse-123"
)]
pub struct Args {
    /// An id from `cargo intelligen findings` or its start, or a crashing input from OSS-Fuzz or `cargo fuzz`
    #[arg(value_name = "ID|FILE")]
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
    let file = Some(Path::new(&args.id)).filter(|it| it.is_file());
    ensure!(
        file.is_some() || !args.id.contains('/'),
        "{} is no file; give a crashing input, or a finding's id",
        args.id
    );
    let known = file.is_none().then(|| triage::find(&project, &args.id)).transpose()?;
    let toolchain = Toolchain::find()?;
    let pipeline = Pipeline::open(&project, &toolchain)?;
    let model = pipeline.current()?;
    let file = file.map(Path::canonicalize).transpose()?;
    let tried = file.as_ref().map_or(Vec::new(), |it| harnesses_for(&model, it));
    let imported = file.map(|it| import(&pipeline, &model, &tried, &it)).transpose()?;
    let Some(finding) = known.or(imported.flatten()) else {
        let json = serde_json::json!({ "finding": null, "replay": Recheck::Gone });
        global.print(&json, || {
            if tried.len() == model.targets.len() {
                return format!("No harness crashes on {}, under any sanitizer.", args.id);
            }
            let names = tried.iter().map(|it| &it.name).join(" or ");
            format!("{} does not crash {names}, which its path names, under any sanitizer. Rename it to try every harness.", args.id)
        })?;
        return Ok(Exit::Done);
    };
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

/// An input means other calls in another harness, so one that its path names is the only one tried.
fn harnesses_for<'a>(model: &'a Model, file: &Path) -> Vec<&'a Target> {
    let words =
        Vec::from_iter(file.iter().rev().take(2).map(|it| format!("-{}-", it.to_string_lossy())));
    let is_named = |target: &&Target| {
        let names = [target.name.as_str(), target.name.trim_start_matches(OWN_PREFIX)];
        names.iter().any(|name| words.iter().any(|it| it.contains(&format!("-{name}-"))))
    };
    let mut targets = Vec::from_iter(model.targets.iter().filter(is_named));
    if targets.is_empty() {
        targets.extend(&model.targets);
        targets.sort_by_key(|it| it.kind == TargetKind::Lazy);
    }
    targets
}

fn import(
    pipeline: &Pipeline,
    model: &Model,
    targets: &[&Target],
    file: &Path,
) -> anyhow::Result<Option<Finding>> {
    for variant in Variant::SANITIZERS {
        let triage = pipeline.triage(model, variant);
        builder::build(triage.project, variant, triage.toolchain)?;
        let mut verdicts = targets
            .iter()
            .filter(|it| it.is_built_for(variant))
            .filter_map(|it| triage.examine_file(&it.name, file).transpose());
        if let Some(verdict) = verdicts.next().transpose()? {
            triage.complete()?;
            return triage::find(triage.project, &verdict.finding.id).map(Some);
        }
    }
    Ok(None)
}
