//! Fuzzer inputs as the tool sees them: to be shrunk, and to be carried over when a harness changes.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::shared::input::{self as format, Call, Field, Input};

/// For each function, what each field of its calls means. Equal strings mean equal meanings.
pub type Encodings = BTreeMap<String, Vec<String>>;

/// Simpler inputs to try in place of `bytes`: with fewer calls, then with plainer arguments, then with fewer bytes.
pub fn simplifications(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let input = Input::parse(bytes);
    let calls: Vec<Call> = input.calls().collect();
    let with_field = move |position: usize, index: usize, field: Field| {
        let (mut calls, mut fields): (Vec<Call>, _) = (input.calls().collect(), Vec::new());
        calls[position].write_replacing(index, field, &mut fields);
        calls[position] = Call { step: calls[position].step, fields: &fields };
        encode(input.payload, calls)
    };
    let fields: Vec<(usize, usize, Field)> = calls
        .iter()
        .enumerate()
        .flat_map(|(position, call)| {
            call.each_field().enumerate().map(move |(index, field)| (position, index, field))
        })
        .collect();
    let fewer_calls = cuts(calls).map(move |calls| encode(input.payload, calls));
    let set = fields.clone().into_iter().filter(|(.., field)| *field != Field::default());
    let plainer =
        set.map(move |(position, index, _)| with_field(position, index, Field::default()));
    let shorter_payload =
        cuts(input.payload.to_vec()).map(move |payload| encode(&payload, input.calls()));
    let shorter_fields = fields.into_iter().flat_map(move |(position, index, field)| {
        cuts(field.bytes.to_vec()).map(move |bytes| {
            with_field(position, index, Field { choice: field.choice, bytes: &bytes })
        })
    });
    fewer_calls.chain(plainer).chain(shorter_payload).chain(shorter_fields)
}

/// `items` without one run of them, longest runs first.
fn cuts<T: Clone>(items: Vec<T>) -> impl Iterator<Item = Vec<T>> {
    let count = items.len();
    let lengths = std::iter::successors(Some(count).filter(|count| *count > 0), |length| {
        (*length > 1).then(|| length / 2)
    });
    let runs = lengths.flat_map(move |length| {
        (0..count).step_by(length).map(move |start| (start, count.min(start + length)))
    });
    runs.map(move |(start, end)| [&items[..start], &items[end..]].concat())
}

fn encode<'a>(payload: &[u8], calls: impl IntoIterator<Item = Call<'a>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    format::write(&mut bytes, payload, calls);
    bytes
}

/// Rewrites inputs for functions whose fields have changed.
pub struct Migration {
    /// By step, where each of its fields was before, if it was there.
    moves: HashMap<u32, Vec<Option<usize>>>,
}

impl Migration {
    pub fn between(old: &Encodings, new: &Encodings) -> Option<Self> {
        let changed = new.iter().filter_map(|(function, fields)| {
            Some((function, old.get(function).filter(|old| *old != fields)?, fields))
        });
        let moves: HashMap<_, _> = changed
            .map(|(function, old, new)| (format::step_id(function), positions(old, new)))
            .collect();
        (!moves.is_empty()).then_some(Self { moves })
    }

    /// The new form of an input, if it differs. A field that is like none of the old gets its default.
    pub fn apply(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let input = Input::parse(bytes);
        let rewritten = |call: Call| {
            let Some(moves) = self.moves.get(&call.step) else {
                return (call.step, call.fields.to_vec());
            };
            let mut fields = Vec::new();
            moves.iter().for_each(|old| {
                old.map(|old| call.field(old)).unwrap_or_default().write(&mut fields)
            });
            (call.step, fields)
        };
        let calls: Vec<(u32, Vec<u8>)> = input.calls().map(rewritten).collect();
        let is_touched = input.calls().any(|call| self.moves.contains_key(&call.step));
        let calls = calls.iter().map(|(step, fields)| Call { step: *step, fields });
        is_touched.then(|| encode(input.payload, calls)).filter(|new| new != bytes)
    }
}

/// Where each of the `new` fields was among the `old`. A field is its argument's name, a space, and how it is read.
fn positions(old: &[String], new: &[String]) -> Vec<Option<usize>> {
    let whole: fn(&str) -> &str = |it| it;
    let reading: fn(&str) -> &str = |it| it.split_once(' ').map_or(it, |it| it.1);
    let name_and_method: fn(&str) -> &str = |it| it.split('(').next().unwrap_or(it);
    let mut found = vec![None; new.len()];
    // A renamed argument keeps its value, and one that has other constants to choose from its bytes.
    for likeness in [whole, name_and_method, reading] {
        for (at, field) in new.iter().enumerate() {
            let alike = old.iter().positions(|it| likeness(it) == likeness(field));
            found[at] = found[at].or({ alike }.find(|it| !found.contains(&Some(*it))));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_of_one_name_keep_their_own_values() {
        let of = |fields: &[&str]| {
            Encodings::from([("f".into(), fields.iter().map(|it| it.to_string()).collect())])
        };
        let migration = Migration::between(&of(&["x", "x"]), &of(&["new", "x", "x"])).unwrap();
        assert_eq!(migration.moves[&format::step_id("f")], [None, Some(0), Some(1)]);
    }

    #[test]
    fn a_new_name_or_constant_costs_no_value() {
        let old = ["data bytes", "level run.number(&[1])", "data null"].map(String::from);
        let new =
            ["mode run.float()", "buffer bytes", "level run.number(&[1, 7])"].map(String::from);
        assert_eq!(positions(&old, &new), [None, Some(0), Some(1)]);
    }
}
