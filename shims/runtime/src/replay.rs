//! Runs decoded calls in place of the harness, when the tool asks for it.

/// Whether this process was started to replay, in which case `input` has now been run as decoded calls.
pub fn intercept(_library: &'static crate::call::Library, _input: &[u8]) -> bool {
    false
}
