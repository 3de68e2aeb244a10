//! Builds a fuzz crate's binaries with cargo.

use std::path::PathBuf;

use crate::project::Project;
use crate::toolchain::Toolchain;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    #[default]
    Address,
    Undefined,
    #[value(skip)]
    Coverage,
}

impl Variant {
    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Undefined => "undefined",
            Self::Coverage => "coverage",
        }
    }
}

/// Builds every harness; quick when nothing has changed.
pub fn build(_project: &Project, _variant: Variant, _toolchain: &Toolchain) -> anyhow::Result<()> {
    unimplemented!()
}

pub fn binary(project: &Project, variant: Variant, target: &str) -> PathBuf {
    project.work_dir().join(variant.name()).join(target)
}

/// After `build`, what a C program needs on clang's command line to link the library as
/// the harnesses have it, but with no hooks and no redirected calls.
pub fn plain_library(
    _project: &Project,
    _variant: Variant,
) -> anyhow::Result<Vec<std::ffi::OsString>> {
    unimplemented!()
}
