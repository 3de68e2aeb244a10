//! The lazy store: memory that gets its values from the input when the library first reads it.

/// `bytes` decide everything invented until `end_input`.
pub fn begin_input(_bytes: &[u8]) {}

pub fn end_input() {}

/// A fresh block, all of it unassigned. `label` names the argument that it stands for.
pub fn pointer(_label: &'static str) -> *mut u8 {
    unimplemented!()
}

/// Where `address` came from, such as `request+8 -> +16`, if it is invented memory.
pub fn origin(_address: usize) -> Option<String> {
    None
}

/// Whether `pointer` is invented memory, in which case it has now been freed.
#[inline]
pub fn intercept_free(_pointer: *mut u8) -> bool {
    false
}

/// What `realloc` returns, if `pointer` is invented memory.
#[inline]
pub fn intercept_realloc(_pointer: *mut u8, _size: usize) -> Option<*mut u8> {
    None
}

/// Appends a line for each value invented in this input.
pub fn describe(_text: &mut String) {}
