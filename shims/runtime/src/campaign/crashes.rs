//! A crash that the tool has seen only ends the input, so it costs no restart and the function stays in use.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Each time that a crash has multiplied by this it is let through, since it may have another cause by now.
const FACTOR: u64 = 16;

static HAS_SURVIVED: AtomicBool = AtomicBool::new(false);

extern "C" {
    fn intelligen_watch_for_crashes(has_crashed: bool);
}

/// Once, when the corpus has been loaded: an input that crashes there is to be set aside.
pub fn watch(has_crashed: bool) {
    // SAFETY: it only installs signal handlers, which pass on what they do not deal with.
    unsafe { intelligen_watch_for_crashes(has_crashed) }
}

/// Whether the input that has just ended would crash by itself.
pub fn take_survival() -> bool {
    let has_survived = HAS_SURVIVED.load(Relaxed);
    HAS_SURVIVED.store(false, Relaxed);
    has_survived
}

#[no_mangle]
extern "C" fn intelligen_survives(crash: usize) -> bool {
    let Some(seat) = super::seat().filter(|it| it.is_fuzzing.get() && !it.never_abandons.get())
    else {
        return false;
    };
    // The tool takes no interest in what a refusal causes, so that must not count as seen.
    if !seat.was_refused_memory.get() {
        let count = seat.crashes.add(crash as u64 ^ u64::from(crate::call::current()) << 32);
        if count == 0 || FACTOR.pow(count.ilog(FACTOR)) == count {
            seat.will_survive.set(count > 0);
            return false;
        }
    }
    seat.has_abandoned.set(true);
    HAS_SURVIVED.store(true, Relaxed);
    true
}
