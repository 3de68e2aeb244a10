//! Memory that a harness hands to the library. Every write goes through here, so that it can be traced.

use crate::call::Word;
use crate::heap::Allocation;

/// How a block got its size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// The library is told it, by a length, a terminator or a type. An access past it is the library's bug.
    Stated,
    /// Nothing says how much the library needs.
    Guessed,
}

/// Its own allocation of exactly `size` bytes: `content`, then zeros. The caller gives it to `heap::release`.
pub fn block(_content: &[u8], _size: usize, _extent: Extent) -> Allocation {
    unimplemented!()
}

/// # Safety
/// `address` must be writable for the length of `bytes`.
pub unsafe fn write_bytes(_address: usize, _bytes: &[u8]) {}

/// # Safety
/// `address` must be writable for a pointer. It need not be aligned.
pub unsafe fn write_pointer(_address: usize, _pointer: Word) {}

/// Reads a pointer that the library left in an out-parameter or a field.
///
/// # Safety
/// `address` must be readable for a pointer. It need not be aligned.
pub unsafe fn read_pointer(_address: usize) -> Word {
    unimplemented!()
}
