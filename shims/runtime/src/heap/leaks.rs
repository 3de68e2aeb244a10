//! In a campaign, each leak ends one process and is then cleaned up unseen, so that it hides no other.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::leftovers::{Collector, keep_all};
use super::table::{Record, Table};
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
    /// Deals with the `lost` blocks of one input, or else gives the `signature` of each new leak among them.
    /// Outside a campaign they are left for libFuzzer to notice.
    pub fn suspects(
        &mut self,
        lost: &mut Table,
        earlier: &mut Table,
        collector: &mut Collector,
        signature: impl Fn(Record) -> u64,
    ) -> BTreeSet<u64> {
        if lost.is_empty() {
            return BTreeSet::new();
        }
        let Some(seat) = campaign::seat() else {
            HAS_LEFT_ANY.store(true, Relaxed);
            lost.clear();
            return BTreeSet::new();
        };
        // SAFETY: LeakSanitizer has found such blocks lost before.
        unsafe { collector.discard_behind(lost, |it| seat.reported.contains(signature(it))) };
        if self.pause > 0 && !lost.is_empty() {
            self.pause -= 1;
            keep_all(lost, earlier);
        }
        collector.roots(lost).into_iter().map(signature).collect()
    }

    pub fn note_false_alarm(&mut self, lost: &mut Table, earlier: &mut Table) {
        self.false_alarms += 1;
        self.pause = 1 << (self.false_alarms / 4).min(12);
        keep_all(lost, earlier);
    }
}

/// Ends the process if LeakSanitizer agrees that there is a leak.
pub fn report(suspects: &BTreeSet<u64>) {
    // SAFETY: it only asks the sanitizer.
    if unsafe { intelligen_report_leaks() } {
        // The tool takes no interest in what a refusal causes, so that must not count as seen.
        if let Some(seat) = campaign::seat().filter(|it| !it.was_refused_memory.get()) {
            suspects.iter().for_each(|it| seat.reported.insert(*it));
        }
        std::process::abort();
    }
}
