//! Overflows of a block whose size was stated, but not in the way that the library means it.

use anyhow::Result;

use super::Ruling;
use super::case::{Argument, Case};
use super::size::{LARGEST, LONGEST_HEADER, is_counted, overflows, resized, smallest_enough};
use crate::project::Rule;
use crate::triage::Grade;
use crate::triage::crash::Crash;
use crate::triage::program::{Program, Statement, Value};
use crate::triage::trace::Trace;

/// An empty buffer, of which the library takes some fixed amount: a length of 0 may stand for a default.
pub fn zero_as_default(case: &Case) -> Result<Option<Ruling>> {
    let Some(block) =
        case.reported_block().filter(|block| case.program.block_size(*block) == Some(0))
    else {
        return Ok(None);
    };
    let is_it = |it: &Argument| it.value == Value::of(block) && is_counted(case, it);
    let Some(argument) = case.arguments_of(case.call).find(is_it) else { return Ok(None) };
    let overflows = |size| overflows(case, case.program, block, size);
    if !overflows(LONGEST_HEADER)? || overflows(LARGEST)? {
        return Ok(None);
    }
    let name = case.describe(case.call, argument.position);
    let reason =
        format!("The harness gave {name} a length of 0, which seems to stand for a default.");
    Ok(Some(Ruling::new(Grade::Unconfirmed, reason)))
}

/// A read past a stated length that grows in step with the data: the length may count characters or samples.
///
/// A forgotten check overshoots by the same amount however long the data is, or without end.
pub fn wider_unit(case: &Case) -> Result<Option<Ruling>> {
    const FEW_COPIES: usize = 32;
    const GROWTH: u64 = 8;
    let Some(block) = case.reported_block().filter(|_| !case.crash.is_write) else {
        return Ok(None);
    };
    let Statement::Block { content, size, .. } = &case.program.statements[block] else {
        return Ok(None);
    };
    let is_length = |it: &Argument| it.integer() == Some(content.len() as i64);
    let is_passed = case.call.arguments.contains(&Value::of(block));
    let Some(length) = case.arguments_of(case.call).find(is_length).filter(|_| is_passed) else {
        return Ok(None);
    };
    let repeated = |copies| case.with_data(block, content.len(), &content.repeat(copies));
    // What follows the data is more of it, since zeros would end a string.
    let overshoots = |program: &Program, excess: u64| {
        let mut program = program.clone();
        let size = program.block_size(block).unwrap_or(0) + excess;
        let content = content.iter().copied().cycle().take(size as usize).collect();
        program.statements[block] = Statement::Block { size, is_guessed: false, content };
        overflows(case, &program, block, size)
    };
    let few = repeated(FEW_COPIES);
    if *size != content.len() as u64
        || !overshoots(&few, LONGEST_HEADER)?
        || overshoots(&few, LARGEST)?
    {
        return Ok(None);
    }
    let excess = smallest_enough(LONGEST_HEADER, |excess| Ok(!overshoots(&few, excess)?))?;
    let many = repeated(FEW_COPIES * GROWTH as usize);
    if !overshoots(&many, excess * (GROWTH - 2))? || overshoots(&many, excess * (GROWTH + 2))? {
        return Ok(None);
    }
    let name = case.describe(case.call, length.position);
    let reason = format!("The library seems to count {name} in units larger than a byte.");
    Ok(Some(Ruling::new(Grade::Unconfirmed, reason)))
}

/// An access at a fixed distance before a struct, which the library takes for a member of a larger one.
///
/// The report cannot tell, since it names whichever block is nearest.
pub fn embedded(case: &Case) -> Result<Option<Ruling>> {
    const FARTHEST: u64 = 2048;
    for argument in case.arguments_of(case.call) {
        let Some(block) = argument.value.statement() else { continue };
        let Some((record, _)) = case.record_in(block) else { continue };
        let distance = |crash: &Crash, trace: &Trace| {
            let distance = trace.values.get(block)?.checked_sub(crash.address?)?;
            (1..=FARTHEST).contains(&distance).then_some(distance)
        };
        let Some(before) = distance(case.crash, case.trace) else { continue };
        // A larger block lies elsewhere, so a mere neighbour of it stays behind.
        let run = case.lab.replay(&resized(case.program, block, LARGEST))?;
        if run.crash.is_some_and(|crash| distance(&crash, &run.trace) == Some(before))
            && !case.depends_on_data()?
        {
            let reason = format!(
                "The harness made a `{}`, which the library takes for a member of a larger struct.",
                record.spelling
            );
            let ruling = Ruling::new(Grade::Unconfirmed, reason);
            return Ok(Some(ruling.teaching(case.call.function, Rule::Avoid)));
        }
    }
    Ok(None)
}
