//! Triage, with the real clang, sanitizers and libFuzzer.

mod commands;
mod costs;
mod cxx;
mod excuses;
mod grades;
mod lifecycle;
mod planted;
mod results;
mod silence;
mod staged;
mod staleness;
mod written;
