//! Checks Rust FFI declarations against their C.
