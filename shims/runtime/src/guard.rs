//! Calls that may be abandoned midway. The `setjmp` is in C, and a jump crosses no Rust frame that has anything to drop.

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
    let run = || intelligen_run_guarded(thunk, arguments, result);
    crate::memory::checking_libc(true, run).then_some(()).ok_or(Abandoned)
}

#[no_mangle]
extern "C" fn intelligen_survives_exit() -> bool {
    std::env::var_os(intelligen_shared::variable::SURVIVE_EXIT).is_some()
}
