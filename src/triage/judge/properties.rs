//! A broken property is the library's bug if it holds on ordinary data, and more than names say that it should.

use anyhow::{Context, Result};

use super::case::Case;
use super::{Ruling, SURVIVED};
use crate::claims::{self, Constraint, Source};
use crate::project::{Model, Rule};
use crate::triage::crash::Class;
use crate::triage::finding::{Grade, Reach};
use crate::triage::lab::Lab;
use crate::triage::program::{Program, Statement, Value};

/// Prose, and the plainest documents of the commonest syntaxes, so that a parser takes at least one.
const TEXTS: [&str; 7] = [
    "The Quick brown fox, 12 + 34%.  \r\n\tAnd a line <of> \"more\" & 'more'; ",
    "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
    "caf\u{e9} \u{20ac}",
    r#"{"a": [1, 2.5, "b"], "c": null}"#,
    "<a b=\"c\">d</a>",
    "a = 1;\n",
    "a=1\n",
];

/// The calls of a check on ordinary data, with its usual setting.
pub fn on_ordinary_data(model: &Model, check: &str) -> Program {
    let setting = model.claims(check).iter().find_map(|it| match it.constraint {
        Constraint::Usually(usual) => Some(Value::Number(usual as u64)),
        _ => None,
    });
    // The zero comes last, since a function that takes a string stops there.
    let every_byte = Vec::from_iter((0..=u8::MAX).rev());
    let mut statements = Vec::new();
    for content in TEXTS.map(Vec::from).into_iter().chain([every_byte]) {
        let size = content.len() as u64;
        let arguments =
            [Value::of(statements.len()), Value::Number(size)].into_iter().chain(setting).collect();
        statements.push(Statement::Block { size, is_guessed: false, content });
        statements.push(Statement::Call { function: check.into(), arguments });
    }
    Program { statements }
}

/// `None` if the crash is in a check that holds, and so is to be judged like any other.
pub fn judge(lab: &Lab, case: &Case) -> Result<Option<Ruling>> {
    let check = case.call.function;
    let (_, _, claim) =
        claims::property(case.claims(case.call)).context("only a check breaks a property")?;
    let ordinary = lab.replay(&on_ordinary_data(case.model, check))?;
    let statement = case.api.function(check).map_or("", |it| &it.comment);
    let ruling =
        |grade, rule, reason: String| Ruling::new(grade, rule, reason, case.crash, case.trace);
    let is_wrong = case.crash.class() == Class::Wrong;
    let is_users = claim.source == Source::User;
    let basis = format!("It rests on {}: {}.", claim.source.name(), claim.evidence);
    Ok(Some(match ordinary.crash {
        Some(_) if !is_users => Ruling {
            blame: Some(format!("no-property {check}")),
            lesson: Some((check.into(), Rule::Avoid)),
            ..ruling(
                Grade::Misuse,
                "no-property",
                format!("This does not hold even on ordinary data: {statement}"),
            )
        },
        _ if !is_wrong => return Ok(None),
        _ if claim.source == Source::Guess => ruling(
            Grade::Unconfirmed,
            "guessed-property",
            format!(
                "{statement} That holds on ordinary data, but only the names say that it should; `[[properties]]` in intelligen.toml can settle it."
            ),
        ),
        _ if !is_users && ordinary.trace.results.values().all(|it| *it as i32 == 0) => ruling(
            Grade::Unconfirmed,
            "guessed-property",
            format!(
                "{statement} {basis} But the library takes none of the ordinary data that it was tried on; `[[properties]]` in intelligen.toml can settle it."
            ),
        ),
        _ => Ruling {
            reach: Some(Reach::Data),
            ..ruling(
                Grade::Confirmed,
                SURVIVED,
                format!("This does not hold here: {statement} {basis}"),
            )
        },
    }))
}
