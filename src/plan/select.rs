//! Chooses entry functions by what is not yet reached, so that five wrappers of one parser count once.

use std::collections::HashMap;

use super::entry::{data_fitness, kinds_made};
use super::model::Step;
use crate::contracts::Role;
use crate::facts::Facts;

/// Candidates within this share of the best gain are told apart by their arguments.
const NEAR_BEST: f64 = 0.85;
/// Only so many of the functions with the most behind them are considered.
const MOST_CANDIDATES: usize = 400;

pub struct Selector<'a> {
    facts: &'a Facts,
    /// For each kind of object, how many arguments its plainest constructor has.
    set_up: HashMap<String, usize>,
    /// By function.
    is_reached: Vec<bool>,
}

impl<'a> Selector<'a> {
    pub fn new(facts: &'a Facts, steps: &[Step]) -> Self {
        let mut set_up = HashMap::new();
        for Step { contract, .. } in steps {
            for kind in kinds_made(contract) {
                let fewest = set_up.entry(kind).or_insert(usize::MAX);
                *fewest = contract.arguments.len().min(*fewest);
            }
        }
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
                    .filter(|function| !self.is_reached[**function])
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
            let Some(index) =
                near.max_by_key(|index| directness(&candidates[*index].0, &self.set_up))
            else {
                break;
            };
            let (step, reach) = candidates.remove(index);
            reach.into_iter().for_each(|function| self.is_reached[function] = true);
            chosen.push(step);
        }
        chosen
    }
}

/// Best is a buffer with its length, a result to go on with, no objects to make first, options to vary,
/// and constructors with little to get wrong.
fn directness(step: &Step, set_up: &HashMap<String, usize>) -> impl Ord + use<> {
    let contract = step.contract;
    let data = data_fitness(contract);
    let required = || contract.objects().into_iter().filter(|(_, is_nullable)| !is_nullable);
    let effort: usize = required().filter_map(|(object, _)| set_up.get(&object.kind)).sum();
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
        std::cmp::Reverse(required().count()),
        options.min(2),
        std::cmp::Reverse(effort),
    )
}
