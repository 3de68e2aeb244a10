//! Turns code addresses into frames with llvm-symbolizer, remembering every answer.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::pattern::pattern;
use crate::process::Command;
use crate::toolchain::Toolchain;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    /// Empty where there is no debug information.
    pub file: PathBuf,
    pub line: u32,
    /// The compiler has merged several lines here, and `line` is that of the code just before.
    #[serde(skip)]
    pub is_merged: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodeAddress {
    pub module: PathBuf,
    pub offset: u64,
}

const NEARBY_BYTES: u64 = 200;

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
        let module = &same_module[0].0.module;
        let answers = look_up(module, same_module.iter().map(|(it, _)| it.offset), toolchain)?;
        for (key, mut frames) in same_module.iter().zip(answers) {
            if frames.iter().any(|it| it.is_merged) {
                let before = (1..NEARBY_BYTES).map(|back| key.0.offset.saturating_sub(back));
                let nearby = look_up(module, before, toolchain)?.concat();
                for frame in frames.iter_mut().filter(|it| it.is_merged) {
                    let exact =
                        nearby.iter().find(|it| it.function == frame.function && !it.is_merged);
                    frame.line = exact.map_or(frame.line, |it| it.line);
                }
            }
            cache.insert(key.clone(), frames);
        }
    }
    Ok(keys
        .into_iter()
        .map(|key| (key.0.clone(), cache.get(&key).cloned().unwrap_or_default()))
        .collect())
}

/// The frames at each of these `offsets`.
pub fn look_up(
    module: &Path,
    offsets: impl Iterator<Item = u64>,
    toolchain: &Toolchain,
) -> Result<Vec<Vec<Frame>>> {
    // As an option, the path is not parsed for quotes.
    let symbolizer = Command::new(toolchain.tool("llvm-symbolizer")?)
        .args(["--output-style=JSON", "--no-debuginfod", "--obj"])
        .arg(module);
    let answers = symbolizer.args(offsets.map(|it| format!("{it:#x}"))).output()?;
    // A module that it cannot read, such as the kernel's own, has no frames.
    let answers: Vec<serde_json::Value> =
        serde_json::from_slice(&answers.stdout).unwrap_or_default();
    let frame = |symbol: &serde_json::Value| {
        let [line, start] =
            ["Line", "StartLine"].map(|key| symbol[key].as_u64().unwrap_or_default() as u32);
        let text = |key| symbol[key].as_str().unwrap_or_default();
        Frame {
            function: readable(text("FunctionName"), text("FileName")),
            file: crate::capture::normalized(Path::new(text("FileName"))),
            line: if line == 0 { start } else { line },
            is_merged: line == 0 && start > 0,
        }
    };
    Ok(answers
        .iter()
        .map(|it| it["Symbol"].as_array().into_iter().flatten().map(frame).collect())
        .collect())
}

/// A Rust function's name without its hash, its generic arguments and its closures, which depend on the harness.
fn readable(function: &str, file: &str) -> String {
    let mut name = function.to_owned();
    // The symbolizer takes Rust's older symbols for C++, and leaves their escapes.
    if let Some(found) = pattern!(r"^(.*)::h[0-9a-f]{16}( \(.*\))?$").captures(function) {
        let mangled = String::from_iter(found[1].split("::").map(|it| format!("{}{it}", it.len())));
        name = format!("{:#}", rustc_demangle::demangle(&format!("_ZN{mangled}E")));
    } else if !file.ends_with(".rs") && !function.starts_with('<') {
        return name;
    }
    name = pattern!(r"::\{\{?closure[^}]*\}+|->").replace_all(&name, "").into_owned();
    while let Cow::Owned(shorter) =
        pattern!(r"(\w)(?:::)?<[^<>]*>|(^|[^\w:])<([^<>]*?)(?: as [^<>]*)?>")
            .replace_all(&name, "$1$2$3")
    {
        name = shorter;
    }
    name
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rust_function_has_one_name_however_it_is_mangled_and_instantiated() {
        for (function, file) in [
            (
                "<a::Doc<alloc::vec::Vec<u8>> as core::ops::Drop>::each::<fn() -> u8>::{closure#0}",
                "lib.rs",
            ),
            ("_$LT$a..Doc$LT$T$GT$$u20$as$u20$core..ops..Drop$GT$::each::h0123456789abcdef", ""),
        ] {
            assert_eq!(readable(function, file), "a::Doc::each");
        }
        assert_eq!(readable("a::Doc<int>::each()", "a.cc"), "a::Doc<int>::each()");
    }
}
