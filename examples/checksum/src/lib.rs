//! A safe wrapper around a little C, with one planted mistake.

extern "C" {
    fn checksum_frame(frame: *const u8, words: usize) -> u32;
}

/// The checksum of a frame, or 0 if it is none.
pub fn of_frame(frame: &[u8]) -> u32 {
    // The planted mistake: rounding up gives a frame of odd length one byte that it does not have.
    let words = frame.len().div_ceil(2);
    // SAFETY: the C reads `words` words, so this would hold if the count were rounded down.
    unsafe { checksum_frame(frame.as_ptr(), words) }
}
