//! Functions that a harness should not call at all.

use super::callee::{Callee, Slot};
use super::library::Library;
use super::model::{Contract, Role};
use super::objects::is_stream;
use crate::api::{Api, Function, Kind};
use crate::facts::{Effect, Holders, Use};
use crate::vocabulary::{Name, hint};

/// Functions with less code than this behind them exist for what they do directly.
pub const SMALL: u64 = 200;

/// Why calling it is pointless or harmful, unless the user asks for it by name.
pub fn objection(
    Library { api, facts, .. }: &Library,
    callee: &Callee,
    contract: &Contract,
) -> Option<String> {
    if callee.facts.never_returns {
        return Some("it never returns".into());
    }
    if api.stamped_out.contains(contract.name()) {
        return Some("a macro of another library's has written it".into());
    }
    if callee.facts.wraps_threads && callee.facts.size <= 1 {
        return Some("it only passes its arguments on to the system's threads and locks".into());
    }
    // The priority does not follow pointers, which is how many a parser is reached.
    let is_small =
        || callee.facts.priority < SMALL && facts.size_of(facts.reach(callee.index)) < 5 * SMALL;
    for call in &callee.facts.nearest_effects {
        // Deeper than this, the effect is a side issue, which the fence takes care of.
        let (deepest, purpose) = match call.effect {
            Effect::Network | Effect::Lookup => continue,
            Effect::Process | Effect::FileSystem if call.is_in_shared_helper => continue,
            // Much else happens too, and it may well be a temporary file.
            Effect::FileSystem if !is_small() => continue,
            // Below the function itself, that is a way to abort.
            Effect::Signal => (0, "it raises a signal"),
            Effect::Process => (2, "it starts, signals or changes a process"),
            Effect::FileSystem => (1, "it changes the file system"),
            Effect::Blocking => (2, "it waits for a signal or a process"),
        };
        if call.depth <= deepest {
            return Some(format!("{purpose} (through `{}`)", call.through));
        }
    }
    if let Some(reason) =
        (0..callee.slots.len()).find_map(|at| trusted_memory(callee, contract, at))
    {
        return Some(reason);
    }
    if let Some(twin) = checked_twin(api, callee, contract) {
        return Some(format!("it is only for trusted data, as `{twin}` is there for any other"));
    }
    for (Slot { label, code, .. }, role) in callee.slots.iter().zip(contract.roles()) {
        if code.is_tied_to_state && matches!(role, Role::Number(_)) {
            return Some(format!(
                "it asserts that `{label}` suits the state of an object, which we cannot tell"
            ));
        }
    }
    let changes_globals = callee.facts.ownership.changes.has(Holders::GLOBAL);
    let sets_number = changes_globals
        && callee.name.says(hint::SETTER)
        && callee.slots.iter().all(|slot| !slot.ty.is_pointer());
    let is_setter = callee.facts.priority < SMALL
        && !contract.makes_an_object()
        && (sets_number
            || (0..callee.slots.len()).any(|index| goes_global(callee, contract, index)));
    (!contract.is_setup && (is_teardown(callee) || is_setter)).then(|| {
        "it changes state that is global to the process, so one input would affect the next".into()
    })
}

/// Memory that the function has no way to check, so that any crash on it would be the caller's fault.
fn trusted_memory(callee: &Callee, contract: &Contract, index: usize) -> Option<String> {
    let (slot, role) = (&callee.slots[index], &contract.arguments[index].role);
    if slot.code.uses_memory_before
        && matches!(role, Role::Buffer { .. } | Role::Output { .. } | Role::Struct { .. })
    {
        return Some(format!("it relies on memory before the start of `{}`", slot.label));
    }
    let is_unmeasured =
        matches!(role, Role::SpareRoom { is_input: true, .. } | Role::Huge { is_input: true })
            && slot.points_to_bytes()
            && slot.points_to_const()
            && slot.now(Use::INDEXED);
    let decodes = slot.now(Use::STRUCTURED)
        || contract.roles().any(|role| matches!(role, Role::Output { .. }));
    (is_unmeasured && decodes).then(|| {
        format!(
            "it decodes `{}` without being told its length, so it is only for trusted data",
            slot.label
        )
    })
}

/// A function with the same parameters, and a word for safety added to the name of one that reads a buffer.
fn checked_twin<'a>(api: &'a Api, callee: &Callee, contract: &Contract) -> Option<&'a str> {
    contract.roles().find(|role| matches!(role, Role::Buffer { .. }))?;
    let is_twin = |other: &&Function| {
        let name = Name::new(&other.name);
        name.says(hint::CHECKED)
            && name.words().filter(|it| !hint::CHECKED.includes(it)).eq(callee.name.words())
    };
    let types = || callee.declared.signature.types();
    let mut alike = api.functions.iter().filter(|it| it.signature.types().eq(types()));
    Some(&alike.find(is_twin)?.name)
}

/// Whether the argument is left in a global, other than as a note of where a parser stopped.
fn goes_global(callee: &Callee, contract: &Contract, index: usize) -> bool {
    let (slot, role) = (&callee.slots[index], &contract.arguments[index].role);
    let is_copied =
        matches!(role, Role::Struct { .. }) && callee.shared_with(index).has(Holders::GLOBAL);
    let is_kept = callee.kept_by(index).has(Holders::GLOBAL)
        && role.object().is_none()
        && !(role.carries_data() > 0 && slot.now(Use::READ));
    let is_set = slot.code.sets_global && (!slot.now(Use::READ) || slot.ty.points_to_pointer());
    !matches!(role, Role::Lazy) && (is_set || is_kept || is_copied)
}

pub fn is_setup(callee: &Callee) -> bool {
    // One with much code behind it may read its settings from the stream, and is then a way in.
    let is_option = |it: &Slot| {
        it.ty.is_integer() && it.name.suggests(hint::SETUP_OPTIONS)
            || is_stream(&it.ty) && callee.facts.priority < SMALL
    };
    callee.name.says(hint::LIBRARY_SETUP)
        && callee.slots.iter().all(is_option)
        && !callee.result().is_pointer()
        && (callee.facts.ownership.changes.has(Holders::GLOBAL)
            || has_only_globals(callee) && callee.facts.priority > 0)
}

pub fn is_teardown(callee: &Callee) -> bool {
    has_only_globals(callee) && callee.name.suggests(hint::LIBRARY_TEARDOWN)
}

/// It takes nothing and gives at most a number, so all that it does is to globals, even where that is through atomics or a table.
fn has_only_globals(callee: &Callee) -> bool {
    callee.slots.is_empty() && (callee.result().kind == Kind::Void || callee.result().is_integer())
}
