//! Guessed orders. Any call on a live object is allowed, unless a claim gives the object a protocol.

use std::collections::BTreeSet;

use super::{Guess, Proof, Teaching};
use crate::api::Kind;
use crate::claims::{self, Claim, Constraint, Source, Subject};
use crate::contracts::{Name, common_prefix};
use crate::project::Rule;
use crate::triage::crash::Class;
use crate::triage::judge::case::{Case, claim};
use crate::triage::program::{Call, Value};

/// Each candidate costs a process.
const CANDIDATES: usize = 8;

/// The first later call on `object`, unless that is a destructor or a reset.
fn next_use<'a>(case: &Case<'a>, object: usize, call: Call) -> Option<Call<'a>> {
    let users = case.program.calls().filter(|it| it.index > call.index);
    let next = users.into_iter().find(|it| case.objects(*it).contains(&object))?;
    let recovers = claim!(case.claims(next), Subject::Function, Constraint::Recovers).is_some()
        || case.arguments_of(next).any(|it| claim!(it, Constraint::Initialised(_)).is_some());
    (!recovers && case.destroyed_by(next) != Some(object)).then_some(next)
}

pub fn after_failure<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |call: Call<'a>| {
        let read =
            |it: &Constraint| if let Constraint::FailsWith(it) = it { Some(*it) } else { None };
        let (failure, claim) = claims::strongest(case.claims(call), Subject::Result, read)?;
        let result = case.trace.results.get(&call.index).filter(|it| failure.holds_for(**it))?;
        let is_progress = |it: &Claim| matches!(&it.constraint, Constraint::GoesOnAfter(all) if all.contains(result));
        let object =
            *case.objects(call).first().filter(|_| !case.claims(call).iter().any(is_progress))?;
        let is_maker = case.maker(object).is_some_and(|(it, _)| it.index == call.index);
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
    case.program.calls().rev().filter_map(guess).collect()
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
                let is_reborn = case
                    .arguments_of(next)
                    .any(|it| claim!(it, Constraint::Initialised(_)).is_some());
                // One that is still there may only have lost a reference, or have been emptied.
                (
                    Some(next).filter(|_| !is_reborn)?,
                    Some(claim).filter(|_| case.trace.freed_by.contains_key(&object)),
                )
            }
            None => (
                next_use(case, object, call)?,
                Some(claim!(case.claims(call), Subject::Function, Constraint::Last)?),
            ),
        };
        let deed = format!("called `{}` on an object after `{}`", next.function, call.function);
        Some(Guess::about(call, deed).against(claim).without(call, case))
    };
    case.program.calls().rev().filter_map(guess).collect()
}

/// A second set-up of an object, or a second call of what may be made only once.
pub fn repeated<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let guess = |call: Call<'a>| {
        let (claims, object) = (case.claims(call), *case.objects(call).first()?);
        let (maker, _) = case.maker(object).filter(|(maker, _)| maker.index != call.index)?;
        let sets_up = claims.iter().any(|it| matches!(it.constraint, Constraint::Initialised(_)));
        let mut earlier = case.calls_on(object).filter(|it| it.index < call.index);
        if sets_up
            && !case
                .calls_on(object)
                .any(|it| it.index < call.index && case.destroyed_by(it).is_some())
        {
            let deed = format!(
                "called `{}` on an object that `{}` had set up",
                call.function, maker.function
            );
            return Some(Guess::about(call, deed).without(call, case));
        }
        let first = earlier.rfind(|it| it.function == call.function)?;
        let once = claim!(claims, Subject::Function, Constraint::Once);
        let is_likely = case.crash.class() == Class::Abort && call.index == case.call.index;
        let guess = Guess::about(call, format!("called `{}` twice on one object", call.function));
        let guess = guess
            .against(once)
            .yielding_to_data(once.is_none())
            .teaching(Teaching::Rule(Rule::Once));
        (once.is_some() || is_likely).then(|| guess.without(first, case))
    };
    case.program.calls().rev().filter_map(guess).collect()
}

/// A call that closes what no call has opened.
pub fn unopened<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let case = *case;
    let guess = |call: Call<'a>| {
        let read =
            |it: &'a Constraint| if let Constraint::Closes(it) = it { Some(it) } else { None };
        let (opener, _) = claims::strongest(case.claims(call), Subject::Function, read)?;
        let object = *case.objects(call).first()?;
        let count = |name: &str| {
            case.calls_on(object).filter(|it| it.index <= call.index && it.function == name).count()
        };
        let deed = format!("called `{}` with no `{opener}` before it", call.function);
        let guess = Guess::about(call, deed)
            .teaching(Teaching::Rule(Rule::After { functions: vec![opener.clone()] }))
            .repaired(format!("after `{opener}`"), move |it| {
                case.add_call(it, call.index, opener, Some(Value::of(object)))
            });
        (count(call.function) > count(opener)).then_some(guess)
    };
    case.program.calls().rev().filter_map(guess).collect()
}

/// An object that came from the wrong one of its kind's constructors, or has met a call that rules this one out.
pub fn wrong_type<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let (case, mut guesses) = (*case, Vec::new());
    for argument in case.arguments() {
        let (Some(object), Some(kind), call) =
            (case.object(&argument), argument.kind(), argument.call)
        else {
            continue;
        };
        let Some((maker, _)) = case.maker(object).filter(|(maker, _)| maker.index != call.index)
        else {
            continue;
        };
        let mut others = case.constructors(kind);
        let is_constructed = others.iter().any(|(name, _)| *name == maker.function);
        let is_constructor = |name: &str| case.constructors(kind).iter().any(|it| it.0 == name);
        let deed =
            format!("passed what `{}` had made as {}", maker.function, case.describe(&argument));
        let never = |functions: &str| {
            Teaching::Rule(Rule::NeverAfter { functions: vec![functions.into()] })
        };
        let tag = |name: &str| {
            claim!(case.model.claims(name), Subject::Result, Constraint::Tagged(_))
                .map(|it| &it.constraint)
        };
        let is_first = case.objects(call).first() == Some(&object);
        for claim in case.claims(call).iter().filter(|_| is_first) {
            let Constraint::NeverAfter(names) = &claim.constraint else { continue };
            let is_among =
                |it: &Call| it.index < call.index && names.iter().any(|name| name == it.function);
            if is_among(&maker) {
                guesses.push(
                    Guess::about(call, deed.clone())
                        .against(Some(claim))
                        .teaching(never(maker.function)),
                );
            } else if claim.rule == "run-time-type"
                && call.index == case.call.index
                && tag(maker.function).is_none()
            {
                guesses.push(Guess::about(
                    call,
                    format!("{deed}, with no check of its run-time type"),
                ));
            } else if let Some(earlier) =
                case.calls_on(object).find(|it| is_among(it) && !is_constructor(it.function))
            {
                let deed = format!("called `{}` after `{}`", call.function, earlier.function);
                guesses.push(
                    Guess::about(call, deed)
                        .against(Some(claim))
                        .teaching(never(earlier.function))
                        .without(earlier, &case),
                );
            }
        }
        if !is_constructed
            || maker.index != object
            || !matches!(case.crash.class(), Class::Access | Class::Abort)
        {
            continue;
        }
        others.retain(|(name, _)| *name != maker.function);
        let from = |constructor: (&'a str, Subject)| {
            move |draft: &mut crate::triage::judge::draft::Draft| {
                let other = case.construct(draft, object, constructor);
                draft.redirect(object, other);
            }
        };
        let guess = || Guess::of(&argument, deed.clone()).hunch(true);
        // One handle type may serve several families of functions, each named after its constructor.
        let (own, taken) =
            (Name::new(call.function), Name::new(&format!("{}_{kind}", maker.function)));
        let is_namesake = |name: &str| {
            Name::new(name)
                .words()
                .last()
                .is_some_and(|word| own.has(&[word]) && !taken.has(&[word]))
        };
        if let Some(&namesake) = others.iter().find(|it| is_namesake(it.0)) {
            let guess = guess().yielding_to_data(true);
            let guess = if is_first { guess.teaching(never(maker.function)) } else { guess };
            guesses.push(guess.repaired(format!("with one from `{}`", namesake.0), from(namesake)));
        }
        // A function that is meant for one run-time type fails on most others; a bug in one type's code does not.
        let is_untyped = argument.ty.pointee().is_some_and(|it| it.kind == Kind::Void);
        if is_untyped && tag(maker.function).is_none() && call.index == case.call.index {
            others.sort_by_key(|it| std::cmp::Reverse(common_prefix(it.0, call.function)));
            guesses.extend(others.iter().take(CANDIDATES).map(|other| {
                let guess = guess().yielding_to_data(true).teaching(never(maker.function));
                guess.repaired(format!("with one from `{}`", other.0), from(*other))
            }));
        }
        let mut tags = vec![tag(maker.function)];
        others.retain(|(name, _)| {
            tags[0].is_some() && tag(name).is_some() && !tags.contains(&tag(name)) && {
                tags.push(tag(name));
                true
            }
        });
        if others.len() > 2
            && case.calls_on(object).next_back().is_none_or(|it| it.index <= call.index)
        {
            let contrast = |guess: Guess<'a>, other: &(&'a str, Subject)| {
                guess.tested(Proof::Contrast, format!("with one from `{}`", other.0), from(*other))
            };
            guesses.push(others.iter().take(CANDIDATES).fold(guess(), contrast));
        }
    }
    guesses
}

/// A call that lacks a set-up which some claim asks for, or which would explain a null or a failed check.
pub fn unprepared<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let (case, mut guesses) = (*case, Vec::new());
    let is_unset =
        case.crash.is_null() || matches!(case.crash.class(), Class::Abort | Class::Arithmetic);
    let mut tried = BTreeSet::new();
    for call in case.program.calls().rev() {
        let (claims, object) = (case.claims(call), case.objects(call).first().copied());
        let maker = object.and_then(|it| case.maker(it)).map(|(maker, _)| maker);
        if claim!(claims, Subject::Function, Constraint::AnyState).is_some()
            || maker.is_some_and(|it| it.index == call.index)
        {
            continue;
        }
        let was_called = |name: &str| {
            case.program.calls().any(|it| it.index < call.index && it.function == name)
        };
        // A set-up that came late would wipe out whatever the earlier calls did.
        let first_use = object.and_then(|it| {
            case.calls_on(it).find(|it| maker.is_none_or(|maker| it.index > maker.index))
        });
        let prepared = |name: &'a str| {
            let takes_object = case
                .model
                .claims(name)
                .iter()
                .any(|it| matches!(it.constraint, Constraint::Object(_)));
            let (at, object) = match first_use.filter(|_| takes_object) {
                Some(first_use) => (first_use.index, object.map(Value::of)),
                None => (0, None),
            };
            Guess::about(call, format!("called `{}` with no `{name}` before it", call.function))
                .keyed(name)
                .repaired(format!("after `{name}`"), move |draft| {
                    case.add_call(draft, at, name, object)
                })
        };
        for claim in claims {
            let Constraint::After(names) = &claim.constraint else { continue };
            let is_stated = claim.source >= Source::Manual;
            let could_explain = is_stated || is_unset && call.index == case.call.index;
            if let Some(name) =
                names.first().filter(|_| could_explain && !names.iter().any(|it| was_called(it)))
            {
                let guess = prepared(name)
                    .teaching(Teaching::Rule(Rule::After { functions: names.clone() }));
                guesses.push(if is_stated {
                    guess.against(Some(claim))
                } else {
                    guess.hunch(true).yielding_to_data(true)
                });
            }
        }
        if call.index != case.call.index || case.crash.class() == Class::Leak {
            continue;
        }
        let kind = case.arguments_of(call).find_map(|it| it.kind());
        let suits = |claims: &[Claim]| {
            let first = claims.iter().find_map(|it| {
                if let Constraint::Object(it) = &it.constraint { Some(it.as_str()) } else { None }
            });
            let is_for_it =
                first == kind && claim!(claims, Subject::Function, Constraint::Prepares).is_some();
            is_for_it || claim!(claims, Subject::Function, Constraint::SetsUp).is_some()
        };
        let candidates = case.model.contracts.iter().filter(|it| suits(&it.claims));
        let mut names = Vec::from_iter(
            candidates
                .map(|it| it.function.as_str())
                .filter(|it| !was_called(it) && *it != call.function),
        );
        names.sort_by_key(|it| std::cmp::Reverse(common_prefix(it, call.function)));
        let is_null_call = case.crash.is_null_call();
        for name in names.into_iter().filter(|it| tried.insert(*it)).take(3 * CANDIDATES) {
            guesses.push(prepared(name).hunch(true).yielding_to_data(!is_null_call));
        }
    }
    guesses
}
