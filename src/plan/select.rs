//! Chooses entry functions by what is not yet reached, so that five wrappers of one parser count once.

use std::collections::HashSet;

use super::model::Step;
use crate::contracts::Role;
use crate::facts::Facts;

/// Candidates within this share of the best gain are told apart by their arguments.
const NEAR_BEST: f64 = 0.85;
/// Only so many of the functions with the most behind them are considered.
const MOST_CANDIDATES: usize = 400;

pub struct Selector<'a> {
    facts: &'a Facts,
    reached: HashSet<usize>,
}

impl<'a> Selector<'a> {
    pub fn new(facts: &'a Facts) -> Self {
        Self { facts, reached: HashSet::new() }
    }

    /// Up to `most` entries, stopping when the best one left adds less than `least_gain`.
    pub fn choose<'b>(
        &mut self,
        mut candidates: Vec<Step<'b>>,
        most: usize,
        least_gain: u64,
    ) -> Vec<Step<'b>> {
        candidates.sort_by_key(|step| {
            std::cmp::Reverse((step.reach, self.facts.functions[step.contract.facts].priority))
        });
        candidates.truncate(MOST_CANDIDATES.max(most));
        let mut candidates: Vec<(Step, Vec<usize>)> = candidates
            .into_iter()
            .map(|step| (step, self.facts.reach(step.contract.facts)))
            .collect();
        let mut chosen = Vec::new();
        while chosen.len() < most {
            let gain = |reach: &[usize]| {
                reach
                    .iter()
                    .filter(|function| !self.reached.contains(function))
                    .map(|function| self.facts.functions[*function].size)
                    .sum::<u64>()
            };
            let gains: Vec<u64> = candidates.iter().map(|(_, reach)| gain(reach)).collect();
            let Some(best) = gains.iter().copied().max().filter(|best| *best >= least_gain) else {
                break;
            };
            let near = (0..candidates.len())
                .rev()
                .filter(|index| gains[*index] as f64 >= NEAR_BEST * best as f64);
            let Some(index) = near.max_by_key(|index| directness(&candidates[*index].0)) else {
                break;
            };
            let (step, reach) = candidates.remove(index);
            self.reached.extend(reach);
            chosen.push(step);
        }
        chosen
    }
}

/// Best is a buffer with its length, a result to go on with, no objects to make first, and options to vary.
fn directness(step: &Step) -> impl Ord + use<> {
    let contract = step.contract;
    let data =
        contract.data_argument().map_or(0, |index| contract.arguments[index].role.carries_data());
    let required = contract.objects().iter().filter(|(_, is_nullable)| !is_nullable).count();
    let options = contract
        .arguments
        .iter()
        .filter(|argument| matches!(argument.role, Role::Number(_) | Role::Symbol(_)))
        .count();
    let other_data =
        contract.arguments.iter().filter(|argument| argument.role.carries_data() > 0).count();
    let gives = contract.products().iter().any(|(_, product)| product.kind().is_some())
        || contract
            .all_arguments()
            .iter()
            .any(|argument| matches!(argument.role, Role::Output { .. }));
    (
        !contract.function.is_deprecated,
        data,
        std::cmp::Reverse(other_data),
        gives,
        std::cmp::Reverse(required),
        options.min(2),
    )
}
