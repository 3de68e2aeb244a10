//! The sample files that a harness started with.
//!
//! libFuzzer drops a sample that reaches nothing new, which is every sample if the default arguments
//! are refused before the data is read. So the mutator tries them again with the arguments it has found.

use std::sync::Mutex;

use fastrand::Rng;

use super::huge;
use crate::input::Input;

const SLOTS: usize = 32;
const SLOT_BYTES: usize = 1 << 20;
/// The mutator soon makes shorter data by itself.
const SHORTEST: usize = 24;

struct Samples {
    /// Mapped, as libFuzzer would search for a leak after each allocation, and through all of a static.
    slots: [Option<&'static mut [u8]>; SLOTS],
    lengths: [usize; SLOTS],
    offered: usize,
    is_closed: bool,
}

static SAMPLES: Mutex<Samples> = Mutex::new(Samples {
    slots: [const { None }; SLOTS],
    lengths: [0; SLOTS],
    offered: 0,
    is_closed: false,
});

/// Keeps an input that is all payload. libFuzzer loads the longest last, so those stay.
pub fn offer(input: Input) {
    let length = input.payload.len();
    let is_sample = (SHORTEST..=SLOT_BYTES).contains(&length) && input.calls().next().is_none();
    let Some(Ok(mut samples)) = is_sample.then(|| SAMPLES.lock()) else { return };
    if !samples.is_closed {
        let slot = samples.offered % SLOTS;
        // SAFETY: the mapping is new, larger than this, and never removed.
        let map = || unsafe { std::slice::from_raw_parts_mut(huge::map() as *mut u8, SLOT_BYTES) };
        samples.slots[slot].get_or_insert_with(map)[..length].copy_from_slice(input.payload);
        samples.lengths[slot] = length;
        samples.offered += 1;
    }
}

/// Whatever runs from now on is a mutation.
pub fn close() {
    if let Ok(mut samples) = SAMPLES.lock() {
        samples.is_closed = true;
    }
}

/// Puts a sample in `payload`, if there is one, cut at `longest`.
pub fn pick(rng: &mut Rng, payload: &mut Vec<u8>, longest: usize) -> bool {
    let Some(samples) = SAMPLES.lock().ok().filter(|it| it.offered > 0) else { return false };
    let slot = rng.usize(..samples.offered.min(SLOTS));
    payload.clear();
    let sample = samples.slots[slot].as_deref().unwrap_or_default();
    payload.extend_from_slice(&sample[..samples.lengths[slot].min(longest)]);
    true
}
