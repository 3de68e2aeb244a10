//! A fuzz crate on disk: where its parts are, and what is saved in it.

mod lessons;
mod model;

use std::fs;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::store::{load, relocated, save};

pub use lessons::*;
pub use model::*;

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
        let model: Model = load(&self.model_file())?
            .context("`init` did not finish; run `cargo intelligen init` again")?;
        let Some(old_dir) = model.library.generated.parent().filter(|old_dir| *old_dir != self.dir)
        else {
            return Ok(model);
        };
        // The crate has been moved or cloned, most likely together with its library.
        let root = &model.library.root;
        let moved_root = pathdiff::diff_paths(root, old_dir)
            .and_then(|relative| self.dir.join(relative).canonicalize().ok());
        let moved_root = moved_root.filter(|moved| {
            !root.exists()
                || model.library.public_headers.iter().all(|header| {
                    header.strip_prefix(root).map_or(true, |inner| moved.join(inner).exists())
                })
        });
        relocated(&model, &[(old_dir, &self.dir), (root, moved_root.as_deref().unwrap_or(root))])
    }

    pub fn model_file(&self) -> PathBuf {
        self.state_dir().join("model.json")
    }

    pub fn lessons(&self) -> Result<Vec<Lesson>> {
        Ok(load(&self.state_dir().join("lessons.json"))?.unwrap_or_default())
    }

    pub fn save_lessons(&self, lessons: &[Lesson]) -> Result<()> {
        save(&self.state_dir().join("lessons.json"), &lessons)
    }

    /// Records the lessons that are new, and what the others now rest on.
    pub fn learn(&self, taught: &[Lesson]) -> Result<()> {
        let known = self.lessons()?;
        let mut lessons = known.clone();
        for lesson in taught {
            match lessons.iter_mut().find(|old| old.is_same_as(lesson)) {
                Some(old) => {
                    (old.finding, old.code) = (lesson.finding.clone(), lesson.code.clone())
                }
                None => lessons.push(lesson.clone()),
            }
        }
        if lessons == known { Ok(()) } else { self.save_lessons(&lessons) }
    }
}
