//! Null pointers that the harness passed, or left in a struct of its own.

use anyhow::Result;

use super::Ruling;
use super::case::{Argument, Case, SUSPECTS};
use super::state::is_precondition_depth;
use crate::api::Type;
use crate::project::Rule;
use crate::triage::Grade;
use crate::triage::crash::{Class, NEAR_NULL};
use crate::triage::lab::Run;
use crate::triage::program::{Call, Program, Statement, Value};

/// Stands in for a null pointer. Nothing is mapped there, so a fault next to it can come from nowhere else.
const MARKER: u64 = 0x1000_0000;
/// The size of a stand-in for an object of unknown size.
const STAND_IN_BYTES: u64 = 4096;

fn nulls<'a>(case: &Case<'a>) -> Vec<Argument<'a>> {
    let is_null = |argument: &Argument| argument.ty.is_pointer() && argument.value == Value::NULL;
    case.arguments().filter(is_null).take(SUSPECTS).collect()
}

fn not_null(case: &Case, argument: &Argument, evidence: &str) -> Ruling {
    let name = case.describe(argument.call, argument.position);
    Ruling::new(Grade::Misuse, format!("The harness passed NULL as {name}, {evidence}."))
        .teaching(argument.call.function, Rule::NotNull { parameter: argument.position })
}

fn follows_marker(case: &Case, program: &Program) -> Result<bool> {
    let address = case.recurrence(program)?.and_then(|crash| crash.address);
    Ok(address.is_some_and(|address| address.abs_diff(MARKER) < NEAR_NULL))
}

pub fn dereferenced(case: &Case) -> Result<Option<Ruling>> {
    if case.crash.address.is_none_or(|address| address >= NEAR_NULL) {
        return Ok(None);
    }

    let nulls = nulls(case);
    for argument in &nulls {
        if follows_marker(case, &case.with(argument, MARKER))? {
            return Ok(Some(not_null(
                case,
                argument,
                "and the faulty address follows that pointer",
            )));
        }
    }
    for (field, user, program) in marked_fields(case) {
        if follows_marker(case, &program)? {
            let reason = format!(
                "The harness left {field} NULL when it called `{user}`, and the faulty address follows that field."
            );
            return Ok(Some(Ruling::new(Grade::Misuse, reason).teaching(user, Rule::Avoid)));
        }
    }
    // The marker proves nothing where the library looks at the pointer on an earlier line, too.
    for argument in nulls.iter().filter(|it| it.call.index == case.call.index) {
        let is_needed = match argument.ty.callback() {
            Some(_) => case
                .lab
                .replay(&case.with(argument, MARKER))?
                .crash
                .is_some_and(|it| it.address == Some(MARKER)),
            None => case.passes(&with_stand_in(case, argument))?,
        };
        if is_needed && (is_only_input(case, argument) || !case.depends_on_data()?) {
            let mut ruling =
                not_null(case, argument, "which it checks in some places but not here");
            ruling.grade = Grade::Unconfirmed;
            return Ok(Some(ruling));
        }
    }
    stored(case, &nulls)
}

/// Whether the call gets no bytes but these, so that any data it depends on has only shaped its objects.
fn is_only_input(case: &Case, argument: &Argument) -> bool {
    let is_block = |it: &Value| it.statement().and_then(|it| case.program.block_size(it)).is_some();
    argument.ty.pointee().is_some_and(|it| it.is_const && it.size == Some(1))
        && !case.call.arguments.iter().any(is_block)
}

/// A null object that an earlier call kept for this one. A freed block in its place shows who uses it.
fn stored(case: &Case, nulls: &[Argument]) -> Result<Option<Ruling>> {
    let is_object = |it: &&Argument| it.ty.pointee().is_some_and(|it| it.record().is_some());
    for argument in nulls.iter().filter(|it| it.call.index != case.call.index).filter(is_object) {
        let stand_in = argument.call.index;
        let release = Statement::Release { block: Value::of(stand_in) };
        let program = with_stand_in(case, argument).with_inserted(case.call.index + 1, release);
        let Run { crash, trace } = case.lab.replay(&program)?;
        let freed = crash.filter(|it| it.class() == Class::Lifetime).and_then(|it| it.region);
        if freed.is_some_and(|it| trace.values.get(stand_in) == Some(&it.start)) {
            let evidence = format!("which the library keeps and `{}` uses", case.call.function);
            return Ok(Some(Ruling {
                grade: Grade::Unconfirmed,
                ..not_null(case, argument, &evidence)
            }));
        }
    }
    Ok(None)
}

/// A public member that is still null in a copy of nothing. The caller may be meant to fill it in.
pub fn blank_member(case: &Case) -> Result<Option<Ruling>> {
    let Case { program, call, .. } = *case;
    if case.crash.address.is_none_or(|address| address >= NEAR_NULL)
        || program.fails_an_allocation()
    {
        return Ok(None);
    }
    for argument in case.arguments_of(call) {
        let maker = argument.value.statement().and_then(|it| program.call(it));
        let record = argument.ty.pointee().and_then(|it| case.api.records.get(it.record()?));
        let has_template = |maker: &Call| {
            case.arguments_of(*maker).any(|it| {
                it.value == Value::NULL
                    && it.ty.pointee().and_then(Type::record)
                        == argument.ty.pointee().and_then(Type::record)
            })
        };
        let Some((maker, record)) = maker.filter(has_template).zip(record) else { continue };
        for field in record.fields.iter().filter(|it| it.ty.is_pointer()).take(SUSPECTS) {
            let at = Value::Reference { statement: maker.index, offset: field.offset_bits / 8 };
            let marked = program
                .with_inserted(call.index, Statement::Store { at, pointer: Value::Number(MARKER) });
            if follows_marker(case, &marked)? {
                let reason = format!(
                    "`{}` had no object to copy, so the caller may be meant to set `{}` of its result.",
                    maker.function, field.name
                );
                return Ok(Some(Ruling::new(Grade::Unconfirmed, reason)));
            }
        }
    }
    Ok(None)
}

pub fn asserted(case: &Case) -> Result<Option<Ruling>> {
    for argument in nulls(case).iter().filter(|it| it.call.index == case.call.index) {
        if case
            .recurrence(&with_stand_in(case, argument))?
            .is_none_or(|it| it.kind != case.crash.kind)
            && (is_precondition_depth(case) || !case.depends_on_data()?)
            && case
                .recurrence(&case.with(argument, MARKER))?
                .is_none_or(|it| it.kind != case.crash.kind)
        {
            let evidence =
                "which the library asserts against: any other pointer gets past that line";
            return Ok(Some(not_null(case, argument, evidence)));
        }
    }
    Ok(None)
}

/// With a block of zeros in place of the null pointer.
fn with_stand_in(case: &Case, argument: &Argument) -> Program {
    let size = argument.ty.pointee().and_then(|it| it.size).unwrap_or(0).max(STAND_IN_BYTES);
    let block = Statement::Block { size, is_guessed: true, content: Vec::new() };
    let at = argument.call.index;
    case.program.with_inserted(at, block).with_argument(at + 1, argument.position, Value::of(at))
}

/// For each pointer in a struct or slot of the harness's: its name, the function that is given
/// it, and the program in which it starts as the marker. If the library sets it, the marker is gone.
fn marked_fields<'a>(case: &Case<'a>) -> Vec<(String, &'a str, Program)> {
    let mut marked = Vec::new();
    for block in (0..case.program.statements.len()).rev() {
        let mut mark = |name: String, offset: u64, user: Call<'a>| {
            let at = Value::Reference { statement: block, offset };
            let is_set = case.program.statements.iter().any(|it| {
                matches!(it, Statement::Store { at: other, pointer } if *other == at && *pointer != Value::NULL)
            });
            if !is_set && case.program.block_size(block) >= Some(offset + 8) {
                let store = Statement::Store { at, pointer: Value::Number(MARKER) };
                marked.push((name, user.function, case.program.with_inserted(user.index, store)));
            }
        };
        if let Some((record, user)) = case.record_in(block) {
            for field in record.fields.iter().filter(|field| field.ty.is_pointer()) {
                mark(
                    format!("`{}` of `{}`", field.name, record.spelling),
                    field.offset_bits / 8,
                    user,
                );
            }
        } else if let Some(slot) = case.arguments().filter(|it| it.value == Value::of(block)).last()
            && slot.ty.pointee().is_some_and(|it| it.is_pointer())
        {
            mark(
                format!("the pointer in {}", case.describe(slot.call, slot.position)),
                0,
                slot.call,
            );
        }
    }
    marked.truncate(3 * SUSPECTS);
    marked
}
