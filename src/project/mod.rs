//! A fuzz crate on disk: where its parts are, and what is saved in it.

mod lessons;
mod model;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use lessons::*;
pub use model::*;

/// The version in every JSON file that we save.
pub const FORMAT: u64 = 1;
const STATE_DIR: &str = ".intelligen";
/// In order of preference; the second is for libraries whose `fuzz` is someone else's.
const DEFAULT_DIRS: [&str; 2] = ["fuzz", "intelligen-fuzz"];

#[derive(Clone, Debug)]
pub struct Project {
    /// Absolute.
    pub dir: PathBuf,
}

/// Keeps other commands off the crate until it is dropped.
pub struct Lock(#[expect(dead_code, reason = "closing the file unlocks it")] fs::File);

impl Project {
    /// The crate that `init` would make or renew for this library.
    pub fn for_library(root: &Path) -> Self {
        let [first, second] = DEFAULT_DIRS.map(|name| Self { dir: root.join(name) });
        if !second.exists() && (first.exists() || first.is_vacant()) { first } else { second }
    }

    /// The crate at `fuzz_dir`, or else the nearest one from the current folder upwards.
    pub fn open(fuzz_dir: Option<&Path>) -> Result<Self> {
        if let Some(dir) = fuzz_dir {
            let project = Self { dir: dir.canonicalize().unwrap_or_else(|_| dir.to_owned()) };
            if !project.exists() {
                bail!(
                    "{} is not a crate made by `cargo intelligen init`; run that first",
                    dir.display()
                );
            }
            return Ok(project);
        }
        let here = std::env::current_dir().context("cannot tell the current folder")?;
        here.ancestors()
            .flat_map(|dir| [dir.to_owned(), dir.join(DEFAULT_DIRS[0]), dir.join(DEFAULT_DIRS[1])])
            .map(|dir| Self { dir })
            .find(Self::exists)
            .context("no fuzz crate here or above; run `cargo intelligen init` in the library, or pass --fuzz-dir")
    }

    pub fn exists(&self) -> bool {
        self.state_dir().is_dir()
    }

    /// Whether the folder is missing or empty.
    pub fn is_vacant(&self) -> bool {
        !self.dir.exists()
            || fs::read_dir(&self.dir).is_ok_and(|mut entries| entries.next().is_none())
    }

    pub fn lock(&self) -> Result<Lock> {
        let path = self.state_dir().join("lock");
        let file =
            fs::File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        if file.try_lock().is_err() {
            bail!(
                "another `cargo intelligen` command is using {}; wait for it, or stop it",
                self.dir.display()
            );
        }
        Ok(Lock(file))
    }

    /// Our own records, which belong in version control with the crate.
    pub fn state_dir(&self) -> PathBuf {
        self.dir.join(STATE_DIR)
    }

    /// What can be made again: binaries, logs and scratch folders.
    pub fn work_dir(&self) -> PathBuf {
        self.dir.join("target/intelligen")
    }

    pub fn corpus(&self, target: &str) -> PathBuf {
        self.dir.join("corpus").join(target)
    }

    pub fn artifacts(&self, target: &str) -> PathBuf {
        self.dir.join("artifacts").join(target)
    }

    pub fn dictionary(&self, target: &str) -> PathBuf {
        self.dir.join("dictionaries").join(format!("{target}.dict"))
    }

    pub fn model(&self) -> Result<Model> {
        load(&self.state_dir().join("model.json"))?
            .context("`init` did not finish; run `cargo intelligen init` again")
    }

    pub fn lessons(&self) -> Result<Vec<Lesson>> {
        Ok(load(&self.state_dir().join("lessons.json"))?.unwrap_or_default())
    }

    /// Records the lessons that are new, and says whether there were any.
    pub fn learn(&self, taught: &[Lesson]) -> Result<bool> {
        let mut lessons = self.lessons()?;
        let known = lessons.len();
        for lesson in taught {
            if !lessons.iter().any(|old| old.function == lesson.function && old.rule == lesson.rule)
            {
                lessons.push(lesson.clone());
            }
        }
        save(&self.state_dir().join("lessons.json"), &lessons)?;
        Ok(lessons.len() > known)
    }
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
    let damaged = || {
        format!(
            "{} is damaged; restore it, or move it away and run `cargo intelligen init`",
            path.display()
        )
    };
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut json: serde_json::Value = serde_json::from_slice(&bytes).with_context(damaged)?;
    if json["format"].as_u64().with_context(damaged)? > FORMAT {
        bail!("{} was written by a newer cargo-intelligen; upgrade it", path.display());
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
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(dir)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
