//! `cargo intelligen check-ffi`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::{Exit, Global, options};
use crate::ffi;
use crate::toolchain::Toolchain;

/// Check a crate's Rust declarations against the C that it builds
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  cargo intelligen check-ffi\n  cargo intelligen check-ffi foo-sys --features bar"
)]
pub struct Args {
    /// A crate's folder, or a package's name [default: what builds C, here or among the dependencies]
    #[arg(value_name = "CRATE")]
    target: Option<PathBuf>,
    #[command(flatten)]
    selection: options::Crate,
    /// The list of accepted mismatches [default: intelligen-ffi.toml in the crate or the workspace]
    #[arg(long, value_name = "FILE")]
    allow: Option<PathBuf>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let Args { target, mut selection, allow } = args;
    let dir = match target.as_deref() {
        None => Path::new("."),
        Some(dir) if dir.is_dir() => dir,
        Some(manifest) if manifest.ends_with("Cargo.toml") && manifest.is_file() => {
            &manifest.canonicalize()?.with_file_name("")
        }
        Some(name) if name.components().count() == 1 && selection.package.is_none() => {
            selection.package = Some(name.display().to_string());
            Path::new(".")
        }
        Some(path) => {
            bail!("{} is no folder; give a crate's folder or a package's name", path.display())
        }
    };
    let dir = dir.canonicalize().with_context(|| format!("cannot open {}", dir.display()))?;
    let report =
        ffi::check(&dir, &options::for_stage(&selection)?, allow.as_deref(), &Toolchain::find()?)?;
    global.print(&report, || ffi::render::report(&report))?;
    Ok(if report.has_failures() { Exit::Findings } else { Exit::Done })
}
