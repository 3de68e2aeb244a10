//! What the generated C++ leaves with the runtime: the arguments that it has built, and the text that a call gave.

use std::sync::{Mutex, MutexGuard};

type Destroy = unsafe extern "C" fn(value: usize);

struct Left {
    /// Each address has its bits flipped, so that a stale one hides no leak.
    arguments: Vec<(usize, Destroy)>,
    output: Vec<u8>,
}

fn left() -> MutexGuard<'static, Left> {
    static LEFT: Mutex<Left> = Mutex::new(Left { arguments: Vec::new(), output: Vec::new() });
    crate::locked(&LEFT)
}

/// An argument lives to the end of the input, since an object may go on looking at it.
#[no_mangle]
extern "C" fn intelligen_keep(value: usize, destroy: Destroy) {
    left().arguments.push((!value, destroy));
}

#[no_mangle]
unsafe extern "C" fn intelligen_hand_out(start: *const u8, size: usize) {
    let output = &mut left().output;
    output.clear();
    if size > 0 {
        output.extend_from_slice(std::slice::from_raw_parts(start, size));
    }
}

/// Puts what the last call gave in `output`, if it gave anything.
pub fn take_output(output: &mut Vec<u8>) {
    let given = &mut left().output;
    if !given.is_empty() {
        std::mem::swap(given, output);
        given.clear();
    }
}

/// For an input that was left midway, whose arguments may be half changed.
pub fn forget_arguments() {
    left().arguments.clear();
}

/// # Safety
/// No call may follow in this input.
pub unsafe fn destroy_arguments() {
    std::iter::from_fn(|| left().arguments.pop()).for_each(|(value, destroy)| destroy(!value));
}
