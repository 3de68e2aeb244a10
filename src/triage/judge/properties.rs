//! A broken property is the library's bug if it holds on ordinary data, and more than names say that it should.

use anyhow::{Context, Result};

use super::case::Case;
use super::{Ruling, SURVIVED};
use crate::claims::{self, Constraint, Source};
use crate::project::{Model, Rule};
use crate::triage::crash::Class;
use crate::triage::finding::{Grade, Reach};
use crate::triage::lab::{Lab, Run};
use crate::triage::program::{Program, Statement, Value};

/// The rule of a check that fails on ordinary data.
pub const NO_PROPERTY: &str = "no-property";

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

/// Whether the library took any of the data.
pub fn has_checked(run: &Run) -> bool {
    run.trace.results.values().any(|it| *it != 0)
}

/// Whether it is a write past the check's own block, for a function that is not told its size.
fn overflows_guessed_room(case: &Case, functions: &[String]) -> bool {
    let mut claims = functions.iter().flat_map(|it| case.model.claims(it));
    case.crash.class() == Class::Access
        && case.crash.is_write
        && case.crash.allocated.as_ref().is_some_and(|it| it.frames.is_empty())
        && claims.any(|it| it.constraint == Constraint::UnknownSize)
}

/// `None` if the crash is in a check that holds, and so is to be judged like any other.
pub fn judge(lab: &Lab, case: &Case) -> Result<Option<Ruling>> {
    let check = case.call.function;
    let (_, functions, claim) =
        claims::property(case.claims(case.call)).context("only a check breaks a property")?;
    let ordinary = lab.replay(&on_ordinary_data(case.model, check))?;
    let statement = case.api.function(check).map_or("", |it| &it.comment);
    let ruling =
        |grade, rule, reason: String| Ruling::new(grade, rule, reason, case.crash, case.trace);
    let is_wrong = case.crash.class() == Class::Wrong;
    let is_settled =
        claim.source == Source::User || lab.triage.project.established()?.contains(check);
    let basis = format!("It rests on {}: {}.", claim.source.name(), claim.evidence);
    Ok(Some(match &ordinary.crash {
        Some(crash) if !is_settled => {
            let (grade, reason) = match crash.class() {
                Class::Wrong => (
                    Grade::Misuse,
                    format!("This does not hold even on ordinary data: {statement}"),
                ),
                _ => (
                    Grade::Unconfirmed,
                    format!(
                        "The check crashes even on ordinary data, so it may call the functions wrongly: {statement}"
                    ),
                ),
            };
            Ruling {
                blame: Some(format!("{NO_PROPERTY} {check}")),
                lesson: Some((check.into(), Rule::Avoid)),
                ..ruling(grade, NO_PROPERTY, reason)
            }
        }
        _ if overflows_guessed_room(case, functions) => Ruling {
            blame: Some(format!("guessed-size {check}")),
            ..ruling(
                Grade::Unconfirmed,
                "guessed-size",
                "The check guessed how much room the output needs, and the library goes past it."
                    .into(),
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
        _ if !is_settled && !has_checked(&ordinary) => ruling(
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
