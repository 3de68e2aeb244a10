//! What the input may do after the fixed calls of a chain.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{Chain, is_needed};
use crate::contracts::{BIG_FUNCTION, Contract, Object, Product};
use crate::plan::{LARGE_API, Phase, Stage, Step};

impl<'a> Chain<'a, '_> {
    /// Lets the input choose other constructors, and go on with what these calls have made and worked on.
    pub(super) fn then_uses(mut self, contracts: &[&Contract]) -> Vec<Stage<'a>> {
        self.offer_rivals();
        let mut kinds = BTreeSet::new();
        for contract in contracts {
            let needed = (0..contract.arguments.len()).filter(|index| is_needed(contract, *index));
            let taken = needed.filter_map(|index| contract.object(index));
            kinds.extend(taken.map(|object| object.kind.clone()).chain(contract.kinds_made()));
        }
        // A struct that was returned may only be the wrapping of what matters.
        let wrappings = contracts.iter().filter(|it| it.returns_an_object_by_value());
        let wrappings = Vec::from_iter(wrappings.flat_map(|it| it.kinds_made()));
        for step in self.steps.iter().filter(|it| it.contract.function.is_getter()) {
            if step.contract.first_object().is_some_and(|it| wrappings.contains(&it.kind)) {
                kinds.extend(step.contract.kinds_made());
                self.push(*step, BTreeMap::new());
            }
        }
        let goes_on = |step: &Step, kinds: &BTreeSet<String>| {
            step.contract.objects().any(|it: &Object| kinds.contains(&it.kind) && !it.is_freed)
        };
        // The sequence seldom gets from the data to what is built from it, or what works on it with another object.
        let (mut built, mut lacking) = (BTreeSet::new(), BTreeSet::new());
        let is_large = self.steps.len() >= LARGE_API;
        let deepest = self.steps.iter().map(|it| it.reach).max().unwrap_or(0);
        let least = if is_large { BIG_FUNCTION } else { BIG_FUNCTION.min(deepest / 2) };
        let is_main_use = |step: &&Step| step.reach >= least && goes_on(step, &kinds);
        for Step { contract, .. } in self.steps.iter().filter(is_main_use) {
            let is_new = |it: &&String| !kinds.contains(*it);
            if let Product::Owned { kind, .. } = &contract.result {
                built.extend(Some(kind).filter(|it| is_large && is_new(it)).cloned());
            }
            lacking.extend(contract.required_objects().map(|it| &it.kind).filter(is_new));
            let taken = Vec::from_iter(contract.objects().map(|it| &it.kind));
            lacking.extend(taken.iter().duplicates().filter(|_| is_large));
        }
        kinds.extend(built);
        kinds.extend(lacking.iter().filter(|_| !is_large).map(|it| String::clone(it)));
        let supplies = |step: &Step| {
            step.contract.required_objects().next().is_none()
                && matches!(&step.contract.result, Product::Owned { kind, .. } if lacking.contains(kind))
        };
        self.choose(Phase::Uses, |step| goes_on(step, &kinds) || supplies(step));
        self.stages
    }
}
