//! The crate's binaries, and what each one's source says that it must be linked with.

use std::path::Path;

use super::{Result, read};

/// A harness that says this needs the library with the lazy store's hooks.
pub const LAZY_PAYLOAD: &str = "Payload::LazyStore";
/// A harness that says one of these arms the fence and joins a campaign by itself.
const FRAMES: [&str; 2] = [": Harness =", "fence::arm"];

pub struct Binary {
    pub name: String,
    pub source: String,
}

impl Binary {
    pub fn is_lazy(&self) -> bool {
        self.source.contains(LAZY_PAYLOAD)
    }

    /// It is the library's or the user's, and the linker must put our frame around it.
    pub fn is_own(&self) -> bool {
        !self.is_lazy() && !FRAMES.iter().any(|it| self.source.contains(it))
    }
}

/// From the `[[bin]]` tables of the manifest.
pub fn binaries(crate_dir: &Path) -> Result<Vec<Binary>> {
    let manifest = read(&crate_dir.join("Cargo.toml"))?;
    let lines = Vec::from_iter(manifest.lines().map(str::trim));
    let binary = |table: &[&str]| {
        let value = |key: &str| {
            let mut pairs = table.iter().filter_map(|line| line.split_once('='));
            pairs.find(|it| it.0.trim() == key)?.1.split(['"', '\'']).nth(1)
        };
        let name = value("name").filter(|_| table[0].starts_with("[[bin]]"))?.to_owned();
        let path = value("path").map_or(format!("src/bin/{name}.rs"), String::from);
        Some(Binary { name, source: read(&crate_dir.join(path)).unwrap_or_default() })
    };
    Ok(lines.chunk_by(|_, next| !next.starts_with('[')).filter_map(binary).collect())
}
