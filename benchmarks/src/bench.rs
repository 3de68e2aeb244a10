//! What every benchmark starts from: a work folder, the sources and the tool.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cargo_intelligen::console;
use cargo_intelligen::process::Command;
use cargo_intelligen::toolchain::Toolchain;
use sha2::{Digest, Sha256};

use crate::libraries::Library;

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[derive(clap::Args)]
pub struct Options {
    /// Where builds and results are kept [default: intelligen-benchmarks in the temporary folder]
    #[arg(long, value_name = "DIR")]
    work: Option<PathBuf>,
    /// A folder in which `apt-get source` was run [default: download them]
    #[arg(long, value_name = "DIR")]
    sources: Option<PathBuf>,
    /// The cargo-intelligen to measure [default: a release build of this repository]
    #[arg(long, value_name = "PATH")]
    tool: Option<PathBuf>,
    /// Print JSON instead of Markdown
    #[arg(long)]
    pub json: bool,
}

pub struct Bench {
    pub work: PathBuf,
    pub sources: Option<PathBuf>,
    pub toolchain: Toolchain,
    /// Tells results of this build of the tool from older ones.
    pub tool_hash: String,
    _lock: fs::File,
}

impl Options {
    pub fn work(&self) -> Result<PathBuf> {
        let default = || std::env::temp_dir().join("intelligen-benchmarks");
        let work = self.work.clone().unwrap_or_else(default);
        fs::create_dir_all(&work).with_context(|| format!("cannot make {}", work.display()))?;
        Ok(work.canonicalize()?)
    }

    pub fn open(&self) -> Result<Bench> {
        let work = self.work()?;
        let lock = fs::File::create(work.join("lock"))?;
        if lock.try_lock().is_err() {
            bail!("another benchmark is using {}; wait, or pass another --work", work.display());
        }
        let tool = self.tool.clone().map_or_else(build_tool, Ok)?;
        let bytes = fs::read(&tool).with_context(|| format!("cannot read {}", tool.display()))?;
        let bench = Bench {
            toolchain: Toolchain { wrapper: work.join("cargo-intelligen"), ..Toolchain::find()? },
            work,
            sources: self.sources.as_deref().map(std::path::absolute).transpose()?,
            tool_hash: hex::encode(&Sha256::digest(bytes)[..6]),
            _lock: lock,
        };
        // A copy, so that rebuilding the tool meanwhile does not change what is measured.
        Command::new("cp").arg("--remove-destination").arg(tool).arg(bench.tool()).read()?;
        Ok(bench)
    }
}

impl Bench {
    pub fn tool(&self) -> PathBuf {
        self.toolchain.wrapper.clone()
    }

    pub fn dir(&self, library: &Library) -> PathBuf {
        self.work.join(library.name)
    }

    /// The unpacked source package.
    pub fn source(&self, library: &Library) -> PathBuf {
        self.dir(library).join("source")
    }
}

fn build_tool() -> Result<PathBuf> {
    console::status("Building", "cargo-intelligen");
    let build = ["build", "--release", "--bin", "cargo-intelligen"];
    Command::new("cargo").args(build).dir(REPOSITORY).read()?;
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    Ok(Path::new(REPOSITORY).join(target).join("release/cargo-intelligen"))
}
