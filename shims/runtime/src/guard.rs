//! Calls that may be abandoned midway. The `setjmp` is in C, so no jump crosses a Rust frame.

use std::ffi::{CStr, c_char, c_uint};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::campaign;

/// A function of the generated C layer. It takes one word for each argument and stores the result.
pub type Thunk = unsafe extern "C" fn(arguments: *const u64, result: *mut u64);

/// The rest of this input is not to be run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Abandoned;

extern "C" {
    fn intelligen_run_guarded(thunk: Thunk, arguments: *const u64, result: *mut u64) -> bool;
}

/// Runs `thunk`, unless C code calls `intelligen_abandon()` on the way.
///
/// # Safety
/// The words must be what `thunk` expects.
#[inline]
pub unsafe fn guarded(
    thunk: Thunk,
    arguments: *const u64,
    result: *mut u64,
) -> Result<(), Abandoned> {
    intelligen_run_guarded(thunk, arguments, result).then_some(()).ok_or(Abandoned)
}

#[no_mangle]
extern "C" fn intelligen_survives_exit() -> bool {
    std::env::var_os(intelligen_shared::variable::SURVIVE_EXIT).is_some()
}

/// Invented memory fails an assertion again and again, and only the first time is news.
#[no_mangle]
unsafe extern "C" fn intelligen_survives_assertion(file: *const c_char, line: c_uint) -> bool {
    let Some(seat) = campaign::seat().filter(|seat| seat.is_lazy.get()) else { return false };
    let mut hasher = DefaultHasher::new();
    (CStr::from_ptr(file), line).hash(&mut hasher);
    let is_known = seat.reported.contains(hasher.finish());
    if !is_known {
        seat.reported.insert(hasher.finish());
    }
    is_known
}
