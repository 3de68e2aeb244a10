//! Shrinks a crash: by simplifying the harness's input, which keeps the contracts, and then by leaving out what the calls are given.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::crash::Crash;
use super::lab::Lab;
use super::program::{Program, Statement, Value};
use crate::claims::{Constraint, Subject};
use crate::input::simplifications;

/// Candidates that do not crash cost almost nothing when they share a process.
const BATCH: usize = 128;
const PROCESSES: usize = 250;

/// A simpler input that crashes like `crash`, if one is found. Inputs of one batch share the library's
/// globals, so the caller should run the result alone.
pub fn input(lab: &Lab, input: &[u8], crash: &Crash, time: Duration) -> Result<Option<Vec<u8>>> {
    let started = Instant::now();
    let mut best = input.to_vec();
    // Going on from where the last success was spares retrying all that failed before it.
    let (mut tried, mut has_shrunk) = (0, false);
    for _ in 0..PROCESSES {
        if started.elapsed() > time {
            break;
        }
        let mut batch: Vec<Vec<u8>> = simplifications(&best).skip(tried).take(BATCH).collect();
        if batch.is_empty() {
            if !std::mem::take(&mut has_shrunk) {
                break;
            }
            tried = 0;
            continue;
        }
        let files =
            batch.iter().enumerate().map(|(index, it)| lab.write(&format!("simpler-{index}"), it));
        match lab.run_batch(&files.collect::<Result<Vec<_>>>()?)? {
            Some(stop) if lab.triage.is_same_crash(&stop.crash, crash) => {
                best = batch.swap_remove(stop.index);
                tried += stop.index;
                has_shrunk = true;
            }
            Some(stop) => tried += stop.index + 1,
            None => tried += batch.len(),
        }
    }
    Ok(Some(best).filter(|it| it != input))
}

/// The program without the members, and with null for the optional arguments, that the crash does not need.
/// That may add a guess, so the caller should judge the result.
pub fn calls(
    lab: &Lab,
    program: &Program,
    crash: &Crash,
    time: Duration,
) -> Result<Option<Program>> {
    let (started, mut best) = (Instant::now(), program.clone());
    // From the last, so that leaving one out moves none that is still to come.
    for (index, statement) in program.statements.iter().enumerate().rev() {
        let optional = |function: &str, position: usize| {
            let wanted = (Subject::Parameter(position), &Constraint::MayBeNull);
            lab.triage
                .model
                .claims(function)
                .iter()
                .any(|it| (it.subject, &it.constraint) == wanted)
        };
        let tries = match statement {
            Statement::Write { .. }
            | Statement::Store { .. }
            | Statement::Source { .. }
            | Statement::Replies { .. } => {
                vec![None]
            }
            Statement::Call { function, arguments } => (0..arguments.len())
                .filter(|it| arguments[*it] != Value::NULL && optional(function, *it))
                .map(Some)
                .collect(),
            _ => Vec::new(),
        };
        for position in tries.into_iter().take_while(|_| started.elapsed() < time) {
            let mut plainer = best.without(position.is_none().then_some(index));
            position
                .into_iter()
                .for_each(|it| *plainer.statements[index].operands_mut()[it] = Value::NULL);
            let run = lab.replay(&plainer.tidied())?;
            if run.crash.is_some_and(|it| lab.triage.is_same_crash(&it, crash)) {
                best = plainer;
            }
        }
    }
    Ok((best != *program).then(|| best.tidied()))
}
