//! Build support: compiles the C library for a fuzz crate.

mod clang;
mod flags;
pub mod image;
mod link;
mod objects;
pub mod recipe;
pub mod rewrite;
mod script;
mod undefined;

pub use clang::CLANG_VARIABLE;
pub use flags::Variant;
pub use script::{PLAIN_ARCHIVE, PLAIN_FLAGS, build, early_archive};
pub use undefined::UNDEFINED_LIST;

/// An error is a message for the user, with its cause.
pub type Result<T> = std::result::Result<T, String>;

fn read(path: &std::path::Path) -> Result<String> {
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn write(path: &std::path::Path, text: &str) -> Result<()> {
    std::fs::write(path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// A path as an argument among other text.
fn word(path: &std::path::Path) -> String {
    path.to_string_lossy().into_owned()
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}
