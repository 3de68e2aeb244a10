//! Generates, runs and triages fuzz harnesses for C libraries. `docs/architecture.md` has the map.

pub mod api;
#[path = "../shims/build/src/lib.rs"]
#[clippy::msrv = "1.80"]
pub mod build_support;
pub mod builder;
pub mod campaign;
pub mod capture;
pub mod changes;
pub mod claims;
pub mod cli;
mod code;
pub mod config;
pub mod console;
pub mod consumers;
pub mod contracts;
pub mod coverage;
pub mod edited;
pub mod emit;
pub mod export;
pub mod facts;
pub mod ffi;
pub mod input;
pub mod manual;
mod pattern;
pub mod pipeline;
pub mod plan;
pub mod process;
pub mod project;
pub mod properties;
pub mod regression;
pub mod report;
pub mod repository;
mod runtime_cache;
pub mod safe;
mod sanitizer;
mod sarif;
pub mod scaffold;
#[path = "../shims/shared/src/lib.rs"]
#[clippy::msrv = "1.80"]
pub mod shared;
pub mod store;
pub mod temporary;
pub mod toolchain;
pub mod triage;
pub mod vocabulary;
