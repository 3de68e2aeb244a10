//! Guesses about who owns an object, and for how long. The trace shows most of these by itself.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::Guess;
use crate::claims::{self, Constraint, Source, Subject};
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim, claims_that};
use crate::triage::program::{Call, Statement};
use crate::vocabulary::{Name, hint};

/// The call that freed what `statement` gave.
fn freer<'a>(case: &Case<'a>, statement: usize) -> Option<Call<'a>> {
    let noted = case.trace.freed_by.get(&statement).and_then(|it| case.program.call(*it));
    // The trace watches only whole blocks.
    noted.or_else(|| {
        let freed = case.crash.region.as_ref().filter(|_| case.crash.class() == Class::Lifetime)?;
        let function = case.crash.freed.as_ref()?.call.as_deref()?;
        let mut calls =
            case.program.calls().filter(|it| it.index > statement && it.index < case.call.index);
        freed
            .contains(&case.trace.values[statement])
            .then(|| calls.rfind(|it| it.function == function))?
    })
}

/// A pointer that was passed after some call had freed it.
pub fn dangling<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let mut guesses = Vec::new();
    for call in case.program.calls().rev() {
        let direct = call.arguments.iter().filter_map(|it| it.statement());
        let mut passed = direct.chain(case.objects(call));
        let Some(freer) = passed.find_map(|it| freer(case, it).filter(|it| it.index < call.index))
        else {
            continue;
        };
        let deed =
            format!("gave `{}` a pointer that `{}` had freed", call.function, freer.function);
        let guess = Guess::about(freer, deed).without(freer, case);
        guesses.push(match case.destroyed_by(freer) {
            Some(_) => guess.because(Source::Code, format!("`{}` is a destructor", freer.function)),
            None => guess,
        });
    }
    guesses
}

/// Which objects the calls before `end` have tied together: as arguments of one call, or as its argument and product.
fn ties(case: &Case, end: usize, counts: impl Fn(&Argument) -> bool) -> UnionFind<usize> {
    let mut ties = UnionFind::new(case.program.statements.len());
    for call in case.program.calls().filter(|it| it.index < end) {
        let is_made =
            |it: &usize| case.maker(*it).is_some_and(|(maker, _)| maker.index == call.index);
        let given = case.arguments_of(call).filter(&counts).filter_map(|it| case.object(&it));
        let members = Vec::from_iter(given.chain((call.index..end).filter(is_made)));
        members.windows(2).for_each(|pair| _ = ties.union(pair[0], pair[1]));
    }
    ties
}

/// Neither a copy nor its original may need the other.
fn is_copy(case: &Case, copy: usize, original: usize) -> bool {
    case.maker(copy).is_some_and(|(maker, _)| {
        Name::new(maker.function).says(hint::COPIES) && case.objects(maker).contains(&original)
    })
}

fn is_original(argument: &Argument) -> bool {
    Name::new(argument.call.function).says(hint::COPIES) && argument.call.arguments.len() == 1
}

/// Memory that the harness freed, or had freed, while something that it then used could refer to it.
pub fn too_early<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    if case.crash.class() != Class::Lifetime {
        return Vec::new();
    }
    let mut guesses = Vec::new();
    for (index, statement) in case.program.statements[..case.call.index].iter().enumerate().rev() {
        if let Statement::Release { block } = statement
            && let Some(keeper) = block.statement().and_then(|it| case.passed_as(it))
        {
            let name = case.describe(&keeper);
            let deed = format!("freed {name} before it called `{}`", case.call.function);
            let guess =
                Guess::of(&keeper, deed).repaired("with that kept", move |it| it.remove(index));
            guesses.push(guess.because(Source::Experiment, "the library keeps the pointer"));
        }
        let Some(call) = case.program.call(index) else { continue };
        let Some(object) = case.destroyed_by(call) else { continue };
        // Where each has a reference of its own, either may go first.
        let ties = ties(case, case.call.index, |it| claim!(it, Constraint::Referenced).is_none());
        let is_apart =
            |it: usize| it == object || is_copy(case, it, object) || is_copy(case, object, it);
        let is_tied = |it: usize| !is_apart(it) && ties.equiv(it, object);
        let mut later = case.program.calls().filter(|it| it.index > index);
        let Some(user) = later.find(|it| case.objects(*it).into_iter().any(is_tied)) else {
            continue;
        };
        let mut links = case.arguments().filter(|it| case.object(it) == Some(object));
        let link = links.find_map(|it| claim!(it, Constraint::Kept | Constraint::Taken));
        let deed = format!(
            "gave an object to `{}`, and then one that is tied to it to `{}`",
            call.function, user.function
        );
        guesses.push(Guess::about(call, deed).against(link).without(call, case));
    }
    guesses
}

/// Objects that one call is given together, though they may have to be apart, or to belong together.
pub fn relations<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let is_structural = matches!(
        case.crash.class(),
        Class::Lifetime | Class::Recursion | Class::Exhaustion | Class::Leak
    );
    let guess = |call: Call<'a>| {
        // A shallow copy stays tied to its original, though that does not own it.
        let is_tie = |it: &Argument| !is_original(it) || claim!(it, Constraint::Kept).is_some();
        let (mut objects, ties) = (case.objects(call), ties(case, call.index, is_tie));
        objects.retain(|it| case.maker(*it).is_none_or(|(maker, _)| maker.index != call.index));
        let (first, others) = objects.split_first().filter(|(_, others)| !others.is_empty())?;
        let related = claim!(case.claims(call), Subject::Function, Constraint::Related);
        let changes_first = |it: Argument| {
            case.object(&it) == Some(*first) && it.ty.pointee().is_some_and(|it| !it.is_const)
        };
        let is_owned_elsewhere = |object: &usize| {
            let earlier = case.program.calls().filter(|it| it.index < call.index);
            let mut handed = earlier.flat_map(|it| case.objects(it).into_iter().skip(1));
            let is_parent = |it: Argument| {
                it.ty.is_pointer()
                    && !is_original(&it)
                    && case.object(&it).is_some_and(|it| it != *object)
            };
            handed.any(|it| it == *object)
                || case.maker(*object).is_some_and(|(it, _)| case.arguments_of(it).any(is_parent))
        };
        let is_tied = others.iter().any(|it| ties.equiv(*it, *first));
        // A container beside its element is the usual way to name that element.
        let links = |it: Argument| {
            claim!(it, Constraint::Kept | Constraint::Taken).is_some() && it.kind().is_some()
        };
        let is_alike = !case.arguments_of(call).filter_map(|it| it.kind()).all_unique();
        // Of course the call's own leak goes with it.
        let is_its_leak = case.crash.class() == Class::Leak
            && case.crash.stack.call.as_deref() == Some(call.function);
        let may_link = case.arguments_of(call).any(links) || is_alike && !is_its_leak;
        let is_structural = is_structural && may_link;
        let what = match related {
            _ if others.contains(first) && case.arguments_of(call).any(changes_first) => {
                "one object twice"
            }
            Some(_) if !is_tied => "objects that do not belong together",
            None if is_structural && is_tied => "objects that were tied already",
            None if is_structural && others.iter().any(is_owned_elsewhere) => {
                "an object that another may own"
            }
            _ => return None,
        };
        Some(Guess::about(call, format!("gave `{}` {what}", call.function)).without(call, case))
    };
    case.program.calls().rev().filter_map(guess).collect()
}

/// A destructor that may be the wrong one, or not the caller's to call.
pub fn destructors<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let is_leak = case.crash.class() == Class::Leak;
    let mut guesses = Vec::new();
    for call in case.program.calls().filter(|it| is_leak || it.index == case.call.index) {
        let Some(object) = case.destroyed_by(call) else { continue };
        let Some((maker, subject)) = case.maker(object) else { continue };
        let deed = format!("gave what `{}` had given to `{}`", maker.function, call.function);
        let guess = || Guess::about(call, deed.clone());
        let owner = claims::strongest(case.claims(maker), subject, |it| match it {
            Constraint::Owned(destructor) => Some(Some(destructor)),
            Constraint::Borrowed => Some(None),
            _ => None,
        });
        let is_its_leak = is_leak && case.crash.stack.call.as_deref() == Some(maker.function);
        let is_mismatch = case.crash.kind == "alloc-dealloc-mismatch" && call.function == "free";
        match owner {
            Some((None, claim)) if !is_leak => guesses.push(guess().against(Some(claim))),
            None if !is_leak => guesses.push(guess()),
            // A function in C++ may hand out what `new` has made.
            Some((_, claim)) if is_mismatch && claim.source < Source::Manual => {
                guesses.push(guess())
            }
            Some((_, claim))
                if claim.source == Source::Guess
                    && (is_its_leak || case.crash.kind == "bad-free") =>
            {
                guesses.push(guess().without(call, case))
            }
            Some((Some(Some(right)), claim))
                if claim.source >= Source::Manual && right == call.function =>
            {
                continue;
            }
            _ => {}
        }
        let kind = case.arguments_of(call).find_map(|it| it.kind());
        let is_rival = |it: &&crate::project::Explanation| {
            let first = |constraint| claims_that(&it.claims, Subject::Parameter(0), &constraint);
            let signature = case.api.function(&it.function).map(|it| &it.signature.parameters);
            let is_alike =
                signature.zip(case.arguments_of(call).next()).is_some_and(|(all, own)| {
                    all.len() == call.arguments.len() && all[0].ty.kind == own.ty.kind
                });
            it.function != call.function
                && is_alike
                && first(Constraint::Destroyed)
                && kind.is_some_and(|it| first(Constraint::Object(it.into())))
        };
        for rival in case.model.contracts.iter().filter(is_rival).take(4) {
            let (index, name) = (call.index, rival.function.as_str());
            let is_the_usual = matches!(owner, Some((Some(Some(usual)), _)) if usual == name);
            let guess = guess().hunch(true).yielding_to_data(!is_the_usual);
            guesses.push(guess.repaired(format!("with `{name}` in its place"), move |draft| {
                if let Some(Statement::Call { function, .. }) = draft.get(index) {
                    *function = name.into();
                }
            }));
        }
    }
    guesses
}
