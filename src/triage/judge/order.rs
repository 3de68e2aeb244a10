//! Crashes that need no particular data, and look like a call that is missing.

use anyhow::Result;

use super::Ruling;
use super::case::Case;
use crate::project::Rule;
use crate::triage::Grade;
use crate::triage::crash::{Class, NEAR_NULL};
use crate::triage::program::{Call, Value};

/// The last word of a function that closes something, and of one that opens it.
const PAIRS: [(&str, &str); 5] =
    [("close", "open"), ("end", "begin"), ("end", "start"), ("pop", "push"), ("leave", "enter")];

/// A call that closes what no call has opened.
pub fn unopened(case: &Case) -> Result<Option<Ruling>> {
    for call in case.program.calls().filter(|it| it.index != case.call.index) {
        let mut openers = PAIRS.iter().filter_map(|(close, open)| {
            Some(format!("{}{open}", call.function.strip_suffix(close)?))
        });
        let Some(opener) = openers.find(|name| case.api.function(name).is_some()) else { continue };
        let count = |name: &str| {
            case.program.calls().filter(|it| it.index <= call.index && it.function == name).count()
        };
        if count(call.function) > count(&opener)
            && case.recurrence(&case.program.without([call.index]))?.is_none()
            && !case.depends_on_data()?
        {
            let reason = format!(
                "It needs a call of `{}` with no `{opener}` before it, and no particular data.",
                call.function
            );
            return Ok(Some(Ruling::new(Grade::Unconfirmed, reason)));
        }
    }
    Ok(None)
}

/// A call that lacks what every consumer does first, and stumbles over a null or a zero.
pub fn skipped_call(case: &Case) -> Result<Option<Ruling>> {
    let function = case.call.function;
    let contract = case.lab.triage.model.contracts.iter().find(|it| it.function == function);
    let Some(precursors) = contract.map(|it| &it.precursors).filter(|it| !it.is_empty()) else {
        return Ok(None);
    };
    let is_unset = match case.crash.class() {
        Class::Abort | Class::Arithmetic => true,
        _ => case.crash.address.is_some_and(|address| address < NEAR_NULL),
    };
    let objects = case.call.arguments.iter().filter_map(|it| it.statement());
    let mut earlier = objects.flat_map(|object| case.program.receivers(object));
    if !is_unset
        || earlier.any(|(call, _)| precursors.iter().any(|it| it == call.function))
        || case.depends_on_data()?
    {
        return Ok(None);
    }
    let reason = format!(
        "It needs no particular data, and the library's own code calls `{function}` only after `{}`.",
        precursors.join("` or `")
    );
    let rule = Rule::After { functions: precursors.clone() };
    Ok(Some(Ruling::new(Grade::Unconfirmed, reason).teaching(function, rule)))
}

/// A null that every caller would meet who went straight to this function, from a constructor or from nothing.
pub fn never_prepared(case: &Case) -> Result<Option<Ruling>> {
    let Case { program, call, .. } = *case;
    if case.crash.address.is_none_or(|address| address >= NEAR_NULL)
        || program.fails_an_allocation()
    {
        return Ok(None);
    }
    // A constructor gives a pointer that is used, or is the first to get one of the harness's blocks.
    let is_maker = |it: &Call| {
        let block = it.arguments.first().and_then(|it| it.statement());
        let first = block.filter(|it| program.block_size(*it).is_some());
        program.statements.iter().any(|statement| statement.uses(it.index))
            || first
                .and_then(|block| program.receivers(block).next())
                .is_some_and(|(first, _)| first.index == it.index)
    };
    let others: Vec<usize> = program
        .calls()
        .filter(|it| it.index != call.index && !is_maker(it))
        .map(|it| it.index)
        .collect();
    for number in [0, 1] {
        let free = case.free_integers().filter(|(it, _)| it.call.index == call.index);
        let plain = free.fold(program.clone(), |plain, (it, _)| {
            plain.with_argument(call.index, it.position, Value::Number(number))
        });
        if case.recurrence(&plain.without(others.iter().copied()))?.is_none() {
            return Ok(None);
        }
    }
    if case.depends_on_data()? {
        return Ok(None);
    }
    let reason = format!(
        "It needs no particular data or numbers, and no call but constructors, so `{}` likely needs another call first.",
        call.function
    );
    let ruling = Ruling::new(Grade::Unconfirmed, reason);
    // Without an object, what it lacks is global, and no harness sets that.
    let has_object = call
        .arguments
        .iter()
        .filter_map(|it| it.statement())
        .any(|it| program.block_size(it).is_none() || program.receivers(it).count() > 1);
    Ok(Some(if has_object { ruling } else { ruling.teaching(call.function, Rule::Avoid) }))
}

/// An object that is used as its constructor left it, though it has a function that sets it up.
pub fn never_reset(case: &Case) -> Result<Option<Ruling>> {
    let Some(object) = case.arguments_of(case.call).next().filter(|it| it.ty.is_pointer()) else {
        return Ok(None);
    };
    let Some(made) = object.value.statement() else { return Ok(None) };
    let sets_up = |name: &str| {
        ["reset", "init", "setup"].iter().any(|word| name.to_lowercase().contains(word))
    };
    let setter = case.api.functions.iter().find(|it| {
        sets_up(&it.name)
            && it.signature.parameters.first().is_some_and(|first| first.ty.kind == object.ty.kind)
    });
    let Some(setter) = setter else { return Ok(None) };
    if case.program.receivers(made).any(|(call, _)| sets_up(call.function))
        || case.lab.zeroing()?.replay(case.program)?.crash.is_some()
        || case.depends_on_data()?
    {
        return Ok(None);
    }
    let reason = format!(
        "It comes from memory that nothing had set, and the harness had not called `{}`.",
        setter.name
    );
    Ok(Some(Ruling::new(Grade::Unconfirmed, reason)))
}
