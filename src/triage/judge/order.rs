//! Crashes that need no particular data, and look like a call that is missing.

use anyhow::Result;

use super::Ruling;
use super::case::Case;
use super::state::is_initializer_name;
use crate::api::{Constant, ConstantValue};
use crate::pattern::pattern;
use crate::project::Rule;
use crate::triage::Grade;
use crate::triage::crash::{Class, NEAR_NULL};
use crate::triage::program::{Call, Program, Statement, Value};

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

/// A call through a null pointer, on an object whose callbacks the caller can set and has not.
pub fn unset_callback(case: &Case) -> Result<Option<Ruling>> {
    let object = case.arguments_of(case.call).next().filter(|it| it.ty.is_pointer());
    let Some(object) = object.filter(|_| case.crash.text.contains("pc points to the zero page"))
    else {
        return Ok(None);
    };
    let is_set = |setter: &str| {
        let mut callbacks = case
            .arguments()
            .filter(|it| it.call.function == setter && it.ty.callback().is_some())
            .peekable();
        callbacks.peek().is_some() && callbacks.all(|it| it.value != Value::NULL)
    };
    let setter = case.api.functions.iter().find(|it| match &it.signature.parameters[..] {
        [first, rest @ ..] if first.ty.kind == object.ty.kind => {
            rest.iter().any(|it| it.ty.callback().is_some()) && !is_set(&it.name)
        }
        _ => false,
    });
    Ok(setter.map(|setter| {
        let reason = format!(
            "It calls a function pointer that is null, and the harness had left callbacks unset, such as those of `{}`.",
            setter.name
        );
        Ruling::new(Grade::Unconfirmed, reason)
    }))
}

/// A null that every caller would meet who made these calls, whatever their arguments.
pub fn never_prepared(case: &Case) -> Result<Option<Ruling>> {
    let function = case.call.function;
    if case.crash.address.is_none_or(|address| address >= NEAR_NULL) || !is_certain(case, &[])? {
        return Ok(None);
    }
    let reason = format!(
        "It needs no particular data or numbers, so `{function}` likely needs another call first."
    );
    let ruling = Ruling::new(Grade::Unconfirmed, reason);
    // Without an object, what it lacks is global, and no harness sets that.
    Ok(Some(if has_object(case) { ruling } else { ruling.teaching(function, Rule::Avoid) }))
}

/// Any crash that every caller would meet who went straight from a constructor to this function.
pub fn at_once(case: &Case) -> Result<Option<Ruling>> {
    let program = case.program;
    let others = program.calls().filter(|it| it.index != case.call.index && !is_maker(program, it));
    if !has_object(case) || !is_certain(case, &Vec::from_iter(others.map(|it| it.index)))? {
        return Ok(None);
    }
    let reason = format!(
        "It needs no particular data or numbers, and no call but constructors, so `{}` likely needs another call first.",
        case.call.function
    );
    Ok(Some(Ruling::new(Grade::Unconfirmed, reason)))
}

/// An initializer that is given a finished object, which may have been sized for other arguments.
pub fn set_up_again(case: &Case) -> Result<Option<Ruling>> {
    let allocator = case.crash.allocated.as_ref().and_then(|stack| stack.call.as_deref());
    for call in
        case.program.calls().filter(|it| is_initializer_name(it.function) && it.arguments.len() > 1)
    {
        let maker = call.arguments[0].statement().and_then(|it| case.program.call(it));
        if let Some(maker) = maker.filter(|maker| allocator == Some(maker.function))
            && case.recurrence(&case.program.without([call.index]))?.is_none()
        {
            let reason = format!(
                "`{}` outgrows an object that `{}` had already set up.",
                call.function, maker.function
            );
            let ruling = Ruling::new(Grade::Unconfirmed, reason);
            return Ok(Some(if case.depends_on_data()? {
                ruling
            } else {
                ruling.teaching(call.function, Rule::Avoid)
            }));
        }
    }
    Ok(None)
}

/// One rule of a grammar, which the library's own parser enters only after it has looked ahead.
pub fn inner_step(case: &Case) -> Result<Option<Ruling>> {
    let function = case.call.function;
    let takes_only_its_parser = matches!(Vec::from_iter(case.arguments_of(case.call))[..], [only] if only.ty.pointee().is_some_and(|it| it.record().is_some()));
    let is_rule = takes_only_its_parser
        && case.crash.stack.frames.len() == 1
        && function.to_lowercase().contains("parse");
    let mut ranking =
        case.lab.triage.model.ranking.iter().filter(|it| is_rule && it.name != function);
    Ok(ranking.find(|it| it.callees.iter().any(|callee| callee == function)).map(|caller| {
        let reason = format!(
            "`{function}` looks like a step of `{}`, which may check the input first.",
            caller.name
        );
        Ruling::new(Grade::Unconfirmed, reason)
    }))
}

/// An object that is fed or read on, after it has refused its data with an error that the headers name.
pub fn after_error(case: &Case) -> Result<Option<Ruling>> {
    let object = case.call.arguments.first().and_then(|it| it.statement());
    let Some(object) = object.filter(|_| case.crash.class() != Class::Lifetime) else {
        return Ok(None);
    };
    for (call, _) in case.program.receivers(object).filter(|(_, position)| *position == 0) {
        let integers = || case.arguments_of(call).filter_map(|it| it.integer());
        let takes_data =
            integers().any(|it| case.arguments_of(call).any(|data| case.counts(it, &data)));
        // A smaller number may count the bytes that were taken.
        let status = case
            .trace
            .statuses
            .get(&call.index)
            .filter(|status| takes_data && **status > 1 && integers().all(|it| it < **status));
        let is_it = |constant: &&Constant| {
            matches!(constant.value, ConstantValue::Int(value) if Some(&value) == status)
                && pattern!(r"ERR|FAIL|INVAL|NOMEM|CORRUPT").is_match(&constant.name)
        };
        if let Some(error) = case.api.constants.iter().find(is_it) {
            let reason = format!(
                "The harness went on with an object after `{}` had returned `{}`.",
                call.function, error.name
            );
            return Ok(Some(Ruling::new(Grade::Unconfirmed, reason)));
        }
    }
    Ok(None)
}

/// Whether it crashes with any data and plain numbers, also without the `dropped` calls.
fn is_certain(case: &Case, dropped: &[usize]) -> Result<bool> {
    if case.program.fails_an_allocation() {
        return Ok(false);
    }
    for number in [0, 1] {
        let free = case.free_integers().filter(|(it, _)| it.call.index == case.call.index);
        let plain = free.fold(case.program.clone(), |plain, (it, _)| {
            plain.with_argument(case.call.index, it.position, Value::Number(number))
        });
        if case.recurrence(&plain.without(dropped.iter().copied()))?.is_none() {
            return Ok(false);
        }
    }
    Ok(!case.depends_on_data()?)
}

/// A constructor gives a pointer that is used, or is the first to get one of the harness's blocks.
fn is_maker(program: &Program, call: &Call) -> bool {
    let first = call.arguments.first().and_then(|it| it.statement());
    let block = first.filter(|it| program.block_size(*it).is_some());
    let first_user = block.and_then(|block| program.receivers(block).next());
    program.statements.iter().any(|statement| statement.uses(call.index))
        || first_user.is_some_and(|(user, _)| user.index == call.index)
}

fn has_object(Case { program, call, .. }: &Case) -> bool {
    let is_object = |it: usize| match program.statements[it] {
        Statement::Block { .. } => program.receivers(it).count() > 1,
        ref other => matches!(other, Statement::Call { .. } | Statement::Load { .. }),
    };
    call.arguments.iter().filter_map(|it| it.statement()).any(is_object)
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
