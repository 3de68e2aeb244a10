//! Builds a fuzz crate's binaries with cargo.

mod cargo;
mod compilers;
pub mod port;
pub mod safe;

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::Message;
use fs_err as fs;

pub use crate::build_support::Variant;
use crate::build_support::{
    LIBRARY_VARIABLE, PLAIN_ARCHIVE, PLAIN_FLAGS, RECIPE_VARIABLE, UNDEFINED_LIST, harnesses,
};
use crate::process::Command;
use crate::project::{Project, SAFE_API};
use crate::scaffold;
pub use crate::shared::FENCE_REFUSED;
use crate::shared::variable;
use crate::toolchain::Toolchain;
use cargo::Cargo;
pub use compilers::{INSTRUMENTED_MARK, with_compilers};

/// Builds every harness; quick when nothing has changed.
pub fn build(project: &Project, variant: Variant, toolchain: &Toolchain) -> Result<()> {
    ensure!(
        scaffold::has_our_shims(project),
        "{} was written by another version of cargo-intelligen; run `cargo intelligen init`",
        project.dir.display()
    );
    let destination = project.work_dir().join(variant.name());
    fs::create_dir_all(&destination)?;
    // A wrapper may have only the harness of its safe API.
    if !harnesses::binaries(&project.dir).is_ok_and(|it| it.is_empty()) {
        build_crate(project, variant, &destination, toolchain)?;
    }
    if variant == Variant::Address {
        port::build(project, toolchain)?;
        safe::Workspace::open(project, toolchain)?.iter().try_for_each(safe::Workspace::build)?;
    }
    Ok(())
}

fn build_crate(
    project: &Project,
    variant: Variant,
    destination: &Path,
    toolchain: &Toolchain,
) -> Result<()> {
    let features = ["--features", variant.name()];
    let arguments =
        [&["build"], &features[..if variant == Variant::Address { 0 } else { 2 }]].concat();
    backdate_shims(&project.dir)?;
    let mut cargo = Cargo::start(project, &project.dir, &arguments, toolchain)?;
    // Cargo would take a copied crate's build for its own, with the original's paths in it.
    cargo.command = cargo.command.env(LIBRARY_VARIABLE, project.library_root()?);
    if project.todays_recipe().exists() {
        cargo.command = cargo.command.env(RECIPE_VARIABLE, project.todays_recipe());
    }
    let (messages, outcome) = cargo.run()?;
    if let Err(cause) = outcome {
        bail!("the fuzz crate in {} does not build\n{cause}", project.dir.display());
    }
    let clean = |dir: &Path| {
        let manifest: toml::Table = fs::read_to_string(project.dir.join("Cargo.toml"))?.parse()?;
        let package = manifest.get("package").and_then(|it| it.get("name")?.as_str());
        cargo.clean(package.context("the crate has no name")?, dir)
    };
    let _ = cargo.cache.as_ref().map(|cache| cache.fill_from(&cargo.target_dir, clean));
    for product in messages.iter().flat_map(products) {
        let copy = destination.join(product.file_name().unwrap_or_default());
        copy_out(&product, &copy)?;
    }
    Ok(())
}

pub fn has_built(project: &Project) -> bool {
    [PLAIN_ARCHIVE, SAFE_API].iter().any(|it| binary(project, Variant::Address, it).exists())
}

pub fn binary(project: &Project, variant: Variant, target: &str) -> PathBuf {
    project.work_dir().join(variant.name()).join(target)
}

/// Where `binary` remembers the edges of its slow inputs, until it is replaced.
pub fn recall(binary: &Path) -> PathBuf {
    binary.with_file_name(format!("{}.recall", binary.file_name().unwrap_or_default().display()))
}

/// After `build`, what a C program needs on clang's command line to link the library as
/// the harnesses have it, but with no hooks and no redirected calls.
pub fn plain_library(project: &Project, variant: Variant) -> Result<Vec<OsString>> {
    let needs = binary(project, variant, PLAIN_FLAGS);
    let needs = fs::read_to_string(&needs)?;
    let flags = needs.lines().map(String::from).chain(variant.link_flags()).map(OsString::from);
    Ok([binary(project, variant, PLAIN_ARCHIVE).into()].into_iter().chain(flags).collect())
}

/// After `build`, the functions that the library calls and nothing defines. Calling one ends the input.
pub fn undefined_functions(project: &Project, variant: Variant) -> Vec<String> {
    let list = fs::read_to_string(binary(project, variant, UNDEFINED_LIST)).unwrap_or_default();
    list.lines().map(String::from).collect()
}

/// A harness's command line, with `scratch` as the one folder that the library may change.
pub fn harness_command(binary: &Path, scratch: &Path) -> Command {
    let (command, port) = (
        Command::new(binary).env(variable::SCRATCH, scratch).dir(scratch),
        binary.with_file_name(port::LIBRARY),
    );
    if port.exists() {
        command.env(variable::PORT, port)
    } else {
        command.env_remove(variable::PORT)
    }
}

/// Has any `harness` run `program` inside its fence. Arguments added to the command are the program's.
/// It cannot start a symbolizer, so its stacks are bare addresses.
pub fn fenced(harness: &Path, program: &Path, scratch: &Path) -> Command {
    harness_command(harness, scratch).env(variable::LAUNCH, program).env("RUST_TEST_NOCAPTURE", "1")
}

/// Crates share one build of the shims, which cargo would renew for any file that is newer.
pub fn backdate_shims(dir: &Path) -> Result<()> {
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    let backdate = |path| fs::File::open(dir.join(path))?.set_modified(long_ago);
    Ok(scaffold::shims().into_keys().try_for_each(backdate)?)
}

/// The files of ours that one of cargo's messages tells of.
fn products(message: &Message) -> Vec<PathBuf> {
    match message {
        Message::CompilerArtifact(artifact) => {
            artifact.executable.iter().map(PathBuf::from).collect()
        }
        Message::BuildScriptExecuted(script) => {
            let files = [PLAIN_ARCHIVE, PLAIN_FLAGS, UNDEFINED_LIST]
                .map(|name| PathBuf::from(script.out_dir.join(name)));
            files.into_iter().filter(|file| file.exists()).collect()
        }
        _ => Vec::new(),
    }
}

/// Replaces `copy` in one step, because the old one may be running.
fn copy_out(product: &Path, copy: &Path) -> std::io::Result<()> {
    let identity = |path: &Path| fs::metadata(path).map(|file| (file.dev(), file.ino())).ok();
    if identity(product) == identity(copy) {
        return Ok(());
    }
    let fresh = copy.with_file_name(".fresh");
    let _ = fs::remove_file(&fresh);
    if recall(copy).exists() {
        fs::remove_file(recall(copy))?;
    }
    fs::hard_link(product, &fresh).or_else(|_| fs::copy(product, &fresh).map(drop))?;
    fs::rename(fresh, copy)
}
