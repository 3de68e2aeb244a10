//! Writes generated files without losing what the user has changed in them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::console;
use crate::project::Project;
use crate::store::Files;
use crate::store::{self, write_atomically};

/// The digest of each file as we last generated it.
pub struct Ledger<'a> {
    project: &'a Project,
    digests: BTreeMap<PathBuf, String>,
}

fn digest(content: &[u8]) -> String {
    // A checkout may change line endings, which is no edit.
    hex::encode(
        &Sha256::digest(content.iter().copied().filter(|byte| *byte != b'\r').collect::<Vec<u8>>())
            [..16],
    )
}

impl<'a> Ledger<'a> {
    pub fn open(project: &'a Project) -> Result<Self> {
        Ok(Self {
            project,
            digests: store::load(&project.state_dir().join("files.json"))?.unwrap_or_default(),
        })
    }

    pub fn is_edited(&self, path: &Path) -> bool {
        fs::read(self.project.dir.join(path))
            .is_ok_and(|content| self.digests.get(path) != Some(&digest(&content)))
    }

    /// Whether each of our files in or below `dir` is still there.
    pub fn is_whole(&self, dir: &str) -> bool {
        let mut paths = self.digests.keys().filter(|path| path.starts_with(dir));
        paths.all(|path| self.project.dir.join(path).exists())
    }

    /// Brings the crate in line with `files`. An edited file stays, and gets our new version beside it.
    pub fn write(mut self, files: &Files) -> Result<()> {
        for (path, content) in files {
            let full = self.project.dir.join(path);
            let present = fs::read(&full).ok();
            let is_news = self.digests.get(path) != Some(&digest(content));
            match present {
                Some(present) if present == *content => {}
                Some(present) if self.is_edited(path) && path == Path::new("Cargo.toml") => {
                    let merged = merge_manifest(&present, content, |target| {
                        !files.contains_key(target)
                            && self.digests.contains_key(target)
                            && !self.is_edited(target)
                    });
                    write_atomically(
                        &full,
                        merged
                            .with_context(|| {
                                format!(
                                    "{} is not valid TOML; mend it, or delete it",
                                    full.display()
                                )
                            })?
                            .as_bytes(),
                    )?;
                }
                // Cargo keeps the lock file up to date itself.
                Some(_)
                    if self.is_edited(path) && (!is_news || path == Path::new("Cargo.lock")) => {}
                Some(_) if self.is_edited(path) => {
                    let beside = PathBuf::from(format!("{}.new", full.display()));
                    write_atomically(&beside, content)?;
                    console::warn(format!(
                        "kept your changes to {}; the new version is {}",
                        full.display(),
                        beside.display()
                    ));
                }
                _ => write_atomically(&full, content)?,
            }
        }
        for stale in
            self.digests.keys().filter(|path| !files.contains_key(*path) && !self.is_edited(path))
        {
            // It may be gone already.
            let _ = fs::remove_file(self.project.dir.join(stale));
        }
        self.digests.retain(|path, _| self.project.dir.join(path).exists());
        self.digests.extend(files.iter().map(|(path, content)| (path.clone(), digest(content))));
        store::save(&self.project.state_dir().join("files.json"), &self.digests)
    }
}

/// The user's manifest with our current fuzz targets in it, and without those that `is_stale`.
fn merge_manifest(theirs: &[u8], ours: &[u8], is_stale: impl Fn(&Path) -> bool) -> Result<String> {
    let parse = |bytes| String::from_utf8_lossy(bytes).parse::<toml_edit::DocumentMut>();
    let (mut theirs, ours) = (parse(theirs)?, parse(ours)?);
    let text = |table: &toml_edit::Table, key: &str| {
        table.get(key).and_then(toml_edit::Item::as_str).unwrap_or_default().to_owned()
    };
    let targets = theirs
        .entry("bin")
        .or_insert(toml_edit::ArrayOfTables::new().into())
        .as_array_of_tables_mut()
        .context("`bin` is not a list of [[bin]] tables")?;
    targets.retain(|target| !is_stale(Path::new(&text(target, "path"))));
    for target in
        ours.get("bin").and_then(toml_edit::Item::as_array_of_tables).into_iter().flatten()
    {
        if !targets.iter().any(|known| text(known, "name") == text(target, "name")) {
            targets.push(target.iter().map(|(key, value)| (key, value.clone())).collect());
        }
    }
    Ok(theirs.to_string())
}
