//! Fuzzes `outline_depth`.
//!
//! Made by `cargo intelligen init`, which keeps this file as it is once you have changed it.
#![no_main]

use harness::prelude::*;
use libfuzzer_sys::{fuzz_crossover, fuzz_mutator, fuzz_target};

/// When this returns, the objects that `run` owns are destroyed, newest first, and then its buffers are freed.
unsafe fn fuzz(run: &mut Run) -> Outcome {
    // Edited by hand.
    run.expect_leftovers();
    // int outline_depth(const char *text)
    run.begin(&steps::outline_depth);
    // text: a string (it is a `char *` with no length).
    let bytes = run.payload();
    let text = run.string(bytes, 1);
    c::outline_depth(text.start())?;
    Ok(())
}

static HARNESS: Harness = Harness {
    library: &harness::LIBRARY,
    fixed: &[&steps::outline_depth],
    optional: &[],
    payload: Payload::Field(&steps::outline_depth, 0),
    body: fuzz,
};

// SAFETY: each call keeps the contract that its comments state.
fuzz_target!(|data: &[u8]| unsafe { HARNESS.run(data) });
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    HARNESS.mutate(data, size, max_size, seed)
});
fuzz_crossover!(|first: &[u8], second: &[u8], out: &mut [u8], seed: u32| {
    HARNESS.cross_over(first, second, out, seed)
});
