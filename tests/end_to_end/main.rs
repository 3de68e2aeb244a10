//! The tests that build a library or a fuzzer. They are one program, so that a long test leaves no core idle.

#[path = "../common/mod.rs"]
mod common;

mod campaign;
mod capture;
mod ffi;
mod gate;
mod generated_crate;
mod init;
mod lazy_harness;
mod lazy_store;
mod oss_fuzz;
mod services;
mod stateful;
mod triage;
