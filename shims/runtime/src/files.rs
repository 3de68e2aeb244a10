//! Input by `FILE *`, descriptor, path or read callback.

use crate::call::Word;

/// A `FILE *`, open for reading and writing at the start of `content`.
pub fn stream(_content: &[u8]) -> Word {
    unimplemented!()
}

/// A descriptor, open for reading and writing at the start of `content`.
pub fn descriptor(_content: &[u8]) -> Word {
    unimplemented!()
}

/// The name of a file in the scratch folder that holds `content`.
pub fn path(_content: &[u8]) -> Word {
    unimplemented!()
}

/// What read callbacks hand out from now on, by calling `size_t intelligen_read(void *buffer, size_t size)`.
pub fn set_source(_content: &[u8]) {}

/// Closes what the library has not closed itself, and empties the source.
pub fn end_input() {}
