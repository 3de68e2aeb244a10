//! What all consumers together say about each function: its arguments, and the calls before and after it.

use std::collections::{BTreeSet, HashMap};

use super::{Event, Instance, by_frequency, members};
use crate::api::Kind;
use crate::claims::{Claim, Constraint, Failure, Source, Subject};
use crate::contracts::{Argument, Constant, Contract, Need, Role, Success, Values};
use crate::facts::Facts;
use crate::facts::walks::{Check, Value};

const MOST_CONSTANTS: usize = 12;
const MOST_FOLLOWERS: usize = 8;
const LONGEST_WORD: usize = 64;
/// A function with less behind it stores or looks up its text, and does not parse it.
const PARSER: u64 = 100;

/// The numbers that are passed at `index`, commonest first.
fn numbers(events: &[&Event], index: usize) -> Vec<i64> {
    by_frequency(events.iter().filter_map(|it| match it.call.arguments.get(index)? {
        Value::Int(number) => Some(*number),
        _ => None,
    }))
}

fn texts(event: &Event, index: usize) -> Vec<Vec<u8>> {
    match (event.call.arguments.get(index), event.call.pointees.get(index)) {
        (Some(Value::Text(texts)), _) | (_, Some(Value::Text(texts))) => texts.to_vec(),
        _ => Vec::new(),
    }
}

pub fn seeds(histories: &[Vec<Event>], contracts: &[Contract], facts: &Facts) -> BTreeSet<Vec<u8>> {
    let parsed = |event: &Event| {
        let contract = &contracts[event.function];
        let data = contract.data_argument()?;
        let is_parsed = match contract.arguments[data].role {
            Role::Buffer { .. } => true,
            Role::Text { .. } => facts.functions[contract.facts].priority >= PARSER,
            _ => false,
        };
        is_parsed.then(|| texts(event, data))
    };
    histories.iter().flatten().filter_map(parsed).flatten().filter(|it| !it.is_empty()).collect()
}

pub fn offer_arguments(histories: &[Vec<Event>], contracts: &mut [Contract]) {
    let mut uses: Vec<Vec<&Event>> = vec![Vec::new(); contracts.len()];
    histories.iter().flatten().for_each(|event| uses[event.function].push(event));
    for (contract, events) in contracts.iter_mut().zip(uses) {
        contract.uses = events.len();
        let data = contract.data_argument();
        for (index, argument) in contract.arguments.iter_mut().enumerate() {
            match &mut argument.role {
                Role::Text { element: 1, words } if data != Some(index) => {
                    let mut new = by_frequency(events.iter().flat_map(|it| texts(it, index)));
                    new.retain(|word| word.len() <= LONGEST_WORD && !words.contains(word));
                    words.extend(new.into_iter().take(MOST_CONSTANTS));
                }
                _ => offer_numbers(argument, numbers(&events, index)),
            }
        }
        members::offer_values(&events, contract);
        witness(contract, &events);
    }
    share_enums(contracts);
}

/// A function that finishes an object and frees its parts is no destructor if consumers go on to call one.
pub fn spare_finished(histories: &[Vec<Event>], contracts: &mut [Contract]) {
    for events in histories {
        for (at, event) in events.iter().enumerate() {
            let frees =
                |it: &Event| contracts[it.function].first_object().is_some_and(|it| it.is_freed);
            let mut later =
                events[at + 1..].iter().filter(|it| it.taken.first() == event.taken.first());
            let is_destroyed_later = !event.taken.is_empty()
                && later.any(|it| it.function != event.function && frees(it));
            let contract = &mut contracts[event.function];
            if let Some(object) = contract
                .first_object_mut()
                .filter(|it| it.is_finished && it.is_freed && is_destroyed_later)
            {
                (object.is_freed, object.need) = (false, Need::Change);
                contract.claims.retain(|it| it.constraint != Constraint::Destroyed);
            }
        }
    }
}

/// An enum that consumers never pass to one function gets what they pass to others.
fn share_enums(contracts: &mut [Contract]) {
    let enumeration = |it: &Argument| match &it.ty.kind {
        Kind::Enum(name) => Some(name.clone()),
        _ => None,
    };
    let arguments = contracts.iter().flat_map(|it| &it.arguments);
    let usual = by_frequency(arguments.filter_map(|it| Some((enumeration(it)?, it.usual?))));
    for argument in contracts.iter_mut().filter(|it| it.uses == 0).flat_map(|it| &mut it.arguments)
    {
        let alike = usual.iter().filter(|(name, _)| Some(name) == enumeration(argument).as_ref());
        let numbers = alike.map(|(_, number)| *number).collect();
        offer_numbers(argument, numbers);
    }
}

fn claim(subject: Subject, constraint: Constraint, rule: &str, evidence: &str) -> Claim {
    Claim::new(subject, constraint, Source::Consumers, rule, evidence)
}

/// Claims that consumers call it, what they pass, and what they take for a failure.
fn witness(contract: &mut Contract, events: &[&Event]) {
    if !events.is_empty() {
        let used = claim(Subject::Function, Constraint::Used, "called", "a consumer calls it");
        contract.claims.push(used);
    }
    for (index, argument) in contract.arguments.iter().enumerate() {
        let passed = numbers(events, index);
        let witnessed = passed.into_iter().filter_map(|number| match &argument.role {
            Role::Number(values) => values.admits(number).then_some(Constraint::Usually(number)),
            _ => (argument.is_nullable && number == 0).then_some(Constraint::MayBeNull),
        });
        let subject = Subject::Parameter(index);
        for constraint in witnessed.take(MOST_CONSTANTS) {
            contract.claims.push(claim(subject, constraint, "passed", "a consumer passes that"));
        }
    }
    let failures = by_frequency(events.iter().filter_map(|it| match it.call.check? {
        Check::Is(0) => Some(Failure::NonZero),
        Check::IsNot(0) | Check::Is(1) => Some(Failure::Zero),
        Check::NotNegative | Check::IsNot(..0) => Some(Failure::Negative),
        _ => None,
    }));
    // One path through a loop says less than the names of the results do.
    let is_named = contract.claims.iter().any(|it| it.rule == "named-result");
    if let ([failure], Some((_, Source::Guess)), false) =
        (&failures[..], contract.failure(), is_named)
    {
        let evidence = "consumers go on only after another result";
        let constraint = Constraint::FailsWith(*failure);
        contract.claims.push(claim(Subject::Result, constraint, "checked", evidence));
        if contract.success != Success::Always {
            contract.success = Success::given(*failure);
        }
    }
}

pub fn offer_numbers(argument: &mut Argument, mut numbers: Vec<i64>) {
    let Role::Number(values) = &mut argument.role else { return };
    numbers.retain(|number| values.admits(*number));
    let is_fixed = matches!(values, Values::OneOf(all) if all.len() == 1);
    argument.usual = numbers.first().copied().filter(|it| *it > 0 && !is_fixed).or(argument.usual);
    if let Values::Any { offered } | Values::Range { offered, .. } = values {
        numbers.retain(|number| !offered.iter().any(|it| it.value == *number));
        offered.extend(numbers.into_iter().take(MOST_CONSTANTS).map(Constant::from));
    }
}

/// Merges the orders of all consumers into one graph.
pub fn link_calls(histories: &[Vec<Event>], contracts: &mut [Contract]) {
    let mut followers = vec![Vec::new(); contracts.len()];
    // `None` stands for an object that is fresh from its constructor.
    let mut precursors = vec![BTreeSet::new(); contracts.len()];
    for events in histories {
        let mut last: HashMap<&Instance, (usize, bool)> = HashMap::new();
        for event in events {
            for (position, object) in event.taken.iter().enumerate() {
                let Some((earlier, is_maker)) = last.insert(object, (event.function, false)) else {
                    continue;
                };
                followers[earlier].push(event.function);
                if position == 0 && earlier != event.function {
                    precursors[event.function].insert((!is_maker).then_some(earlier));
                }
            }
            last.extend(event.made.iter().map(|object| (object, (event.function, true))));
        }
    }
    let names: Vec<String> = contracts.iter().map(|it| it.name().to_owned()).collect();
    for ((contract, followers), precursors) in contracts.iter_mut().zip(followers).zip(precursors) {
        let likeliest = by_frequency(followers).into_iter().take(MOST_FOLLOWERS);
        contract.followers = likeliest.map(|it| names[it].clone()).collect();
        let named = precursors.into_iter().map(|it| Some(names[it?].clone()));
        if let Some(named) = named.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty()) {
            let evidence = format!("consumers call it only after `{}`", named.join("` or `"));
            let after = Constraint::After(named);
            contract.claims.push(claim(Subject::Function, after, "preceded", &evidence));
        }
    }
}
