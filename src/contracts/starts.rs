//! Which functions make a struct in the caller's memory into an object.

use itertools::Itertools;

use super::callee::{Callee, Slot};
use super::structs::stream_members;
use crate::api::{Api, Type};
use crate::facts::{Facts, Use};
use crate::vocabulary::hint;

/// The type of its first parameter, if that is a stream to which it gives new state without looking at its buffers.
pub fn started_stream<'a>(api: &Api, facts: &Facts, callee: &'a Callee) -> Option<&'a str> {
    let slot = callee.slots.first().filter(|it| it.gets_fresh && it.now(Use::WRITTEN))?;
    let name = slot.ty.pointee_record()?;
    let buffers = Some(stream_members(api.records.get(name)?)).filter(|it| !it.is_empty())?;
    let helpers = callee.facts.callees.iter().copied();
    let loaded = facts.accesses(helpers.chain([callee.index])).loaded;
    let works = buffers.iter().any(|it| loaded.contains(&(name.to_owned(), it.offset_bits / 8)));
    (!works && !callee.name.says(hint::DESTRUCTOR) && !callee.name.says(hint::SETTER))
        .then_some(name)
}

/// Whether `callee` fills the struct at `index` from scratch.
pub fn sets_up(callee: &Callee, index: usize) -> bool {
    let slot = &callee.slots[index];
    let is_whole = slot.ty.pointee().is_some_and(|pointee| Some(slot.usage.extent) == pointee.size);
    let is_cleared = slot.now(Use::CLEARED) && is_whole;
    let is_first = callee.slots.iter().position(|other| other.now(Use::WRITTEN)) == Some(index);
    // An initialiser may look at settings that the caller has put in first.
    let is_named_so = is_first && callee.name.says(hint::INIT);
    let is_hinted = (is_first && callee.name.says(hint::INITIALISER))
        || (is_whole && callee.name.says(hint::DEFAULTS))
        || (index > 0 && slot.gets_fresh && callee.name.says(hint::FILLS_STRUCT));
    // As a function that puts defaults in a struct does, so that its call can be an argument.
    let is_handed_back = callee.slots.len() == 1
        && !slot.now(Use::READ)
        && callee.is_in(callee.facts.ownership.returns, index);
    // It may look at a version before it clears the rest.
    let is_begun = index == 0 && is_cleared && slot.gets_fresh && callee.name.says(hint::BEGINS);
    let is_ended =
        index == 0 && callee.name.says(hint::DESTRUCTOR) && !callee.name.says(hint::INITIALISER);
    slot.is_result
        || slot.now(Use::WRITTEN)
            && !slot.points_to_const()
            && !slot.is_by_value
            && !is_ended
            && (is_named_so
                || is_begun
                || slot.code.is_written_first && (is_hinted || is_cleared || is_handed_back))
}

/// The type of the struct at `index`, if `callee` is named for filling it with an item of its first argument.
pub fn item_given<'a>(callee: &'a Callee, index: usize) -> Option<&'a str> {
    let slot = &callee.slots[index];
    let fills = index > 0 && slot.now(Use::WRITTEN) && !slot.points_to_const() && !slot.is_by_value;
    slot.ty.pointee_record().filter(|_| fills && callee.name.says(hint::GIVES_ITEM))
}

/// The structs that are filled so, and whose pointers other functions follow. One that a caller may also fill, to store it
/// or to have it decoded, is none.
pub fn items<'a>(api: &'a Api, callees: &'a [Callee]) -> impl Iterator<Item = &'a str> {
    let given =
        callees.iter().flat_map(|it| (0..it.slots.len()).filter_map(|at| item_given(it, at)));
    given.unique().filter(move |record| {
        let is_input = |slot: &Slot| {
            slot.ty.pointee_record() == Some(record)
                && (slot.points_to_const() || !slot.now(Use::WRITTEN))
        };
        let users = Vec::from_iter(callees.iter().filter(|it| it.slots.iter().any(is_input)));
        let follows = |slot: &Slot| is_input(slot) && slot.now(Use::HOLDS_POINTERS);
        api.records.get(*record).is_some_and(|it| it.is_own && it.size.is_some())
            && users.iter().any(|it| it.slots.iter().any(follows))
            && !users.iter().any(|it| it.name.says(hint::TAKES_ITEM))
    })
}

/// The structs with a destructor and no constructor, which start as zeros. Each comes with the functions that
/// may fill a new one, and its position among their parameters.
pub fn unstarted<'a>(
    api: &'a Api,
    callees: &'a [Callee],
    is_object: impl Fn(&Type) -> bool,
) -> impl Iterator<Item = (&'a str, Vec<(String, usize)>)> {
    let destroyed = move |callee: &'a Callee| {
        let [slot] = &callee.slots[..] else { return None };
        let record = slot.ty.pointee_record()?;
        let frees_parts = callee.frees_inside(0) && !slot.now(Use::FREED);
        let is_public = api.records.get(record).is_some_and(|it| it.is_own && it.size.is_some());
        let is_destructor = callee.name.says(hint::DESTRUCTOR) && callee.declared.cxx.is_none();
        (is_destructor && frees_parts && is_public && !is_object(&slot.ty)).then_some(record)
    };
    let with_starters = |record: &'a str| {
        let may_fill = |(callee, at): &(&Callee, usize)| {
            let slot = &callee.slots[*at];
            slot.ty.pointee_record() == Some(record)
                && !slot.points_to_const()
                && !callee.name.says(hint::DESTRUCTOR)
                && (slot.gets_fresh || *at > 0 && !slot.now(Use::READ))
        };
        let places = callees.iter().flat_map(|it| (0..it.slots.len()).map(move |at| (it, at)));
        let (outputs, methods): (Vec<_>, Vec<_>) = places.filter(may_fill).partition(|it| it.1 > 0);
        // The other methods then have something to work on.
        let simplest = methods.into_iter().min_by_key(|(it, _)| it.facts.priority);
        let starters = outputs.into_iter().chain(simplest);
        (record, starters.map(|(it, at)| (it.declared.name.clone(), at)).collect_vec())
    };
    callees.iter().filter_map(destroyed).map(with_starters).filter(|it| !it.1.is_empty())
}
