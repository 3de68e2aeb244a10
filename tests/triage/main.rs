//! Triage, with the real clang, sanitizers and libFuzzer.

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod costs;
mod cxx;
mod end_to_end;
mod excuses;
mod grades;
mod lifecycle;
mod results;
mod silence;
mod staged;
mod staleness;
mod written;
