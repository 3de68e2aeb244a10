//! The parts of a fuzz crate that do not depend on the library's API: manifest, build script, recipe and shims.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::capture::Library;
use crate::project::Target;

/// File contents by their path in the crate.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub fn files(_library: &Library, _crate_dir: &Path, _targets: &[Target]) -> anyhow::Result<Files> {
    unimplemented!()
}
