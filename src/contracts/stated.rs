//! Corrections to an inferred contract, from what the library's manual says.

use super::learned::narrowed;
use super::model::*;
use crate::claims::{Claim, Constraint, Subject};

/// Claims about order are left to triage: a sentence rarely names every call that would do.
pub fn apply(
    contract: &mut Contract,
    claim: &Claim,
    destructor_named: impl Fn(&str) -> Option<Destructor>,
) {
    match (claim.subject, &claim.constraint) {
        (Subject::Parameter(index), Constraint::Taken) => hand_over(contract, index),
        (Subject::Parameter(index), constraint) => {
            if let Some(argument) = contract.arguments.get_mut(index) {
                constrain(argument, constraint);
            }
        }
        (Subject::Function, Constraint::Once) => contract.is_once = true,
        (Subject::Function, Constraint::Last) => {
            contract.first_object_mut().into_iter().for_each(|it| it.is_finished = true)
        }
        (Subject::Result, Constraint::Borrowed) => {
            contract.result = match contract.result.kind() {
                Some(kind) => {
                    let pointee = contract.function.signature.result.pointee();
                    Product::Borrowed {
                        kind: kind.into(),
                        is_const: pointee.is_some_and(|it| it.is_const),
                    }
                }
                None => Product::Nothing,
            };
            contract.links.retain(|link| ![link.object, link.other].contains(&Party::Result));
        }
        (Subject::Result, Constraint::Owned(Some(name))) => {
            let named = destructor_named(name).filter(|it| it.arity == 1);
            match (&mut contract.result, named) {
                (Product::Owned { destructor, .. }, Some(named)) => *destructor = Some(named),
                (Product::Memory { destructors, .. }, Some(named)) => *destructors = vec![named],
                _ => {}
            }
        }
        _ => {}
    }
}

fn constrain(argument: &mut Argument, constraint: &Constraint) {
    let is_input = argument.ty.pointee().is_some_and(|it| it.is_const);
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
        (Constraint::UnknownSize, Role::Fixed { .. } | Role::Cell(_)) => {
            argument.role = Role::SpareRoom { least: 0, is_input }
        }
        (Constraint::Range(min, max), Role::Number(values)) => {
            *values = narrowed(values, *min, *max)
        }
        (Constraint::OneOf(all), Role::Number(values)) if !all.is_empty() => {
            let known = all
                .iter()
                .copied()
                .filter(|it| !matches!(values, Values::OneOf(_)) || values.admits(*it));
            let mut known = Vec::from_iter(known.map(Constant::from));
            known.sort_by_key(|it| it.value.unsigned_abs());
            if !known.is_empty() {
                *values = Values::OneOf(known);
            }
        }
        _ => {}
    }
}

/// The object at `index` goes to the first other one.
fn hand_over(contract: &mut Contract, index: usize) {
    let is_object = |at: &usize| contract.arguments[*at].role.object().is_some();
    let Some(holder) = (0..index.min(contract.arguments.len())).find(is_object) else { return };
    let Some(Argument { role: Role::Object(object), .. }) = contract.arguments.get_mut(index)
    else {
        return;
    };
    object.need = Need::Owned;
    let (object, other) = (Party::Argument(index), Party::Argument(holder));
    contract.links.retain(|link| ![link.object, link.other].contains(&object));
    contract.links.push(Link { object, bond: Bond::HeldBy, other });
}
