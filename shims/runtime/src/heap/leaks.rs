//! In a campaign, each leak ends one process and is then cleaned up unseen, so that it hides no other.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::leftovers::{discard, keep};
use super::table::Table;
use crate::campaign;

extern "C" {
    fn intelligen_report_leaks() -> bool;
    fn intelligen_wipe_old_pointers();
}

static HAS_LEFT_ANY: AtomicBool = AtomicBool::new(false);

/// Whether this input has left a leak for libFuzzer to notice.
pub fn has_left_leaks() -> bool {
    HAS_LEFT_ANY.load(Relaxed)
}

/// For the harness's outermost function. An old address would hide a leak that was left to libFuzzer.
#[inline]
pub fn uncover_leaks() {
    if HAS_LEFT_ANY.load(Relaxed) {
        HAS_LEFT_ANY.store(false, Relaxed);
        // SAFETY: it only writes to its own frame, and to registers that no caller keeps.
        unsafe { intelligen_wipe_old_pointers() }
    }
}

#[derive(Default)]
pub struct Leaks {
    /// How often LeakSanitizer has found a pointer to a lost block, in memory that we do not track.
    false_alarms: u32,
    /// Inputs to let pass before it is asked again, since it is slow.
    pause: u32,
}

impl Leaks {
    /// Deals with the `lost` blocks of one input, which are known by `signature`. Outside a campaign
    /// they are left for libFuzzer to notice.
    pub fn settle(&mut self, lost: &mut Table, earlier: &mut Table, signature: u64) {
        let Some(seat) = campaign::seat() else {
            HAS_LEFT_ANY.store(true, Relaxed);
            return lost.clear();
        };
        if seat.reported.contains(signature) {
            // SAFETY: they are live blocks, which LeakSanitizer has found lost before.
            lost.iter().for_each(|(start, record)| unsafe { discard(start, record) });
            return lost.clear();
        }
        if self.pause > 0 {
            self.pause -= 1;
        // SAFETY: it only asks the sanitizer.
        } else if unsafe { intelligen_report_leaks() } {
            seat.reported.insert(signature);
            std::process::abort();
        } else {
            self.false_alarms += 1;
            self.pause = 1 << (self.false_alarms / 4).min(12);
        }
        lost.iter().for_each(|(start, record)| keep(earlier, start, record));
        lost.clear();
    }
}
