//! Writes an export without losing what someone else wrote in its place.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};

use crate::project::Project;
use crate::store::Files;
use crate::store::{self, write_atomically};

/// The digest of each file that an export has written.
type Written = BTreeMap<PathBuf, String>;

/// The paths of `files` are absolute. What an earlier export left in `folder`, and is no longer wanted, goes.
pub fn write(project: &Project, folder: &Path, files: &Files, force: bool) -> Result<()> {
    let record = project.work_dir().join("exports.json");
    // Without the record we only ask for --force more often.
    let mut written: Written = store::load_cache(&record);
    let on_disk = |path: &Path| fs::read(path).ok().map(|content| digest(&content));
    let is_untouched =
        |path: &Path| on_disk(path).is_none_or(|found| written.get(path) == Some(&found));

    let changed: Vec<_> =
        files.iter().filter(|(path, content)| on_disk(path) != Some(digest(content))).collect();
    if let Some((path, _)) = changed.iter().find(|(path, _)| !force && !is_untouched(path)) {
        bail!(
            "{} has been edited, or was not written from here; move it away, or pass --force to replace it",
            path.display()
        );
    }
    for (path, content) in changed {
        write_atomically(path, content)?;
        if path.ends_with("build.sh") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
        }
    }
    for stale in
        written.keys().filter(|path| path.starts_with(folder) && !files.contains_key(*path))
    {
        if stale.exists() && is_untouched(stale) {
            store::remove_with_empty_folders(stale)?;
        }
    }
    written.retain(|path, _| path.exists());
    written.extend(files.iter().map(|(path, content)| (path.clone(), digest(content))));
    store::save(&record, &written)
}

fn digest(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}
