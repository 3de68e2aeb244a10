//! The way out for libFuzzer and the profile runtime, which write corpora, artifacts and profiles.
//!
//! The build renames a few calls in its copies of those two to the functions here. They have a
//! thread from before the fence do the work, so the library gets no right to their folders.

use std::ffi::CStr;
use std::io::Error;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex};

use libc::{AT_FDCWD, FILE, c_char, c_int, c_long, mode_t};

#[derive(Clone, Copy)]
enum Slot {
    Empty,
    /// A system call's number and arguments.
    Asked(c_long, [usize; 5]),
    /// Its result and `errno`.
    Answered(c_int, c_int),
}

static IS_OPEN: AtomicBool = AtomicBool::new(false);
static SLOT: Mutex<Slot> = Mutex::new(Slot::Empty);
static CHANGED: Condvar = Condvar::new();
const HERE: usize = AT_FDCWD as usize;

/// Starts the thread that stays outside.
pub fn open() {
    // SAFETY: the sets are plain data. The thread inherits a full mask, so libFuzzer's timer never lands on it.
    let started = unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let started = libc::pthread_create(&mut std::mem::zeroed(), null(), serve, null_mut());
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut());
        started
    };
    if started != 0 {
        super::refuse(&format!("cannot start a thread ({})", Error::from_raw_os_error(started)));
    }
    IS_OPEN.store(true, Ordering::Release);
}

/// Allocates nothing, because it must work while a sanitizer is reporting a crash.
extern "C" fn serve(_: *mut libc::c_void) -> *mut libc::c_void {
    let mut slot = SLOT.lock().unwrap();
    loop {
        if let Slot::Asked(number, arguments) = *slot {
            // SAFETY: the caller of `outside` vouches for the arguments, and is waiting.
            let result = unsafe { system_call(number, arguments) };
            *slot = Slot::Answered(result, Error::last_os_error().raw_os_error().unwrap_or(0));
            CHANGED.notify_all();
        }
        slot = CHANGED.wait(slot).unwrap();
    }
}

/// The arguments must suit the call.
unsafe fn system_call(number: c_long, [a, b, c, d, e]: [usize; 5]) -> c_int {
    libc::syscall(number, a, b, c, d, e) as c_int
}

/// Makes a system call as if there were no fence. The arguments must suit it.
unsafe fn outside(number: c_long, arguments: [usize; 5]) -> c_int {
    if !IS_OPEN.load(Ordering::Acquire) {
        return system_call(number, arguments);
    }
    let mut slot =
        CHANGED.wait_while(SLOT.lock().unwrap(), |slot| !matches!(slot, Slot::Empty)).unwrap();
    *slot = Slot::Asked(number, arguments);
    CHANGED.notify_all();
    loop {
        if let Slot::Answered(result, errno) = *slot {
            *slot = Slot::Empty;
            CHANGED.notify_all();
            *libc::__errno_location() = errno;
            return result;
        }
        slot = CHANGED.wait(slot).unwrap();
    }
}

pub fn remove_empty_dir(path: &CStr) {
    let arguments = [HERE, path.as_ptr() as usize, libc::AT_REMOVEDIR as usize, 0, 0];
    // SAFETY: the path is a C string.
    unsafe { outside(libc::SYS_unlinkat, arguments) };
}

// Each of these has the contract of the libc function that it is named after.

#[no_mangle]
unsafe extern "C" fn intelligen_gate_open(
    path: *const c_char,
    flags: c_int,
    mode: mode_t,
) -> c_int {
    outside(libc::SYS_openat, [HERE, path as usize, flags as usize, mode as usize, 0])
}

#[no_mangle]
unsafe extern "C" fn intelligen_gate_fopen(path: *const c_char, mode: *const c_char) -> *mut FILE {
    let letters = CStr::from_ptr(mode).to_bytes();
    let creation = match letters.first() {
        Some(b'w') => libc::O_CREAT | libc::O_TRUNC,
        Some(b'a') => libc::O_CREAT | libc::O_APPEND,
        _ if letters.contains(&b'+') => 0,
        _ => return libc::fopen(path, mode),
    };
    let access = if letters.contains(&b'+') { libc::O_RDWR } else { libc::O_WRONLY };
    match intelligen_gate_open(path, creation | access, 0o666) {
        -1 => null_mut(),
        descriptor => libc::fdopen(descriptor, mode),
    }
}

#[no_mangle]
unsafe extern "C" fn intelligen_gate_mkdir(path: *const c_char, mode: mode_t) -> c_int {
    outside(libc::SYS_mkdirat, [HERE, path as usize, mode as usize, 0, 0])
}

#[no_mangle]
unsafe extern "C" fn intelligen_gate_rename(old: *const c_char, new: *const c_char) -> c_int {
    outside(libc::SYS_renameat2, [HERE, old as usize, HERE, new as usize, 0])
}

#[no_mangle]
unsafe extern "C" fn intelligen_gate_unlink(path: *const c_char) -> c_int {
    outside(libc::SYS_unlinkat, [HERE, path as usize, 0, 0, 0])
}
