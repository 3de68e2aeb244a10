//! Guessed callbacks: ours do next to nothing, which may not be what the library expects.

use itertools::Itertools;

use super::{Guess, Teaching};
use crate::claims::{CALLBACK_PREFIX, Constraint, KEY_SUFFIX, RELEASE_SUFFIX, Source, Subject};
use crate::project::Rule;
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim};
use crate::triage::program::{Call, Statement, Value};
use crate::vocabulary::{Name, hint};

/// Those of our callbacks that do all that the library can expect.
const WORKING_SUFFIXES: [&str; 3] = ["_read", KEY_SUFFIX, RELEASE_SUFFIX];

/// A callback of ours that may not do what the library expects of it.
pub fn idle<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let ours = |argument: &Argument| match &case.program.statements[argument.value.statement()?] {
        Statement::Symbol { expression } if expression.starts_with(CALLBACK_PREFIX) => {
            Some(expression)
        }
        _ => None,
    };
    let mut guesses = Vec::new();
    for (callback, expression) in case.arguments().filter_map(|it| Some((it, ours(&it)?))) {
        let (call, position) = (callback.call.index, callback.position);
        let choices =
            callback.read(|it| if let Constraint::Callback(all) = it { Some(all) } else { None });
        // It may have been handed something to free, or be trusted to give something.
        let is_doubtful = case.crash.class() == Class::Leak && !case.trace.was_refused
            || choices.is_some_and(|(_, claim)| claim.source == Source::Guess);
        let guess = || {
            let name = case.describe(&callback);
            let deed = format!("passed a callback that does next to nothing as {name}");
            Guess::of(&callback, deed).hunch(true).yielding_to_data(!is_doubtful)
        };
        let other = choices.and_then(|(all, _)| all.iter().find(|it| *it != expression));
        let other = other.filter(|_| is_doubtful || !Name::new(expression).says(hint::PREDICATE));
        guesses.extend(other.map(|other| {
            guess().repaired(format!("with `{other}` in its place"), move |draft| {
                let symbol = draft.insert(call, Statement::Symbol { expression: other.clone() });
                draft.set_argument(call, position, symbol);
            })
        }));
        // It may have taken the place of the library's own.
        if case.crash.class() == Class::Leak && Name::new(callback.call.function).says(hint::SETTER)
        {
            let ends = Name::new(expression).says(hint::LIBRARY_TEARDOWN);
            guesses.extend(ends.then(|| guess().without(callback.call, case)));
        }
        if is_doubtful && !WORKING_SUFFIXES.iter().any(|it| expression.ends_with(it)) {
            let omit = callback.replacing(Value::NULL);
            guesses.push(guess().repaired("with NULL in its place", omit));
        }
    }
    guesses
}

pub fn crashed<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let Some(name) = &case.crash.stack.callback else { return Vec::new() };
    // An element of no size has no key.
    let has_elements = case.crash.region.as_ref().is_some_and(|it| it.end - it.start > 1);
    // Being sent past the end of a buffer or array is the library's doing, as is a dangling pointer.
    let is_the_librarys = name == "intelligen_read" && case.crash.kind != "segv"
        || name.ends_with(KEY_SUFFIX) && has_elements
        || matches!(case.crash.class(), Class::Lifetime | Class::Leak | Class::Recursion);
    let deed = format!(
        "crashed in its callback `{name}`, which may have misread what the library passed it"
    );
    let mut guess = Guess::about(case.call, deed);
    if case.crash.is_reading {
        guess = Guess {
            function: name,
            ..guess.yielding_to_data(true).teaching(Teaching::Rule(Rule::Unread))
        };
    }
    if is_the_librarys { Vec::new() } else { vec![guess] }
}

/// A container that is made or filled from another may share its elements, which only one of them is then to free.
pub fn shared_elements<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let is_element = case.crash.class() == Class::Lifetime && case.reported_block().is_some();
    let releases = case.program.statements.iter().any(
        |it| matches!(it, Statement::Symbol { expression } if expression.ends_with(RELEASE_SUFFIX)),
    );
    let joins_two = |call: &Call<'a>| {
        let given = case.claims(*call).iter().filter_map(|it| match &it.constraint {
            Constraint::Gives(kind) => Some(kind.as_str()),
            _ => None,
        });
        !case.arguments_of(*call).filter_map(|it| it.kind()).chain(given.unique()).all_unique()
    };
    let guess = |call: Call<'a>| {
        Guess::about(call, format!("had elements freed that `{}` may have shared", call.function))
    };
    Vec::from_iter(
        case.program.calls().filter(|_| is_element && releases).find(joins_two).map(guess),
    )
}

/// A leak of what a callback was to free, or of what it allocated where the library is given no way to free it.
pub fn owed_a_free<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let frees = |name: Name| name.says(hint::DEALLOCATOR) || name.suggests(hint::REALLOCATOR);
    let can_free =
        case.program.statements.iter().any(
            |it| matches!(it, Statement::Symbol { expression } if frees(Name::new(expression))),
        );
    let guess = |callback: Argument<'a>| {
        let name = case.describe(&callback);
        let deed = match claim!(case.claims(callback.call), Subject::Function, Constraint::Taken) {
            Some(claim) => format!(
                "passed a callback that frees nothing as {name}, despite {}",
                claim.evidence
            ),
            None if case.crash.stack.callback.is_some() && !can_free => {
                format!("did not free what it had allocated as {name}")
            }
            None => return None,
        };
        let mut guess = Guess::of(&callback, deed);
        guess.weight.yields_to_content = true;
        Some(guess)
    };
    let is_its_leak = |it: &Argument| {
        case.crash.class() == Class::Leak
            && it.ty.callback().is_some()
            && it.value != Value::NULL
            && case.crash.stack.call.as_deref() == Some(it.call.function)
    };
    case.arguments().filter(is_its_leak).filter_map(guess).collect()
}
