//! Memory that a harness hands to the library. Every write goes through here, so that it can be traced.

use crate::call::Word;
use crate::heap::{self, Allocation};
use crate::trace;

/// How a block got its size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// The library is told it, by a length, a terminator or a type. An access past it is the library's bug.
    Stated,
    /// Nothing says how much the library needs.
    Guessed,
}

/// Its own allocation of exactly `size` bytes: `content`, then zeros. The caller gives it to `heap::release`.
pub fn block(content: &[u8], size: usize, extent: Extent) -> Allocation {
    let content = &content[..content.len().min(size)];
    let allocation = heap::allocate(size);
    let start = allocation.start as *mut u8;
    // SAFETY: the allocation is fresh and `size` bytes long, and `content` is no longer.
    unsafe {
        start.copy_from_nonoverlapping(content.as_ptr(), content.len());
        start.add(content.len()).write_bytes(0, size - content.len());
    }
    trace::block(allocation, extent, content);
    allocation
}

/// # Safety
/// `address` must be writable for the length of `bytes`.
pub unsafe fn write_bytes(address: usize, bytes: &[u8]) {
    trace::write(address, bytes);
    (address as *mut u8).copy_from(bytes.as_ptr(), bytes.len());
}

/// # Safety
/// `address` must be writable for a pointer. It need not be aligned.
pub unsafe fn write_pointer(address: usize, pointer: Word) {
    trace::store(address, pointer);
    (address as *mut usize).write_unaligned(pointer as usize);
}

/// Reads a pointer that the library left in an out-parameter or a field.
///
/// # Safety
/// `address` must be readable for a pointer. It need not be aligned.
pub unsafe fn read_pointer(address: usize) -> Word {
    let pointer = (address as *const usize).read_unaligned() as Word;
    trace::load(address, pointer);
    pointer
}
