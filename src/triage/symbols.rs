//! Turns code addresses into frames with llvm-symbolizer, remembering every answer.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::process::Command;
use crate::toolchain::Toolchain;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    /// Empty where there is no debug information.
    pub file: PathBuf,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodeAddress {
    pub module: PathBuf,
    pub offset: u64,
}

/// Keyed by the module's age too, since a rebuild moves everything.
type Cache = HashMap<(CodeAddress, Option<SystemTime>), Vec<Frame>>;
static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

/// The frames at each address, of which there are several where calls were inlined.
pub fn symbolize(
    addresses: BTreeSet<CodeAddress>,
    toolchain: &Toolchain,
) -> Result<HashMap<CodeAddress, Vec<Frame>>> {
    let age = |module: &Path| module.metadata().and_then(|it| it.modified()).ok();
    let keys: Vec<_> = addresses.into_iter().map(|it| (it.clone(), age(&it.module))).collect();
    let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    let unknown: Vec<_> = keys.iter().filter(|key| !cache.contains_key(key)).cloned().collect();
    for same_module in unknown.chunk_by(|one, next| one.0.module == next.0.module) {
        // As an option, the path is not parsed for quotes.
        let answers = Command::new(toolchain.tool("llvm-symbolizer")?)
            .args(["--output-style=JSON", "--no-debuginfod", "--obj"])
            .arg(&same_module[0].0.module)
            .args(same_module.iter().map(|(it, _)| format!("{:#x}", it.offset)))
            .output()?;
        // A module that it cannot read, such as the kernel's own, has no frames.
        let answers: Vec<serde_json::Value> =
            serde_json::from_slice(&answers.stdout).unwrap_or_default();
        cache.extend(same_module.iter().cloned().zip(answers.iter().map(frames)));
    }
    Ok(keys
        .into_iter()
        .map(|key| (key.0.clone(), cache.get(&key).cloned().unwrap_or_default()))
        .collect())
}

fn frames(answer: &serde_json::Value) -> Vec<Frame> {
    let frame = |symbol: &serde_json::Value| Frame {
        function: symbol["FunctionName"].as_str().unwrap_or_default().to_owned(),
        file: without_dots(Path::new(symbol["FileName"].as_str().unwrap_or_default())),
        line: symbol["Line"].as_u64().unwrap_or_default() as u32,
    };
    answer["Symbol"].as_array().into_iter().flatten().map(frame).collect()
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component != Component::ParentDir || !plain.pop() {
            plain.push(component);
        }
    }
    plain
}

impl std::fmt::Display for Frame {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(if self.function.is_empty() { "??" } else { &self.function })?;
        match self.line {
            0 => Ok(()),
            line => write!(out, " {}:{line}", self.file.display()),
        }
    }
}
