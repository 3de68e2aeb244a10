//! Records one input's calls, when the tool asks for them.

pub fn begin_input(_library: &'static crate::call::Library) {}

/// Tells the trace that the library's `nth` allocation is going to fail.
pub fn failing_allocation(_nth: u64) {}

pub fn end_input() {}
