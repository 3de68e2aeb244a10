//! Guessed orders. Any call on a live object is allowed, unless a claim gives the object a protocol.

use super::{CANDIDATES, Guess, Proof, Teaching};
use crate::claims::{self, Claim, Constraint, Source, Subject};
use crate::project::Rule;
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim};
use crate::triage::program::{Call, Value};
use crate::vocabulary::{Name, common_prefix, hint};

/// The first later call on `object` that is no error query, unless that is a destructor or a reset.
fn next_use<'a>(case: &Case<'a>, object: usize, call: Call) -> Option<Call<'a>> {
    let users = case.program.calls().filter(|it| it.index > call.index);
    let is_query =
        |it: Call| claim!(case.claims(it), Subject::Function, Constraint::Reports).is_some();
    let next =
        users.into_iter().find(|it| case.objects(*it).contains(&object) && !is_query(*it))?;
    let recovers = claim!(case.claims(next), Subject::Function, Constraint::Recovers).is_some()
        || case.arguments_of(next).any(|it| claim!(it, Constraint::Initialised(_)).is_some());
    (!recovers && case.destroyed_by(next) != Some(object)).then_some(next)
}

/// The call's result, if a claim takes that for a failure.
pub fn failure<'a>(case: &Case<'a>, call: Call) -> Option<(i64, &'a Claim)> {
    let (claims, result) = (case.claims(call), *case.trace.results.get(&call.index)?);
    let (_, strongest) = claims::failure(claims)?;
    // Claims disagree on whether 0 or 1 is the success. Any other code is known to some and not to others.
    let is_open = strongest.source < Source::Manual && !(0..=1).contains(&result);
    let holds =
        |it: &&Claim| matches!(it.constraint, Constraint::FailsWith(it) if it.holds_for(result));
    let is_progress = |it: &Claim| matches!(&it.constraint, Constraint::GoesOnAfter(all) if all.contains(&result));
    let claim = [strongest].into_iter().chain(claims.iter().filter(|_| is_open)).find(holds)?;
    (!claims.iter().any(is_progress)).then_some((result, claim))
}

pub fn has_failed(case: &Case, function: &str) -> bool {
    case.program.calls().any(|it| it.function == function && failure(case, it).is_some())
}

/// Whether more than a guess says that the library has turned the call down.
fn is_refused(case: &Case, call: Call) -> bool {
    failure(case, call).is_some_and(|(_, claim)| claim.source > Source::Guess)
}

/// A set-up, or work on data, may fail halfway. Any other failure only refuses the call.
pub fn after_failure<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |call: Call<'a>| {
        let ((result, claim), object) = (failure(case, call)?, *case.objects(call).first()?);
        let is_maker = case.maker(object).is_some_and(|(it, _)| it.index == call.index);
        let asks_for_it = |it: &Claim| {
            let Constraint::After(all) = &it.constraint else { return false };
            it.source >= Source::Manual && all.iter().any(|it| it == call.function)
        };
        let sets_up = claim!(case.claims(call), Subject::Function, Constraint::Prepares).is_some()
            || case.claims(case.call).iter().any(asks_for_it);
        // A container of strings may well say 0 or null when all is well.
        let is_parsing = |it: Call<'a>| {
            Name::new(it.function).says(hint::READS_INPUT)
                || case.arguments_of(it).all(|it| claim!(it, Constraint::Terminated).is_none())
        };
        let mut takers = case.program.calls().filter(|it| case.takes_data(it.index));
        let has_data = takers
            .any(|it| it.index <= call.index && (claim.source > Source::Guess || is_parsing(it)));
        if !(is_maker || sets_up || has_data || case.program.fails_an_allocation()) {
            return None;
        }
        // What was never set up is not even to be destroyed.
        let any_use =
            || case.calls_on(object).find(|it| it.index > call.index).filter(|_| is_maker);
        let next = next_use(case, object, call).or_else(any_use)?;
        let deed = format!(
            "called `{}` on an object for which `{}` had returned {result}",
            next.function, call.function
        );
        let guess = Guess::about(call, deed);
        Some(if is_maker { guess.against(Some(claim)) } else { guess.without(call, case) })
    };
    let of_library = |call: Call<'a>| {
        let is_earlier_set_up = call.index < case.call.index && case.says(call, Constraint::SetsUp);
        let (result, claim) = failure(case, call).filter(|_| is_earlier_set_up)?;
        let deed = format!("went on after `{}` had returned {result}", call.function);
        (claim.source > Source::Guess).then(|| Guess::about(call, deed).against(Some(claim)))
    };
    case.program.calls().rev().filter_map(|it| guess(it).or_else(|| of_library(it))).collect()
}

pub fn after_last<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |call: Call<'a>| {
        let object = *case.objects(call).first()?;
        let ends = case.arguments_of(call).find_map(|it| {
            claim!(it, Constraint::Destroyed).filter(|_| case.object(&it) == Some(object))
        });
        let (next, claim) = match ends {
            Some(claim) => {
                let next = case.calls_on(object).find(|it| it.index > call.index)?;
                let is_set_up = |it: Argument| claim!(it, Constraint::Initialised(_)).is_some();
                if case.arguments_of(next).any(is_set_up) {
                    return None;
                }
                // One that is still there may only have lost a reference, or have been emptied.
                (next, Some(claim).filter(|_| case.trace.freed_by.contains_key(&object)))
            }
            None => {
                let last = claim!(case.claims(call), Subject::Function, Constraint::Last)?;
                (next_use(case, object, call)?, Some(last))
            }
        };
        let deed = format!("called `{}` on an object after `{}`", next.function, call.function);
        Some(Guess::about(call, deed).against(claim).without(call, case))
    };
    case.program.calls().rev().filter_map(guess).collect()
}

/// A teardown before a destructor that does the same teardown itself.
pub fn torn_down_twice<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let object = case.destroyed_by(case.call).filter(|_| case.crash.class() == Class::Lifetime);
    let is_repeated = |call: &Call| {
        call.index < case.call.index
            && Name::new(call.function).says(hint::TEARDOWN)
            && case.crash.stack.frames.iter().any(|it| it.function == call.function)
    };
    let guess = |call: Call<'a>| {
        let deed = format!(
            "called `{}` before `{}`, which calls it too",
            call.function, case.call.function
        );
        Guess::about(call, deed).without(call, case)
    };
    object.into_iter().flat_map(|it| case.calls_on(it)).filter(is_repeated).map(guess).collect()
}

/// A use of what a call with no arguments has freed, which is how a library is shut down.
pub fn after_shutdown<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let freer = case.crash.freed.as_ref().and_then(|it| it.call.as_deref());
    let is_it = |call: &Call| {
        Some(call.function) == freer
            && call.arguments.is_empty()
            && call.index < case.call.index
            && !case.says(*call, Constraint::SetsUp)
            && case.api.function(call.function).is_some_and(|it| !it.signature.result.is_pointer())
    };
    let guess = |call: Call<'a>| {
        let deed = format!("went on after `{}` had freed the library's own memory", call.function);
        Guess::about(call, deed).teaching(Teaching::Rule(Rule::Avoid)).without(call, case)
    };
    Vec::from_iter(case.program.calls().rfind(is_it).map(guess))
}

/// A second set-up of an object, or a second call of what may be made only once.
pub fn repeated<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |call: Call<'a>| {
        let (claims, object) = (case.claims(call), *case.objects(call).first()?);
        let (maker, _) = case.maker(object).filter(|(maker, _)| maker.index != call.index)?;
        // A copy into an object may take that for empty.
        let overwrites = case.crash.class() == Class::Leak
            && case.objects(call).len() > 1
            && Name::new(call.function).says(hint::COPIES);
        let is_set_up = |it: Argument| {
            case.object(&it) == Some(object) && claim!(it, Constraint::Initialised(_)).is_some()
        };
        let sets_up = overwrites
            || claim!(claims, Subject::Function, Constraint::Initialised(_)).is_some()
            || case.arguments_of(call).any(is_set_up);
        let earlier = || case.calls_on(object).filter(|it| it.index < call.index);
        if sets_up && earlier().all(|it| case.destroyed_by(it).is_none()) {
            let (function, maker) = (call.function, maker.function);
            let deed = format!("called `{function}` on an object that `{maker}` had set up");
            return Some(Guess::about(call, deed).without(call, case));
        }
        let first = earlier().rfind(|it| it.function == call.function)?;
        let once = claim!(claims, Subject::Function, Constraint::Once);
        let is_likely = case.crash.class() == Class::Abort && call.index == case.call.index;
        let guess = Guess::about(call, format!("called `{}` twice on one object", call.function));
        let guess = guess.against(once).teaching(Teaching::Rule(Rule::Once));
        let guess = guess.yielding_to_data(once.is_none());
        (once.is_some() || is_likely).then(|| guess.without(first, case))
    };
    case.program.calls().rev().filter_map(guess).collect()
}

/// A call that closes what no call has opened, unless the library says or has shown that it checks for that.
pub fn unopened<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let case = *case;
    let is_checked = |call: Call| {
        claim!(case.claims(call), Subject::Function, Constraint::Closes(_)).is_some()
            && is_refused(&case, call)
    };
    let guess = |call: Call<'a>| {
        let read =
            |it: &'a Constraint| if let Constraint::Closes(it) = it { Some(it) } else { None };
        let (opener, _) = claims::strongest(case.claims(call), Subject::Function, read)?;
        let object =
            *case.objects(call).first().filter(|_| !case.says(call, Constraint::AnyState))?;
        let count = |name: &str| {
            case.calls_on(object).filter(|it| it.index <= call.index && it.function == name).count()
        };
        let deed = format!("called `{}` with no `{opener}` before it", call.function);
        let guess = Guess::about(call, deed)
            .teaching(Teaching::Rule(Rule::After { functions: vec![opener.clone()] }))
            .keyed(opener)
            .tested(Proof::Demanded, format!("after `{opener}`"), move |it| {
                case.add_call(it, call.index, opener, Some(Value::of(object)))
            });
        (count(call.function) > count(opener) && !case.calls_on(object).any(is_checked))
            .then_some(guess)
    };
    case.program.calls().rev().filter_map(guess).collect()
}

/// A call that lacks a set-up which some claim asks for, or which would explain a null or a failed check.
pub fn unprepared<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    // A refused call that the crash needs has changed its object. A set-up would only avoid the refusal.
    let object = case.objects(case.call).first().copied();
    let is_damaged = object.is_some_and(|it| case.calls_on(it).any(|it| is_refused(case, it)));
    let mut guesses = Vec::new();
    for call in case.program.calls().rev() {
        let maker = case.objects(call).first().and_then(|it| case.maker(*it));
        if claim!(case.claims(call), Subject::Function, Constraint::AnyState).is_some()
            || maker.is_some_and(|(it, _)| it.index == call.index)
        {
            continue;
        }
        guesses.extend(claimed_set_ups(case, call));
        if call.index == case.call.index && case.crash.class() != Class::Leak && !is_damaged {
            guesses.extend(likely_set_ups(case, call));
        }
    }
    guesses
}

fn claimed_set_ups<'a>(case: &Case<'a>, call: Call<'a>) -> impl Iterator<Item = Guess<'a>> {
    let is_unset = case.crash.suggests_something_unset();
    case.claims(call).iter().filter_map(move |claim| {
        let Constraint::After(names) = &claim.constraint else { return None };
        let is_stated = claim.source >= Source::Manual;
        let could_explain = is_stated || is_unset && call.index == case.call.index;
        let is_missing = !names.iter().any(|it| precedes(case, it, call));
        let name = names.first().filter(|_| could_explain && is_missing)?;
        let guess = prepared(*case, call, name, Proof::Demanded)
            .teaching(Teaching::Rule(Rule::After { functions: names.clone() }));
        Some(if is_stated {
            guess.against(Some(claim))
        } else {
            // Where the set-up that all consumers make cannot be added, a null is still most likely for want of it.
            let is_customary = claim.source == Source::Consumers && case.crash.is_null();
            guess.hunch(!is_customary).yielding_to_data(true)
        })
    })
}

fn prepares(claims: &[Claim], kind: Option<&str>) -> bool {
    let first = claims.iter().find_map(|it| {
        if let Constraint::Object(it) = &it.constraint { Some(it.as_str()) } else { None }
    });
    first == kind && claim!(claims, Subject::Function, Constraint::Prepares).is_some()
}

/// The other functions that are named for opening or initialising the call's object.
pub fn openers<'a>(case: &Case<'a>, call: Call<'a>) -> impl Iterator<Item = &'a str> {
    let kind = case.arguments_of(call).find_map(|it| it.kind());
    let preparing = case.model.contracts.iter().filter(move |it| prepares(&it.claims, kind));
    let is_made_by = move |name: &str| precedes(case, name, call) || name == call.function;
    let names = preparing.map(|it| it.function.as_str());
    names.filter(move |it| Name::new(it).says(hint::INITIALISER) && !is_made_by(it))
}

fn likely_set_ups<'a>(case: &Case<'a>, call: Call<'a>) -> impl Iterator<Item = Guess<'a>> {
    let kind = case.arguments_of(call).find_map(|it| it.kind());
    let suits = |claims: &[Claim]| {
        prepares(claims, kind) || claim!(claims, Subject::Function, Constraint::SetsUp).is_some()
    };
    let candidates = case.model.contracts.iter().filter(|it| suits(&it.claims));
    let names = candidates.map(|it| it.function.as_str());
    let mut names =
        Vec::from_iter(names.filter(|it| !precedes(case, it, call) && *it != call.function));
    names.sort_by_key(|it| std::cmp::Reverse(common_prefix(it, call.function)));
    let initialises = |name: &str| {
        case.model.claims(name).iter().any(|it| matches!(it.constraint, Constraint::Initialised(_)))
    };
    let is_raw = (case.crash.is_null() || case.crash.class() == Class::Arithmetic)
        && !case.program.calls().any(|it| initialises(it.function));
    names.into_iter().take(3 * CANDIDATES).map(move |name| {
        // An `init` that needs valid data or settings cannot be added, and is no less needed for that.
        let proof = if is_raw && initialises(name) { Proof::SetUp } else { Proof::Cure };
        prepared(*case, call, name, proof)
            .hunch(proof == Proof::Cure)
            .yielding_to_data(!case.crash.is_null_call_or_stream())
    })
}

fn precedes(case: &Case, function: &str, call: Call) -> bool {
    case.program.calls().any(|it| it.index < call.index && it.function == function)
}

fn prepared<'a>(case: Case<'a>, call: Call<'a>, set_up: &'a str, proof: Proof) -> Guess<'a> {
    let takes_object =
        case.model.claims(set_up).iter().any(|it| matches!(it.constraint, Constraint::Object(_)));
    let object = case.objects(call).first().copied().filter(|_| takes_object);
    // A set-up that came late would wipe out whatever the earlier calls did.
    let first_use = object.and_then(|object| {
        let maker = case.maker(object).map(|(maker, _)| maker.index);
        case.calls_on(object).find(|it| maker.is_none_or(|maker| it.index > maker))
    });
    let (at, object) = first_use.map_or((0, None), |it| (it.index, object));
    Guess::about(call, format!("called `{}` with no `{set_up}` before it", call.function))
        .keyed(set_up)
        .tested(proof, format!("after `{set_up}`"), move |draft| {
            case.add_call(draft, at, set_up, object.map(Value::of))
        })
}
