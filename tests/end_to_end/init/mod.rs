//! `init` from end to end, with the real clang, sanitizers and libFuzzer.

mod bad_input;
mod harnesses;
mod inputs;
mod signatures;
mod stored;
mod untidy;
