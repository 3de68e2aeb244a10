//! Makes an input's calls a second time, on a port of the library. `c/port.c` compares what they give.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use intelligen_shared::variable;
use libc::c_char;

use crate::{campaign, heap, trace};

extern "C" {
    fn intelligen_open_port(path: *const c_char) -> *const c_char;
    fn intelligen_begin_on_c();
    fn intelligen_begin_on_port() -> bool;
    fn intelligen_end_on_port(path: *const c_char);
}

static HAS_FAILED_ALLOCATION: AtomicBool = AtomicBool::new(false);

/// The first call loads it, which must be inside the fence.
fn path() -> Option<&'static CStr> {
    static PATH: OnceLock<Option<CString>> = OnceLock::new();
    let open = || {
        let path = CString::new(std::env::var_os(variable::PORT)?.into_vec()).ok()?;
        // SAFETY: both are C strings, and the second lasts until the next failure.
        let error =
            unsafe { intelligen_open_port(path.as_ptr()).as_ref().map(|it| CStr::from_ptr(it)) };
        assert!(error.is_none(), "cannot load the port: {error:?}");
        Some(path)
    };
    PATH.get_or_init(open).as_deref()
}

pub fn is_loaded() -> bool {
    path().is_some()
}

/// Before the calls on the C.
#[inline]
pub fn begin_input() {
    if is_loaded() {
        HAS_FAILED_ALLOCATION.store(false, Relaxed);
        // SAFETY: it only resets its own variables.
        unsafe { intelligen_begin_on_c() }
    }
}

/// The two allocate differently, so such an input is not compared.
pub fn note_failed_allocation() {
    HAS_FAILED_ALLOCATION.store(true, Relaxed);
}

/// After the calls on the C have run to their end. `calls` makes them again, and leaves the heap's input open.
#[inline]
pub fn compare(calls: impl FnOnce()) {
    let Some(path) =
        path().filter(|_| !HAS_FAILED_ALLOCATION.load(Relaxed) && !heap::has_left_leaks())
    else {
        return;
    };
    // SAFETY: these only read the port's headers and set their own variables.
    unsafe {
        if intelligen_begin_on_port() {
            campaign::seat().into_iter().for_each(|seat| seat.comparisons.add(1));
            trace::restart();
            heap::begin_again();
            calls();
            intelligen_end_on_port(path.as_ptr());
            heap::end_input(heap::Leftovers::Release);
        }
    }
}

#[no_mangle]
extern "C" fn intelligen_was_refused_memory() -> bool {
    campaign::seat().is_some_and(|seat| seat.was_refused_memory.get())
}
