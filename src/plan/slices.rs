//! Entry harnesses that make the calls which a consumer makes around its input.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::entry::{Chain, SETTER_RATIO};
use super::model::{Harness, Step};
use crate::consumers::{Part, Slice};
use crate::contracts::{Need, Product, Role, Timing};
use crate::facts::Facts;
use crate::project::TargetKind;
use crate::vocabulary::{Name, hint};

const MOST_SLICES: usize = 4;
const MOST_PARTS: usize = 12;
/// A slice must lead to at least one part in this many of the library that no earlier slice does.
const LEAST_SHARE: u64 = 20;

struct Candidate<'a, 'b> {
    slice: &'b Slice,
    parts: Vec<(Step<'a>, &'b Part)>,
    /// What it leads to, with the kind of object that gets the input: each kind is another interface.
    reach: HashSet<(Option<&'a str>, usize)>,
}

/// The best slices that do more than the `inferred` harnesses do anyway.
pub fn harnesses<'a>(
    slices: &[Slice],
    steps: &[Step<'a>],
    inferred: &[Harness<'a>],
    facts: &Facts,
) -> Vec<Harness<'a>> {
    let by_name: HashMap<&str, Step> = steps.iter().map(|it| (it.name(), *it)).collect();
    let mut seen = BTreeSet::new();
    let mut candidates = Vec::new();
    for slice in slices {
        let Some(parts) = essentials(slice, &by_name) else { continue };
        let names: Vec<&str> = parts.iter().map(|(step, _)| step.name()).collect();
        let most = parts.iter().map(|(step, _)| step.reach).max().unwrap_or(0);
        let is_big = |step: &&Step| step.reach * SETTER_RATIO >= most;
        let is_made_by = |harness: &Harness| {
            let mut big = parts.iter().map(|(step, _)| step).filter(is_big);
            big.all(|step| harness.fixed().any(|it| it.step.name() == step.name()))
        };
        let mut rest = parts.iter().skip_while(|(_, part)| !part.takes_input).map(|(step, _)| step);
        let Some(reader) = rest.next() else { continue };
        // Calls that only read can come in any order, and the other harnesses make them.
        let has_order = rest
            .filter(is_big)
            .any(|step| step.contract.objects().any(|it| it.need == Need::Change || it.is_freed));
        if has_order && !inferred.iter().any(is_made_by) && seen.insert(names) {
            let kind = reader.contract.first_object().map(|object| object.kind.as_str());
            let reach = parts.iter().flat_map(|(step, _)| facts.reach(step.contract.facts));
            let reach = reach.map(|function| (kind, function)).collect();
            candidates.push(Candidate { slice, parts, reach });
        }
    }
    let least = facts.size() / LEAST_SHARE;
    let (mut harnesses, mut reached) = (Vec::new(), HashSet::new());
    while harnesses.len() < MOST_SLICES {
        // Each further call is one more that may end the input early.
        let worth = |candidate: &Candidate<'a, '_>| {
            let new = candidate.reach.difference(&reached);
            let gain = new.map(|(_, function)| facts.functions[*function].size).sum::<u64>();
            (gain > least).then(|| gain * (100 - candidate.parts.len() as u64))
        };
        let ranked =
            candidates.iter().enumerate().rev().filter_map(|(at, it)| Some((worth(it)?, at)));
        let Some((_, best)) = ranked.max_by_key(|(worth, _)| *worth) else { break };
        let candidate = candidates.remove(best);
        if let Some(harness) = harness(&candidate, steps) {
            harnesses.push(harness);
            reached.extend(candidate.reach);
        }
    }
    harnesses
}

/// Without the calls that only set or get something, which are left to the input.
fn essentials<'a, 'b>(
    slice: &'b Slice,
    steps: &HashMap<&str, Step<'a>>,
) -> Option<Vec<(Step<'a>, &'b Part)>> {
    let known = slice.parts.iter().filter_map(|part| Some((*steps.get(&*part.function)?, part)));
    let known: Vec<(Step, &Part)> = known.collect();
    let most = known.iter().map(|(step, _)| step.reach).max()?;
    let is_big = |step: &Step| step.reach * SETTER_RATIO >= most;
    // A call behind an option often fails without its arguments, and so would keep the input from the main loop.
    let has_loop = known.iter().any(|(step, part)| part.is_repeated && is_big(step));
    let (mut kept, mut needed) = (Vec::new(), BTreeSet::new());
    for (step, part) in known.into_iter().rev() {
        let contract = step.contract;
        let has_output = contract.roles().any(|role| matches!(role, Role::Output { .. }))
            || contract.roles().any(|role| matches!(role, Role::Out(Product::Memory { .. })))
                && Name::new(contract.name()).says(hint::WRITES_FILE);
        let mut members = contract.roles().flat_map(Role::members);
        let is_set_up = !part.is_optional && members.any(|it| it.timing == Timing::Once);
        let sets_sink = (contract.writes_a_file() || has_output)
            && contract.objects().any(|object| needed.contains(&object.kind));
        let is_maker = needed.iter().any(|kind: &String| contract.makes(kind));
        let is_customary = kept.first().is_some_and(|(next, _): &(Step, _)| {
            !part.is_optional && next.contract.precursors().contains(&part.function)
        });
        if part.takes_input
            || sets_sink
            || is_set_up
            || is_maker
            || is_customary
            || is_big(&step) && (part.is_repeated || !part.is_optional || !has_loop)
        {
            needed.extend(contract.objects().map(|object| object.kind.clone()));
            kept.insert(0, (step, part));
        }
    }
    kept.truncate(MOST_PARTS);
    kept.iter().any(|(_, part)| part.takes_input).then_some(kept)
}

fn harness<'a>(
    Candidate { slice, parts, .. }: &Candidate<'a, '_>,
    steps: &[Step<'a>],
) -> Option<Harness<'a>> {
    let deepest = parts.iter().map(|(step, _)| step).max_by_key(|step| step.reach)?.name();
    let file = slice.source.file_name()?.to_string_lossy();
    let purpose = format!("Fuzzes `{deepest}` with the calls that {file:?} makes around it.");
    let stages = Chain::new(steps).along(parts)?;
    Some(Harness::new(&format!("{deepest}_as_used"), TargetKind::Entry, &purpose, stages))
}
