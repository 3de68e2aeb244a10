//! Corrections to an inferred contract from what experiments showed.

use super::model::*;
use super::orphans::unbind_orphans;
use super::values::LARGEST_DIMENSION;
use crate::claims::{self, Constraint, Source, Subject};
use crate::project::{Lesson, Rule};

/// An error is the reason why the function is no longer called.
pub fn apply_lesson(contract: &mut Contract, lesson: &Lesson) -> Result<(), String> {
    let evidence = &lesson.evidence;
    let parameter = match lesson.rule {
        Rule::Avoid => {
            return Err(format!("it has a precondition that we cannot meet: {evidence}"));
        }
        Rule::Unread => return Ok(()),
        Rule::Once => {
            contract.is_once = true;
            return Ok(());
        }
        Rule::After { ref functions } => {
            contract.first_object_mut().into_iter().for_each(|it| it.after = functions.clone());
            return Ok(());
        }
        Rule::NeverAfter { ref functions } => {
            let object = contract.first_object_mut();
            object.into_iter().for_each(|it| it.never_after.extend_from_slice(functions));
            return Ok(());
        }
        Rule::NotNull { parameter }
        | Rule::MinimumSize { parameter, .. }
        | Rule::Range { parameter, .. } => parameter,
    };
    if let Rule::MinimumSize { bytes: least @ 2.., .. } = lesson.rule {
        forget_guessed_length(contract, parameter, least);
    }
    let is_terminated = |it: &Constraint| (*it == Constraint::Terminated).then_some(());
    let may_be_a_string =
        claims::strongest(&contract.claims, Subject::Parameter(parameter), is_terminated).is_some();
    let Some(argument) = contract.arguments.get_mut(parameter) else { return Ok(()) };
    let element = argument.ty.element_size();
    let is_table =
        |bytes| argument.ty.points_to_const() && (element + 1..=2 * element).contains(&bytes);
    match (&lesson.rule, &mut argument.role) {
        (Rule::NotNull { .. }, Role::Null) => argument.role = Role::Lazy,
        (Rule::NotNull { .. }, _) => argument.is_nullable = false,
        (
            Rule::MinimumSize { bytes, .. },
            Role::SpareRoom { least: size, .. } | Role::Fixed { bytes: size, .. },
        ) => *size = (*size).max(*bytes),
        (
            Rule::MinimumSize { bytes, .. },
            Role::UserData | Role::Element | Role::Cell(_) | Role::Text { .. },
        ) => {
            argument.sizes.clear();
            argument.role =
                Role::SpareRoom { least: *bytes, is_input: argument.role.carries_data() > 0 }
        }
        (Rule::MinimumSize { .. }, Role::Buffer { element, is_terminated }) => {
            *is_terminated |= may_be_a_string;
            let filled =
                argument.sizes.iter().map(|it| u64::max(*element, *it.start())..=*it.end());
            argument.sizes = filled.filter(|it| !it.is_empty()).collect();
            if argument.sizes.is_empty() {
                argument.sizes.push(*element..=u64::MAX);
            }
        }
        // A table that ends in an entry of zeros.
        (&Rule::MinimumSize { bytes, .. }, Role::Struct { size, .. }) if is_table(bytes) => {
            *size = 2 * element
        }
        (Rule::MinimumSize { .. }, Role::Strings | Role::Struct { .. } | Role::Object(_)) => {
            if !argument.is_nullable {
                return Err(format!("it takes a list of a form that we do not know: {evidence}"));
            }
            argument.role = Role::Null;
            unbind_orphans(contract);
            return Ok(());
        }
        (Rule::Range { .. }, Role::Index { is_checked, .. }) => *is_checked = false,
        (&Rule::Range { min, max, .. }, Role::Counted(_)) => {
            argument.restrict(narrowed(&Values::only(0), min, max))
        }
        (&Rule::Range { min, max, .. }, Role::Number(values)) => {
            let values = narrowed(values, min, max);
            argument.restrict(values)
        }
        _ => return Ok(()),
    }
    argument.evidence = format!("{}; by experiment: {evidence}", argument.evidence);
    Ok(())
}

/// A number that was wrongly taken for the buffer's length stays small, and the buffer gets room to spare.
fn forget_guessed_length(contract: &mut Contract, buffer: usize, least: u64) {
    let length = claims::length(&contract.claims, Subject::Parameter(buffer));
    let Some((length, _)) = length.filter(|(_, it)| it.source == Source::Guess) else { return };
    if matches!(contract.arguments[length].role, Role::Length { .. }) {
        let is_input = contract.arguments[buffer].role.carries_data() > 0;
        contract.arguments[buffer].role = Role::SpareRoom { least, is_input };
        contract.arguments[buffer].sizes.clear();
        contract.arguments[length].restrict(Values::range(0, LARGEST_DIMENSION));
    }
}

pub fn narrowed(values: &Values, min: i64, max: i64) -> Values {
    let within = |constants: &[Constant]| {
        Vec::from_iter(constants.iter().filter(|it| (min..=max).contains(&it.value)).cloned())
    };
    match values {
        Values::OneOf(constants) if !within(constants).is_empty() => {
            Values::OneOf(within(constants))
        }
        Values::Flags(flags) if min <= 0 && !within(flags).is_empty() => {
            Values::Flags(within(flags))
        }
        Values::Range { min: low, max: high, offered } if *low <= max && min <= *high => {
            Values::Range { min: min.max(*low), max: max.min(*high), offered: within(offered) }
        }
        Values::Any { offered } => Values::Range { min, max, offered: within(offered) },
        _ => Values::range(min, max),
    }
}
