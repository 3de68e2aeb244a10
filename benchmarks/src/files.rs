//! File operations whose errors name the file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_intelligen::process::Command;
use walkdir::{DirEntry, WalkDir};

/// What is in a folder, sorted; nothing if the folder is missing.
pub fn list(dir: &Path) -> Result<Vec<PathBuf>> {
    if !dir.exists() {
        return Ok(Vec::new());
    }
    let entries = fs::read_dir(dir).with_context(|| format!("cannot read {}", dir.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The files at or below `path`, sorted.
pub fn below(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}

pub fn remove(path: &Path) -> Result<()> {
    Command::new("rm").arg("-rf").arg(path).read().map(drop)
}

/// Makes `dir` an empty folder.
pub fn empty(dir: &Path) -> Result<()> {
    remove(dir)?;
    fs::create_dir_all(dir).with_context(|| format!("cannot make {}", dir.display()))
}

/// Replaces `to` by a copy that keeps the times, which cargo goes by.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    remove(to)?;
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    Command::new("cp").args(["--archive", "--reflink=auto"]).arg(from).arg(to).read().map(drop)
}

pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
