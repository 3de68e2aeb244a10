//! Replays corpora and counts branches with llvm-cov, in the same way for both sides.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cargo_intelligen::build_support::arguments::language_of;
use cargo_intelligen::capture::Library;
use cargo_intelligen::console;
use cargo_intelligen::shared::variable::SURVIVE_EXIT;
use cargo_intelligen::toolchain::Toolchain;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::pinning::Core;

/// Keeps a command line well below the system's limit.
const INPUTS_PER_PROCESS: usize = 2000;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Branches {
    pub covered: u64,
    #[serde(alias = "count")]
    pub total: u64,
}

pub struct Coverage {
    pub files: BTreeMap<String, Branches>,
    /// How often each function was entered.
    pub calls: BTreeMap<String, u64>,
    pub taken: Taken,
}

/// For each function, the numbers of the branches that ran.
pub type Taken = BTreeMap<String, BTreeSet<usize>>;

pub struct Counter<'a> {
    pub toolchain: &'a Toolchain,
    pub library: &'a Library,
    /// A coverage binary that holds the whole library. It alone decides which branches exist.
    pub whole: &'a Path,
    /// The templates and inline functions of a C++ API are only in the harnesses that use them.
    pub counts_harnesses: bool,
    pub core: Core,
    /// Gets the merged profile, and `branches.txt`, which shows the counts in the source.
    pub dir: &'a Path,
}

impl Coverage {
    /// A static function has its file before its name.
    pub fn has_reached(&self, function: &str) -> bool {
        let is_it = |name: &str| name.rsplit([':', ';']).next() == Some(function);
        self.calls.iter().any(|(name, count)| *count > 0 && is_it(name))
    }
}

#[derive(Deserialize)]
struct Export {
    data: [Data; 1],
}

#[derive(Deserialize)]
struct Data {
    files: Vec<File>,
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct File {
    filename: PathBuf,
    summary: Summary,
}

#[derive(Deserialize)]
struct Summary {
    branches: Branches,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    count: u64,
    filenames: Vec<PathBuf>,
    regions: Vec<Vec<u64>>,
    /// Where each condition is, then how often it was true and false.
    branches: Vec<Vec<u64>>,
}

impl Function {
    fn taken(&self) -> BTreeSet<usize> {
        let counts = self.branches.iter().flat_map(|it| it.iter().skip(4).take(2));
        counts.enumerate().filter(|(_, count)| **count > 0).map(|(number, _)| number).collect()
    }
}

impl Counter<'_> {
    /// Takes pairs of a coverage binary and its corpus.
    pub fn count(&self, corpora: &[(PathBuf, PathBuf)]) -> Result<Coverage> {
        let raw = self.dir.join("raw");
        files::empty(&raw)?;
        for (binary, corpus) in corpora {
            for inputs in files::list(corpus)?.chunks(INPUTS_PER_PROCESS) {
                self.replay(binary, inputs, &raw)?;
            }
        }
        let mut profiles = files::list(&raw)?;
        profiles.retain(|path| path.extension().is_some_and(|extension| extension == "profraw"));
        ensure!(!profiles.is_empty() || corpora.is_empty(), "replaying the corpus gave no profile");
        // llvm-profdata wants at least one input.
        profiles.push(raw.join("empty.proftext"));
        fs::write(raw.join("empty.proftext"), "")?;
        let profile = self.dir.join("merged.profdata");
        let merge = self.core.command(self.toolchain.tool("llvm-profdata")?);
        merge.args(["merge", "--sparse", "-o"]).arg(&profile).args(profiles).read()?;
        files::remove(&raw)?;

        let llvm_cov = self.core.command(self.toolchain.tool("llvm-cov")?);
        let harnesses = corpora.iter().filter(|_| self.counts_harnesses);
        let objects = Vec::from_iter(
            harnesses.flat_map(|(binary, _)| ["--object".as_ref(), binary.as_os_str()]),
        );
        let view = |options: [&str; 2]| {
            llvm_cov
                .clone()
                .args(options)
                .arg(self.whole)
                .args(&objects)
                .arg("--instr-profile")
                .arg(&profile)
                .read()
        };
        fs::write(self.dir.join("branches.txt"), view(["show", "--show-branches=count"])?)?;
        let Export { data: [data] } = serde_json::from_str(&view(["export", "--skip-expansions"])?)
            .context("cannot understand llvm-cov's export")?;
        let own = |file: File| Some((self.own_name(&file.filename)?, file.summary.branches));
        let is_own =
            |it: &&Function| it.filenames.first().and_then(|it| self.own_name(it)).is_some();
        let entered = data.functions.iter().filter(|it| it.count > 0).filter(is_own);
        let mut taken = Taken::new();
        for function in entered {
            // The instances of a template have only their place in common.
            let place = function.regions.first().zip(self.own_name(&function.filenames[0]));
            let place = place
                .filter(|_| self.counts_harnesses)
                .map(|(start, file)| format!("{file}:{:?}", &start[..2]));
            taken
                .entry(place.unwrap_or(function.name.clone()))
                .or_default()
                .extend(function.taken());
        }
        Ok(Coverage {
            taken,
            files: data.files.into_iter().filter_map(own).collect(),
            calls: data
                .functions
                .into_iter()
                .map(|function| (function.name, function.count))
                .collect(),
        })
    }

    /// A process that dies leaves no profile, so a failing batch is halved until the cause is alone.
    fn replay(&self, binary: &Path, inputs: &[PathBuf], raw: &Path) -> Result<()> {
        let replay = self.core.command(binary).dir(raw);
        let output = replay
            .args(["-close_fd_mask=3", "-timeout=10", "-detect_leaks=0"])
            .args(inputs)
            .env(SURVIVE_EXIT, "1")
            .env("LLVM_PROFILE_FILE", raw.join("%p.profraw"))
            .env("ASAN_OPTIONS", "detect_leaks=0:symbolize=0")
            .output()?;
        if output.status.success() {
            return Ok(());
        }
        if let [input] = inputs {
            console::warn(format!("{} does not replay, so it is not counted", input.display()));
            return Ok(());
        }
        let (first, second) = inputs.split_at(inputs.len() / 2);
        self.replay(binary, first, raw)?;
        self.replay(binary, second, raw)
    }

    /// The file's path within the library, unless it is the system's.
    fn own_name(&self, file: &Path) -> Option<String> {
        let file = file.canonicalize().ok()?;
        let is_unit = || self.library.units.iter().any(|it| it.source == file);
        if self.counts_harnesses && language_of(&file).is_some() && !is_unit() {
            return None;
        }
        let homes = [&self.library.generated, &self.library.root];
        let inside = homes.iter().find_map(|home| file.strip_prefix(home).ok())?;
        Some(inside.display().to_string())
    }
}
