//! The calls around each place where a consumer gives the library a buffer, a file or samples to encode.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use petgraph::unionfind::UnionFind;

use super::Event;
use crate::contracts::{Contract, Role};
use crate::facts::walks::{Check, Walk};
use crate::vocabulary::{Name, hint};

pub struct Slice {
    pub source: PathBuf,
    /// In order, each function once. Destructors are left out.
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub struct Part {
    pub function: String,
    pub takes_input: bool,
    /// It is in an innermost loop that the input comes before.
    pub is_repeated: bool,
    pub is_optional: bool,
    pub check: Option<Check>,
}

/// One slice for each group of calls that share objects.
pub(super) fn cut(walk: &Walk, events: &[Event], contracts: &[Contract]) -> Vec<Slice> {
    let (mut groups, mut first_use) = (UnionFind::new(events.len()), HashMap::new());
    for (position, event) in events.iter().enumerate() {
        for object in event.taken.iter().chain(&event.made) {
            groups.union(position, *first_use.entry(object).or_insert(position));
        }
    }
    let mut members: BTreeMap<usize, Vec<&Event>> = BTreeMap::new();
    for (position, event) in events.iter().enumerate() {
        members.entry(groups.find(position)).or_default().push(event);
    }
    let slice = |events: Vec<&Event>| {
        Some(Slice { source: walk.source.clone(), parts: parts(&events, contracts)? })
    };
    members.into_values().filter_map(slice).collect()
}

fn takes_samples(contract: &Contract) -> bool {
    matches!(contract.data_role(), Some(Role::Rows { .. } | Role::Huge { .. }))
}

/// An encoder does much of its work only then.
fn finishes(contract: &Contract) -> bool {
    Name::new(contract.name()).says(hint::FINISH)
}

fn parts(events: &[&Event], contracts: &[Contract]) -> Option<Vec<Part>> {
    let first =
        |takes: fn(&Contract) -> bool| events.iter().position(|it| takes(&contracts[it.function]));
    let (reader, encoder) = (first(Contract::reads_input), first(takes_samples));
    // What else an encoder is given, such as a comment, is not its input.
    let subject = |at: usize| events[at].taken.first();
    let reader = reader.filter(|it| encoder.is_none_or(|encoder| subject(encoder) != subject(*it)));
    let input = reader.or(encoder)?;
    // An encoder gets its samples inside the loop, and a decoder its input before it.
    let outside = &events[reader.unwrap_or(0)].call.loops;
    // A harness has one object of each kind: the one that gets the input, or else the first.
    let mut chosen: HashMap<&str, usize> = HashMap::new();
    for event in [&events[input]].into_iter().chain(events) {
        for object in event.taken.iter().chain(&event.made) {
            chosen.entry(&object.kind).or_insert(object.number);
        }
    }
    let (mut parts, mut seen) = (Vec::new(), HashSet::new());
    for (position, event) in events.iter().enumerate() {
        let contract = &contracts[event.function];
        let loops = &event.call.loops;
        let is_in_inner_loop = |other: &&Event| {
            other.call.loops.len() > loops.len() && other.call.loops.starts_with(loops)
        };
        let mut objects = event.taken.iter().chain(&event.made);
        if objects.all(|object| chosen[object.kind.as_str()] == object.number)
            && (contract.first_object().is_none_or(|it| !it.is_freed)
                || reader.is_none() && finishes(contract))
            && seen.insert(event.function)
        {
            parts.push(Part {
                function: contract.name().to_owned(),
                takes_input: position == input,
                is_repeated: (position > input || position == input && reader.is_none())
                    && !outside.starts_with(loops)
                    && !events.iter().any(is_in_inner_loop),
                is_optional: event.call.is_optional,
                check: event.call.check,
            });
        }
    }
    Some(parts)
}
