//! A fuzz crate on disk: where its parts are, and what is saved in it.

mod lessons;
mod model;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::build_support::recipe::{self, Recipe};
use crate::capture::Library;
use crate::process::quoted;
use crate::store::{self, load, save};

pub use lessons::*;
pub use model::*;

/// In the crate, and among what can be made again: what the library's build has generated.
pub const GENERATED: &str = "generated";
/// In the crate: a few inputs for each harness that reach what its corpus does, to be committed.
pub const REGRESSION: &str = "regression";
/// Beside a set of corpora: how their inputs' fields are read.
pub const ENCODINGS: &str = "encodings.json";
/// What a crate needs in order to build.
pub const CRATE_PARTS: [&str; 10] = [
    "Cargo.toml",
    "Cargo.lock",
    "README.md",
    "build.rs",
    recipe::FILE,
    "c",
    "fuzz_targets",
    GENERATED,
    "shims",
    "src",
];
/// The harness of a wrapper's safe API.
pub const SAFE_API: &str = "safe_api";
const STATE_DIR: &str = ".intelligen";
/// In order of preference; the second is for libraries whose `fuzz` is someone else's.
const DEFAULT_DIRS: [&str; 2] = ["fuzz", "intelligen-fuzz"];

#[derive(Clone, Debug)]
pub struct Project {
    /// Absolute.
    pub dir: PathBuf,
}

const ESTABLISHED: &str = "properties.json";

/// What cannot be worked out again. Its file also marks the crate as ours, in a clone too.
#[derive(Serialize, Deserialize)]
struct State {
    dropped: Vec<Dropped>,
}

/// Keeps other commands off the crate until it is dropped.
pub struct Lock(#[expect(dead_code, reason = "closing the file unlocks it")] fs::File);

impl Project {
    /// The crate that `init` would make or renew for this library.
    pub fn for_library(root: &Path) -> Self {
        let [first, second] = DEFAULT_DIRS.map(|name| Self { dir: root.join(name) });
        // In a Rust crate, `fuzz` is left for `cargo fuzz init`.
        let manifest = fs::read_to_string(root.join("Cargo.toml")).unwrap_or_default();
        let is_rust = ["[package]", "members"].iter().any(|it| manifest.contains(it));
        if !second.exists() && (first.exists() || first.is_vacant() && !is_rust) {
            first
        } else {
            second
        }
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

    /// This subcommand, as the user would type it here for this crate.
    pub fn command(&self, name: &str) -> String {
        let is_found = match name {
            "init" => std::env::current_dir()
                .is_ok_and(|here| here == self.dir || Self::for_library(&here).dir == self.dir),
            _ => Self::open(None).is_ok_and(|it| it.dir == self.dir),
        };
        let place =
            if is_found { String::new() } else { format!(" --fuzz-dir {}", quoted(&self.dir)) };
        format!("cargo intelligen {name}{place}")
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
        let file = fs::File::open(self.state_dir())?;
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

    pub fn regression(&self, target: &str) -> PathBuf {
        self.dir.join(REGRESSION).join(target)
    }

    /// A harness's committed inputs, then those that only its corpus has.
    pub fn inputs(&self, target: &str) -> Vec<PathBuf> {
        let files = [self.regression(target), self.corpus(target)].map(|dir| store::files_in(&dir));
        let mut seen = std::collections::HashSet::new();
        let is_new =
            |file: &PathBuf| fs::read(file).is_ok_and(|bytes| seen.insert(store::digest(bytes)));
        files.into_iter().flatten().map(|(file, _)| file).filter(is_new).collect()
    }

    pub fn recipe(&self) -> Result<Recipe> {
        Recipe::load(&self.dir.join(recipe::FILE), &self.dir, None).map_err(anyhow::Error::msg)
    }

    pub fn artifacts(&self, target: &str) -> PathBuf {
        self.dir.join("artifacts").join(target)
    }

    pub fn dictionary(&self, target: &str) -> PathBuf {
        self.dir.join("dictionaries").join(format!("{target}.dict"))
    }

    /// While it exists, the tool's builds take it in place of the committed one.
    pub fn todays_recipe(&self) -> PathBuf {
        self.work_dir().join(recipe::FILE)
    }

    /// Always from where the crate is now, so a copy never builds the original's sources.
    pub fn library_root(&self) -> Result<PathBuf> {
        let root = match self.dir.join(recipe::FILE).exists() {
            true => self.recipe()?.library,
            false => self.dir.join(".."),
        };
        root.canonicalize().with_context(|| {
            format!(
                "the library is no longer in {}; run `cargo intelligen init LIBRARY --fuzz-dir {}`",
                root.display(),
                quoted(&self.dir)
            )
        })
    }

    /// The folder that `init` was given.
    pub fn home(&self) -> Result<PathBuf> {
        match self.recipe().ok().and_then(|it| it.dependent?.canonicalize().ok()) {
            Some(dependent) => Ok(dependent),
            None => self.library_root(),
        }
    }

    /// The crate usually lies in the library's tree, and only its generated sources are the library's.
    pub fn is_librarys(&self, library: &Library, file: &Path) -> bool {
        let is_in_tree = file.starts_with(&library.root) && !file.starts_with(&self.dir);
        file.starts_with(&library.generated)
            || library.units.iter().any(|unit| unit.source == file)
            || is_in_tree && file.extension().is_none_or(|extension| extension != "rs")
    }

    /// As the last command left it. The pipeline knows whether it still holds.
    pub fn model(&self) -> Result<Model> {
        load(&self.model_file())?
            .context("the library has not been analysed here; run `cargo intelligen init`")
    }

    pub fn model_file(&self) -> PathBuf {
        self.work_dir().join("model.json")
    }

    /// The harnesses that failed their trial. A damaged record only brings them back.
    pub fn dropped(&self) -> Result<Option<Vec<Dropped>>> {
        match load::<State>(&self.state_dir().join("crate.json")) {
            Err(error) if error.is::<store::Newer>() => Err(error),
            state => Ok(state.ok().flatten().map(|it| it.dropped)),
        }
    }

    /// The checks whose properties have held on ordinary data, so that a later failure there is the library's.
    pub fn established(&self) -> Result<BTreeSet<String>> {
        Ok(load(&self.state_dir().join(ESTABLISHED))?.unwrap_or_default())
    }

    pub fn establish(&self, check: &str) -> Result<()> {
        let mut all = self.established()?;
        match all.insert(check.to_owned()) {
            true => save(&self.state_dir().join(ESTABLISHED), &all),
            false => Ok(()),
        }
    }

    pub fn save_dropped(&self, dropped: &[Dropped]) -> Result<()> {
        save(&self.state_dir().join("crate.json"), &State { dropped: dropped.to_vec() })
    }
}
