//! Tells an endless loop from long work: a program that comes back to the very same state never ends.
//!
//! A timer samples the registers, the stack, the library's globals and its heap.

use std::sync::Mutex;

use intelligen_shared::variable;

use crate::heap::{self, Search};
use crate::trace;

const MOST_SAMPLES: usize = 1 << 14;
/// One would do, but for the state that libc and the kernel keep.
const REPEATS: usize = 4;
/// What a function may use below its stack pointer.
const RED_ZONE: usize = 128;

struct Watch {
    stack_end: usize,
    /// Never grown, since a signal handler cannot allocate.
    samples: Vec<u64>,
    repeats: usize,
}

static WATCH: Mutex<Option<Watch>> = Mutex::new(None);

/// Watches the calls that the caller goes on to make, if the tool has asked for it.
#[inline(never)]
pub fn watch(caller_frame: usize) {
    let Some(mut watch) = std::env::var_os(variable::WATCH).and(WATCH.lock().ok()) else { return };
    let samples = Vec::with_capacity(MOST_SAMPLES);
    *watch = Some(Watch { stack_end: caller_frame, samples, repeats: 0 });
    // SAFETY: zeros are a valid `sigaction`, and the handler has the signature that the flag asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = sample as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigaction(libc::SIGPROF, &action, std::ptr::null_mut());
    }
    set_timer();
}

fn set_timer() {
    let after = |tv_usec| libc::timeval { tv_sec: 0, tv_usec };
    let timer = libc::itimerval { it_interval: after(0), it_value: after(500) };
    // SAFETY: the kernel only reads the timer.
    unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_PROF, &timer, 0) };
}

extern "C" fn mix(hash: &mut u64, word: usize) {
    *hash = (*hash ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
}

extern "C" fn sample(_signal: i32, _info: *const libc::siginfo_t, context: &libc::ucontext_t) {
    if let Ok(Some(watch)) = WATCH.try_lock().as_deref_mut() {
        match state(context, watch.stack_end) {
            Some(state) if watch.samples.contains(&state) => watch.repeats += 1,
            Some(state) if watch.samples.len() < MOST_SAMPLES => watch.samples.push(state),
            _ => {}
        }
        if watch.repeats == REPEATS {
            return trace::cycle();
        }
    }
    set_timer();
}

/// A hash of it all; `None` on another thread, or while the heap is being changed.
#[cfg(target_arch = "x86_64")]
fn state(context: &libc::ucontext_t, stack_end: usize) -> Option<u64> {
    const LARGEST_STACK: usize = 8 << 20;
    let (machine, mut hash) = (&context.uc_mcontext, 0);
    let stack = machine.gregs[libc::REG_RSP as usize] as usize - RED_ZONE..stack_end;
    if !(1..LARGEST_STACK).contains(&stack.len()) {
        return None;
    }
    // SAFETY: the kernel has saved the registers there, the stack is this thread's, and only the search uses the hash.
    unsafe {
        let search = Search::new(0..=usize::MAX, mix, &mut hash);
        machine.gregs[..=libc::REG_EFL as usize].iter().for_each(|it| search.word(*it as usize));
        let vectors = (*machine.fpregs)._xmm.as_ptr_range();
        search.range(vectors.start as usize..vectors.end as usize);
        search.range(stack);
        search.globals();
        heap::search_blocks(&search)?;
    }
    Some(hash)
}

#[cfg(not(target_arch = "x86_64"))]
fn state(_context: &libc::ucontext_t, _stack_end: usize) -> Option<u64> {
    None
}
