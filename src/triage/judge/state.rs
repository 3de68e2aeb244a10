//! Assertions on arguments, and crashes that come from the state that the harness set up.

use anyhow::Result;
use heck::ToSnakeCase;

use super::Ruling;
use super::case::{Argument, Case, SUSPECTS};
use super::range::{fine_range, out_of_range};
use crate::api::{ConstantValue, Function, Kind};
use crate::pattern::pattern;
use crate::project::Rule;
use crate::triage::Grade;
use crate::triage::cause::source_line;
use crate::triage::crash::Class;
use crate::triage::program::{Program, Statement, Value};

/// Whether the crash is in the public function or just below it, where preconditions are checked.
pub fn is_precondition_depth(case: &Case) -> bool {
    case.crash.stack.frames.len() <= 2
}

/// An assertion that the data can decide is the library's bug. One that it cannot is a precondition.
pub fn assertion(case: &Case) -> Result<Option<Ruling>> {
    let Some(site) = case.crash.site() else { return Ok(None) };
    let line = source_line(site, &case.lab.triage.model.library.root);
    if !line.as_ref().is_some_and(|line| is_about_a_number(case, line)) && case.depends_on_data()? {
        return Ok(None);
    }
    let check = line
        .map_or_else(|| "a check".to_owned(), |line| format!("`{}`", line.trim_end_matches(';')));
    // An earlier assertion would keep ours from being reached, which is not getting past it.
    let gets_past = |program: &Program| -> Result<bool> {
        Ok(case.lab.replay(program)?.crash.is_none_or(|crash| {
            let is_later =
                crash.site().is_some_and(|it| it.function == site.function && it.line > site.line);
            crash.class() != Class::Abort || is_later
        }))
    };
    let grade = if is_precondition_depth(case) { Grade::Misuse } else { Grade::Unconfirmed };
    let function = case.call.function;

    let same_object = case.call.arguments.first().filter(|it| it.statement().is_some());
    let earlier = case.program.calls().filter(|it| {
        it.index < case.call.index && it.function == function && it.arguments.first() == same_object
    });
    let once = case.program.without(earlier.map(|it| it.index));
    if once != *case.program && once.calls().any(|it| it.function == function) && gets_past(&once)?
    {
        let reason =
            format!("The harness called `{function}` twice on one object, which {check} forbids.");
        return Ok(Some(Ruling::new(grade, reason).teaching(function, Rule::Once)));
    }
    let own = case.arguments_of(case.call).filter_map(|it| Some((it, it.integer()?)));
    let others = case.free_integers().filter(|(it, _)| it.call.index != case.call.index);
    for (argument, value) in own.chain(others.take(4)) {
        if let Some(range) =
            fine_range(&argument, value, |it| gets_past(&case.with(&argument, it as u64)))?
        {
            let why = format!("which fails {check} whatever the data");
            return Ok(Some(Ruling { grade, ..out_of_range(case, &argument, range, &why) }));
        }
    }
    let reason = format!(
        "After these calls `{function}` fails {check} whatever the data, so that looks like a precondition."
    );
    let ruling = Ruling::new(grade, reason);
    // A check far below may guard one order of calls in a function that is otherwise worth calling.
    Ok(Some(if grade == Grade::Misuse { ruling.teaching(function, Rule::Avoid) } else { ruling }))
}

/// Whether the public function itself asserts, and names an integer that the harness chose freely.
fn is_about_a_number(case: &Case, line: &str) -> bool {
    let Some(function) = case.api.function(case.call.function) else { return false };
    let is_named = |(argument, _): (Argument, i64)| {
        let name = &function.signature.parameters[argument.position].name;
        pattern!(r"[.>]?\w+").find_iter(line).any(|word| word.as_str() == name)
    };
    case.crash.stack.frames.len() == 1
        && case.free_integers().filter(|(it, _)| it.call.index == case.call.index).any(is_named)
}

/// A crash that needs nothing but the numbers that the harness put in a struct.
pub fn filled_fields(case: &Case) -> Result<Option<Ruling>> {
    for block in (0..case.program.statements.len()).rev() {
        let Some((record, _)) = case.record_in(block) else { continue };
        let mut blank = case.program.clone();
        for (index, statement) in blank.statements.iter_mut().enumerate() {
            match statement {
                Statement::Block { content, .. } if index == block => content.fill(0),
                Statement::Write { at, bytes } if at.statement() == Some(block) => bytes.fill(0),
                _ => {}
            }
        }
        if blank != *case.program
            && case.recurrence(&blank)?.is_none()
            && !case.depends_on_data()?
        {
            let reason = format!(
                "It depends on the values that the harness chose for the fields of `{}`, and not on the data.",
                record.spelling
            );
            return Ok(Some(Ruling::new(Grade::Unconfirmed, reason)));
        }
    }
    Ok(None)
}

/// A crash that needs the block which the harness made up as a `void *` for callbacks.
pub fn user_data(case: &Case) -> Result<Option<Ruling>> {
    let is_made_up = |it: &Argument| {
        let block = it.value.statement().map(|block| &case.program.statements[block]);
        it.ty.pointee().is_some_and(|pointee| pointee.kind == Kind::Void)
            && matches!(block, Some(Statement::Block { is_guessed: true, .. }))
    };
    for argument in case.arguments().filter(is_made_up).take(SUSPECTS) {
        let name = case.describe(argument.call, argument.position);
        let is_named_so =
            pattern!(r"(?i)^`\w*(user|opaque|ctx|context|cookie|closure|priv|lock|mutex)")
                .is_match(&name);
        if is_named_so && case.recurrence(&case.with(&argument, 0))?.is_none() {
            let reason = format!(
                "It needs the memory that the harness made up for {name}, which the library seems to take for an object."
            );
            let ruling = Ruling::new(Grade::Unconfirmed, reason);
            // A function that only stores it is no loss.
            let is_setter =
                argument.call.arguments.len() == 2 && argument.call.index != case.call.index;
            return Ok(Some(if is_setter {
                ruling.teaching(argument.call.function, Rule::Avoid)
            } else {
                ruling
            }));
        }
    }
    Ok(None)
}

/// A crash at the door of a function whose comment warns of crashes.
pub fn documented(case: &Case) -> Result<Option<Ruling>> {
    let function = case.api.function(case.call.function).filter(|_| is_precondition_depth(case));
    let warning = pattern!(
        r"(?i)[@\\]warning\b[^.]*\b(?:must|have to|has to)\b[^.]*|[^.]*\b(?:crash|undefined behaviou?r|is undefined)[^.]*"
    );
    Ok(function.and_then(|it| warning.find(&it.comment)).map(|found| {
        let words = Vec::from_iter(found.as_str().split_whitespace().filter(|it| *it != "*"));
        let reason = format!("The header warns of `{}`: {}.", case.call.function, words.join(" "));
        Ruling::new(Grade::Unconfirmed, reason)
    }))
}

/// A struct that the harness made up, though the library has a function to initialize it.
pub fn uninitialized(case: &Case) -> Result<Option<Ruling>> {
    for block in (0..case.program.statements.len()).rev() {
        let Some((record, user)) = case.record_in(block) else { continue };
        let takes_it = |function: &&Function| {
            let first = function.signature.parameters.first().and_then(|it| it.ty.pointee());
            let taken =
                first.filter(|it| !it.is_const).and_then(|it| case.api.records.get(it.record()?));
            taken.is_some_and(|it| it.spelling == record.spelling)
        };
        let initializers = case.api.functions.iter().filter(|it| is_initializer_name(&it.name));
        let initializer =
            initializers.filter(takes_it).min_by_key(|it| it.signature.parameters.len());
        let Some(Function { name, signature, .. }) = initializer else { continue };
        let is_given_to =
            |index| case.program.receivers(block).any(|(call, _)| call.index == index);
        if case.program.receivers(block).any(|(call, _)| is_initializer_name(call.function)) {
            continue;
        }
        let reason = format!(
            "The harness gave `{}` a `{}` that had not been through `{name}`",
            user.function, record.spelling
        );
        if signature.parameters.len() == 1 {
            let call =
                Statement::Call { function: name.clone(), arguments: vec![Value::of(block)] };
            let run = case.lab.replay(&case.program.with_inserted(block + 1, call))?;
            if run.crash.is_some_and(|it| it.is_same_as(case.crash)) {
                continue;
            }
            if !run.trace.lacks_a_name && !case.depends_on_data()? {
                return Ok(Some(Ruling::new(
                    Grade::Misuse,
                    reason + "; after that call it does not crash there.",
                )));
            }
        } else if !is_given_to(case.call.index) || case.depends_on_data()? {
            continue;
        }
        return Ok(Some(Ruling::new(Grade::Unconfirmed, reason + ".")));
    }
    Ok(None)
}

pub fn is_initializer_name(function: &str) -> bool {
    function.to_snake_case().split('_').any(|word| word.starts_with("init"))
}

/// A crash that needs a flag by which the caller vouches for the data.
pub fn vouching_flag(case: &Case) -> Result<Option<Ruling>> {
    let macros = case.api.constants.iter().filter_map(|constant| match constant.value {
        ConstantValue::Int(value) => Some((&constant.name, value)),
        _ => None,
    });
    let variants =
        case.api.enums.values().flat_map(|it| &it.variants).map(|(name, value)| (name, *value));
    let vouches =
        pattern!(r"(?i)(NULL?|ZERO)_?TERM|NO_?(\w+_)?(CHECK|VALIDAT)(S|E|ION)?$|UNCHECKED|TRUSTED");
    for (name, flag) in macros
        .chain(variants)
        .filter(|(name, flag)| flag.count_ones() == 1 && vouches.is_match(name))
    {
        let holders = case
            .free_integers()
            .filter(|(_, value)| value & flag != 0)
            .map(|(it, value)| (it, value & !flag));
        for (argument, without) in holders.filter(|(it, _)| is_flag_set(case, it)) {
            if case.recurrence(&case.with(&argument, without as u64))?.is_none() {
                let place = case.describe(argument.call, argument.position);
                let reason = format!(
                    "It needs `{name}` in {place}, by which a caller seems to vouch for the data."
                );
                return Ok(Some(Ruling::new(Grade::Unconfirmed, reason)));
            }
        }
    }
    Ok(None)
}

/// Any number has bits, so only a parameter named or typed as options is taken to hold the flag.
fn is_flag_set(case: &Case, argument: &Argument) -> bool {
    let parameter = case
        .api
        .function(argument.call.function)
        .map(|it| &it.signature.parameters[argument.position]);
    matches!(argument.ty.kind, Kind::Enum(_))
        || parameter.is_some_and(|it| {
            it.name.is_empty() || pattern!(r"(?i)opt|flag|mode").is_match(&it.name)
        })
}
