//! Preconditions that the library states, but in a form that no contract can keep.

use itertools::Itertools;

use super::{Guess, Teaching};
use crate::claims::{Claim, Constraint, STATE_RULE, Source, Subject};
use crate::pattern::pattern;
use crate::project::Rule;
use crate::triage::Frame;
use crate::triage::crash::{BOUNDS_ASSERTION, Class};
use crate::triage::judge::case::{Argument, Case, claim};
use crate::triage::judge::plain::plain_numbers;
use crate::triage::program::{Call, Value};
use crate::triage::source::{parameter_names, source_line};
use crate::vocabulary::{Name, hint};

pub fn private<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |call| {
        let claim = claim!(case.claims(call), Subject::Function, Constraint::Private)?;
        let deed = format!("called `{}`, which is private: {}", call.function, claim.evidence);
        Some(Guess::about(call, deed).without(call, case))
    };
    case.program.calls().rev().filter_map(guess).collect()
}

/// The arguments of the crashing call that the line names.
pub fn named_at<'a>(case: &Case<'a>, site: &Frame) -> Vec<Argument<'a>> {
    let line = source_line(site, &case.model.library.root).unwrap_or_default();
    let names = parameter_names(site, &case.model.library.root);
    let is_named = |argument: &Argument| {
        let name = names.get(argument.position).map(String::as_str);
        pattern!(r"[.>]?\w+").find_iter(&line).any(|word| Some(word.as_str()) == name)
    };
    case.arguments_of(case.call).filter(is_named).collect()
}

/// An assertion about the caller's arguments, or one that any data fails.
pub fn asserted<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    // Such as `top()` on an empty stack, where the standard library's check stands in for the library's own.
    let is_unready = case.crash.kind == BOUNDS_ASSERTION
        && case.is_shallow()
        && !case.takes_data(case.call.index);
    let is_check =
        case.crash.class() == Class::Abort && case.crash.kind != "terminate" || is_unready;
    let is_open = is_check && !case.says(case.call, Constraint::AnyState);
    let Some(site) = case.crash.site().filter(|_| is_open) else { return Vec::new() };
    let line = source_line(site, &case.model.library.root).unwrap_or_default();
    let named = named_at(case, site);
    // A public function's demands are also those of a wrapper that only hands it the object.
    let is_handed_on =
        case.crash.stack.frames.iter().all(|it| case.api.function(&it.function).is_some())
            && !case.takes_data(case.call.index);
    // A method names its object's members without naming the object.
    let is_method =
        case.arguments_of(case.call).next().is_some_and(|it| case.api.class(it.ty).is_some());
    let is_about_the_call = (case.is_at_door(site) || is_handed_on)
        && (!named.is_empty() || is_method && !case.takes_data(case.call.index))
        && named.iter().all(|it| it.kind().is_some() || !it.ty.is_pointer());
    let check = line.split(';').next().unwrap_or_default();
    let deed = format!("called `{}` in a way that fails `{check}`", case.call.function);
    let guess = Guess::about(case.call, deed).keyed(&format!("{} {check}", site.function));
    let mut guess = guess.yielding_to_data(!is_about_the_call);
    // A demand on a length or an object fails whatever the call's own bytes are.
    guess.weight.yields_to_content = case.takes_data(case.call.index)
        && case.program.calls().filter(|it| case.takes_data(it.index)).count() == 1;
    // A call with no data at all says nothing of calls with some, so the function stays.
    let is_about_state = case.is_at_door(site) && named.is_empty();
    for buffer in case.arguments_of(case.call).filter(|it| it.length().is_some() && !is_about_state)
    {
        let (parameter, size) =
            (buffer.position, case.block(&buffer).and_then(|it| case.program.block_size(it)));
        if buffer.value == Value::NULL {
            guess = guess.teaching(Teaching::Rule(Rule::NotNull { parameter }));
        } else if size == Some(0) {
            guess = guess.teaching(Teaching::Rule(Rule::MinimumSize { parameter, bytes: 1 }));
        }
    }
    vec![match case.is_shallow() {
        true => guess.because(Source::Code, "it checks that before it does its work"),
        false => guess,
    }]
}

/// A sentence that asks something of the crashing call which we cannot check.
pub fn conditions<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let conditions =
        case.claims(case.call).iter().filter(|it| it.constraint == Constraint::Condition);
    let guess = |claim: &Claim| {
        let argument = case.arguments_of(case.call).find(|it| it.subject() == claim.subject);
        let mut guess = disregard(case.call, claim);
        if argument.is_some_and(|it| it.is_length() || it.kind().is_some()) {
            guess = guess.teaching(Teaching::Patience);
        }
        match argument {
            None => {}
            Some(_) if !case.is_shallow() => return None,
            // Other lengths would cure it, as the manual has said.
            Some(it) if it.is_length() && case.reported_block().is_some() => {
                guess.weight.yields_to_content = true
            }
            // Whatever data the object was made of, the caller was to see to its state.
            Some(_) if claim.rule == STATE_RULE => {
                // A key that is not there is part of that state.
                let is_key =
                    |it: Argument| case.name(&it).is_some_and(|it| Name::new(it).says(hint::KEY));
                let parses =
                    case.takes_data(case.call.index) && !case.arguments_of(case.call).any(is_key);
                guess.weight.yields_to_data = parses || case.crash.class() == Class::Lifetime
            }
            Some(it) => guess.weight.yields_to_data = !it.ty.is_pointer() || it.kind().is_some(),
        }
        Some(guess)
    };
    conditions.filter(|_| case.crash.class() != Class::Leak).filter_map(guess).collect()
}

/// The same of a number in an earlier call, whose harm shows later.
pub fn earlier_conditions<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let mut guesses = Vec::new();
    for number in case.arguments().filter(|it| it.call.index != case.call.index && !it.is_length())
    {
        let Some((value, claim)) = number.integer().zip(claim!(number, Constraint::Condition))
        else {
            continue;
        };
        // We cannot tell which value meets the demand, so a cure by any smaller one will do.
        let plain = [plain_numbers(case.claims(number.call), number.subject())[0], 1, 0];
        for other in
            plain.into_iter().unique().filter(|it| it.unsigned_abs() < value.unsigned_abs())
        {
            let mut guess = disregard(number.call, claim).hunch(true);
            guess.weight.yields_to_content = true;
            guesses.push(
                guess.repaired(
                    format!("with {other}"),
                    number.replacing(Value::Number(other as u64)),
                ),
            );
        }
    }
    guesses
}

fn disregard<'a>(call: Call<'a>, claim: &Claim) -> Guess<'a> {
    Guess::about(call, format!("called `{}` with no regard to {}", call.function, claim.evidence))
}
