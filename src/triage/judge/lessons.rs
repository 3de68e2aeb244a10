//! What a blamed guess teaches: as narrow a rule as keeps the harness from making it again.

use anyhow::Result;

use super::case::Argument;
use super::draft::Draft;
use super::guesses::{Guess, LARGEST_SIZE, Teaching};
use super::trial::{Outcome, Trial};
use crate::project::Rule;
use crate::triage::crash::Class;
use crate::triage::program::Value;
use crate::triage::source::names_a_local;

/// A size or count up to this costs neither much time nor much memory.
pub const MODEST: i64 = 4096;
/// Up to here every value is tried, since redzones are narrow and sets of values have gaps.
const DENSE: i64 = 8;

/// The rule, and what the search for it has shown.
pub fn teach(trial: &Trial, guess: &Guess, base: &Draft) -> Result<Option<(Rule, String)>> {
    let found = match &guess.lesson {
        Teaching::Nothing => None,
        Teaching::Patience => return Ok(None),
        Teaching::Rule(rule) => Some((rule.clone(), String::new())),
        Teaching::Range(number) => bound(trial, number, base)?,
        Teaching::Size(argument, block) => match size(trial, *block, base)? {
            Some(bytes) => Some((
                Rule::MinimumSize { parameter: argument.position, bytes },
                format!("{bytes} bytes are enough for these calls"),
            )),
            None => smaller_count(trial, argument, base)?,
        },
    };
    if found.is_some() {
        return Ok(found);
    }
    // The last resort: the plainest use of the function crashes, and nothing narrower would help.
    let case = &trial.case;
    let makers = case.makers();
    let is_plainest = guess.function == case.call.function
        && case.program.calls().all(|it| it.index == case.call.index || makers.contains(&it.index));
    // A known assertion only ends its input, so the fuzzer can look for arguments and states that meet it.
    let may_be_met = case.crash.kind == "assertion-failure"
        && case.crash.site().is_some_and(|it| names_a_local(it, &case.model.library.root))
        && (case.takes_data(case.call.index)
            || case
                .arguments_of(case.call)
                .any(|it| it.integer().is_some() || it.kind().is_some()));
    // A leak is reported once, and ends no input.
    let costs_nothing = case.crash.class() == Class::Leak;
    let is_hopeless = is_plainest
        && guess.repairs.is_empty()
        && !may_be_met
        && !costs_nothing
        && !trial.needs_data()?;
    Ok(is_hopeless.then(|| (Rule::Avoid, String::new())))
}

fn bound(trial: &Trial, number: &Argument, base: &Draft) -> Result<Option<(Rule, String)>> {
    Ok(range(trial, number, base)?.map(|(min, max)| {
        (
            Rule::Range { parameter: number.position, min, max },
            format!("{min} to {max} get through"),
        )
    }))
}

/// No block is large enough for every count of frames or rows, so the count must give way.
fn smaller_count(trial: &Trial, buffer: &Argument, base: &Draft) -> Result<Option<(Rule, String)>> {
    let numbers = trial.case.arguments_of(buffer.call).filter(|it| it.integer() > Some(DENSE));
    let Some(count) = numbers.filter(|it| !it.is_length()).max_by_key(Argument::integer) else {
        return Ok(None);
    };
    let place = trial.case.describe(&count);
    Ok(bound(trial, &count, base)?.map(|(rule, shown)| (rule, format!("{shown} as {place}"))))
}

fn range(trial: &Trial, number: &Argument, base: &Draft) -> Result<Option<(i64, i64)>> {
    if trial.case.crash.class() == Class::Exhaustion {
        // Every wrong try would cost a whole timeout.
        return Ok(Some((0, MODEST)));
    }
    let Some(bad) = number.integer() else { return Ok(None) };
    let is_access = trial.case.crash.class() == Class::Access;
    let mut is_fine = |value: i64| {
        let mut draft = base.clone();
        draft.set_argument(number.call.index, number.position, Value::Number(value as u64));
        // A negative index may well land in other live memory.
        Ok(!(is_access && value < 0) && matches!(trial.replay(&draft)?, Outcome::Passes))
    };
    let bits = 8 * number.ty.size.unwrap_or(8).clamp(1, 8) as u32;
    let (lowest, highest) = match number.ty.is_signed() {
        true => (i64::MIN >> (64 - bits), i64::MAX >> (64 - bits)),
        false => (0, (u64::MAX >> (64 - bits)).try_into().unwrap_or(i64::MAX)),
    };
    // Beyond this a try could take as long as the number is large.
    let (lowest, highest) = (lowest.max(-MODEST), highest.min(16 * MODEST));
    for start in [1, 0, 8, 64, MODEST].into_iter().filter(|&it| it != bad && it <= highest) {
        if is_fine(start)? {
            let low = if bad < start { lowest.max(bad + 1) } else { lowest };
            let high = if bad > start { highest.min(bad - 1) } else { highest };
            return Ok(Some((edge(start, low, &mut is_fine)?, edge(start, high, &mut is_fine)?)));
        }
    }
    Ok(None)
}

/// The last fine value on the way from `start` to `limit`, by ever longer steps and then by halving.
fn edge(start: i64, limit: i64, is_fine: &mut impl FnMut(i64) -> Result<bool>) -> Result<i64> {
    let mut fine = start;
    let mut bad = loop {
        if fine == limit {
            return Ok(fine);
        }
        let step = if fine.abs() < DENSE { 1 } else { fine.abs() * fine.abs().min(255) / 4 };
        let next = fine + (limit - fine).clamp(-step, step);
        if !is_fine(next)? {
            break next;
        }
        fine = next;
    };
    while (bad - fine).abs() > 1 {
        let middle = (fine + bad) / 2;
        *(if is_fine(middle)? { &mut fine } else { &mut bad }) = middle;
    }
    Ok(fine)
}

/// The least size at which the library stays within the block.
fn size(trial: &Trial, block: usize, base: &Draft) -> Result<Option<u64>> {
    let is_enough = |size: u64| {
        let mut draft = base.clone();
        draft.resize(block, size);
        let outcome = trial.replay(&draft)?;
        anyhow::Ok(outcome.crash().is_none_or(|crash| match &crash.region {
            Some(region) => region.end - region.start != size,
            None => !crash.is_at_site_of(trial.case.crash),
        }))
    };
    let mut too_small = trial.case.program.block_size(block).unwrap_or(0);
    if too_small >= LARGEST_SIZE || !is_enough(LARGEST_SIZE)? {
        return Ok(None);
    }
    let mut enough = (too_small * 4).clamp(64, LARGEST_SIZE);
    while enough < LARGEST_SIZE && !is_enough(enough)? {
        (too_small, enough) = (enough, enough * 4);
    }
    while enough - too_small > 1 {
        let middle = too_small.midpoint(enough);
        *(if is_enough(middle)? { &mut enough } else { &mut too_small }) = middle;
    }
    Ok(Some(enough))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_every_edge_exactly_and_in_few_tries() {
        for last in 1..3000 {
            let mut tries = 0;
            let mut is_fine = |value| {
                tries += 1;
                Ok(value <= last)
            };
            assert_eq!(edge(1, 16 * MODEST, &mut is_fine).unwrap(), last);
            assert!(tries < 32, "{tries} tries for {last}");
        }
        assert_eq!(edge(1, -MODEST, &mut |_| Ok(true)).unwrap(), -MODEST);
    }
}
