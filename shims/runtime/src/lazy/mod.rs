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
