//! One side fuzzing one library once, and what came of it.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_intelligen::store;
use serde::{Deserialize, Serialize};

use crate::coverage::{Branches, Taken};
use crate::files;
use crate::pinning::Core;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Ours,
    Theirs,
    /// Only the harnesses that were cut from the library's tests, examples and tools
    Slices,
    /// What `init --no-consumers` makes
    NoConsumers,
    /// What `init --lazy --no-consumers` makes: the paper's method
    Lazy,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    Empty,
    /// The same sample files for both sides
    Seeded,
    /// The seeds that `init` chooses for us, and the maintainers' for them
    Own,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    pub library: String,
    pub side: Side,
    pub setting: Setting,
    pub seed: u32,
    pub seconds: u64,
}

/// What a side is given to run a case.
pub struct Run<'a> {
    pub case: &'a Case,
    pub core: Core,
    /// Empty; for logs and whatever else is worth keeping.
    pub dir: &'a Path,
    pub samples: &'a [Vec<u8>],
}

/// What a side hands back.
#[derive(Default)]
pub struct Fuzzed {
    /// Each harness's coverage binary, and its corpus.
    pub corpora: Vec<(PathBuf, PathBuf)>,
    pub executions: u64,
    /// The part of its time that `run` gave to harnesses.
    pub time_used: Option<f64>,
    pub crashes: BTreeMap<String, u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Measurement {
    pub case: Case,
    /// The build of the tool that made the crate.
    pub tool_hash: String,
    pub init_seconds: f64,
    pub executions: u64,
    /// Ours: distinct crashes by grade. Theirs: every crash, as `ungraded`.
    pub crashes: BTreeMap<String, u64>,
    pub files: BTreeMap<String, Branches>,
    pub taken: Taken,
    pub time_used: Option<f64>,
    /// Named by a harness, and run.
    pub functions_called: usize,
    pub public_functions: usize,
    /// The landmarks that were not reached.
    pub missed: Vec<String>,
}

impl Side {
    /// The sides that can share one crate, with what `init` gets for it.
    pub const GROUPS: [(&[Self], &[&str]); 3] = [
        (&[Self::Ours, Self::Theirs, Self::Slices], &[]),
        (&[Self::NoConsumers], &["--no-consumers"]),
        (&[Self::Lazy], &["--lazy", "--no-consumers"]),
    ];
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = format!("{}-{:?}-{:?}-{}", self.library, self.side, self.setting, self.seed);
        out.write_str(&name.to_lowercase())
    }
}

impl Case {
    pub fn dir(&self, work: &Path) -> PathBuf {
        results_dir(work, self.seconds).join(self.to_string())
    }
}

impl Run<'_> {
    /// Makes a corpus that holds the samples, or the harness's `own` seeds, and nothing else.
    pub fn start_corpus(&self, dir: &Path, own: &Path) -> Result<()> {
        if self.case.setting == Setting::Own && own.exists() {
            return files::copy(own, dir);
        }
        files::empty(dir)?;
        for (index, sample) in self.samples.iter().enumerate() {
            fs::write(dir.join(format!("sample-{index}")), sample)?;
        }
        Ok(())
    }
}

impl Measurement {
    const FILE: &str = "measurement.json";

    pub fn load(dir: &Path) -> Result<Option<Self>> {
        store::load(&dir.join(Self::FILE))
    }

    pub fn load_all(work: &Path, seconds: u64) -> Result<Vec<Self>> {
        let dirs = files::list(&results_dir(work, seconds))?;
        dirs.iter().filter_map(|dir| Self::load(dir).transpose()).collect()
    }

    pub fn save(&self, dir: &Path) -> Result<()> {
        store::save(&dir.join(Self::FILE), self)
    }

    /// The part of the `other`'s branches that this covers too.
    pub fn share_of(&self, other: &Self) -> f64 {
        let both = other
            .taken
            .iter()
            .filter_map(|(name, theirs)| Some(self.taken.get(name)?.intersection(theirs).count()));
        both.sum::<usize>() as f64 / other.taken.values().map(|it| it.len()).sum::<usize>() as f64
    }

    pub fn branches(&self) -> Branches {
        Branches {
            covered: self.files.values().map(|file| file.covered).sum(),
            total: self.files.values().map(|file| file.total).sum(),
        }
    }
}

pub fn results_dir(work: &Path, seconds: u64) -> PathBuf {
    work.join("results").join(format!("{seconds}s"))
}
