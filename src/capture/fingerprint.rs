//! Tells cheaply whether a capture would give what the last one did.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::Options;
use super::tree::Tree;
use crate::toolchain::Toolchain;

/// What build systems take from the environment.
const BUILD_VARIABLES: &str =
    "CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LIBS CPATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH PATH";

/// A digest of the tree, the options, and what a build may find on the machine.
pub fn fingerprint(
    root: &Path,
    options: &Options,
    skip: &Path,
    toolchain: &Toolchain,
) -> Result<String> {
    let tree = Tree::read(root, &[skip])?;
    let linked = tree.linked_folders();
    // `init` and `cargo fuzz` leave these in a C library's folder.
    let ours = ["Cargo.toml", "Cargo.lock"].map(|name| root.join(name));
    let files = tree.files().filter(|file| !ours.iter().any(|it| it == file));
    let files = files.chain(linked.iter().flat_map(Tree::files)).map(Path::to_owned);
    // Installing a program or a library changes one of these folders.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let machine = std::env::split_paths(&path).chain(["/usr/include".into()]);
    let variables = Vec::from_iter(BUILD_VARIABLES.split(' ').map(std::env::var_os));
    let settings = (env!("CARGO_PKG_VERSION"), &toolchain.version, options, variables);
    Ok(stamp(&format!("{settings:?}"), files.chain(machine)))
}

/// A digest of `text`, and of when each file last changed, which no tool can set back.
pub fn stamp(text: &str, files: impl Iterator<Item = PathBuf>) -> String {
    let digest = files.fold(Sha256::new().chain_update(text), |digest, file| {
        let state = file.metadata().ok().map(|it| (it.len(), it.ctime(), it.ctime_nsec()));
        digest.chain_update(format!("{file:?} {state:?}\n"))
    });
    hex::encode(digest.finalize())
}
