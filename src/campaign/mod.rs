//! Runs harnesses: the short trial and the campaign.

mod bandit;
mod child;
mod crashes;
mod display;
mod edges;
mod focus;
mod harness;
mod inputs;
mod obstacles;
mod shared;
mod summary;
mod supervisor;
mod timeline;
mod trial;
mod tuning;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

pub use child::run_files;
pub use edges::edges;
pub use focus::Focus;
pub use obstacles::Shortfall;
pub use summary::Summary;
pub use timeline::Timeline;
pub use trial::{Trial, trial};
pub use tuning::MAX_SEED_LENGTH;

use crate::builder::Variant;
use crate::project::{Project, Target};
use crate::triage::{self, Grade, Triage};
use crate::{console, sanitizer, store};
use display::Display;
use supervisor::Supervisor;

const REFRESH: Duration = Duration::from_millis(500);
const SAVE: Duration = Duration::from_secs(10);
/// A run bounded by count gives up on a harness that has died in vain this often.
const MOST_VAIN_DEATHS: u32 = 6;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct Options {
    /// Wall time of the whole campaign, apart from grading.
    pub time: Option<Duration>,
    /// Mutations for each harness. With it, no choice depends on the clock.
    pub runs: Option<u64>,
    pub jobs: usize,
    pub seed: u32,
    pub variant: Variant,
    pub fail_allocations: bool,
    /// The same, for the end of `time` only.
    pub ends_on_error_paths: bool,
    /// `init` tells of the trial's findings, once they are graded.
    pub is_trial: bool,
    /// The user's, which win over ours.
    pub libfuzzer_flags: Vec<String>,
    pub focus: Option<Focus>,
}

impl Options {
    /// How long a process may go without finishing an input.
    fn longest_silence(&self) -> Duration {
        let chosen = self.libfuzzer_flags.iter().rev().find_map(|it| it.strip_prefix("-timeout="));
        match chosen.and_then(|it| it.parse().ok()).unwrap_or(tuning::timeout(self.time)) {
            0 => Duration::MAX,
            timeout => Duration::from_secs(timeout).saturating_add(tuning::SILENCE),
        }
    }

    /// Why no harness looks for leaks.
    fn leak_gap(&self) -> Option<&'static str> {
        if self.variant != Variant::Address {
            Some("only `--sanitizer address` finds leaks")
        } else if sanitizer::ignores_leaks()
            || self.libfuzzer_flags.contains(&"-detect_leaks=0".into())
        {
            Some("you passed `detect_leaks=0`")
        } else {
            None
        }
    }
}

/// Fuzzes until a bound is reached or the user interrupts, then grades what was found.
pub fn run(triage: &Triage, targets: &[&Target], options: &Options) -> Result<Summary> {
    ctrlc::set_handler(|| {
        if INTERRUPTED.swap(true, Ordering::SeqCst) {
            // The kernel kills the fuzzers, and the next campaign finishes the grading.
            std::process::exit(130);
        }
    })
    .context("cannot catch Ctrl-C")?;
    prepare(triage.project)?;
    let mut supervisor = Supervisor::new(triage, targets, options)?;
    let time = fuzz(&mut supervisor)?;
    targets.iter().try_for_each(|it| inputs::merge_focused(triage.project, &it.name))?;
    if is_interrupted() {
        console::status(
            "Interrupted",
            "grading the findings; press Ctrl-C again to leave that for later",
        );
    }
    triage.complete()?;
    let summary = Summary::of(&supervisor, time, &triage::findings(triage.project)?);
    let failures: Vec<String> = (summary.targets.iter())
        .filter_map(|target| Some(format!("{}: {}", target.name, target.failure.as_ref()?)))
        .collect();
    if failures.len() == targets.len() && summary.work.crashes_by_grade[&Grade::Confirmed] == 0 {
        bail!("no harness runs; {}", failures.first().map_or("", String::as_str));
    }
    failures.iter().for_each(console::warn);
    obstacles::record(&supervisor)?;
    // That was the only way to end it, so the rest of the command still happens.
    if options.time.is_none() && options.runs.is_none() {
        INTERRUPTED.store(false, Ordering::SeqCst);
    }
    Ok(summary)
}

fn fuzz(supervisor: &mut Supervisor) -> Result<Duration> {
    let (project, options) = (supervisor.triage.project, supervisor.options);
    let mut display = Display::new(options.time);
    let mut timeline = Timeline::load(project);
    let start = Instant::now();
    let fuzzed = |supervisor: &Supervisor| start.elapsed().saturating_sub(supervisor.grading);
    let deadline =
        |supervisor: &Supervisor| (start + supervisor.grading).checked_add(options.time?);
    let (mut shown, mut saved) = (start, start);
    let allowed = |supervisor: &Supervisor, harness| {
        options.runs.map_or(u64::MAX, |runs| runs_left(supervisor, harness, runs))
    };
    while !is_interrupted()
        && deadline(supervisor).is_none_or(|deadline| Instant::now() < deadline)
        && supervisor.step(deadline(supervisor), allowed)?
    {
        let is_late =
            |time: Duration| fuzzed(supervisor) >= time.mul_f64(1.0 - tuning::ERROR_SHARE);
        if options.ends_on_error_paths && options.time.is_some_and(is_late) {
            supervisor.deaths_left.get_or_insert(tuning::MOST_ERROR_DEATHS);
        }
        if shown.elapsed() >= REFRESH {
            shown = Instant::now();
            inputs::check_free_space(&project.dir)?;
            let summary = Summary::of(supervisor, fuzzed(supervisor), &[]);
            display.show(&summary);
            timeline.record(&summary);
        }
        if saved.elapsed() >= SAVE {
            saved = Instant::now();
            timeline.save(project)?;
        }
    }
    let time = fuzzed(supervisor);
    supervisor.stop()?;
    timeline.record(&Summary::of(supervisor, time, &[]));
    timeline.save(project)?;
    Ok(time)
}

/// How many of its `runs` a harness has yet to make.
fn runs_left(supervisor: &Supervisor, harness: usize, runs: u64) -> u64 {
    if supervisor.harnesses[harness].vain_deaths >= MOST_VAIN_DEATHS {
        return 0;
    }
    runs.saturating_sub(supervisor.total(harness, |seat| &seat.mutations))
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

fn scratch_root(project: &Project) -> PathBuf {
    project.work_dir().join("campaign-scratch")
}

/// Clears away the scratch folders of a campaign that was killed.
fn prepare(project: &Project) -> Result<()> {
    inputs::check_free_space(&project.dir)?;
    store::empty_folder(&scratch_root(project))
}
