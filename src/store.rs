//! Writes files whole or not at all, and keeps JSON with its format's version.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use fs_err as fs;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

/// The version in every JSON file that we save.
const FORMAT: u64 = 3;

/// File contents by their path in a crate.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

/// A file that a later release has written.
#[derive(Debug)]
pub struct Newer;

impl std::fmt::Display for Newer {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("upgrade cargo-intelligen")
    }
}

/// A copy of `value` in which each path in `from` is in `to`.
pub fn relocated<T: Serialize + DeserializeOwned>(value: &T, from: &Path, to: &Path) -> Result<T> {
    let opening = |path: &Path| serde_json::to_string(path).map(|it| it[..it.len() - 1].to_owned());
    let (from, to, json) = (opening(from)?, opening(to)?, serde_json::to_string(value)?);
    let moved = ["/", "\""]
        .iter()
        .fold(json, |json, end| json.replace(&(from.clone() + end), &(to.clone() + end)));
    Ok(serde_json::from_str(&moved)?)
}

pub fn digest(content: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(content)[..16])
}

/// What is no UTF-8 is replaced.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}

/// The files at or below `path` with their sizes, sorted by name.
pub fn files_in(path: &Path) -> Vec<(PathBuf, u64)> {
    let entries = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let files = entries.flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|it| Some((it.path().to_owned(), it.metadata().ok()?.len()))).collect()
}

/// What a library has made undeletable there is in nobody's way.
pub fn empty_folder(dir: &Path) -> Result<()> {
    let _ = fs::remove_dir_all(dir);
    Ok(fs::create_dir_all(dir)?)
}

/// Waits until no other process holds the lock, which lasts as long as the file that is returned.
pub fn lock(path: &Path) -> std::io::Result<fs::File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let file = fs::File::create(path)?;
    file.lock()?;
    Ok(file)
}

pub fn remove_with_empty_folders(file: &Path) -> Result<()> {
    fs::remove_file(file)?;
    let _ = file.ancestors().skip(1).try_for_each(fs::remove_dir);
    Ok(())
}

/// For what can be made again: a damaged file counts as none.
pub fn load_cache<T: DeserializeOwned + Default>(path: &Path) -> T {
    load(path).ok().flatten().unwrap_or_default()
}

/// Saves `value` as JSON, with the format's version.
pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::json!({ "format": FORMAT, "data": value });
    write_atomically(path, format!("{json:#}\n").as_bytes())
}

/// Reads what [`save`] wrote; `None` if the file is not there.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if !path.exists() {
        return Ok(None);
    }
    let damaged =
        || format!("{} is damaged; restore it, or move it away to do without it", path.display());
    let bytes = fs::read(path)?;
    let mut json: serde_json::Value = serde_json::from_slice(&bytes).with_context(damaged)?;
    if json["format"].as_u64().with_context(damaged)? > FORMAT {
        return Err(
            anyhow!(Newer).context(format!("{} was written by a newer release", path.display()))
        );
    }
    serde_json::from_value(json["data"].take()).map(Some).with_context(damaged)
}

/// Writes the whole file or none of it, making its folder first.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let write = || -> std::io::Result<()> {
        let dir = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(dir)?;
        let mut file = tempfile::Builder::new()
            .permissions(std::fs::Permissions::from_mode(0o666))
            .tempfile_in(dir)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
