//! libFuzzer runs an input again if it has freed less than it allocated. If that holds again it asks LeakSanitizer,
//! which takes as long as a thousand inputs. Where we have excused the blocks, the second run does nothing.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::campaign::recall::hash;

/// Such inputs may also lose blocks that we do not track, so this many are still checked, and then ever fewer.
const FIRST_CHECKED: u64 = 16;

static HAS_EXCUSED: AtomicBool = AtomicBool::new(false);
static EXCUSED_INPUTS: AtomicU64 = AtomicU64::new(0);
/// The hash of the last input, if it is not to run again.
static SETTLED: AtomicU64 = AtomicU64::new(0);

pub(super) fn note_excuse() {
    HAS_EXCUSED.store(true, Relaxed);
}

pub fn note_run(input: &[u8]) {
    if HAS_EXCUSED.load(Relaxed) {
        HAS_EXCUSED.store(false, Relaxed);
        let earlier = EXCUSED_INPUTS.fetch_add(1, Relaxed);
        if earlier > FIRST_CHECKED && !earlier.is_power_of_two() && !super::has_left_leaks() {
            SETTLED.store(hash(input), Relaxed);
        }
    }
}

pub fn is_needless_rerun(input: &[u8]) -> bool {
    SETTLED.load(Relaxed) != 0 && SETTLED.swap(0, Relaxed) == hash(input)
}
