//! Builds a fuzz crate's binaries with cargo.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::Message;
use fs_err as fs;

pub use crate::build_support::Variant;
use crate::build_support::{
    CLANG_VARIABLE, LIBRARY_VARIABLE, PLAIN_ARCHIVE, PLAIN_FLAGS, PROGRESS_VARIABLE, UNDEFINED_LIST,
};
use crate::process::{self, Command};
use crate::project::Project;
use crate::runtime_cache::RuntimeCache;
pub use crate::shared::FENCE_REFUSED;
use crate::shared::variable;
use crate::toolchain::Toolchain;
use crate::{capture, console, scaffold, store};

/// Builds every harness; quick when nothing has changed.
pub fn build(project: &Project, variant: Variant, toolchain: &Toolchain) -> Result<()> {
    ensure!(
        scaffold::has_our_shims(project),
        "{} was written by another version of cargo-intelligen; run `cargo intelligen init`",
        project.dir.display()
    );
    let destination = project.work_dir().join(variant.name());
    fs::create_dir_all(&destination)?;
    let host = capture::cargo::host(&project.dir)?;
    let any_cargo =
        Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into())).dir(&project.dir);
    let mut cargo = (any_cargo.clone())
        // The user's flags would instrument our code.
        .env_remove("RUSTFLAGS")
        // Cargo would take a copied crate's build for its own, with the original's paths in it.
        .env(LIBRARY_VARIABLE, project.library_root()?)
        .args(["build", "--release", "--message-format=json", "--color=never"])
        // Their configuration may name another target, such as musl, which has no sanitizers.
        .args(["--target", &host])
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env(CLANG_VARIABLE, &toolchain.clang);
    if variant != Variant::Address {
        cargo = cargo.args(["--features", variant.name()]);
    }
    backdate_shims(project)?;
    let target_dir = match std::env::var_os("CARGO_TARGET_DIR").filter(|dir| !dir.is_empty()) {
        Some(shared) => {
            cargo = cargo.env("RUSTC_WORKSPACE_WRAPPER", own_wrapper(project)?);
            std::path::absolute(shared)?
        }
        _ => project.dir.join("target"),
    };

    // Held until the binaries are copied, since another build puts its own under the same names.
    let _lock = store::lock(&target_dir.join("intelligen.lock"))?;
    let is_first = target_dir.starts_with(&project.dir) && !target_dir.join(&host).exists();
    let cache = is_first.then(|| RuntimeCache::find(&project.dir)).flatten();
    // The cache only saves time, so the build goes on without it.
    let _ = cache.as_ref().map(|cache| cache.lend_to(&target_dir));
    let output = with_progress(cargo.arg("--target-dir").arg(&target_dir))?;
    let messages: Vec<Message> = Message::parse_stream(&output.stdout[..]).flatten().collect();
    if !output.status.success() {
        bail!(
            "the fuzz crate in {} does not build\n{}",
            project.dir.display(),
            cause(&messages, &output.stderr)
        );
    }
    let clean = |dir: &Path| {
        let manifest: toml::Table = fs::read_to_string(project.dir.join("Cargo.toml"))?.parse()?;
        let package = manifest.get("package").and_then(|it| it.get("name")?.as_str());
        let clean = any_cargo.clone().args(["clean", "--release", "--target", &host, "--package"]);
        clean.args(package).arg("--target-dir").arg(dir).read().map(drop)
    };
    let _ = cache.map(|cache| cache.fill_from(&target_dir, clean));
    for product in messages.iter().flat_map(products) {
        let copy = destination.join(product.file_name().unwrap_or_default());
        copy_out(&product, &copy)?;
    }
    Ok(())
}

/// Runs cargo, and shows which file of the library is being compiled, as cargo does not.
fn with_progress(cargo: Command) -> Result<std::process::Output> {
    let progress = tempfile::NamedTempFile::new()?;
    let expression = cargo.env(PROGRESS_VARIABLE, progress.path()).expression();
    let child =
        expression.stdout_capture().stderr_capture().start().context("cannot start `cargo`")?;
    let spinner = console::spinner("Compiling");
    while child.wait_timeout(Duration::from_millis(250))?.is_none() {
        let file = console::latest_line(progress.path());
        spinner.set_message(if file.is_empty() { "the harnesses".into() } else { file });
    }
    spinner.finish_and_clear();
    Ok(child.into_output()?)
}

pub fn has_built(project: &Project) -> bool {
    binary(project, Variant::Address, PLAIN_ARCHIVE).exists()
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
    Command::new(binary).env(variable::SCRATCH, scratch).dir(scratch)
}

/// Has any `harness` run `program` inside its fence. Arguments added to the command are the program's.
/// It cannot start a symbolizer, so its stacks are bare addresses.
pub fn fenced(harness: &Path, program: &Path, scratch: &Path) -> Command {
    harness_command(harness, scratch).env(variable::LAUNCH, program)
}

/// Crates share one build of the shims, which cargo would renew for any file that is newer.
fn backdate_shims(project: &Project) -> Result<()> {
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    let backdate = |path| fs::File::open(project.dir.join(path))?.set_modified(long_ago);
    Ok(scaffold::shims().into_keys().try_for_each(backdate)?)
}

/// A wrapper for rustc that does nothing. Cargo would take two crates of one name for the same,
/// but keeps a workspace's builds apart by the path of its wrapper.
fn own_wrapper(project: &Project) -> Result<PathBuf> {
    let wrapper = project.work_dir().join("env");
    if !wrapper.is_symlink() {
        std::os::unix::fs::symlink("/usr/bin/env", &wrapper)?;
    }
    Ok(wrapper)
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

/// The first error of rustc or the linker, or else what the build script or cargo said.
fn cause(messages: &[Message], stderr: &[u8]) -> String {
    let from_rustc = messages.iter().find_map(|message| match message {
        Message::CompilerMessage(said) => {
            said.message.rendered.as_deref().filter(|text| text.starts_with("error"))
        }
        _ => None,
    });
    let stderr = String::from_utf8_lossy(stderr);
    match (from_rustc, stderr.split_once("--- stderr\n")) {
        (Some(error), _) if error.contains("intelligen_own_begin") => {
            "a fuzz target of yours does not link the runtime; add the line `use harness as _;` to it".into()
        }
        (Some(error), _) => {
            // The linker's command line is a page long, and says nothing of the cause.
            let lines: Vec<&str> = error
                .lines()
                .filter(|line| !line.contains("\"-nodefaultlibs\""))
                .take(40)
                .collect();
            lines.join("\n").trim_end().to_owned()
        }
        (None, Some((_, script))) => script.trim().trim_start_matches("error: ").to_owned(),
        (None, None) => process::tail(&stderr),
    }
}
