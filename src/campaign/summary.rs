//! A campaign's figures. The field names are the keys of `run --json`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use itertools::{Either, Itertools};
use serde::Serialize;

use super::supervisor::Supervisor;
use crate::builder::Variant;
use crate::project::TargetKind;
use crate::shared::input::step_id;
use crate::triage::{Finding, Grade};

#[derive(Serialize)]
pub struct Summary {
    pub seconds: f64,
    pub seed: u32,
    pub jobs: usize,
    pub interrupted: bool,
    #[serde(flatten)]
    pub work: Work,
    /// Reached by any harness, leaving out the lazy ones unless there are no others.
    pub edges: u64,
    pub total_edges: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safe_functions: Option<SafeCalls>,
    /// The inputs that were compared with a port, if any could have been.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared: Option<u64>,
    pub targets: Vec<TargetSummary>,
}

#[derive(Serialize)]
pub struct TargetSummary {
    pub name: String,
    pub kind: TargetKind,
    pub seconds: f64,
    #[serde(flatten)]
    pub work: Work,
    pub edges: u64,
    /// Edges that it found before any other harness had them.
    pub new_edges: u64,
    /// The ids of the findings that it hit.
    pub findings: Vec<String>,
    pub switched_off: BTreeSet<String>,
    /// Why some or all of its leaks went unseen.
    pub leak_gap: Option<String>,
    pub failure: Option<String>,
}

/// A wrapper's public safe functions, by whether the campaign has called them.
#[derive(Serialize)]
pub struct SafeCalls {
    pub called: Vec<String>,
    pub not_called: Vec<String>,
}

#[derive(Serialize)]
pub struct Work {
    pub executions: u64,
    pub executions_per_second: u64,
    pub crashes: u64,
    pub crashes_by_grade: BTreeMap<Grade, u64>,
}

impl Work {
    fn new<'a>(
        executions: u64,
        time: Duration,
        crashes: impl IntoIterator<Item = (&'a String, &'a u64)>,
        findings: &[Finding],
    ) -> Self {
        let grades = [Grade::Confirmed, Grade::Unconfirmed, Grade::Misuse, Grade::Resource];
        let mut crashes_by_grade = BTreeMap::from(grades.map(|grade| (grade, 0)));
        for (id, count) in crashes {
            let grade = findings.iter().find(|finding| finding.id == *id).map(|it| it.grade);
            *crashes_by_grade.entry(grade.unwrap_or(Grade::Unconfirmed)).or_default() += count;
        }
        Self {
            executions,
            executions_per_second: (executions as f64 / time.as_secs_f64().max(1e-3)) as u64,
            crashes: crashes_by_grade.values().sum(),
            crashes_by_grade,
        }
    }
}

impl Summary {
    /// `findings` give the crashes their grades.
    pub(super) fn of(supervisor: &Supervisor, time: Duration, findings: &[Finding]) -> Self {
        let harnesses = &supervisor.harnesses;
        let targets = harnesses.iter().enumerate().map(|(index, harness)| {
            let executions = supervisor.total(index, |seat| &seat.executions);
            TargetSummary {
                name: harness.target.name.clone(),
                kind: harness.target.kind,
                seconds: supervisor.time(index).as_secs_f64(),
                work: Work::new(executions, supervisor.time(index), &harness.crashes, findings),
                edges: supervisor.seats(index).map(|seat| seat.own_edges.get()).max().unwrap_or(0),
                new_edges: supervisor.total(index, |seat| &seat.found_edges),
                findings: harness.crashes.keys().cloned().collect(),
                switched_off: harness.ever_switched_off(),
                leak_gap: leak_gap(supervisor, index),
                failure: harness.failure.clone(),
            }
        });
        let targets: Vec<TargetSummary> = targets.collect();
        let executions = targets.iter().map(|target| target.work.executions).sum();
        let crashes = harnesses.iter().flat_map(|harness| &harness.crashes);
        let seats = (0..targets.len()).flat_map(|it| supervisor.seats(it));
        let edges =
            &supervisor.board.edges[seats.map(|it| it.build.get()).min().unwrap_or(0) as usize];
        let can_compare = supervisor.triage.model.port.is_some()
            && supervisor.options.variant == Variant::Address
            && targets.iter().any(|it| matches!(it.kind, TargetKind::Entry | TargetKind::Sequence));
        let compared = (0..targets.len()).map(|it| supervisor.total(it, |seat| &seat.comparisons));
        Self {
            compared: can_compare.then(|| compared.sum()),
            seconds: time.as_secs_f64(),
            seed: supervisor.options.seed,
            safe_functions: safe_calls(supervisor),
            jobs: supervisor.options.jobs,
            interrupted: super::is_interrupted(),
            work: Work::new(executions, time, crashes, findings),
            edges: edges.count(),
            total_edges: edges.total.get(),
            targets,
        }
    }

    /// A heading, then one line for each harness.
    pub fn table(&self) -> Vec<String> {
        let width = self.targets.iter().map(|it| it.name.len()).fold("harness".len(), usize::max);
        let line = |name: &str, cells: [String; 6]| {
            cells.iter().fold(format!("{name:width$}"), |line, cell| format!("{line} {cell:>9}"))
        };
        let heading = ["seconds", "runs", "exec/s", "edges", "crashes", "findings"];
        let rows = self.targets.iter().map(|target| {
            let cells = [
                format!("{:.1}", target.seconds),
                target.work.executions.to_string(),
                target.work.executions_per_second.to_string(),
                target.edges.to_string(),
                target.work.crashes.to_string(),
                target.findings.len().to_string(),
            ];
            line(&target.name, cells)
        });
        std::iter::once(line("harness", heading.map(String::from))).chain(rows).collect()
    }
}

fn safe_calls(Supervisor { triage, board, harnesses, .. }: &Supervisor) -> Option<SafeCalls> {
    harnesses.iter().find(|it| it.target.kind == TargetKind::Safe)?;
    let declared = triage.model.safe_api.as_ref()?.functions.iter().filter(|it| it.is_declared);
    let (called, not_called) = declared.partition_map(|it| {
        match it.steps.iter().any(|step| board.results.of(step_id(step)).is_some()) {
            true => Either::Left(it.name.clone()),
            false => Either::Right(it.name.clone()),
        }
    });
    Some(SafeCalls { called, not_called })
}

fn leak_gap(supervisor: &Supervisor, index: usize) -> Option<String> {
    let (harness, total) = (&supervisor.harnesses[index], |number| supervisor.total(index, number));
    let (checked, all) = (total(|seat| &seat.leak_checks), total(|seat| &seat.executions));
    if harness.target.kind == TargetKind::Safe {
        return harness.target.leak_gap.clone();
    }
    let looks = harness.target.kind != TargetKind::Lazy
        && harness.target.name != crate::project::PROPERTIES;
    let unchecked = (looks && 2 * checked < all).then(|| {
        format!(
            "only {checked} of {all} inputs were checked; the others ended in an error handler, \
             left a thread running or called `expect_leftovers`"
        )
    });
    let untracked = (!harness.libfuzzer_finds_leaks).then(|| {
        let is_own = harness.target.kind == TargetKind::Own;
        let what = if is_own { "this harness" } else { "memory from system libraries" };
        format!("after one kept coming back, {what} was no longer checked")
    });
    let gaps = [harness.target.leak_gap.clone(), unchecked, untracked];
    let gaps = Vec::from_iter(gaps.into_iter().flatten());
    supervisor.options.leak_gap().map(str::to_owned).or((!gaps.is_empty()).then(|| gaps.join("; ")))
}
