//! Chooses entry functions by what is not yet reached, so that five wrappers of one parser count once.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

use super::entry;
use super::model::Step;
use crate::contracts::{BIG_FUNCTION, Role};
use crate::facts::Facts;

/// Candidates within this share of the best gain are told apart by their arguments.
const NEAR_BEST: f64 = 0.85;
/// Only so many of the functions with the most behind them are considered.
const MOST_CANDIDATES: usize = 400;

/// In a library larger than this nearly everything leads to everything, though no fuzzer gets there.
const LARGE_LIBRARY: u64 = 60_000;

pub struct Selector<'a> {
    facts: &'a Facts,
    /// For each kind of object, how many arguments its plainest constructor has.
    set_up: HashMap<String, usize>,
    /// By function.
    is_reached: Vec<bool>,
}

impl<'a> Selector<'a> {
    pub fn new(facts: &'a Facts, steps: &[Step]) -> Self {
        let made = steps.iter().flat_map(|Step { contract, .. }| {
            contract.kinds_made().map(|kind| (kind, contract.arguments.len()))
        });
        let set_up = made.into_grouping_map().min();
        Self { facts, set_up, is_reached: vec![false; facts.functions.len()] }
    }

    /// Up to `most` entries, stopping when the best one left adds less than `least_gain`.
    pub fn choose<'b>(
        &mut self,
        mut candidates: Vec<Step<'b>>,
        most: usize,
        least_gain: u64,
    ) -> Vec<Step<'b>> {
        candidates.sort_by_key(|step| {
            Reverse((step.reach, self.facts.functions[step.contract.facts].priority))
        });
        candidates.truncate(MOST_CANDIDATES.max(most));
        let reaches: HashMap<usize, u64> =
            candidates.iter().map(|it| (it.contract.facts, it.reach)).collect();
        let is_large = self.facts.size() > LARGE_LIBRARY;
        let candidate = |step: Step<'b>| {
            let is_part =
                |function| is_large && reaches.get(&function).is_some_and(|it| *it < step.reach);
            let own = self.facts.originals(self.facts.reach_without(step.contract.facts, is_part));
            Candidate { step, all: self.facts.reach(step.contract.facts), own }
        };
        let mut candidates: Vec<Candidate> = candidates.into_iter().map(candidate).collect();
        let mut chosen = Vec::new();
        while chosen.len() < most {
            let gains: Vec<u64> = candidates.iter().map(|it| self.gain(&it.own)).collect();
            let best = (0..candidates.len()).rev().max_by_key(|index| gains[*index]);
            let Some(best) = best.filter(|best| gains[*best] >= least_gain) else { break };
            let is_near = |index: &usize| {
                let (it, least) = (&candidates[*index], NEAR_BEST * gains[best] as f64);
                let is_wrapper = || {
                    let extra = it.step.reach.saturating_sub(candidates[best].step.reach);
                    extra as f64 <= gains[best] as f64 - least
                        && it.all.contains(&candidates[best].step.contract.facts)
                };
                gains[*index] as f64 >= least || is_large && is_wrapper()
            };
            let near = (0..candidates.len()).rev().filter(is_near);
            // What a front end adds to a parser is often a gate, such as a keyword that must come first.
            let layers = |index: usize| Reverse(if is_large { gains[index] } else { 0 });
            let rank = |at: &usize| (directness(&candidates[*at].step, &self.set_up), layers(*at));
            let index = near.max_by_key(rank).unwrap_or(best);
            if candidates[index].all.contains(&candidates[best].step.contract.facts) {
                candidates[best].own.iter().for_each(|function| self.is_reached[*function] = true);
            }
            let Candidate { step, own, .. } = candidates.remove(index);
            own.into_iter().for_each(|function| self.is_reached[function] = true);
            chosen.push(step);
        }
        chosen
    }

    fn gain(&self, functions: &[usize]) -> u64 {
        let new = functions.iter().filter(|function| !self.is_reached[**function]);
        new.map(|function| self.facts.functions[*function].size).sum()
    }
}

/// For each kind of object that none of the `chosen` reads data into, the reader that does. Largest first.
/// Code that others lead to as well counts here, since they get there only by a long way round.
pub fn further_ways_in<'a>(
    readers: &[Step<'a>],
    chosen: &[Step<'a>],
) -> impl Iterator<Item = Step<'a>> + use<'a> {
    let filled = |Step { contract, .. }: &Step| {
        contract.kinds_made().next().or(contract.first_object().map(|it| it.kind.clone()))
    };
    let served = Vec::from_iter(chosen.iter().filter_map(filled));
    let big = readers.iter().filter(|it| it.reach >= BIG_FUNCTION && entry::is_reader(it.contract));
    let best_first = big.sorted_by_key(|it| Reverse((it.contract.data_fitness(), it.reach)));
    let kinds = best_first.filter_map(|step| Some((filled(step)?, *step)));
    let ways = kinds.filter(|(kind, _)| !served.contains(kind)).unique_by(|(kind, _)| kind.clone());
    ways.map(|(_, step)| step).sorted_by_key(|step| Reverse(step.reach))
}

struct Candidate<'a> {
    step: Step<'a>,
    all: Vec<usize>,
    /// In a large library, without what lies behind smaller candidates, which are the better way there.
    own: Vec<usize>,
}

/// Best is a buffer with its length, a result to go on with, no objects to make first, options to vary,
/// and constructors with little to get wrong.
fn directness(step: &Step, set_up: &HashMap<String, usize>) -> impl Ord + use<> {
    let contract = step.contract;
    let data = contract.data_fitness();
    let effort: usize =
        contract.required_objects().filter_map(|object| set_up.get(&object.kind)).sum();
    let options =
        contract.roles().filter(|it| matches!(it, Role::Number(_) | Role::Symbol(_))).count();
    let other_data = contract.roles().filter(|role| role.carries_data() > 0).count();
    let gives =
        contract.makes_an_object() || contract.has_role(|role| matches!(role, Role::Output { .. }));
    (
        !contract.function.is_deprecated,
        data,
        Reverse(other_data),
        gives,
        Reverse(contract.required_objects().count()),
        options.min(2),
        Reverse(effort),
    )
}
