//! Overflows of a block whose size the library was never told.

use anyhow::Result;

use super::Ruling;
use super::case::{Argument, Case};
use super::range::out_of_range;
use crate::api::{Kind, Type};
use crate::project::Rule;
use crate::triage::Grade;
use crate::triage::program::{Program, Statement, Value};

/// No fixed size is larger.
pub const LARGEST: u64 = 1 << 20;
/// The bound for an integer that turns out to say how much a block must hold.
const SMALL_COUNT: i64 = 64;
/// To read no more than this past the end of any data is to have forgotten a check.
pub const LONGEST_HEADER: u64 = 16;

pub fn too_small(case: &Case) -> Result<Option<Ruling>> {
    let Some(block) = case.reported_block() else { return Ok(None) };
    let Statement::Block { size, is_guessed, .. } = case.program.statements[block] else {
        return Ok(None);
    };
    let Some(argument) = case.arguments().find(|it| it.value == Value::of(block)) else {
        let reason =
            "It overflows a block in a struct or an array, whose size the harness had to guess.";
        let is_guessed = is_guessed || !case.depends_on_data()?;
        return Ok(is_guessed.then(|| Ruling::new(Grade::Unconfirmed, reason)));
    };
    // How an array of pointers ends is the library's own convention.
    let is_list =
        argument.ty.pointee().is_some_and(Type::is_pointer) && !is_counted(case, &argument);
    // A table may have the type of a string, but no string is read far past its terminator whatever it holds.
    let is_table = || {
        Ok::<_, anyhow::Error>(
            !is_counted(case, &argument)
                && overflows(case, case.program, block, size + LONGEST_HEADER)?
                && !overflows(case, case.program, block, LARGEST)?,
        )
    };
    if !is_guessed
        && !is_list
        && (case.depends_on_data()? || !is_assumed(case, &argument, size) && !is_table()?)
    {
        return Ok(None);
    }
    let (function, parameter) = (argument.call.function, argument.position);
    let name = case.describe(argument.call, parameter);
    let overflows = |program: &Program, size: u64| overflows(case, program, block, size);
    let unbounded = |why: &str| {
        let reason = format!("Nothing tells the library the size of {name}, and {why}.");
        Ok(Some(Ruling::new(Grade::Unconfirmed, reason).teaching(function, Rule::Avoid)))
    };

    if is_guessed
        && size > LARGEST
        && case.crash.address > Some(case.trace.values[block])
        && case.depends_on_data()?
    {
        let reason = format!(
            "The data asks for more than the {size} bytes that the harness guessed for {name}."
        );
        return Ok(Some(Ruling::new(Grade::Unconfirmed, reason)));
    }
    let count = driving_count(case, &argument, block)?;
    let program =
        count.map_or_else(|| case.program.clone(), |it| case.with(&it, SMALL_COUNT as u64));
    if overflows(&program, LARGEST)? {
        if let Some(end) = end_of(case, &argument, size)? {
            let end = case.describe(end.call, end.position);
            let reason = format!(
                "The harness passed unrelated blocks as {name} and {end}, which are the two ends of one."
            );
            return Ok(Some(Ruling::new(Grade::Misuse, reason).teaching(function, Rule::Avoid)));
        }
        let is_before_it = case.crash.address < Some(case.trace.values[block]);
        // A struct may be a member of a larger one, which only the library makes.
        let is_struct = argument.ty.pointee().is_some_and(|it| it.record().is_some());
        return if is_guessed || is_struct || !is_before_it {
            unbounded("no size is enough")
        } else {
            Ok(None)
        };
    }
    let bytes = smallest_enough(size, |size| Ok(!overflows(&program, size)?))?;
    let taught_before = case.lab.triage.project.lessons()?.into_iter().filter(|lesson| {
        matches!(lesson.rule, Rule::MinimumSize { parameter: it, bytes } if it == parameter && bytes <= size)
            && lesson.function == function
    });
    let mut grows_with_data = taught_before.count() >= 3;
    for filler in [b'a', 0xff] {
        grows_with_data =
            grows_with_data || overflows(&case.with_other_data(&program, filler, true), bytes)?;
    }
    if grows_with_data {
        return unbounded("how much it needs depends on the data");
    }
    let reason =
        format!("The harness gave {name} {size} bytes, but it needs {bytes} whatever the data");
    let minimum = Rule::MinimumSize { parameter, bytes };
    Ok(Some(match count {
        None => Ruling::new(Grade::Misuse, reason + ".").teaching(function, minimum),
        Some(count) => {
            let name = case.describe(count.call, count.position);
            let range = Rule::Range { parameter: count.position, min: 0, max: SMALL_COUNT };
            Ruling::new(Grade::Misuse, format!("{reason}, when {name} is {SMALL_COUNT}."))
                .teaching(function, minimum)
                .teaching(count.call.function, range)
        }
    }))
}

/// All vast buffers of a harness are the same memory, which the library may not expect.
pub fn shared_room(case: &Case) -> Result<Option<Ruling>> {
    let Case { program, call, .. } = *case;
    let leads_to = |argument: Value, block: usize| {
        let holds = |it: &Statement| matches!(it, Statement::Store { at, pointer } if at.statement() == argument.statement() && pointer.statement() == Some(block));
        argument.statement() == Some(block) || program.statements.iter().any(holds)
    };
    let mut vast = (0..call.index).filter(|block| program.block_size(*block) > Some(LARGEST));
    let is_shared =
        vast.any(|block| call.arguments.iter().filter(|it| leads_to(**it, block)).count() > 1);
    let reason = format!("The harness gave `{}` the same memory as two arguments.", call.function);
    Ok(is_shared.then(|| Ruling::new(Grade::Unconfirmed, reason)))
}

/// A mapped file that is shorter than the harness said.
pub fn short_file(case: &Case) -> Result<Option<Ruling>> {
    let is_file = |it: &Value| {
        it.statement()
            .is_some_and(|it| matches!(case.program.statements[it], Statement::File { .. }))
    };
    let beside_a_file = case
        .free_integers()
        .filter(|(it, value)| *value != 0 && it.call.arguments.iter().any(is_file));
    for (argument, _) in beside_a_file.filter(|_| case.crash.kind == "bus") {
        if case.recurrence(&case.with(&argument, 0))?.is_none() {
            return Ok(Some(out_of_range(
                case,
                &argument,
                (0, 0),
                "which lies beyond the end of the file",
            )));
        }
    }
    Ok(None)
}

/// Whether only its type made the harness take this for one element or for a string: no argument gives its length.
fn is_assumed(case: &Case, argument: &Argument, size: u64) -> bool {
    let Some(pointee) = argument.ty.pointee() else { return false };
    let has_larger_count =
        siblings(case, argument).any(|it| it.integer().is_some_and(|it| it as u64 > size));
    let is_one_element = pointee.size == Some(size);
    let is_read_as_text = pointee.kind == Kind::Char && !case.crash.is_write;
    !is_counted(case, argument)
        && (has_larger_count || (!is_read_as_text && (is_one_element || pointee.size <= Some(1))))
}

fn siblings<'a>(case: &Case<'a>, argument: &Argument<'a>) -> impl Iterator<Item = Argument<'a>> {
    case.arguments_of(argument.call).filter(|it| it.position != argument.position)
}

pub fn is_counted(case: &Case, argument: &Argument) -> bool {
    siblings(case, argument).any(|sibling| {
        let points_into_it = sibling.value.statement() == argument.value.statement();
        let count = sibling.integer().or_else(|| integer_behind(case, &sibling));
        points_into_it || count.is_some_and(|count| case.counts(count, argument))
    })
}

/// The argument that the library runs up to, if it gets through once that is the end of the block.
fn end_of<'a>(case: &Case<'a>, begin: &Argument<'a>, size: u64) -> Result<Option<Argument<'a>>> {
    let Some(block) = begin.value.statement() else { return Ok(None) };
    let is_alike = |it: &Argument| it.position != begin.position && it.ty.kind == begin.ty.kind;
    for end in case.arguments_of(begin.call).filter(is_alike) {
        let limit = Value::Reference { statement: block, offset: size };
        if case.passes(&case.program.with_argument(begin.call.index, end.position, limit))? {
            return Ok(Some(end));
        }
    }
    Ok(None)
}

/// The value of an integer passed by pointer.
fn integer_behind(case: &Case, argument: &Argument) -> Option<i64> {
    argument.ty.pointee().filter(|it| it.is_integer() && it.size > Some(1))?;
    let block = argument.value.statement()?;
    let bytes = case.program.statements[..argument.call.index].iter().enumerate().rev().find_map(
        |(index, it)| match it {
            Statement::Block { content, .. } if index == block => Some(content),
            Statement::Write { at, bytes } if *at == argument.value => Some(bytes),
            _ => None,
        },
    )?;
    Some(bytes.iter().take(8).rev().fold(0, |value, &byte| value << 8 | i64::from(byte)))
}

/// An integer beside the block that, when large, makes it overflow however large it is.
fn driving_count<'a>(
    case: &Case<'a>,
    block_argument: &Argument,
    block: usize,
) -> Result<Option<Argument<'a>>> {
    for (count, _) in
        case.free_integers().filter(|(it, _)| it.call.index == block_argument.call.index)
    {
        let overflows_with =
            |value: u64| overflows(case, &case.with(&count, value), block, LARGEST / 16);
        if count.ty.size >= Some(4)
            && overflows_with(LARGEST)?
            && !overflows_with(SMALL_COUNT as u64)?
        {
            return Ok(Some(count));
        }
    }
    Ok(None)
}

/// Whether `program` still overflows the block, on any line, when that has this size.
pub fn overflows(case: &Case, program: &Program, block: usize, new_size: u64) -> Result<bool> {
    let program = resized(program, block, new_size);
    Ok(case.lab.replay(&program)?.crash.is_some_and(|crash| match &crash.region {
        Some(region) => region.end - region.start == new_size,
        None => !crash.class().is_resource() && crash.is_at_site_of(case.crash),
    }))
}

pub fn resized(program: &Program, block: usize, new_size: u64) -> Program {
    let mut program = program.clone();
    if let Statement::Block { size, content, .. } = &mut program.statements[block] {
        *size = new_size;
        content.truncate(new_size as usize);
    }
    program
}

/// `LARGEST` is known to be enough.
pub fn smallest_enough(
    mut too_small: u64,
    mut is_enough: impl FnMut(u64) -> Result<bool>,
) -> Result<u64> {
    let mut enough = (too_small * 4).max(64);
    while enough < LARGEST && !is_enough(enough)? {
        (too_small, enough) = (enough, enough * 4);
    }
    while enough - too_small > 1 {
        let middle = too_small.midpoint(enough);
        *(if is_enough(middle)? { &mut enough } else { &mut too_small }) = middle;
    }
    Ok(enough)
}
