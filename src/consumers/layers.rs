//! Layers of one reader, such as tokens, events and documents: each drives the next, so a caller uses only one.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Event;
use crate::contracts::{BIG_FUNCTION, Contract, Need};
use crate::facts::Facts;

/// An object with more such functions is a container, whose functions share their helpers.
const MOST_LAYERS: usize = 5;

/// Keeps two functions off one object if one does most of the other's work, and consumers use both but never mix them.
pub fn keep_apart(histories: &[Vec<Event>], contracts: &mut [Contract], facts: &Facts) {
    let pulls = |contract: &Contract| {
        facts.functions[contract.facts].priority >= BIG_FUNCTION
            && contract.data_argument().is_none()
            && contract.first_object().is_some_and(|object| object.need == Need::Change)
    };
    let mut uses: HashMap<_, BTreeSet<usize>> = HashMap::new();
    for (walk, events) in histories.iter().enumerate() {
        for event in events.iter().filter(|event| pulls(&contracts[event.function])) {
            for object in event.taken.iter().take(1) {
                uses.entry((walk, object)).or_default().insert(event.function);
            }
        }
    }
    let used: BTreeSet<(&str, usize)> = (uses.iter())
        .flat_map(|((_, object), functions)| functions.iter().map(|it| (object.kind.as_str(), *it)))
        .collect();
    let reach =
        |function: usize| HashSet::<usize>::from_iter(facts.reach(contracts[function].facts));
    let reaches: HashMap<usize, _> = used.iter().map(|(_, it)| (*it, reach(*it))).collect();
    let mut rivals = Vec::new();
    let has_layers =
        |kind| used.iter().filter(|(its_kind, _)| *its_kind == kind).count() <= MOST_LAYERS;
    for (kind, one) in used.iter().filter(|(kind, _)| has_layers(*kind)) {
        for (_, other) in used.iter().filter(|(its_kind, other)| its_kind == kind && other != one) {
            let [ours, theirs] = [&reaches[one], &reaches[other]];
            let is_layered =
                10 * ours.intersection(theirs).count() > 9 * ours.len().min(theirs.len());
            if is_layered && !uses.values().any(|both| both.contains(one) && both.contains(other)) {
                rivals.push((*one, contracts[*other].name().to_owned()));
            }
        }
    }
    for (function, rival) in rivals {
        if let Some(object) = contracts[function].first_object_mut() {
            object.never_after.push(rival);
        }
    }
}
