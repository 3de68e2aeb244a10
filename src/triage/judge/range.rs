//! Integer arguments that lie outside what a function is written for.

use anyhow::Result;

use super::Ruling;
use super::case::{Argument, Case};
use crate::project::Rule;
use crate::triage::Grade;
use crate::triage::crash::{Class, Crash};

/// A size or count up to this costs neither much time nor much memory.
const MODEST: i64 = 4096;
/// Up to here every value is tried, since redzones are narrow and sets of values have gaps.
const DENSE: i64 = 8;

/// The widest range found around 1 or 0 in which `is_fine` holds. It leaves out `bad`.
pub fn fine_range(
    argument: &Argument,
    bad: i64,
    mut is_fine: impl FnMut(i64) -> Result<bool>,
) -> Result<Option<(i64, i64)>> {
    let bits = 8 * argument.ty.size.unwrap_or(8).clamp(1, 8) as u32;
    let (lowest, highest) = match argument.ty.is_signed() {
        true => (i64::MIN >> (64 - bits), i64::MAX >> (64 - bits)),
        false => (0, (u64::MAX >> (64 - bits)).try_into().unwrap_or(i64::MAX)),
    };
    for start in [1, 0, 8, 64, MODEST].into_iter().filter(|&it| it != bad && it <= highest) {
        if is_fine(start)? {
            let min = edge(start, if bad < start { bad + 1 } else { lowest }, &mut is_fine)?;
            let max = edge(start, if bad > start { bad - 1 } else { highest }, &mut is_fine)?;
            return Ok(Some((min, max)));
        }
    }
    Ok(None)
}

/// The last fine value on the way from `start` to `limit`, by ever longer steps and then by halving.
fn edge(start: i64, limit: i64, is_fine: &mut impl FnMut(i64) -> Result<bool>) -> Result<i64> {
    let (mut fine, limit) = (i128::from(start), i128::from(limit));
    let mut bad = loop {
        if fine == limit {
            return Ok(fine as i64);
        }
        let step = if fine.abs() < DENSE.into() { 1 } else { fine.abs() * fine.abs().min(255) / 4 };
        let next = fine + (limit - fine).clamp(-step, step);
        if !is_fine(next as i64)? {
            break next;
        }
        fine = next;
    };
    // A large bound need not be exact.
    while (bad - fine).abs() > (fine.abs() >> 12).max(1) {
        let middle = (fine + bad) / 2;
        *(if is_fine(middle as i64)? { &mut fine } else { &mut bad }) = middle;
    }
    Ok(fine as i64)
}

pub fn out_of_range(case: &Case, argument: &Argument, (min, max): (i64, i64), why: &str) -> Ruling {
    let name = case.describe(argument.call, argument.position);
    let value = argument.integer().unwrap_or_default();
    let reason =
        format!("The harness passed {value} as {name}, {why}; {min} to {max} get through.");
    Ruling::new(Grade::Misuse, reason)
        .teaching(argument.call.function, Rule::Range { parameter: argument.position, min, max })
}

/// An access whose address follows an argument, however far, whatever the data.
/// A check that is off by one stops the far values, so that stays a bug.
pub fn unchecked_index(case: &Case) -> Result<Option<Ruling>> {
    for (argument, value) in case.free_integers() {
        let away = if value < 0 { -1 } else { 1 };
        let crash_at = |value: i64| case.recurrence(&case.with(&argument, value as u64));
        let is_far = value.unsigned_abs() >= 1 << 16;
        let near = if is_far { value - away } else { value + away };
        let Some(moved) = crash_at(near)? else { continue };
        let place_at = |value| Ok::<_, anyhow::Error>(crash_at(value)?.as_ref().and_then(place));
        // A place that differs between two equal runs says nothing.
        let own = place_at(value)?;
        let follows = place(&moved) != own && place_at(value)? == own;
        if !(follows || is_far) || case.depends_on_data()? {
            continue;
        }
        if !is_far && crash_at(away * 100)?.is_none() && crash_at(away * (1 << 30))?.is_none() {
            continue;
        }
        let why = "which the function uses unchecked to compute the faulty address";
        let is_fine = |value| Ok(value >= 0 && case.passes(&case.with(&argument, value as u64))?);
        if let Some(range) = fine_range(&argument, value, is_fine)? {
            let mut ruling = out_of_range(case, &argument, range, why);
            if !follows {
                // This may as well be a size that overflows in the library's own arithmetic.
                ruling =
                    out_of_range(case, &argument, range, "and the crash needs a value that large");
                ruling.grade = Grade::Unconfirmed;
            }
            return Ok(Some(ruling));
        }
        if follows {
            let name = case.describe(argument.call, argument.position);
            let reason =
                format!("The harness passed {value} as {name}, {why}; no value gets through.");
            return Ok(Some(
                Ruling::new(Grade::Misuse, reason).teaching(argument.call.function, Rule::Avoid),
            ));
        }
    }
    Ok(None)
}

/// What of the faulty address is the same from run to run: its place in its block, or else in its page.
fn place(crash: &Crash) -> Option<u64> {
    let address = crash.address?;
    Some(crash.region.as_ref().map_or(address % 4096, |region| address.wrapping_sub(region.start)))
}

/// Undefined arithmetic on an argument as it was passed, such as a division by it.
pub fn arithmetic(case: &Case) -> Result<Option<Ruling>> {
    if !super::state::is_precondition_depth(case) || case.depends_on_data()? {
        return Ok(None);
    }
    for (argument, value) in case.free_integers().filter(|(it, _)| it.call.index == case.call.index)
    {
        let is_fine = |value| Ok(case.recurrence(&case.with(&argument, value as u64))?.is_none());
        if let Some(range) = fine_range(&argument, value, is_fine)? {
            let why = "on which the function does undefined arithmetic whatever the data";
            return Ok(Some(out_of_range(case, &argument, range, why)));
        }
    }
    Ok(None)
}

/// Time, memory, stack or an exit, with a bound on the argument that bought it, if one did.
pub fn resource(case: &Case) -> Result<Ruling> {
    let what = match case.crash.kind.as_str() {
        "timeout" => "does not return in time",
        "exit" => "ends the process",
        "stack-overflow" => "runs out of stack",
        "file-too-large" => "writes too large a file",
        _ => "needs more memory than the limit",
    };
    let reason = format!("`{}` {what}", case.call.function);
    if case.crash.class() != Class::Exit {
        // Every wrong guess costs a whole timeout.
        let suspects = case.free_integers().filter(|(_, value)| !(-1..=MODEST).contains(value));
        for (argument, value) in suspects.take(3) {
            if case.passes(&case.with(&argument, MODEST as u64))? {
                let name = case.describe(argument.call, argument.position);
                let reason = format!("{reason} with {value} as {name}, but not with {MODEST}.");
                let rule = Rule::Range { parameter: argument.position, min: 0, max: MODEST };
                return Ok(
                    Ruling::new(Grade::Resource, reason).teaching(argument.call.function, rule)
                );
            }
        }
    }
    Ok(Ruling::new(Grade::Resource, reason + "."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_every_small_edge_exactly_and_in_few_tries() {
        for last in 1..3000 {
            let mut tries = 0;
            let mut is_fine = |value| {
                tries += 1;
                Ok(value <= last)
            };
            assert_eq!(edge(1, i64::MAX, &mut is_fine).unwrap(), last);
            assert!(tries < 32, "{tries} tries for {last}");
        }
        assert_eq!(edge(1, i64::MIN, &mut |_| Ok(true)).unwrap(), i64::MIN);
    }
}
