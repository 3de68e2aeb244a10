//! Lets any harness run another program inside the fence, such as a C reproducer.

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;

use intelligen_shared::variable;
use libc::{c_char, c_int};

/// Runs as a constructor, from `c/launch.c`, before libFuzzer has printed anything.
#[no_mangle]
unsafe extern "C" fn intelligen_launch_if_asked(_count: c_int, arguments: *mut *const c_char) {
    let Some(path) = std::env::var_os(variable::LAUNCH) else { return };
    let Ok(program) = CString::new(path.into_vec()) else { return };
    std::env::remove_var(variable::LAUNCH);
    super::enclose(&[super::offer_scratch_dir()], Some(program.as_ptr()));
    // SAFETY: glibc gives constructors the list that `main` gets, which is writable and ends in null.
    *arguments = program.as_ptr();
    libc::execv(program.as_ptr(), arguments);
    super::refuse(&format!("cannot start {program:?} ({})", std::io::Error::last_os_error()));
}
