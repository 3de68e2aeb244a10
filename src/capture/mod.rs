//! Learns a library's files and flags from its own build.

mod model;

use std::path::{Path, PathBuf};

pub use model::*;

use crate::toolchain::Toolchain;

/// Which library to take, and how it builds.
#[derive(Clone, Debug, Default, PartialEq, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Options {
    /// A public header, where they are not found by themselves (repeatable)
    #[arg(long = "header", value_name = "FILE")]
    pub headers: Vec<PathBuf>,
    /// A shell command that builds the library
    #[arg(long, value_name = "COMMAND")]
    pub build_cmd: Option<String>,
    /// Take only this one of the libraries that the tree builds (repeatable)
    #[arg(long = "library", value_name = "NAME")]
    pub libraries: Vec<String>,
}

/// Builds the library below `work`, which is ours to fill, and leaves `root` untouched.
/// `skip` is the fuzz crate, which may lie inside `root` and is no part of the library.
pub fn capture(
    _root: &Path,
    _options: &Options,
    _skip: &Path,
    _work: &Path,
    _toolchain: &Toolchain,
) -> anyhow::Result<Library> {
    unimplemented!()
}

/// Acts as the compiler wrapper if this process was started as one.
pub fn run_as_wrapper() -> Option<std::process::ExitCode> {
    None
}
