//! Builds a Rust port of the library as a shared object, which harnesses and reproducers load beside the C.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::Message;
use fs_err as fs;
use object::{Object, ObjectSymbol};

use super::compilers::write_if_changed;
use super::{Cargo, Variant, binary, copy_out};
use crate::capture::cargo::{Crate, dependent_manifest, rust_library};
use crate::pattern::pattern;
use crate::project::Project;
use crate::toolchain::Toolchain;
use crate::{console, store};

/// It lies beside the harnesses that have AddressSanitizer.
pub const LIBRARY: &str = "libport.so";
const SOURCE: &str = include_str!("port.rs.in");
/// Its calls of its own functions must not go to the C's, and its allocations go through `SOURCE`.
const LINKING: &str = "-Clink-arg=-Wl,-Bsymbolic,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,--wrap=posix_memalign";

fn folder(project: &Project) -> PathBuf {
    project.work_dir().join("port")
}

/// Gives those of `symbols` that it exports. Its features that sound like a C API are turned on, if it builds with them.
pub fn prepare(
    project: &Project,
    port: &Crate,
    symbols: &BTreeSet<&str>,
    toolchain: &Toolchain,
) -> Result<BTreeSet<String>> {
    ensure!(
        rust_library(&port.package).is_some(),
        "{} cannot be linked into Rust; add \"rlib\" to `crate-type` in the `[lib]` of its Cargo.toml",
        port.name()
    );
    console::status("Compiling", format!("the port, {} {}", port.name(), port.package.version));
    let exporting = port
        .package
        .features
        .keys()
        .filter(|it| pattern!(r"(^|[-_])(export|c[-_]?api|ffi)").is_match(it));
    let exported = |features: &BTreeSet<String>| {
        write(&folder(project), port, features)?;
        build(project, toolchain)?;
        let bytes = fs::read(binary(project, Variant::Address, LIBRARY))?;
        let file = object::File::parse(&*bytes)?;
        let names =
            file.dynamic_symbols().filter(ObjectSymbol::is_definition).flat_map(|it| it.name());
        anyhow::Ok(BTreeSet::from_iter(names.filter(|it| symbols.contains(it)).map(String::from)))
    };
    let widened = port.features.iter().chain(exporting).cloned().collect();
    let shared = exported(&widened).or_else(|_| exported(&port.features))?;
    if !shared.is_empty() {
        return Ok(shared);
    }
    let known = Vec::from_iter(port.package.features.keys().map(String::as_str)).join(", ");
    bail!(
        "{} exports none of the library's functions by their C names; if a feature does that, give it with --port-features (it has: {known})",
        port.name()
    )
}

pub fn remove(project: &Project) {
    // Neither need be there.
    let _ = (
        fs::remove_dir_all(folder(project)),
        fs::remove_file(binary(project, Variant::Address, LIBRARY)),
    );
}

fn write(dir: &Path, port: &Crate, features: &BTreeSet<String>) -> Result<()> {
    let manifest = dependent_manifest("port", port, features);
    write_if_changed(&dir.join("Cargo.toml"), manifest.to_string().as_bytes())?;
    write_if_changed(&dir.join("lib.rs"), SOURCE.as_bytes())?;
    fs::read(port.workspace.join("Cargo.lock"))
        .map_or(Ok(()), |versions| store::write_atomically(&dir.join("Cargo.lock"), &versions))
}

/// Does nothing if the library has no port.
pub(super) fn build(project: &Project, toolchain: &Toolchain) -> Result<()> {
    if !folder(project).exists() {
        return Ok(());
    }
    let mut cargo = Cargo::start(
        project,
        &folder(project),
        &["rustc", "--lib", "--crate-type=cdylib"],
        toolchain,
    )?;
    cargo.command = cargo
        .command
        .env("CARGO_ENCODED_RUSTFLAGS", "-Cforce-frame-pointers=yes")
        .args(["--", LINKING]);
    let (messages, outcome) = cargo.run()?;
    if let Err(cause) = outcome {
        bail!("the port does not build; fix that first\n{cause}");
    }
    let built = messages.iter().rev().find_map(|it| match it {
        Message::CompilerArtifact(artifact) => {
            artifact.filenames.iter().find(|it| it.ends_with(LIBRARY))
        }
        _ => None,
    });
    let copy = binary(project, Variant::Address, LIBRARY);
    fs::create_dir_all(copy.with_file_name(""))?;
    Ok(copy_out(
        built.context("cargo has built no shared object of the port")?.as_std_path(),
        &copy,
    )?)
}
