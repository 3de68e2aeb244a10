//! Drops the calls that have no part in a crash, and with them their guesses.

use std::collections::BTreeSet;

use anyhow::Result;

use super::case::Case;
use super::draft::Draft;
use super::guesses;
use super::trial::{Outcome, Trial};
use crate::claims::{Claim, Constraint};
use crate::triage::crash::Class;
use crate::triage::lab::{Lab, Run};
use crate::triage::program::Call;

const REPLAYS: usize = 80;
/// Each replay of these takes a second or so.
const SLOW_REPLAYS: usize = 6;

pub fn focused(lab: &Lab, mut run: Run) -> Result<Run> {
    let is_slow = run.crash.as_ref().is_some_and(|it| it.class() == Class::Exhaustion);
    let mut replays = if is_slow { SLOW_REPLAYS } else { REPLAYS };
    // Runs of calls, ever shorter, from the last backwards: a call is freed by the loss of its users.
    let mut length = run.trace.program.calls().count();
    let mut kept = 0;
    while replays > 0 && length > 0 {
        let Some(case) = Case::of(lab.triage.model, &run) else { break };
        let spare = spare_calls(&case);
        let dropped = Vec::from_iter(spare.iter().rev().skip(kept).take(length));
        if dropped.is_empty() {
            (length, kept) = (if length == 1 { 0 } else { length.min(spare.len()).div_ceil(2) }, 0);
            continue;
        }
        let mut draft = Draft::of(case.program);
        dropped.iter().for_each(|it| draft.remove(**it));
        replays -= 1;
        match Trial::new(lab, case).replay(&draft)? {
            Outcome::Survives(smaller) if adds_no_guess(&case, &smaller) => run = *smaller,
            _ => kept += dropped.len(),
        }
    }
    Ok(run)
}

/// The calls that a correct program could do without.
fn spare_calls(case: &Case) -> Vec<usize> {
    let is_leak = case.crash.class() == Class::Leak;
    let is_spare = |call: &Call| {
        let is_needed = match is_leak {
            true => case.destroyed_by(*call).is_some() || case.says(*call, Constraint::ShutsDown),
            false => call.index == case.call.index,
        };
        // Its object would be left behind, never set up.
        let sets_up =
            |it: &Claim| matches!(it.constraint, Constraint::Initialised(_) | Constraint::Prepares);
        let is_first = |object: &usize| {
            let mut calls = case.calls_on(*object);
            calls.next().is_some_and(|it| it.index == call.index) && calls.next().is_some()
        };
        let is_first_set_up = case.claims(*call).iter().any(sets_up)
            && case.objects(*call).first().is_some_and(is_first);
        let mut counters = case.arguments_of(case.call).filter_map(|it| case.counting(&it));
        let gives_bound = counters.any(|it| it.index == call.index);
        !(is_needed || is_first_set_up || gives_bound || case.says(*call, Constraint::SetsUp))
    };
    case.program.calls().filter(is_spare).map(|it| it.index).collect()
}

/// The same line may crash for another reason once a call that it needs is gone.
fn adds_no_guess(case: &Case, smaller: &Run) -> bool {
    let firm = |case: &Case| -> BTreeSet<_> {
        let all = guesses::all(case).into_iter().filter(|it| !it.weight.is_hunch);
        all.map(|it| (it.rule, it.key)).collect()
    };
    Case::of(case.model, smaller).is_some_and(|smaller| firm(&smaller).is_subset(&firm(case)))
}
