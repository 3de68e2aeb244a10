//! Puts the library's variables back after each input.
//!
//! An invented pointer left in one, or a lock left held by an abandoned call, would otherwise
//! decide what every later input does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

struct Globals {
    /// The address and size of each.
    variables: Vec<(usize, usize)>,
    saved: Vec<u8>,
}

static GLOBALS: Mutex<Globals> = Mutex::new(Globals { variables: Vec::new(), saved: Vec::new() });
static KEEP: AtomicBool = AtomicBool::new(false);

fn globals() -> Option<MutexGuard<'static, Globals>> {
    (!KEEP.load(Ordering::Relaxed)).then(|| crate::locked(&GLOBALS))
}

/// # Safety
/// The variable must be writable for `size` bytes for as long as inputs run.
#[no_mangle]
unsafe extern "C" fn intelligen_lazy_global(address: usize, size: usize) {
    if let Some(mut globals) = globals() {
        globals.variables.push((address, size));
    }
}

/// The variables may now stand for something that cannot be put back, such as a thread or a file.
#[no_mangle]
extern "C" fn intelligen_lazy_keep_globals() {
    KEEP.store(true, Ordering::Relaxed);
}

pub fn save() {
    let Some(mut globals) = globals() else { return };
    let Globals { variables, saved } = &mut *globals;
    saved.clear();
    for &(address, size) in variables.iter() {
        // SAFETY: it was registered as this long, and the library is not running.
        saved.extend_from_slice(unsafe { std::slice::from_raw_parts(address as *const u8, size) });
    }
}

pub fn restore() {
    let Some(mut globals) = globals() else { return };
    let mut rest = &globals.saved[..];
    for &(address, size) in &globals.variables {
        let Some((value, later)) = rest.split_at_checked(size) else { break };
        // SAFETY: as in `save`.
        unsafe { (address as *mut u8).copy_from_nonoverlapping(value.as_ptr(), size) };
        rest = later;
    }
    globals.saved.clear();
}
