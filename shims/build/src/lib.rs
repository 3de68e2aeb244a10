//! Build support: compiles the C library for a fuzz crate.
#![allow(unexpected_cfgs)] // Only the tool's build script knows `in_tool`.

pub mod arguments;
mod clang;
mod flags;
pub mod harnesses;
pub mod image;
mod link;
mod objects;
pub mod recipe;
pub mod rewrite;
mod script;
mod undefined;

use std::path::{Component, Path, PathBuf};

pub use clang::CLANG_VARIABLE;
pub use flags::{ASSERTIONS, FUZZING_MODE, Variant, mode_switch};
pub use objects::PROGRESS_VARIABLE;
pub use script::{
    C_LAYER, LIBRARY_VARIABLE, PLAIN_ARCHIVE, PLAIN_FLAGS, RECIPE_VARIABLE, build, build_for_rust,
    early_archive,
};
pub use undefined::UNDEFINED_LIST;

/// An error is a message for the user, with its cause.
pub type Result<T> = std::result::Result<T, String>;

fn read(path: &Path) -> Result<String> {
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn write(path: &Path, text: &str) -> Result<()> {
    std::fs::write(path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// Removes `.` and `..`, so that stack traces and coverage name each file in one way.
/// It follows a symbolic link only where `..` makes that necessary.
pub fn normalized(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        if component != Component::ParentDir {
            result.push(component);
            continue;
        }
        if result.is_symlink() {
            result = result.canonicalize().unwrap_or(result);
        }
        result.pop();
    }
    result
}

/// `name` for `name@@VERSION`, which is what a plain call of `name` links with.
pub fn default_version(symbol: &str) -> &str {
    symbol.split_once("@@").map_or(symbol, |(name, _)| name)
}

/// A path as an argument among other text.
fn word(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}
