//! Which integer is the length of which buffer.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::callee::{Relations, Slot, is_count};
use crate::api::cxx::Passing;
use crate::claims::{Constraint, Subject};
use crate::facts::{Link, Use};
use crate::vocabulary::hint;

/// Any two of: the code measures one by the other, the name is a length's, they are neighbours, the names match.
const ENOUGH: i32 = 12;

pub struct Pair {
    pub buffer: usize,
    pub length: usize,
    pub evidence: String,
}

/// Pairs each of `buffers` with at most one length, best matches first.
pub fn pairs(slots: &[Slot], buffers: &[usize], relations: &Relations) -> Vec<Pair> {
    // An image's size is a product that we do not work out, so it is given room to spare instead.
    let has_dimension = has_dimension(slots.iter().filter(|slot| slot.ty.is_integer()));
    let is_coded = |buffer: usize, length: usize| {
        let (pointer, number) = (&slots[buffer], &slots[length]);
        length == buffer + 1
            && pointer.points_to_bytes()
            && number.name.is_length()
            && (number.name.measures(&pointer.name)
                || number.label.starts_with(&pointer.label)
                || has_size_type(number)
                || pointer.points_to_const())
    };
    // So is a table of numbers after several counts, none of which is named as its length.
    let is_factor = |buffer: usize, length: usize| {
        length < buffer
            && slots[..buffer].iter().filter(|it| is_count(&it.ty)).count() > 1
            && !slots[buffer].points_to_bytes()
            && !slots[length].name.is_length()
            && !slots[buffer].stated.contains(&Constraint::MeasuredBy(Subject::Parameter(length)))
    };
    // And a matrix, which comes with its leading dimension.
    let is_matrix = |buffer: usize| {
        slots.iter().any(|it| it.label.strip_prefix("ld") == Some(slots[buffer].label.as_str()))
    };
    let mut scored = Vec::new();
    for buffer in buffers.iter().copied().filter(|it| !is_matrix(*it)) {
        for length in slots.iter().positions(could_be_length).filter(|it| *it != buffer) {
            let (score, evidence) = score(slots, buffer, length, relations);
            if score >= ENOUGH
                && !is_factor(buffer, length)
                && (!has_dimension || is_coded(buffer, length))
            {
                scored.push((score, Pair { buffer, length, evidence }));
            }
        }
    }
    scored.sort_by_key(|(score, _)| -score);
    let (mut pairs, mut taken) = (Vec::new(), BTreeSet::new());
    for (_, pair) in scored {
        if taken.is_disjoint(&[pair.buffer, pair.length].into()) {
            taken.extend([pair.buffer, pair.length]);
            pairs.push(pair);
        }
    }
    pairs
}

/// A `w` or an `h` may be anything, but the two together are a picture's.
pub fn has_dimension<'a>(slots: impl Iterator<Item = &'a Slot> + Clone) -> bool {
    let has = |hint| slots.clone().any(|it| it.ty.is_integer() && it.name.says(hint));
    has(hint::WIDTH) && has(hint::HEIGHT) || slots.clone().any(|it| it.name.is_dimension())
}

fn has_size_type(slot: &Slot) -> bool {
    slot.ty.aliases.iter().any(|alias| alias.to_lowercase().contains("size"))
}

fn could_be_length(slot: &Slot) -> bool {
    let is_cell =
        slot.ty.pointee().is_some_and(|pointee| is_count(pointee) && pointee.size > Some(1))
            && slot.now(Use::READ)
            && !slot.code.is_written_first
            && !slot.stated.contains(&Constraint::Output)
            && !slot.now(Use::INDEXED);
    (is_count(&slot.ty) || is_cell)
        && matches!(slot.passing, Passing::Plain | Passing::Reference)
        && !slot.name.is_in_compound_units()
        && !slot.name.is_line_number()
        && !slot.ever(Use::DESCRIPTOR)
}

fn score(slots: &[Slot], buffer: usize, length: usize, relations: &Relations) -> (i32, String) {
    let (pointer, number) = (&slots[buffer], &slots[length]);
    let is_measured = relations.contains(&(buffer, Link::MeasuredBy, length));
    let is_next = length == buffer + 1;
    let is_walked = pointer.ever(Use::INDEXED) && !pointer.now(Use::STRING);
    let is_untyped = pointer.ty.points_to_void();
    // Such as the four letters of a chunk's type.
    let is_label =
        pointer.name.says(hint::LABEL) && pointer.usage.extent > 1 && !pointer.ever(Use::INDEXED);
    let is_stated = pointer.stated.contains(&Constraint::MeasuredBy(Subject::Parameter(length)));
    let names_match = number.name.measures(&pointer.name);
    let is_opaque = is_untyped && !pointer.ever(Use::READ | Use::WRITTEN);
    let counts_other_things = length < buffer && number.name.counts_a_named_thing() && !names_match;
    // An output's length may be worked out from the input's, which is no less the input's for that.
    let has_own_length = |at: usize| {
        slots[at].points_to_bytes()
            && slots.get(at + 1).is_some_and(|it| is_count(&it.ty) && it.name.is_length())
    };
    let is_anothers =
        !is_next && length > 0 && has_own_length(length - 1) && has_own_length(buffer);
    let is_coordinate = number.name.has(&["x", "y"])
        && ["x", "y"].iter().all(|axis| slots.iter().any(|it| it.name.has(&[axis])));
    let signs = [
        (is_anothers && !is_stated && !names_match, -12, ""),
        (is_stated, 12, "the manual says so"),
        (is_measured, 9, "the code measures it by that"),
        (number.name.is_length(), 7, "that is named as a length"),
        (is_next, 6, "that follows it"),
        (names_match, 8, "their names match"),
        (length + 1 == buffer, 3, "that precedes it"),
        (has_size_type(number), 3, ""),
        (is_walked, 2, ""),
        (!pointer.points_to_const() && number.name.says(hint::CAPACITY), 4, ""),
        (pointer.points_to_const(), 1, ""),
        (pointer.name.opposes(&number.name), -12, ""),
        (number.code.is_unused && length < buffer, -24, ""),
        (number.name.is_position() || is_coordinate, -12, ""),
        (is_label && !is_measured && !names_match, -12, ""),
        (pointer.points_to_bytes() && !is_untyped && number.name.counts_records(), -24, ""),
        (pointer.points_to_bytes() && counts_other_things && !is_measured, -12, ""),
        (number.name.suggests(hint::SETTING), -12, ""),
        (number.name.says(hint::LOGARITHM) && !is_measured, -12, ""),
        // Most likely one number, for the callee to set.
        (!pointer.points_to_bytes() && !pointer.ever(Use::INDEXED) && !is_measured, -12, ""),
        (is_opaque && !names_match && !is_next, -12, ""),
    ];
    let seen = || signs.iter().filter(|(holds, ..)| *holds);
    let reasons = seen().map(|(.., reason)| reason).filter(|it| !it.is_empty()).join(", ");
    let points: i32 = seen().map(|(_, points, _)| points).sum();
    let distance = (buffer.abs_diff(length) as i32 - 1).min(3);
    (points - distance, format!("its length is `{}`: {reasons}", number.label))
}
