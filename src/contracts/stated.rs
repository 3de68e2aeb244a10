//! Corrections to an inferred contract, from what the library's manual says.

use super::learned::narrowed;
use super::model::*;
use crate::claims::{Claim, Constraint, Subject};
use crate::manual::Manual;

/// Claims about order are left to triage: a sentence rarely names every call that would do.
pub fn apply(
    contract: &mut Contract,
    claim: &Claim,
    destructor_named: impl Fn(&str) -> Option<Destructor>,
) {
    match (claim.subject, &claim.constraint) {
        (Subject::Parameter(index), Constraint::Taken) => hand_over(contract, index),
        (Subject::Parameter(index), constraint) => {
            restrict_length(&mut contract.arguments, index, constraint);
            if let Some(argument) = contract.arguments.get_mut(index) {
                constrain(argument, constraint);
            }
        }
        (Subject::Function, Constraint::Once) => contract.is_once = true,
        (Subject::Function, Constraint::Last) => {
            contract.first_object_mut().into_iter().for_each(|it| it.is_finished = true)
        }
        (Subject::Result, Constraint::Borrowed) => {
            let is_const = contract.result_type().points_to_const();
            let borrowed = |kind: &str| Product::Borrowed { kind: kind.into(), is_const };
            contract.result = contract.result.kind().map_or(Product::Nothing, borrowed);
            contract.unlink(Party::Result);
        }
        (Subject::Result, Constraint::Owned(Some(name))) => {
            if let Some(named) = destructor_named(name).filter(|it| it.arity == 1) {
                contract.result.set_destructor(named);
            }
        }
        _ => {}
    }
}

/// Lets the callbacks and strings in the caller's structs be null, where their comments allow it.
pub fn allow_null_members(contract: &mut Contract, manual: &Manual) {
    for (index, argument) in contract.arguments.iter_mut().enumerate() {
        let record = argument.ty.pointee().unwrap_or(&argument.ty).record();
        let (Role::Struct { members, .. }, Some(record)) = (&mut argument.role, record) else {
            continue;
        };
        for Member { offset_bits, value, .. } in members {
            let Some(claim) = manual.allows_null_member(record, *offset_bits / 8) else { continue };
            let can_be_spared = match &value.role {
                // Without our handler, an error would end the process.
                Role::Symbol(all) => !all.iter().any(Symbol::abandons),
                role => matches!(role, Role::Text { .. }),
            };
            if can_be_spared {
                value.is_nullable = true;
                let subject = Subject::Member(index, *offset_bits / 8);
                contract.claims.push(Claim { subject, ..claim.clone() });
            }
        }
    }
}

fn restrict_length(arguments: &mut [Argument], index: usize, constraint: &Constraint) {
    let lengths = match *constraint {
        Constraint::Range(..=0, max) if max >= i32::MAX.into() => return,
        Constraint::Range(min, max) => vec![[min, max]],
        Constraint::OneOf(ref all) => all.iter().map(|it| [*it; 2]).collect(),
        _ => return,
    };
    let measured = arguments.get(index).and_then(|it| it.role.measured());
    // Padding would be null strings.
    if measured.is_some_and(|it| !matches!(arguments[it].role, Role::Strings)) {
        fit_buffer(arguments, index, &lengths);
    }
}

/// If `siblings[index]` is a length, it is the buffer that must have one of these.
pub(super) fn fit_buffer(siblings: &mut [Argument], index: usize, lengths: &[[i64; 2]]) {
    if let Some(Role::Length { of, unit, sentinel }) =
        siblings.get_mut(index).map(|it| &mut it.role)
        && !lengths.is_empty()
    {
        let bytes = |count: i64| match count >= i32::MAX.into() {
            true => u64::MAX,
            false => unit.saturating_mul(count.max(0) as u64),
        };
        let (of, sizes) =
            (*of, lengths.iter().map(|[min, max]| bytes(*min)..=bytes(*max)).collect());
        *sentinel = None;
        siblings[of].sizes = sizes;
    }
}

fn constrain(argument: &mut Argument, constraint: &Constraint) {
    let (is_input, size) =
        (argument.ty.points_to_const(), argument.ty.pointee().and_then(|it| it.size));
    match (constraint, &mut argument.role) {
        (Constraint::NotNull, _) => argument.is_nullable = false,
        (Constraint::MayBeNull, Role::Literal(_) | Role::Symbol(_) | Role::Initialised { .. }) => {}
        (Constraint::MayBeNull, _) => argument.is_nullable |= argument.ty.is_pointer(),
        (Constraint::Terminated, Role::Buffer { is_terminated, .. }) => *is_terminated = true,
        (
            Constraint::Bytes(stated),
            Role::Fixed { bytes, .. } | Role::SpareRoom { least: bytes, .. },
        ) => *bytes = (*bytes).max(*stated),
        (Constraint::Bytes(bytes), Role::Cell(_)) => {
            argument.role = Role::Fixed { bytes: *bytes, is_input }
        }
        (Constraint::Bytes(bytes), Role::Object(_)) if size.is_some_and(|it| *bytes >= 2 * it) => {
            argument.recast(Role::Fixed { bytes: *bytes, is_input: false }, "it is a row of them")
        }
        (Constraint::Bytes(bytes), Role::Text { .. }) => {
            argument.role = Role::SpareRoom { least: *bytes, is_input: true }
        }
        (Constraint::UnknownSize, Role::Fixed { .. } | Role::Cell(_)) => {
            argument.role = Role::SpareRoom { least: 0, is_input }
        }
        (Constraint::Range(min, max), Role::Number(values)) => {
            let values = narrowed(values, *min, *max);
            argument.restrict(values)
        }
        (Constraint::OneOf(all), Role::Number(values)) if !all.is_empty() => {
            let is_known = |it: &i64| !matches!(values, Values::OneOf(_)) || values.admits(*it);
            let mut known =
                Vec::from_iter(all.iter().copied().filter(is_known).map(Constant::from));
            known.sort_by_key(|it| it.value.unsigned_abs());
            if !known.is_empty() {
                argument.restrict(Values::OneOf(known));
            }
        }
        _ => {}
    }
}

/// The object at `index` goes to the first other one.
fn hand_over(contract: &mut Contract, index: usize) {
    let Some(holder) = (0..index).find(|at| contract.object(*at).is_some()) else { return };
    let Some(object) = contract.arguments.get_mut(index).and_then(|it| it.role.object_mut()) else {
        return;
    };
    object.need = Need::Owned;
    contract.unlink(Party::Argument(index));
    contract.link(Party::Argument(index), Bond::HeldBy, Party::Argument(holder));
}
