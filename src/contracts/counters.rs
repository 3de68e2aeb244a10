//! An index that the library takes on trust stays below what its object's counter gives, as in a caller's loop.

use itertools::Itertools;

use super::callee::Callee;
use super::model::*;
use crate::api::Kind;
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::facts::Use;
use crate::pattern::pattern;
use crate::vocabulary::{Name, hint};

/// A function that takes only an object, and may tell how many of something that has.
pub struct Counter<'a> {
    callee: &'a Callee<'a>,
    kind: String,
}

impl<'a> Counter<'a> {
    pub fn is_shaped_like(callee: &Callee) -> bool {
        callee.slots.len() == 1
            && matches!(callee.result().kind, Kind::Int { .. })
            && !callee.facts.gives_status
    }

    pub fn of(callee: &'a Callee<'a>, contract: &Contract) -> Option<Self> {
        let object = contract.object(0)?;
        let is_only_asked = !(object.by_address || object.is_freed || object.is_finished)
            && object.preconditions.is_empty()
            && object.refill.is_none();
        is_only_asked.then(|| Self { callee, kind: object.kind.clone() })
    }
}

/// Takes out of `stated` the demands that are now met.
pub fn bound_indices(
    callee: &Callee,
    contract: &mut Contract,
    counters: &[Counter],
    stated: &mut Vec<Claim>,
) {
    let chosen = |at: usize| Some((at, counter(callee, contract, at, counters)?));
    let chosen = Vec::from_iter((1..callee.slots.len()).filter_map(chosen));
    for &(position, counter) in &chosen {
        let (slot, name) = (&callee.slots[position], &counter.declared.name);
        let subject = Subject::Parameter(position);
        let demands = || stated.iter().filter(|it| it.subject == subject);
        let demand = demands().find_map(|it| Some((stated_limit(it, &counter.name)?, it.clone())));
        let has_other_values = demands().any(|it| match it.constraint {
            Constraint::Range(min, max) => min > 0 || max < i32::MAX.into(),
            ref other => matches!(other, Constraint::OneOf(_)),
        });
        // Two indices are more likely a row and a column than two of one kind.
        let is_its_rival = |(at, other): &(usize, &Callee)| {
            *at != position && other.index == counter.index && callee.slots[*at].now(Use::INDEX)
        };
        let is_shared = chosen.iter().any(is_its_rival) && !callee.name.says(hint::SWAPS);
        if has_other_values || is_shared && demand.is_none() {
            continue;
        }
        let counted = &counter.facts.members.read;
        let is_read_here = !counted.is_empty() && counted.is_subset(&callee.facts.members.read);
        let is_unchecked = slot.now(Use::INDEX)
            && matches!(&contract.arguments[position].role, Role::Number(it) if *it == Values::only(0));
        let inserts = callee.name.says(hint::INSERTS);
        let (may_equal, source, evidence) = match demand {
            Some((may_equal, demand)) => {
                stated.retain(|it| *it != demand);
                (may_equal, Source::Manual, demand.evidence)
            }
            None if is_read_here && (is_unchecked || slot.code.is_tied_to_state) => {
                (inserts, Source::Code, format!("the code trusts it, and reads what `{name}` does"))
            }
            None if is_unchecked => (
                inserts,
                Source::Guess,
                format!("the code trusts it, and `{name}` is named for it"),
            ),
            None => continue,
        };
        let count = Count { counter: name.clone(), may_equal };
        let constraint = Constraint::Counted(count.clone());
        contract.claims.push(Claim::new(subject, constraint, source, "counter", &evidence));
        contract.arguments[position].recast(Role::Counted(count), &evidence);
        contract.arguments[position].usual = None;
    }
}

/// The object must suit the counter too, whatever else has been said of it.
pub fn suit_objects(contracts: &mut [Contract]) {
    for index in 0..contracts.len() {
        for name in
            Vec::from_iter(contracts[index].roles().filter_map(Role::counter).map(str::to_owned))
        {
            let counted =
                contracts.iter().find(|it| it.name() == name).and_then(|it| it.object(0)).cloned();
            let argument = &mut contracts[index].arguments[0];
            argument.is_nullable = false;
            if let Some((object, counted)) = argument.role.object_mut().zip(counted) {
                object.never_after.extend(counted.never_after);
                if object.after.is_empty() {
                    object.after = counted.after;
                }
            }
        }
    }
}

/// The one whose name suits the number at `position` best.
fn counter<'a>(
    callee: &Callee,
    contract: &Contract,
    position: usize,
    counters: &[Counter<'a>],
) -> Option<&'a Callee<'a>> {
    let index = &callee.slots[position].name;
    let is_index =
        matches!(contract.arguments[position].role, Role::Number(_)) && !index.says(hint::LENGTH);
    let object = contract.object(0).filter(|it| is_index && !it.by_address)?;
    let known = [&callee.name, index, &Name::new(&object.kind)];
    let suiting = counters.iter().filter(|it| it.kind == object.kind);
    let suiting = suiting.filter_map(|it| Some((it.callee, fitness(&it.callee.name, known)?)));
    Some(suiting.max_set_by_key(|it| it.1).into_iter().exactly_one().ok()?.0)
}

/// Whether the index may equal the count, if the sentence asks for no more than that it stays within that.
fn stated_limit(claim: &Claim, counter: &Name) -> Option<bool> {
    let limit = pattern!(
        r#"(?:(?<equal><=|at most|than or equal to|not exceed|not be (?:greater|larger) than)|<|below|(?:less|smaller) than) (?<limit>[^,;."()]*)"#
    );
    let found =
        limit.captures(&claim.evidence).filter(|_| claim.constraint == Constraint::Condition)?;
    let limit = Name::new(&found["limit"]);
    let is_the_counters = |word: &str| {
        hint::OF_A_COUNTER.includes(word)
            || ["the", "its", "in", "current"].contains(&word)
            || counter.has(&[word, word.trim_end_matches('s')])
    };
    let says_more =
        pattern!(r" [-+*/] |\band\b|\bnot (be )?(less|smaller|below)").is_match(&claim.evidence);
    (limit.says(hint::TELLS_COUNT) && limit.words().all(is_the_counters) && !says_more)
        .then_some(found.name("equal").is_some())
}

/// How well the counter's name suits. All that it says of what is counted must be among the `known` names:
/// the function's, the index's and the object's. A `size` may be one in bytes, so it comes last.
fn fitness(counter: &Name, known: [&Name; 3]) -> Option<(usize, bool)> {
    let names_it = |name: &Name, word: &str| {
        let mut axes = hint::EXTENTS_AND_AXES.iter().filter(|it| it.0 == word);
        name.has(&[word, word.trim_end_matches('s')]) || axes.any(|it| name.has(&[it.1]))
    };
    let counted = counter.words().filter(|it| !hint::OF_A_COUNTER.includes(it)).collect_vec();
    // As `rows` does, of the index `row`.
    let is_extent = |word: &&str| names_it(known[1], word) && !known[1].has(&[word]);
    let counts = counter.says(hint::TELLS_COUNT) || counted.iter().any(is_extent);
    let is_known = counted.iter().all(|word| known.iter().any(|name| names_it(name, word)));
    (counts && is_known).then_some((counted.len(), !counter.says(hint::SIZE)))
}
