//! Keeps one build of the runtime and its dependencies for the machine. A new crate starts from a copy,
//! which cargo checks as it would its own.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use crate::process::Command;
use crate::{scaffold, store};

const ENTRIES: &str = "runtime";

pub struct RuntimeCache {
    root: PathBuf,
    /// For this runtime and this compiler.
    entry: PathBuf,
}

impl RuntimeCache {
    /// For the compiler that cargo uses in `crate_dir`.
    pub fn find(crate_dir: &Path) -> Option<Self> {
        let compiler = Command::new("rustc").arg("-vV").dir(crate_dir).read().ok()?;
        let key = store::digest(compiler + &scaffold::shims_version());
        let root = dirs::cache_dir()?.join("cargo-intelligen");
        Some(Self { entry: root.join(ENTRIES).join(&key[..16]), root })
    }

    pub fn lend_to(&self, target_dir: &Path) -> Result<()> {
        let _lock = self.lock()?;
        copy(&self.entry, target_dir)
    }

    /// Takes the place of any other entry. `clean` is to remove the crate's own products from the folder that it is given.
    pub fn fill_from(&self, target_dir: &Path, clean: impl Fn(&Path) -> Result<()>) -> Result<()> {
        let _lock = self.lock()?;
        if self.entry.exists() {
            return Ok(());
        }
        let entries = self.root.join(ENTRIES);
        store::empty_folder(&entries)?;
        let fresh = tempfile::tempdir_in(entries)?;
        copy(target_dir, fresh.path())?;
        fs::remove_dir_all(fresh.path().join("intelligen"))?;
        clean(fresh.path())?;
        Ok(fs::rename(fresh.path(), &self.entry)?)
    }

    /// Half a copy would look whole to cargo.
    fn lock(&self) -> std::io::Result<fs::File> {
        store::lock(&self.root.join("lock"))
    }
}

/// With the times, by which cargo tells what is fresh.
fn copy(from: &Path, to: &Path) -> Result<()> {
    Command::new("cp").args(["-a", "--reflink=auto"]).arg(from.join(".")).arg(to).read().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_crate_gets_the_latest_runtime_and_nothing_of_the_crate_that_built_it() {
        let dir = tempfile::tempdir().unwrap();
        let [root, built, new] = ["cache", "built", "new"].map(|it| dir.path().join(it));
        for file in ["runtime.rlib", "harness", "intelligen/model.json"] {
            store::write_atomically(&built.join(file), b"made").unwrap();
        }
        let cache = |key| RuntimeCache { entry: root.join(ENTRIES).join(key), root: root.clone() };
        for key in ["older", "newer"] {
            cache(key).fill_from(&built, |it| Ok(fs::remove_file(it.join("harness"))?)).unwrap();
        }
        assert!(cache("older").lend_to(&new).is_err());
        cache("newer").lend_to(&new).unwrap();
        assert_eq!(store::files_in(&new), [(new.join("runtime.rlib"), 4)]);
    }
}
