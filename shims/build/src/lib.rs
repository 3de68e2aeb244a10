//! Build support: compiles the C library for a fuzz crate.

pub mod rewrite;
