//! `cargo intelligen check-ffi`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::{Exit, Global, options};
use crate::capture::cargo::Selection;
use crate::ffi;
use crate::pipeline::Settings;
use crate::project::Project;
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
    /// Also write the mismatches to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let Args { target, mut selection, allow, sarif } = args;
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
    let mut dir = dir.canonicalize().with_context(|| format!("cannot open {}", dir.display()))?;
    let mut selection: Selection = options::for_stage(&selection)?;
    // What `init` was told of this crate still holds, unless the command says otherwise.
    let project = match &global.fuzz_dir {
        Some(_) => Some(global.project()?),
        None => Some(Project::for_library(&dir)).filter(Project::exists),
    };
    if let Some(project) = project {
        let kept = Settings::kept(&project)?.capture.cargo;
        selection.package = selection.package.or(kept.package);
        if selection.features.is_empty() && !selection.no_default_features {
            (selection.features, selection.no_default_features) =
                (kept.features, kept.no_default_features);
        }
        if target.is_none() {
            dir = project.home()?;
        }
    }
    let report = ffi::check(&dir, &selection, allow.as_deref(), &Toolchain::find()?)?;
    sarif.map_or(Ok(()), |path| ffi::sarif::write(&path, &report, &dir))?;
    global.print(&report, || ffi::render::report(&report))?;
    Ok(if report.has_failures() { Exit::Findings } else { Exit::Done })
}
