//! Memory that a harness hands to the library. Every write goes through here, so that it can be traced.

use intelligen_shared::program::{Statement, Value};

use crate::call::Word;
use crate::heap::{self, Allocation};
use crate::trace;

extern "C" {
    fn intelligen_mark_written(start: usize, size: usize);
    fn intelligen_check_libc(is_on: bool);
}

/// Tells MemorySanitizer, which does not see what Rust writes.
pub(crate) fn mark_written(start: usize, size: usize) {
    // SAFETY: it changes only the sanitizer's record of that memory.
    unsafe { intelligen_mark_written(start, size) }
}

/// Runs `work` with MemorySanitizer's checks of libc's arguments on, for the library, or off, for Rust.
#[inline]
pub(crate) fn checking_libc<T>(is_on: bool, work: impl FnOnce() -> T) -> T {
    // SAFETY: the calls only count, and come in pairs.
    unsafe { intelligen_check_libc(is_on) };
    let result = work();
    // SAFETY: as above.
    unsafe { intelligen_check_libc(!is_on) };
    result
}

/// Its own allocation of exactly `size` bytes: `content`, then zeros. The caller gives it to `heap::release`.
/// Unless its size `is_guessed`, the library is told it, and an access past it is the library's bug.
pub fn block(content: &[u8], size: usize, is_guessed: bool) -> Allocation {
    let content = &content[..content.len().min(size)];
    let allocation = heap::allocate(size);
    let start = allocation.start as *mut u8;
    // SAFETY: the allocation is fresh and `size` bytes long, and `content` is no longer.
    unsafe {
        start.copy_from_nonoverlapping(content.as_ptr(), content.len());
        start.add(content.len()).write_bytes(0, size - content.len());
    }
    mark_written(allocation.start, size);
    let block = || Statement::Block { size: size as u64, is_guessed, content: content.into() };
    trace::statement(start as Word, block);
    allocation
}

/// # Safety
/// `address` must be writable for the length of `bytes`.
pub unsafe fn write_bytes(address: usize, bytes: &[u8]) {
    trace::statement(0, || Statement::Write { at: at(address), bytes: bytes.into() });
    (address as *mut u8).copy_from(bytes.as_ptr(), bytes.len());
    mark_written(address, bytes.len());
}

/// # Safety
/// `address` must be writable for a pointer. It need not be aligned.
pub unsafe fn write_pointer(address: usize, pointer: Word) {
    trace::statement(0, || Statement::Store { at: at(address), pointer: Value::Number(pointer) });
    (address as *mut usize).write_unaligned(pointer as usize);
    mark_written(address, size_of::<usize>());
}

/// Reads a pointer that the library left in an out-parameter or a field.
///
/// # Safety
/// `address` must be readable for a pointer. It need not be aligned.
pub unsafe fn read_pointer(address: usize) -> Word {
    let pointer = (address as *const usize).read_unaligned() as Word;
    trace::statement(pointer, || Statement::Load { at: at(address) });
    pointer
}

/// Makes the library's `nth` allocation from now fail.
pub fn fail_allocation(nth: u64) {
    trace::statement(0, || Statement::FailAllocation { nth });
    heap::fail_allocation(nth);
}

fn at(address: usize) -> Value {
    Value::Number(address as Word)
}
