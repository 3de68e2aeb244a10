//! Tells cheaply whether a capture would give what the last one did.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Options;
use super::tree::{Tree, has_extension, name};
use crate::pattern::{Pattern, compiled};
use crate::toolchain::Toolchain;

/// What build systems take from the environment.
const BUILD_VARIABLES: &str =
    "CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LIBS CPATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH PATH";

static CODE: Pattern =
    compiled!(r"\.(c|h|cc|cpp|cxx|hh|hpp|hxx|h\+\+|c\+\+|ipp|tcc|inc|inl|def|s|S|asm|rs)$");
static BUILD_FILES: Pattern = compiled!(
    r"(?i)^(cmakelists|(gnu)?makefile|configure|meson|compile_commands|build\.rs)|\.(ac|am|awk|cmake|def|fbs|gperf|in|l|lex|ll|lpp|m4|mk|pl|proto|py|rb|re|rl|sh|tbl|tcl|y|ypp|yy)$"
);

pub fn is_source(file: &Path) -> bool {
    CODE.is_match(&name(file))
}

/// Each is a digest, and takes in the one before it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fingerprints {
    /// The options, the build files, and which sources there are.
    pub layout: String,
    /// Those sources.
    pub code: String,
    /// The whole tree, and what a build may find on the machine.
    pub everything: String,
}

impl Fingerprints {
    pub fn take(
        root: &Path,
        options: &Options,
        skip: &Path,
        toolchain: &Toolchain,
    ) -> Result<Self> {
        let tree = Tree::read(root, &[skip])?;
        let linked = tree.linked_folders();
        // `init` and `cargo fuzz` leave these in a C library's folder.
        let ours = ["Cargo.toml", "Cargo.lock"].map(|name| root.join(name));
        let files = tree.files().filter(|file| !ours.iter().any(|it| it == file));
        let files =
            Vec::from_iter(files.chain(linked.iter().flat_map(Tree::files)).map(Path::to_owned));
        let sources = Vec::from_iter(files.iter().filter(|it| is_source(it)).cloned());
        let build_files = files.iter().filter(|it| BUILD_FILES.is_match(&name(it))).cloned();
        let settings =
            (env!("CARGO_PKG_VERSION"), &toolchain.version, options, root, skip, &sources);
        let layout = stamp(&format!("{settings:?}"), build_files);
        let code = stamp(&layout, sources.into_iter());
        // Installing a program or a library changes one of these folders.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let machine = std::env::split_paths(&path).chain(["/usr/include".into()]);
        let variables = Vec::from_iter(BUILD_VARIABLES.split(' ').map(std::env::var_os));
        let everything = stamp(&format!("{code} {variables:?}"), files.into_iter().chain(machine));
        Ok(Self { layout, code, everything })
    }
}

/// Of the sources below `root` that are not Rust.
pub fn stamp_of_c(root: &Path) -> Result<String> {
    let tree = Tree::read(root, &[])?;
    let sources = tree.files().filter(|it| is_source(it) && !has_extension(it, "rs"));
    Ok(stamp("", sources.map(Path::to_owned)))
}

/// A digest of `text`, and of when each file last changed, which no tool can set back.
pub fn stamp(text: &str, files: impl Iterator<Item = PathBuf>) -> String {
    let digest = files.fold(Sha256::new().chain_update(text), |digest, file| {
        let state = file.metadata().ok().map(|it| (it.len(), it.ctime(), it.ctime_nsec()));
        digest.chain_update(format!("{file:?} {state:?}\n"))
    });
    hex::encode(digest.finalize())
}
