//! The link between a harness and `cargo intelligen run`. Without the tool, nothing here does anything.

/// Called after each input. If it reached code that no harness had reached, `share` is asked for a
/// message to the other harnesses, which it may leave empty.
pub fn after_input(_share: impl FnOnce(&mut Vec<u8>)) {}

/// Called from the mutator, where libFuzzer's timeout does not run. Waits while it is another harness's turn.
pub fn between_inputs() {}

/// Puts the next unread message from another harness in `message`.
pub fn receive(_message: &mut Vec<u8>) -> bool {
    false
}

/// Whether the tool has switched this function off, because it keeps hitting a known crash.
pub fn is_switched_off(_function: &str) -> bool {
    false
}

/// Whether `--fail-allocations` was given.
pub fn may_fail_allocations() -> bool {
    false
}
