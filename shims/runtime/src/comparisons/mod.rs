//! What becomes of the library's comparisons, which arrive through `c/comparisons.c`. Their count is the measure of its work.

mod log;

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU8, Ordering::Relaxed};

pub use log::{Comparison, Operands, Text, mix, take};

use crate::campaign;

/// Far enough from the type's end to add to.
const ENDLESS: i64 = 1 << 60;

extern "C" {
    static intelligen_comparison_mode: AtomicU8;
    static intelligen_comparisons_to_drop: AtomicI64;
    static intelligen_comparisons_to_see: AtomicI64;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Drop,
    /// libFuzzer gets them.
    PassOn,
    /// [`take`] gets them.
    Record,
    /// It gets only those that could be a wrong checksum.
    RecordLarge,
}

/// For the next input, which then has the defaults again: all are passed on, and there is no limit.
static PLAN: std::sync::Mutex<Option<(Mode, i64)>> = std::sync::Mutex::new(None);
/// What the two countdowns have been given in this input, and how many more there are to drop before it is cut short.
static GRANTED: AtomicI64 = AtomicI64::new(0);
static RESERVE: AtomicI64 = AtomicI64::new(0);
static WAS_CUT_SHORT: AtomicBool = AtomicBool::new(false);

/// The mode, and the counts to drop and to see.
fn hooks() -> (&'static AtomicU8, &'static AtomicI64, &'static AtomicI64) {
    // SAFETY: the C defines them with these sizes. A thread of the library's can only make them miscount.
    unsafe {
        (
            &intelligen_comparison_mode,
            &intelligen_comparisons_to_drop,
            &intelligen_comparisons_to_see,
        )
    }
}

/// The first `most` comparisons of the next input get this mode, and the rest are dropped.
pub fn plan(mode: Mode, most: usize) {
    if matches!(mode, Mode::Record | Mode::RecordLarge) {
        log::clear();
    }
    if let Ok(mut plan) = PLAN.lock() {
        *plan = Some((mode, most.min(ENDLESS as usize) as i64));
    }
}

pub fn begin_input() {
    let plan = PLAN.lock().ok().and_then(|mut it| it.take());
    let allowance = plan.map_or(ENDLESS, |_| campaign::allowance().min(ENDLESS as usize) as i64);
    let (mode, seen) = plan.unwrap_or((Mode::PassOn, ENDLESS));
    let (current, to_drop, to_see) = hooks();
    current.store(mode as u8, Relaxed);
    to_drop.store(0, Relaxed);
    to_see.store(seen, Relaxed);
    GRANTED.store(seen, Relaxed);
    RESERVE.store((allowance - seen).max(1), Relaxed);
    WAS_CUT_SHORT.store(false, Relaxed);
}

/// How many the current input has made.
pub fn count() -> usize {
    let (_, to_drop, to_see) = hooks();
    (GRANTED.load(Relaxed) - to_drop.load(Relaxed).max(0) - to_see.load(Relaxed).max(0)).max(0)
        as usize
}

pub fn was_cut_short() -> bool {
    WAS_CUT_SHORT.load(Relaxed)
}

/// Says whether to end the input.
#[no_mangle]
extern "C" fn intelligen_comparisons_ran_out(may_abandon: bool) -> bool {
    let (mode, to_drop, _) = hooks();
    let reserve = RESERVE.swap(0, Relaxed);
    let is_cut_short = reserve == 0 && may_abandon;
    let granted = if reserve == 0 { ENDLESS } else { reserve };
    mode.store(Mode::Drop as u8, Relaxed);
    to_drop.store(granted, Relaxed);
    GRANTED.fetch_add(granted, Relaxed);
    if is_cut_short {
        WAS_CUT_SHORT.store(true, Relaxed);
        campaign::seat().iter().for_each(|seat| seat.has_abandoned.set(true));
    }
    is_cut_short
}
