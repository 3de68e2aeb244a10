//! Guesses about iterators, items and borrowed parts: that they lead somewhere, and outlast a change to their source.

use super::order::failure;
use super::{CANDIDATES, Guess, MARKER, Proof, Teaching};
use crate::claims::{Constraint, Subject};
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim};
use crate::triage::program::{Call, Statement, Value};
use crate::vocabulary::{Name, hint};

pub fn stale<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let (case, call) = (*case, case.call);
    let source_of =
        |view: usize| case.objects(case.maker(view)?.0).into_iter().find(|it| *it != view);
    let guess = |argument: Argument<'a>| {
        let view = case.object(&argument)?;
        let (maker, subject) = case.maker(view)?;
        let source = source_of(view)?;
        let kind = Name::new(argument.kind()?);
        let name = Name::new(maker.function);
        let is_lent = claim!(case.claims(maker), subject, Constraint::Borrowed).is_some();
        // What a call has added would be another if that call came later.
        let is_view = (is_lent && subject == Subject::Result || is_view_by_value(&case, view))
            && !name.says(hint::ADDS)
            || subject != Subject::Result && name.says(hint::GIVES_ITEM)
            || kind.says(hint::ITERATOR)
            || kind.says(hint::CURSOR);
        let changes_source = |it: Argument| {
            let is_kin = |it: usize| it == source || source_of(it) == Some(source);
            case.object(&it).is_some_and(is_kin) && !it.ty.points_to_const()
        };
        let between =
            case.program.calls().filter(|it| it.index > maker.index && it.index < call.index);
        let (own, others): (Vec<Call>, Vec<Call>) =
            between.partition(|it| case.objects(*it).contains(&view));
        let change = others.into_iter().rfind(|it| case.arguments_of(*it).any(changes_source))?;
        let deed = format!("used what `{}` had given, after `{}`", maker.function, change.function);
        let guess = Guess::about(maker, deed).hunch(true).tested(
            Proof::Absence,
            "with that fetched afterwards",
            move |draft| {
                draft.postpone(maker.index, call.index);
                own.iter().for_each(|it| draft.postpone(it.index, call.index));
            },
        );
        is_view.then_some(guess)
    };
    let could_explain = matches!(case.crash.class(), Class::Access | Class::Lifetime);
    case.arguments_of(call).filter(|_| could_explain).filter_map(guess).collect()
}

/// A cursor that was returned by value may be at the end, or may stand for "not found".
pub fn empty<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let (call, mut guesses) = (case.call, Vec::new());
    for argument in case.arguments_of(call).filter(|_| case.crash.is_null() && case.is_shallow()) {
        let Some(view) = case.object(&argument).filter(|it| is_view_by_value(case, *it)) else {
            continue;
        };
        let ty = argument.ty.pointee().unwrap_or(argument.ty);
        guesses.extend(case.api.pointer_offsets(ty).into_iter().take(CANDIDATES).map(|offset| {
            let deed = format!("passed as {} a struct that led nowhere", case.describe(&argument));
            let at = Value::Reference { statement: view, offset };
            let guess = Guess::of(&argument, deed).hunch(true);
            guess.tested(
                Proof::ExactMarker,
                "with an unmapped address for its null",
                move |draft| {
                    draft.insert(
                        call.index,
                        Statement::Store { at, pointer: Value::Number(MARKER) },
                    );
                },
            )
        }));
    }
    guesses
}

/// An iterator's item can be removed only after a step that has found one, and before anything else is.
pub fn without_item<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |call: Call<'a>| {
        let iterator = case.arguments_of(call).next()?;
        let (object, kind) = (case.object(&iterator)?, iterator.kind()?);
        let removes = Name::new(kind).suggests(hint::CURSOR)
            && Name::new(call.function).says(hint::REMOVES)
            && case.destroyed_by(call).is_none();
        let last = case.calls_on(object).rfind(|it| it.index < call.index);
        let has_item = last.is_some_and(|step| {
            let mut since =
                case.program.calls().filter(|it| (step.index..call.index).contains(&it.index));
            Name::new(step.function).says(hint::STEPS_CURSOR)
                && failure(case, step).is_none()
                && !since.any(|it| Name::new(it.function).says(hint::REMOVES))
        });
        let deed = format!("called `{}` on an iterator that may have had no item", call.function);
        (removes && !has_item).then(|| Guess::about(call, deed).teaching(Teaching::Patience))
    };
    let could_explain = case.crash.class() != Class::Leak;
    case.program.calls().rev().filter(|_| could_explain).filter_map(guess).collect()
}

/// Whether a call has returned the object by value, and it has nothing of its own to free.
fn is_view_by_value(case: &Case, object: usize) -> bool {
    case.maker(object).is_some_and(|(maker, subject)| {
        let declared = case.api.function(maker.function).map(|it| it.signature.parameters.len());
        declared.map(Subject::Parameter) == Some(subject)
            && claim!(case.claims(maker), subject, Constraint::Owned(Some(_))).is_none()
    })
}
