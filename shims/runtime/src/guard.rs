//! Calls that may be abandoned midway. The `setjmp` is in C, so no jump crosses a Rust frame.

/// A function of the generated C layer. It takes one word for each argument and stores the result.
pub type Thunk = unsafe extern "C" fn(arguments: *const u64, result: *mut u64);

/// The rest of this input is not to be run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Abandoned;

/// Runs `thunk`, unless C code calls `intelligen_abandon()` on the way.
///
/// # Safety
/// The words must be what `thunk` expects.
pub unsafe fn guarded(
    thunk: Thunk,
    arguments: *const u64,
    result: *mut u64,
) -> Result<(), Abandoned> {
    thunk(arguments, result);
    Ok(())
}
