//! Preconditions that the library states, but in a form that no repair can meet.

use super::Guess;
use crate::claims::{Constraint, Source, Subject};
use crate::pattern::pattern;
use crate::triage::cause::source_line;
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim};

pub fn private<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |call| {
        let claim = claim!(case.claims(call), Subject::Function, Constraint::Private)?;
        Some(
            Guess::about(
                call,
                format!("called `{}`, which is private: {}", call.function, claim.evidence),
            )
            .without(call, case),
        )
    };
    case.program.calls().rev().filter_map(guess).collect()
}

/// An assertion about the caller's arguments, or one that any data fails.
pub fn asserted<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let is_promised =
        claim!(case.claims(case.call), Subject::Function, Constraint::AnyState).is_some();
    let Some(site) =
        case.crash.site().filter(|_| case.crash.class() == Class::Abort && !is_promised)
    else {
        return Vec::new();
    };
    let line = source_line(site, &case.model.library.root).unwrap_or_default();
    let is_named = |argument: Argument| {
        let mut words = pattern!(r"[.>]?\w+").find_iter(&line);
        (argument.kind().is_some() || !argument.ty.is_pointer())
            && words.any(|word| Some(word.as_str()) == case.name(&argument))
    };
    let is_about_the_call = case.crash.stack.frames.len() == 1
        && case.arguments_of(case.call).any(is_named)
        && !case.arguments_of(case.call).any(|it| {
            let is_bytes = it.ty.is_pointer() && it.kind().is_none();
            is_bytes
                && pattern!(r"[.>]?\w+")
                    .find_iter(&line)
                    .any(|word| Some(word.as_str()) == case.name(&it))
        });
    let check = line.split(';').next().unwrap_or_default();
    let guess = Guess::about(
        case.call,
        format!("called `{}` in a way that fails `{check}`", case.call.function),
    );
    let guess =
        guess.keyed(&format!("{} {check}", site.function)).yielding_to_data(!is_about_the_call);
    vec![match case.is_shallow() {
        true => guess.because(Source::Code, "it checks that before it does its work"),
        false => guess,
    }]
}

/// A sentence that asks something of the crashing call which we cannot check.
pub fn conditions<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let conditions =
        case.claims(case.call).iter().filter(|it| it.constraint == Constraint::Condition);
    let guess = |claim: &crate::claims::Claim| {
        let argument = case.arguments_of(case.call).find(|it| it.subject() == claim.subject);
        let is_bytes = argument.is_some_and(|it| it.ty.is_pointer() && it.kind().is_none());
        let deed = format!("called `{}` with no regard to {}", case.call.function, claim.evidence);
        let guess = Guess::about(case.call, deed).yielding_to_data(argument.is_some() && !is_bytes);
        (argument.is_none() || case.is_shallow()).then_some(guess)
    };
    conditions.filter(|_| case.crash.class() != Class::Leak).filter_map(guess).collect()
}

pub fn outside<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let deed = match &case.crash.stack.callback {
        // Being asked for more than the buffer holds is the library's doing, as is a dangling pointer.
        Some(name) if name == "intelligen_read" && case.crash.kind != "segv" => return Vec::new(),
        Some(_)
            if matches!(case.crash.class(), Class::Lifetime | Class::Leak | Class::Recursion) =>
        {
            return Vec::new();
        }
        Some(name) => format!(
            "crashed in its callback `{name}`, which may have misread what the library passed it"
        ),
        None if case.crash.site().is_none() => {
            "crashed with no frame of the library on the stack".to_owned()
        }
        None => return Vec::new(),
    };
    vec![Guess::about(case.call, deed)]
}
