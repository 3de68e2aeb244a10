//! `compare`: builds everything, then runs the cases that have no result yet, one to a core.

use std::fs;
use std::path::{Path, PathBuf};

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use cargo_intelligen::console;

use crate::bench::{self, Bench};
use crate::coverage::Counter;
use crate::libraries::{Library, Set};
use crate::measurement::{Case, Measurement, Run, Setting, Side};
use crate::ours::Ours;
use crate::pinning::{Core, share_out};
use crate::summary::Summary;
use crate::theirs::{self, Theirs};
use crate::{files, sources};

/// Compare the branches that our harnesses and the maintainers' cover in the same time
#[derive(clap::Args)]
#[command(after_help = "Example:\n  intelligen-benchmarks compare --library cjson,lz4 --seeds 1")]
pub struct Args {
    #[command(flatten)]
    options: bench::Options,
    #[arg(long, value_delimiter = ',', default_value = "parsers,untuned")]
    set: Vec<Set>,
    /// Only these libraries [default: all of the sets]
    #[arg(long, value_delimiter = ',', value_parser = Library::named)]
    library: Vec<&'static Library>,
    #[arg(long, value_delimiter = ',', default_value = "ours,theirs")]
    side: Vec<Side>,
    /// What the corpus holds at the start
    #[arg(long, value_delimiter = ',', default_value = "empty,seeded")]
    setting: Vec<Setting>,
    /// Run with the seeds from 1 to N
    #[arg(long, value_name = "N", default_value_t = 3)]
    seeds: u32,
    /// What each side gets for all of its harnesses
    #[arg(long, value_name = "SECS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    time: u64,
    /// Measurements at once, each on a core of its own
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// Measure again what has a result. Ours is measured again anyway when the tool has changed
    #[arg(long)]
    redo: bool,
    /// Only print the saved results
    #[arg(long, conflicts_with = "redo")]
    report: bool,
}

/// Both sides of one library, built.
struct Contest {
    library: &'static Library,
    ours: Ours,
    theirs: Theirs,
    whole: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let mut failures = 0;
    if !args.report {
        let bench = args.options.open()?;
        for (sides, options) in Side::GROUPS {
            failures += measure_all(args, &bench, sides, options)?;
        }
    }
    let work = args.options.work()?;
    let summary = Summary::of(&args.set, &Measurement::load_all(&work, args.time)?, args.time);
    let (json, markdown) = (serde_json::to_string_pretty(&summary)?, summary.to_string());
    fs::write(work.join("compare.json"), &json)?;
    fs::write(work.join("compare.md"), &markdown)?;
    println!("{}", if args.options.json { json } else { markdown });
    ensure!(failures == 0, "{failures} steps failed; run the same command to try them again");
    Ok(())
}

/// Gives the number of failures. One costs its own library or case, not the others.
fn measure_all(args: &Args, bench: &Bench, sides: &[Side], options: &[&str]) -> Result<usize> {
    let cores = Core::available(args.jobs.into())?;
    cores[0].command("true").read().context("the benchmark needs taskset and user namespaces")?;
    let failures = AtomicUsize::new(0);
    let failed = |what: &str, error: anyhow::Error| {
        console::error(format!("{what}: {error:#}"));
        failures.fetch_add(1, Ordering::Relaxed);
    };

    let all = || args.set.iter().flat_map(|set| set.libraries()).collect();
    let mut wanted = Vec::new();
    for library in if args.library.is_empty() { all() } else { args.library.clone() } {
        let mut cases = pending(args, bench, library)?;
        cases.retain(|case| sides.contains(&case.side));
        if !cases.is_empty() {
            sources::unpack(bench, library)?;
            wanted.push((library, cases));
        }
    }
    // Most of `init` is its trial, which uses one core.
    let contests = share_out(&cores, wanted, |_, (library, cases)| {
        let contest = Contest::build(bench, library, options, &cases);
        Some((contest.map_err(|error| failed(library.name, error)).ok()?, cases))
    });

    let mut queue: Vec<_> = contests
        .iter()
        .flatten()
        .flat_map(|(contest, cases)| cases.iter().map(move |case| (contest, case)))
        .collect();
    if queue.is_empty() {
        return Ok(failures.into_inner());
    }
    // An interrupted run then has something to say about every library.
    queue.sort_by_key(|(_, case)| (case.seed, case.setting as u8, case.side as u8));
    console::status(
        "Measuring",
        format!("{} cases of {} s on {} cores", queue.len(), args.time, cores.len()),
    );
    share_out(&cores, queue, |core, (contest, case)| {
        if let Err(error) = contest.measure(bench, case, core) {
            failed(&case.to_string(), error);
        }
    });
    Ok(failures.into_inner())
}

fn pending(args: &Args, bench: &Bench, library: &Library) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for seed in 1..=args.seeds {
        for &setting in &args.setting {
            let can_take_part =
                |side: &&Side| **side != Side::Theirs || !library.harnesses.is_empty();
            for &side in args.side.iter().filter(can_take_part) {
                let case =
                    Case { library: library.name.into(), side, setting, seed, seconds: args.time };
                let is_current =
                    |old: Measurement| side == Side::Theirs || old.tool_hash == bench.tool_hash;
                if args.redo || !Measurement::load(&case.dir(&bench.work))?.is_some_and(is_current)
                {
                    cases.push(case);
                }
            }
        }
    }
    Ok(cases)
}

impl Contest {
    fn build(
        bench: &Bench,
        library: &'static Library,
        options: &[&str],
        cases: &[Case],
    ) -> Result<Self> {
        let is_theirs = |case: &Case| case.side == Side::Theirs;
        let ours = Ours::prepare(bench, library, options, !cases.iter().all(is_theirs))?;
        console::status("Building", library.name);
        let theirs = cases.iter().any(is_theirs).then(|| Theirs::build(bench, library, &ours));
        let whole = theirs::whole_library(bench, library, &ours)?;
        Ok(Self { library, ours, theirs: theirs.transpose()?.unwrap_or_default(), whole })
    }

    fn measure(&self, bench: &Bench, case: &Case, core: Core) -> Result<()> {
        let dir: &Path = &case.dir(&bench.work);
        files::empty(dir)?;
        let samples = match case.setting {
            Setting::Empty => Vec::new(),
            Setting::Seeded | Setting::Own => sources::samples(bench, self.library)?,
        };
        let run = Run { case, core, dir, samples: &samples };
        let (fuzzed, named) = match case.side {
            Side::Theirs => (self.theirs.fuzz(&run)?, self.theirs.calls.clone()),
            side => (self.ours.fuzz(bench, &run)?, self.ours.calls(side)),
        };
        let (library, whole) = (&self.ours.model.library, &self.whole);
        let counter = Counter {
            toolchain: &bench.toolchain,
            library,
            whole,
            counts_harnesses: self.ours.model.api.cxx.is_some(),
            core,
            dir,
        };
        let coverage = counter.count(&fuzzed.corpora)?;
        let public = self.ours.model.api.functions.iter().map(|function| &function.symbol);
        let public: Vec<_> = public.filter(|symbol| coverage.calls.contains_key(*symbol)).collect();
        let called =
            public.iter().filter(|symbol| named.contains(**symbol) && coverage.calls[**symbol] > 0);
        let missed = self.library.landmarks.iter().filter(|it| !coverage.has_reached(it));
        let measurement = Measurement {
            missed: missed.map(ToString::to_string).collect(),
            case: case.clone(),
            tool_hash: self.ours.init.tool_hash.clone(),
            init_seconds: self.ours.init.seconds,
            executions: fuzzed.executions,
            crashes: fuzzed.crashes,
            functions_called: called.count(),
            public_functions: public.len(),
            files: coverage.files,
            taken: coverage.taken,
            time_used: fuzzed.time_used,
        };
        let branches = measurement.branches();
        console::status(
            "Measured",
            format!("{case}: {} of {} branches", branches.covered, branches.total),
        );
        measurement.save(dir)
    }
}
