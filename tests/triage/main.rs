//! Triage, with the real clang, sanitizers and libFuzzer.

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod grades;
mod staged;
