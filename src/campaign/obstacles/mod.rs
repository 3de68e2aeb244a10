//! What has kept a campaign out of most of the library, and what the user can do about it.

mod check;
mod map;
mod remedy;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::supervisor::Supervisor;
use crate::project::{Model, Project, TargetKind};
use crate::shared::board::{ENOUGH_CALLS, Results};
use crate::shared::input::step_id;
use crate::{claims, console, store};
use check::Check;
use map::Map;

const MOST_OBSTACLES: usize = 3;
/// An obstacle hides at least one part in this many of the library.
const LEAST_SHARE: u64 = 20;
/// A trial is short, so only one that reaches less than one part in this many says something by that alone.
const STUCK_TRIAL_SHARE: u64 = 10;

/// Of a campaign that has left most of the library unreached. The field names are keys of `--json`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Shortfall {
    pub edges: u64,
    pub total_edges: u64,
    pub obstacles: Vec<Obstacle>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Obstacle {
    pub call: String,
    /// The rest of a sentence about the call.
    pub problem: String,
    /// The unreached edges that lie behind it.
    pub edges: u64,
    pub check: Option<Check>,
    /// Of `intelligen.toml`.
    pub key: Option<String>,
}

impl Shortfall {
    /// That of the last trial or run, if it had one.
    pub fn load(project: &Project) -> Option<Self> {
        store::load(&file(project)).ok().flatten().flatten()
    }

    /// For harnesses that have been written anew.
    pub fn forget(project: &Project) -> Result<()> {
        super::inputs::remove(&file(project))
    }

    pub fn lines(&self) -> Vec<String> {
        let heading = format!(
            "Most of the library was out of reach: {}% of its edges ran, and nothing is known of the rest.",
            100 * self.edges / self.total_edges.max(1)
        );
        let mut lines = vec![heading];
        for Obstacle { call, problem, edges, check, key } in &self.obstacles {
            lines.push(format!("  `{call}` {problem}; {edges} edges lie behind it."));
            lines.extend(check.iter().map(|Check { file, line, text }| {
                format!("    It stops at {}:{line}: {text}", file.display())
            }));
            lines.extend(key.iter().map(|key| format!("    Try `{key}` in intelligen.toml.")));
        }
        lines
    }
}

fn file(project: &Project) -> PathBuf {
    project.work_dir().join("shortfall.json")
}

/// Leaves it for [`Shortfall::load`].
pub(super) fn record(supervisor: &Supervisor) -> Result<()> {
    // The campaign's own results are worth more than this.
    let shortfall = find(supervisor).unwrap_or_else(|error| {
        console::warn(format!("cannot tell what kept most of the library out of reach: {error:#}"));
        None
    });
    store::save(&file(supervisor.triage.project), &shortfall)
}

fn find(
    Supervisor { triage, board, options, harnesses, .. }: &Supervisor,
) -> Result<Option<Shortfall>> {
    let (model, reached) = (triage.model, &board.edges[0]);
    let (edges, total_edges) = (reached.count(), reached.total.get());
    // Nobody expects the whole library of a campaign that was pointed at a part of it.
    let is_run = |name: &String| harnesses.iter().any(|it| it.target.name == *name);
    let is_whole = options.focus.is_none()
        && model.c_targets().all(|it| it.kind == TargetKind::Lazy || is_run(&it.name));
    if !is_whole || 2 * edges >= total_edges {
        return Ok(None);
    }
    let results = &board.results;
    let is_stuck = !options.is_trial || STUCK_TRIAL_SHARE * edges < total_edges;
    let failing = model.contracts.iter().map(|it| it.function.as_str());
    let failing = failing.filter_map(|call| Some((call, failure(model, results, call)?)));
    let mut suspects = vec![failing.collect_vec()];
    if is_stuck {
        let called = model.contracts.iter().map(|it| it.function.as_str());
        let called = called.filter(|call| results.of(step_id(call)).is_some());
        let skipped = model.skipped.iter().filter(|it| !model.api.is_wrapped(&it.function));
        let others = (called.map(|call| (call, "has not got far".to_owned()))).chain(
            skipped.map(|it| (&*it.function, format!("is not called, since {}", it.reason))),
        );
        suspects.push(others.collect());
    } else if suspects[0].is_empty() {
        return Ok(None);
    }

    let map = Map::new(model, &super::edges(triage)?, |edge| reached.is_reached(edge));
    let (mut obstacles, mut counted) = (Vec::new(), BTreeSet::new());
    for mut suspects in suspects {
        while obstacles.len() < MOST_OBSTACLES {
            let hidden = |call| map.behind(&held_up_by(model, results, call), &counted);
            let parts = suspects.iter().map(|(call, _)| hidden(call)).enumerate().rev();
            let Some((index, part)) = parts.max_by_key(|(_, part)| map.missed(part)) else { break };
            let ((call, problem), edges) = (suspects.remove(index), map.missed(&part));
            if LEAST_SHARE * edges < total_edges {
                break;
            }
            counted.extend(part);
            let is_called = results.of(step_id(call)).is_some();
            let check = is_called.then(|| check::find(&map, call, &model.library.root)).flatten();
            let key = remedy::key(model, call, check.as_ref());
            obstacles.push(Obstacle { call: call.to_owned(), problem, edges, check, key });
        }
    }
    Ok((is_stuck || !obstacles.is_empty()).then_some(Shortfall { edges, total_edges, obstacles }))
}

/// How the call has failed, if it has never done anything else.
fn failure(model: &Model, results: &Results, call: &str) -> Option<String> {
    let endings = results.of(step_id(call)).filter(|it| it.calls.get() >= ENOUGH_CALLS)?;
    let others = [&endings.negative, &endings.positive].map(|it| it.get() as i64);
    let zero = endings.gave_zero.get().then_some(0);
    let seen = others.into_iter().filter(|it| *it != 0).chain(zero).collect_vec();
    let Some(example) = seen.first() else {
        return Some("has always ended in the error handler".into());
    };
    let (failure, _) = claims::failure(model.claims(call))?;
    let is_pointer = model.api.function(call).is_some_and(|it| it.signature.result.is_pointer());
    let example = if is_pointer { "null".to_owned() } else { example.to_string() };
    let has_failed = seen.iter().all(|it| failure.holds_for(*it));
    has_failed.then(|| format!("has always failed, as with the result {example}"))
}

/// The call itself, and those that follow it in an entry harness and have never been made.
fn held_up_by<'a>(model: &'a Model, results: &Results, call: &'a str) -> Vec<&'a str> {
    let entries = model.targets.iter().filter(|it| it.kind == TargetKind::Entry);
    let later = entries.flat_map(|it| it.calls.iter().skip_while(move |it| *it != call));
    let unmade = later.map(String::as_str).filter(|it| results.of(step_id(it)).is_none());
    std::iter::once(call).chain(unmade).collect()
}
