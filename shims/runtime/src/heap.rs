//! Tracks what the library allocates during one input.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Allocation {
    pub start: usize,
    pub size: usize,
    /// Rises with each allocation, so a reused address is told from the old one.
    pub serial: u64,
}

/// What to do with allocations that outlive their input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leftovers {
    /// Free them, sparing what the library's globals still reach.
    Release,
    /// Forget them, so that LeakSanitizer sees real leaks.
    Report,
}

pub fn begin_input() {}

pub fn end_input(_leftovers: Leftovers) {}

/// A tracked block from the C allocator, which the library may free.
pub fn allocate(_size: usize) -> Allocation {
    unimplemented!()
}

/// Frees it, unless the library already has.
pub fn release(_allocation: Allocation) {}

/// The live allocation of this input that `address` lies in. Fastest for a block's first byte.
pub fn containing(_address: usize) -> Option<Allocation> {
    unimplemented!()
}

pub fn is_live(_allocation: Allocation) -> bool {
    unimplemented!()
}

/// The serial that the next allocation will get.
pub fn next_serial() -> u64 {
    unimplemented!()
}

/// Visits the live allocations of this input, in no set order.
pub fn for_each(_visit: impl FnMut(Allocation)) {}

/// Makes the library's `nth` allocation from now fail, counting from 1; 0 means none. `end_input` resets it.
pub fn fail_allocation(_nth: u64) {}
