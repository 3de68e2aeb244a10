//! Sizes that wrap around. A function that bears a size which is merely too large answers for the larger ones too.

use anyhow::Result;

use super::case::{Argument, Case};
use super::draft::Draft;
use super::guesses::has_failed;
use crate::api::Type;
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::project::Model;
use crate::triage::crash::Class;
use crate::triage::lab::{Lab, Run};
use crate::triage::program::{Call, Program, Value};
use crate::triage::trace::parameter_type;

/// Its product with half of a type's largest value wraps, whether that is signed or not.
const FACTOR: u64 = 4;

/// More than can be allocated, but too little for a likely sum or product to wrap.
fn too_large(ty: &Type) -> Option<u64> {
    match ty.size? {
        4 => Some((1 << 29) + 1),
        8 => Some(1 << 40),
        _ => None,
    }
}

fn is_open_size(claims: &[Claim], position: usize) -> bool {
    let of_it = || claims.iter().filter(|it| it.subject == Subject::Parameter(position));
    let restricts = |it: &Claim| {
        it.source > Source::Guess
            && matches!(
                it.constraint,
                Constraint::Range(..) | Constraint::OneOf(_) | Constraint::Condition
            )
    };
    of_it().any(|it| it.constraint == Constraint::Sizing) && !of_it().any(restricts)
}

/// The positions of the function's sizes that could wrap, each with the largest value of its type.
pub fn sizes(model: &Model, function: &str) -> Vec<(usize, u64)> {
    let claims = model.claims(function);
    let types = (0..).map_while(|at| Some((at, parameter_type(&model.api, function, at)?)));
    let largest = |(position, ty): (usize, &Type)| {
        too_large(ty).filter(|_| is_open_size(claims, position))?;
        Some((position, u64::MAX >> (64 - 8 * ty.size? + u64::from(ty.is_signed()))))
    };
    types.filter_map(largest).collect()
}

/// The program with each size of this call in turn so large that a sum wraps, and then a product.
pub fn variations(model: &Model, program: &Program, call: Call) -> Vec<Program> {
    let sizes = sizes(model, call.function);
    let mut draft = Draft::of(program);
    sizes.iter().for_each(|it| draft.set_argument(call.index, it.0, Value::Number(FACTOR)));
    let wrapping = sizes.iter().flat_map(|&(at, largest)| [(at, largest), (at, largest / 2 + 2)]);
    let with = |(position, size)| {
        let mut draft = draft.clone();
        draft.set_argument(call.index, position, Value::Number(size));
        draft.finish().0.tidied()
    };
    wrapping.map(with).collect()
}

/// If the argument is a size that may have wrapped, a smaller one that is still too large.
pub(super) fn control(case: &Case, size: &Argument) -> Option<u64> {
    let smaller = too_large(size.ty)?;
    let could_explain = matches!(case.crash.class(), Class::Access | Class::Lifetime)
        && !case.crash.is_null()
        && is_open_size(case.claims(size.call), size.position);
    (could_explain && size.integer()? > smaller as i64).then_some(smaller)
}

pub fn has_wrapped(lab: &Lab, run: &Run) -> Result<bool> {
    let Some(case) = Case::of(lab.triage.model, run) else { return Ok(false) };
    Ok(evidence(lab, &case)?.is_some())
}

/// What shows that the crash is from a size that has wrapped, as a sentence.
pub(super) fn evidence(lab: &Lab, case: &Case) -> Result<Option<String>> {
    let Some((size, smaller)) = case.arguments().find_map(|it| Some((it, control(case, &it)?)))
    else {
        return Ok(None);
    };
    let mut draft = Draft::of(case.program);
    draft.set_argument(size.call.index, size.position, Value::Number(smaller));
    let run = lab.replay(&draft.finish().0.tidied())?;
    let controlled = Case { trace: &run.trace, program: &run.trace.program, ..*case };
    // The later calls were written for one that succeeds.
    let is_borne = run.crash.as_ref().is_none_or(|crash| {
        has_failed(&controlled, size.call.function) && !lab.triage.is_same_crash(crash, case.crash)
    });
    Ok(is_borne.then(|| {
        let place = case.describe(&size);
        format!("The library bears {smaller} as {place}, so this larger size has wrapped around.")
    }))
}
