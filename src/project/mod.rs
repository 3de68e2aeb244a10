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

/// A copy of `value` in which each path has gone where the first of the `moves` that holds it leads.
pub fn relocated<T: Serialize + DeserializeOwned>(
    value: &T,
    moves: &[(&Path, &Path)],
) -> Result<T> {
    use serde_json::Value;
    fn visit(json: &mut Value, moves: &[(&Path, &Path)]) {
        match json {
            Value::String(text) => {
                if let Some(path) = moves
                    .iter()
                    .find_map(|(from, to)| Some(to.join(Path::new(text).strip_prefix(from).ok()?)))
                {
                    *text = path.components().collect::<PathBuf>().to_string_lossy().into_owned();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, moves)),
            Value::Object(members) => members.values_mut().for_each(|member| visit(member, moves)),
            _ => {}
        }
    }
    let mut json = serde_json::to_value(value)?;
    visit(&mut json, moves);
    Ok(serde_json::from_value(json)?)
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
