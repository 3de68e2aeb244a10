//! Shrinks a crash by simplifying the harness's input, so that every smaller case still keeps the contracts.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::crash::Crash;
use super::lab::Lab;
use crate::input::simplifications;

/// Candidates that do not crash cost almost nothing when they share a process.
const BATCH: usize = 128;
const PROCESSES: usize = 250;

/// The simplest input found that crashes like `crash`. Inputs of one batch share the library's
/// globals, so the caller should run the result alone.
pub fn shrink(lab: &Lab, input: &[u8], crash: &Crash, time: Duration) -> Result<Vec<u8>> {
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
    Ok(best)
}
