//! The settings that a campaign's parts share.

use std::time::Duration;

use crate::project::TargetKind;

/// How long a harness runs before the scheduler chooses again.
pub const SLICE: Duration = Duration::from_millis(100);
/// The same under `--runs`, where nothing may depend on the clock.
pub const SLICE_RUNS: u64 = 1000;
/// What all lazy harnesses get together, when there are others.
pub const LAZY_SHARE: f64 = 0.05;
/// The part of the time that is shared out by how much code each harness reaches, whatever it finds.
pub const GUARANTEED_SHARE: f64 = 0.2;
/// Under `--since`, the weight of a harness whose calls can lead to the changed code, and of any other, until it has run that code.
pub const HOPEFUL_WEIGHT: f64 = 0.1;
pub const UNRELATED_WEIGHT: f64 = 0.005;
/// The mutations in the first phase of a focused process. Later ones are longer.
pub const PHASE_RUNS: u64 = 10_000;
/// What a higher hit count is worth, beside an edge that no harness had reached.
pub const FEATURE_WORTH: f64 = 0.02;
/// The fewest mutations without a new edge after which a harness turns to hit counts.
pub const DRY_SPELL_RUNS: u64 = 50_000;
/// A function is switched off when it has hit the same known crash this often in close succession.
pub const REPEATS_TO_SWITCH_OFF: u32 = 3;
/// About as many comparisons as a timeout has room for.
pub const WORK_OF_A_HANG: u64 = 1 << 28;
/// A hang costs as much as many crashes.
pub const HANGS_TO_SWITCH_OFF: u32 = 2;
/// Crashes with more mutations than this between them are too rare to be worth avoiding.
pub const RARE_CRASH_RUNS: u64 = 100_000;
/// How long a function first stays off. It doubles each time.
pub const SWITCH_OFF_TIME: Duration = Duration::from_secs(10);
/// The same in mutations, under `--runs`.
pub const SWITCH_OFF_RUNS: u64 = 20_000;
/// A harness that runs this many inputs to their end in its trial is of use, whatever else crashes it.
pub const LEAST_TRIAL_EXECUTIONS: u64 = 200;
/// Beyond its timeout, how long a process may take to start, or to report a crash.
pub const SILENCE: Duration = Duration::from_secs(12);
pub const ARTIFACTS_PER_FINDING: usize = 3;

const MAX_LENGTH: u64 = 4096;
pub const MAX_SEED_LENGTH: u64 = 1 << 20;

/// A harness's bounds in the trial: runs, and a time that only a slow one reaches.
pub fn trial_bounds(kind: TargetKind) -> (u64, Duration) {
    match kind {
        TargetKind::Sequence | TargetKind::Safe => (20_000, Duration::from_secs(8)),
        TargetKind::Entry | TargetKind::Lazy => (3_000, Duration::from_secs(1)),
        // It is never dropped and teaches nothing, so it only has to start.
        TargetKind::Own => (200, Duration::from_secs(1)),
    }
}

/// Seconds that one input may take. A short campaign cannot afford to wait.
pub fn timeout(campaign: Option<Duration>) -> u64 {
    campaign.map_or(3, |time| (time.as_secs() / 120).clamp(1, 5))
}

pub fn libfuzzer_flags(longest_input: u64, timeout: u64) -> Vec<String> {
    vec![
        // Rounding up leaves room for calls after the longest sample.
        format!(
            "-max_len={}",
            longest_input.clamp(MAX_LENGTH, MAX_SEED_LENGTH).next_power_of_two()
        ),
        format!("-timeout={timeout}"),
        // The mutator controls the length of data itself; libFuzzer would leave no room for a list of calls.
        "-len_control=0".into(),
        "-verbosity=0".into(),
        "-close_fd_mask=3".into(),
    ]
}

/// The checks of properties run code that others have reached, so they would earn next to no time.
pub const PROPERTIES_SHARE: f64 = 0.05;

/// In a wrapper, its own code is what the user came for, and an unsound order of calls brings no new edge.
pub const SAFE_SHARE: f64 = 0.5;

/// The last part of a run, in which allocations may fail. By then little else is new.
pub const ERROR_SHARE: f64 = 0.15;
/// A library that never checks an allocation would crash at each, and each crash has to be graded.
pub const MOST_ERROR_DEATHS: u32 = 25;
