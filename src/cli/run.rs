//! `cargo intelligen run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::findings::{self, Gate};
use super::{Exit, Global};
use crate::builder::Variant;
use crate::campaign::{self, Options, Shortfall, Summary};
use crate::changes::{self, Changes};
use crate::pipeline::{self, Look, Pipeline};
use crate::project::{Model, SAFE_API, Target, TargetKind};
use crate::toolchain::Toolchain;
use crate::triage::{self, Finding, Grade};
use crate::{console, regression};

/// Fuzz, giving most of the time to the harnesses that still find new code
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cargo intelligen run --time 60\n  cargo intelligen run --since origin/main --time 5m\n  \
    cargo intelligen run sequence --time 2h --sanitizer undefined -- -max_len=65536"
)]
pub struct Args {
    /// Harnesses to run [default: all]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Wall time of the whole campaign, in seconds or as in 10m [default: until Ctrl-C]
    #[arg(long, value_name = "SECS", value_parser = parse_time)]
    time: Option<Duration>,
    /// Spend the time on what has changed since this git revision, and say what was reached and what is new
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Add the files in this folder to the harnesses that take files (repeatable)
    #[arg(long, value_name = "DIR")]
    seeds: Vec<PathBuf>,
    /// Fuzzers that run at once [default: all cores, or 1 with --runs]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Seed for the mutations [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Try this many new inputs in each harness; with --seed and one job, the run is repeatable
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    runs: Option<u64>,
    /// What to check the library with
    #[arg(long, value_enum, default_value_t)]
    sanitizer: Variant,
    /// Let inputs make the library's allocations fail from the start, and not only at the end of --time
    #[arg(long)]
    fail_allocations: bool,
    /// Do not end with allocations failing, nor by replaying new inputs under the other sanitizers
    #[arg(long)]
    no_second_look: bool,
    /// Leave out the harnesses that invent memory
    #[arg(long)]
    no_lazy: bool,
    #[command(flatten)]
    gate: Gate,
    /// Flags for libFuzzer, which win over ours
    #[arg(last = true, value_name = "LIBFUZZER_FLAG", value_parser = parse_flag)]
    libfuzzer_flags: Vec<String>,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    summary: Summary,
    findings: Vec<Finding>,
    shortfall: Option<Shortfall>,
    second_look: Vec<Look>,
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<changes::Outcome>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let _lock = project.lock()?;
    let toolchain = Toolchain::find()?;
    let pipeline = Pipeline::open(&project, &toolchain)?;
    let model = pipeline.refresh()?;
    // A mistyped name should not wait for the build.
    select(&model, &args.targets, false, args.sanitizer)?;
    let changes = args.since.map(|it| Changes::since(&it, &project, &model)).transpose()?;
    pipeline.add_kept_seeds(&model)?;
    args.seeds
        .iter()
        .try_for_each(|it| pipeline::Seeds::in_folder(it)?.add(&project, &model.targets))?;
    let model = pipeline.prepare(model, args.sanitizer)?;
    if let Some(foreign) =
        model.library.uninstrumented().filter(|_| args.sanitizer == Variant::Memory)
    {
        console::warn(format!(
            "the library links {foreign}, which is not instrumented, so no uninitialised value is confirmed"
        ));
    }
    let triage = pipeline.triage(&model, args.sanitizer);
    let focus = changes.as_ref().map(|it| it.focus(&triage)).transpose()?;
    if matches!(focus, Some(None)) {
        console::note("no function of the library has changed, so all are fuzzed alike");
    }
    let targets = select(&model, &args.targets, args.no_lazy, args.sanitizer)?;

    let cores = std::thread::available_parallelism().ok().filter(|_| args.runs.is_none());
    let looks_again = !args.no_second_look && args.sanitizer == Variant::Address;
    let options = Options {
        time: args.time,
        runs: args.runs,
        jobs: args.jobs.or(cores).map_or(1, NonZeroUsize::get),
        seed: args.seed.unwrap_or_else(|| fastrand::u32(1..)),
        variant: args.sanitizer,
        fail_allocations: args.fail_allocations,
        ends_on_error_paths: looks_again && args.runs.is_none() && changes.is_none(),
        is_trial: false,
        libfuzzer_flags: args.libfuzzer_flags,
        focus: focus.flatten(),
    };
    console::status("Running", describe(&model, &options));
    let summary = campaign::run(&triage, &targets, &options)?;
    regression::update(&project, &model, args.sanitizer)?;
    let fuzzed = options.runs.is_none().then(|| Duration::from_secs_f64(summary.seconds));
    let second_look = match looks_again {
        true => pipeline.second_look(&model, &targets, fuzzed)?,
        false => Vec::new(),
    };
    pipeline.announce_lessons(&model)?;

    let since = changes.map(|it| it.outcome(&triage)).transpose()?;
    let shortfall = Shortfall::load(&project);
    let outcome =
        Outcome { summary, findings: findings::checked(&project)?, shortfall, second_look, since };
    global.print(&outcome, || text(&outcome))?;
    let exit = args.gate.exit(&outcome.findings);
    ensure!(
        outcome.summary.compared != Some(0) || exit != Exit::Done,
        "no input was compared with the port; port the functions that every input calls, which `cargo intelligen list` names as missing"
    );
    Ok(exit)
}

pub(super) fn parse_time(text: &str) -> Result<Duration> {
    let time = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    match time {
        Ok(time) if !time.is_zero() => Ok(time),
        _ => bail!("expected a time above zero, such as 60, 10m or 2h"),
    }
}

fn parse_flag(flag: &str) -> Result<String> {
    /// They make libFuzzer end, or start other processes, behind the scheduler's back.
    const OURS: [&str; 7] = [
        "runs",
        "max_total_time",
        "fork",
        "jobs",
        "merge",
        "artifact_prefix",
        "exact_artifact_path",
    ];
    let Some((name, _)) = flag.strip_prefix('-').and_then(|flag| flag.split_once('=')) else {
        bail!("libFuzzer's flags look like -max_len=100");
    };
    ensure!(!OURS.contains(&name), "`run` manages this itself; see --time, --runs and --jobs");
    Ok(flag.to_owned())
}

fn select<'a>(
    model: &'a Model,
    names: &[String],
    no_lazy: bool,
    variant: Variant,
) -> Result<Vec<&'a Target>> {
    let known: Vec<&str> = model.targets.iter().map(|target| target.name.as_str()).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no harness named `{unknown}`; choose from: {}", known.join(", "));
    }
    let named = model.targets.iter().filter(|it| names.is_empty() || names.contains(&it.name));
    let chosen: Vec<_> = named
        .filter(|it| it.is_built_for(variant) && !(no_lazy && it.kind == TargetKind::Lazy))
        .collect();
    ensure!(
        !chosen.is_empty(),
        "no harness is left to run; `cargo intelligen list` shows them all"
    );
    Ok(chosen)
}

fn describe(model: &Model, options: &Options) -> String {
    let bound = match (options.time, options.runs) {
        (Some(time), _) => format!("for {}", humantime::format_duration(time)),
        (None, Some(runs)) => format!("for {runs} runs of each harness"),
        (None, None) => "until Ctrl-C".into(),
    };
    format!("{} {bound} (--jobs {} --seed {})", model.library.name, options.jobs, options.seed)
}

fn text(Outcome { summary, findings, shortfall, second_look, since }: &Outcome) -> String {
    let mut lines = summary.table();
    lines.push(format!(
        "\n{} runs in {:.0} s reached {} of {} edges.",
        summary.work.executions, summary.seconds, summary.edges, summary.total_edges
    ));
    lines.extend(summary.compared.map(|it| format!("{it} of them were compared with the port.")));
    if let Some(safe) = &summary.safe_functions {
        let all = console::count(safe.called.len() + safe.not_called.len(), "public safe function");
        lines.push(format!("{SAFE_API} called {} of {all}.", safe.called.len()));
    }
    for target in summary.targets.iter().filter(|target| !target.switched_off.is_empty()) {
        let functions = Vec::from_iter(target.switched_off.iter().map(String::as_str)).join(", ");
        lines.push(format!(
            "To avoid known crashes, {} paused its calls of {functions}.",
            target.name
        ));
    }
    lines.extend(super::list::leak_gaps(summary.targets.iter().map(|it| (&it.name, &it.leak_gap))));
    lines.extend(second_look.iter().map(Look::line));
    lines.push(format!("\n{}", triage::listing(findings, false).trim_end()));
    if let Some(first) = findings.first().filter(|it| it.grade != Grade::Misuse) {
        lines.push(format!("`cargo intelligen repro {}` shows the first.", first.id));
    }
    lines.extend(shortfall.iter().flat_map(Shortfall::lines));
    lines.extend(since.iter().flat_map(changes::Outcome::text));
    lines.join("\n")
}
