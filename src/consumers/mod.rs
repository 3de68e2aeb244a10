//! What the library's own tests, examples and tools teach: likely arguments, orders of calls, and whole harnesses.
//!
//! They can only choose among what the contracts allow, so code that tests an error on purpose teaches no misuse.

mod habits;
mod layers;
mod members;
mod slices;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

pub use slices::{Part, Slice};

use crate::api::Api;
use crate::contracts::{Argument, Contract, Party, Role};
use crate::facts::Facts;
use crate::facts::walks::{Call, Check, Value, Walk};

pub struct Teachings {
    pub slices: Vec<Slice>,
    /// The literals that consumers have the library parse.
    pub seeds: BTreeSet<Vec<u8>>,
}

/// A consumer's call of a function that has a contract.
struct Event<'a> {
    /// A position among the contracts.
    function: usize,
    call: &'a Call,
    taken: Vec<Instance>,
    made: Vec<Instance>,
}

/// One object in one walk.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Instance {
    number: usize,
    kind: String,
}

/// Also gives `contracts` the consumers' arguments and orders.
pub fn learn(walks: &[Walk], contracts: &mut [Contract], api: &Api, facts: &Facts) -> Teachings {
    let positions: HashMap<&str, usize> =
        contracts.iter().enumerate().map(|(at, it)| (it.function.symbol.as_str(), at)).collect();
    let histories: Vec<Vec<Event>> =
        walks.iter().map(|walk| events(walk, contracts, &positions)).collect();
    habits::spare_finished(&histories, contracts);
    let cut = |(walk, events): (&Walk, &Vec<Event>)| slices::cut(walk, events, contracts);
    let slices = walks.iter().zip(&histories).flat_map(cut).collect();
    let seeds = habits::seeds(&histories, contracts, facts);
    habits::offer_arguments(&histories, contracts);
    members::set_before_calls(walks, &histories, contracts, api, facts);
    habits::link_calls(&histories, contracts);
    layers::keep_apart(&histories, contracts, facts);
    Teachings { slices, seeds }
}

/// The distinct items, commonest first.
fn by_frequency<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let counted = items.into_iter().sorted().dedup_with_count();
    counted.sorted_by_key(|(count, _)| Reverse(*count)).map(|(_, item)| item).collect()
}

fn events<'a>(
    walk: &'a Walk,
    contracts: &[Contract],
    positions: &HashMap<&str, usize>,
) -> Vec<Event<'a>> {
    // A variable that is set up again holds a new object.
    let (mut numbers, mut count) = (HashMap::new(), 0);
    let mut instance = |value: &Value, kind: &str, is_new: bool| {
        let Value::Unknown(unknown, offset) = *value else { return None };
        count += 1;
        let number = numbers.entry((unknown, offset)).or_insert(count);
        *number = if is_new { count } else { *number };
        Some(Instance { number: *number, kind: kind.to_owned() })
    };
    let mut events = Vec::new();
    for call in &walk.calls {
        let Some(&function) = positions.get(call.symbol.as_str()) else { continue };
        let contract = &contracts[function];
        // A constructor's first object is often an optional parent.
        let passed = contract.arguments.iter().zip(&call.arguments);
        let mut passed = passed.skip(usize::from(contract.makes_an_object()));
        let lacks_object = |(argument, value): (&Argument, &Value)| {
            argument.role.object().is_some() && argument.is_essential && *value == Value::Int(0)
        };
        let is_meant_to_fail =
            matches!(call.check, Some(Check::Is(..0))) || passed.any(lacks_object);
        if is_meant_to_fail || call.arguments.len() < contract.function.signature.parameters.len() {
            continue;
        }
        let taken = contract.arguments.iter().enumerate().filter_map(|(index, argument)| {
            let object = argument.role.object()?;
            let values = if object.by_address { &call.pointees } else { &call.arguments };
            instance(&values[index], &object.kind, false)
        });
        let taken = taken.collect();
        let made = contract.products().into_iter().filter_map(|(party, product)| {
            let value = match party {
                Party::Result => &call.result,
                Party::Argument(index) => match contract.arguments[index].role {
                    Role::Out(_) => &call.pointees[index],
                    _ => call.arguments.get(index).unwrap_or(&call.result),
                },
            };
            instance(value, product.kind()?, true)
        });
        events.push(Event { function, call, taken, made: made.collect() });
    }
    events
}
