//! Assertions on arguments, and crashes that come from the state that the harness set up.

use anyhow::Result;

use super::Ruling;
use super::case::Case;
use super::range::{fine_range, out_of_range};
use crate::project::Rule;
use crate::triage::Grade;
use crate::triage::cause::source_line;
use crate::triage::crash::Class;
use crate::triage::program::{Program, Statement};

/// Whether the crash is in the public function or just below it, where preconditions are checked.
pub fn is_precondition_depth(case: &Case) -> bool {
    case.crash.stack.frames.len() <= 2
}

/// An assertion that the data can decide is the library's bug. One that it cannot is a precondition.
pub fn assertion(case: &Case) -> Result<Option<Ruling>> {
    let Some(site) = case.crash.site() else { return Ok(None) };
    if case.depends_on_data()? {
        return Ok(None);
    }
    let line = source_line(site, &case.lab.triage.model.library.root);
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
