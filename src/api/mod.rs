//! The library's public interface, read from its headers.

mod model;

pub use model::*;

use crate::capture::Library;
use crate::toolchain::Toolchain;

/// Parses the public headers with the build's own flags and runs bindgen over them.
pub fn read(_library: &Library, _toolchain: &Toolchain) -> anyhow::Result<Api> {
    unimplemented!()
}
