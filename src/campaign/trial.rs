//! The short first run that weeds out harnesses and learns the library's preconditions.

use anyhow::{Result, bail};

use super::supervisor::Supervisor;
use super::{Options, obstacles, prepare, runs_left, tuning};
use crate::console;
use crate::project::{Dropped, Target, TargetKind};
use crate::triage::{Grade, Triage};

/// How many times its usual time a harness gets before it counts as too slow to judge.
const PATIENCE: u32 = 10;

/// Gives each built harness a short run, bounded by runs and seed, and names those that are invalid or add nothing.
pub fn trial(triage: &Triage) -> Result<Vec<Dropped>> {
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
        let (runs, time) = tuning::trial_bounds(target.kind);
        let only_this = |supervisor: &Supervisor, harness| {
            if harness == index { runs_left(supervisor, harness, runs) } else { 0 }
        };
        // Whether one is dropped must not depend on the machine's speed.
        let has_time = |it: &Supervisor| {
            it.time(index) < time * if adds_nothing(it, index) { PATIENCE } else { 1 }
        };
        while has_time(&supervisor) && supervisor.step(None, only_this)? {}
        supervisor.stop()?;
        bar.inc(1);
    }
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
    Ok(judged.collect())
}

/// One with no edges at all, as where it calls assembly, cannot be judged.
fn adds_nothing(supervisor: &Supervisor, index: usize) -> bool {
    supervisor.total(index, |seat| &seat.first_edges) == 0
        && supervisor.total(index, |seat| &seat.own_edges) > 0
}

fn reason_to_drop(supervisor: &Supervisor, index: usize) -> Option<String> {
    let harness = &supervisor.harnesses[index];
    let mut grades = harness.crashes.keys().filter_map(|id| supervisor.grades.get(id));
    if matches!(harness.target.kind, TargetKind::Sequence | TargetKind::Own)
        || grades.any(|it| *it != Grade::Misuse)
    {
        return None;
    }
    if harness.empty_input_crash == Some(Grade::Misuse) {
        return Some("it breaks a precondition of the library even on the empty input".into());
    }
    if harness.failure.is_some() {
        return harness.failure.clone();
    }
    // One that was cut short has not shown what it can reach.
    let runs = supervisor.total(index, |seat| &seat.mutations);
    let is_complete = runs >= tuning::trial_bounds(harness.target.kind).0;
    (is_complete && adds_nothing(supervisor, index) && harness.crashes.is_empty())
        .then(|| format!("in {runs} runs it reached nothing that the harnesses before it had not"))
}
