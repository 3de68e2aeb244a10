//! What C++ lets a caller write, though the library may not mean it to be written.

use super::{Guess, Teaching};
use crate::api::cxx::{Gives, Passing};
use crate::project::Rule;
use crate::triage::crash::{Class, Stack};
use crate::triage::judge::case::{Argument, Case};

fn is_constructor(case: &Case, function: &str) -> bool {
    let call = case.api.function(function).and_then(|it| it.cxx.as_ref());
    call.is_some_and(|it| matches!(it.gives, Gives::Constructed(_)))
}

/// A default constructor beside others often leaves an object that is only fit to be assigned to.
pub fn blank<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let case = *case;
    let guess = |argument: Argument<'a>| {
        let (object, kind) = (case.object(&argument)?, argument.kind()?);
        let (maker, _) = case.maker(object).filter(|(it, _)| it.arguments.is_empty())?;
        let mut others = case.constructors(kind);
        others.retain(|(it, _)| {
            *it != maker.function && is_constructor(&case, it) && !case.takes_kind(it, kind)
        });
        let fullest = others.pop().filter(|_| is_constructor(&case, maker.function))?;
        let deed = format!("passed a default-constructed object as {}", case.describe(&argument));
        let guess = Guess::of(&argument, deed).keyed(maker.function).yielding_to_data(true);
        let guess = match argument.position {
            0 => guess.teaching(Teaching::Rule(Rule::NeverAfter {
                functions: vec![maker.function.into()],
            })),
            _ => guess,
        };
        let change = format!("with one from `{}`", fullest.0);
        Some(guess.repaired(change, move |draft| case.remake(draft, object, fullest)))
    };
    case.arguments().filter(|_| case.crash.suggests_something_unset()).filter_map(guess).collect()
}

/// A pointer's type does not say whether it is to one object or to an array, nor how that is freed.
pub fn allocations<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let Some(region) = &case.crash.region else { return Vec::new() };
    let is_ours = |stack: &Stack| stack.frames.is_empty();
    let is_our_memory = case.crash.allocated.as_ref().is_some_and(is_ours);
    let guess = |argument: Argument<'a>| {
        let call = case.api.function(argument.call.function)?.cxx.as_ref()?;
        let is_pointer = call.passed.get(argument.position)?.how == Passing::Plain;
        let name = case.describe(&argument);
        if case.trace.values[argument.value.statement()?] != region.start {
            None
        } else if case.crash.kind == "alloc-dealloc-mismatch" {
            let deed = format!("guessed how {name} is allocated and freed");
            (is_our_memory || is_ours(&case.crash.stack)).then(|| Guess::of(&argument, deed))
        } else {
            let is_beyond = case.crash.class() == Class::Access
                && case.crash.address >= Some(region.end)
                && case.api.class(argument.ty).is_some();
            let deed = format!("passed one object as {name}, and the library goes past it");
            (is_beyond && is_pointer && is_our_memory)
                .then(|| Guess::of(&argument, deed).yielding_to_data(true))
        }
    };
    case.arguments().filter_map(guess).collect()
}
