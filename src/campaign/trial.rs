//! The short first run that weeds out harnesses and learns the library's preconditions.

use std::time::Duration;

use anyhow::{Result, bail};

use super::supervisor::Supervisor;
use super::{Options, obstacles, prepare, runs_left, tuning};
use crate::console;
use crate::project::{Dropped, Target, TargetKind};
use crate::shared::board;
use crate::triage::{Grade, Triage};

/// How many times its usual time a harness gets before it counts as too slow to judge.
const PATIENCE: u32 = 30;
/// The same for one that has hardly run yet.
const SLOW_START: u32 = 3;

pub struct Trial {
    /// The harnesses that are invalid or add nothing.
    pub failed: Vec<Dropped>,
    /// Crashes kept many harnesses from showing what they can do, or one that has failed. Any others can show it in `run`.
    pub was_held_up: bool,
}

/// Gives each built harness a short run, bounded by runs and seed.
pub fn trial(triage: &Triage) -> Result<Trial> {
    let Triage { project, model, .. } = triage;
    let options =
        Options { runs: Some(u64::MAX), jobs: 1, seed: 1, is_trial: true, ..Options::default() };
    // The sequence harness calls everything, so no other would add to it. Nor may the library's own crowd out one of ours.
    let mut targets: Vec<&Target> = model.targets.iter().collect();
    targets.sort_by_key(|target| {
        (target.kind == TargetKind::Own, target.kind == TargetKind::Sequence)
    });
    prepare(project)?;
    let mut supervisor = Supervisor::new(triage, &targets, &options)?;
    let bar = console::bar("Trying", targets.len() as u64);
    for (index, target) in targets.iter().enumerate() {
        bar.set_message(target.name.clone());
        give_turn(&mut supervisor, index, tuning::trial_bounds(target.kind))?;
        bar.inc(1);
    }
    // The sequence comes last, and what it has had the library write may be the readers' first valid file.
    if (0..targets.len()).any(|index| supervisor.total(index, |seat| &seat.samples_sent) > 0) {
        for index in (0..targets.len()).filter(|it| targets[*it].kind == TargetKind::Entry) {
            let runs = supervisor.total(index, |seat| &seat.mutations) + board::SLOTS;
            let time = supervisor.time(index) + tuning::trial_bounds(TargetKind::Entry).1;
            give_turn(&mut supervisor, index, (runs, time))?;
        }
    }
    supervisor.stop()?;
    bar.finish_and_clear();

    let harnesses = &supervisor.harnesses;
    if harnesses.iter().all(|harness| harness.failure.is_some() && harness.crashes.is_empty())
        && let Some(first) = harnesses.first()
    {
        bail!("no harness runs; {}: {}", first.target.name, first.failure.as_deref().unwrap_or(""));
    }
    obstacles::record(&supervisor)?;
    let judged = (0..targets.len()).filter_map(|index| {
        Some(Dropped {
            name: targets[index].name.clone(),
            reason: reason_to_drop(&supervisor, index)?,
        })
    });
    let held_up = Vec::from_iter((0..targets.len()).filter(|it| is_held_up(&supervisor, *it)));
    let was_held_up = 4 * held_up.len() >= targets.len()
        || held_up.iter().any(|it| reason_to_drop(&supervisor, *it).is_some());
    Ok(Trial { failed: judged.collect(), was_held_up })
}

fn is_held_up(supervisor: &Supervisor, index: usize) -> bool {
    let harness = &supervisor.harnesses[index];
    let finished = supervisor.total(index, |seat| &seat.executions);
    let is_mostly_crashing = finished < tuning::LEAST_TRIAL_EXECUTIONS
        || 2 * finished < supervisor.total(index, |seat| &seat.mutations);
    !harness.crashes.is_empty() && (harness.empty_input_crash.is_some() || is_mostly_crashing)
}

/// Lets one harness go on until it has made `runs` mutations in all, or used `time`.
fn give_turn(
    supervisor: &mut Supervisor,
    index: usize,
    (runs, time): (u64, Duration),
) -> Result<()> {
    let only_this = |supervisor: &Supervisor, harness| {
        if harness == index { runs_left(supervisor, harness, runs) } else { 0 }
    };
    // Whether one is dropped must not depend on the machine's speed.
    let has_time = |it: &Supervisor| {
        let has_run = it.total(index, |seat| &seat.executions) >= tuning::LEAST_TRIAL_EXECUTIONS;
        let factor = if adds_nothing(it, index) {
            PATIENCE
        } else if has_run {
            1
        } else {
            SLOW_START
        };
        it.time(index) < time * factor
    };
    while has_time(supervisor) && supervisor.step(None, only_this)? {}
    supervisor.pause()
}

/// One with no edges at all, as where it calls assembly, cannot be judged.
fn adds_nothing(supervisor: &Supervisor, index: usize) -> bool {
    supervisor.total(index, |seat| &seat.first_edges) == 0
        && supervisor.total(index, |seat| &seat.own_edges) > 0
}

fn reason_to_drop(supervisor: &Supervisor, index: usize) -> Option<String> {
    let harness = &supervisor.harnesses[index];
    let mut grades = harness.crashes.keys().filter_map(|id| supervisor.grades.get(id));
    if matches!(harness.target.kind, TargetKind::Sequence | TargetKind::Own | TargetKind::Safe) {
        return None;
    }
    let runs = supervisor.total(index, |seat| &seat.mutations);
    let executions = supervisor.total(index, |seat| &seat.executions);
    // The sequence makes the same calls, so it keeps the crash in sight.
    let has_sequence = supervisor.harnesses.iter().any(|it| it.target.kind == TargetKind::Sequence);
    if executions == 0 && !harness.crashes.is_empty() && has_sequence {
        return Some("every input crashes it, whichever way it is set up".into());
    }
    if grades.any(|it| *it != Grade::Misuse) {
        return None;
    }
    let is_complete = runs >= tuning::trial_bounds(harness.target.kind).0;
    let has_run = executions >= tuning::LEAST_TRIAL_EXECUTIONS;
    if harness.empty_input_crash == Some(Grade::Misuse) && !has_run {
        return Some("it breaks a precondition of the library even on the empty input".into());
    }
    if harness.failure.is_some() {
        return harness.failure.clone();
    }
    // One that was cut short has not shown what it can reach.
    (is_complete && adds_nothing(supervisor, index) && harness.crashes.is_empty())
        .then(|| format!("in {runs} runs it reached nothing that the harnesses before it had not"))
}
