//! The generated crate apart from its harnesses: its build, its heap and its fence.

mod build;
mod fence;
mod heap;
mod probe;
