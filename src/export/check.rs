//! What OSS-Fuzz checks before it accepts a project: presubmit, the build, then check_build.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use super::image::Builder;
use super::{Export, presubmit};
use crate::builder::{FENCE_REFUSED, Variant};
use crate::console;
use crate::process::{self, Command};
use crate::project::Project;
use crate::toolchain::Toolchain;

/// The runner's, as far as they decide whether a fuzzer starts.
const ASAN_OPTIONS: &str = "detect_leaks=1:allocator_may_return_null=1:detect_stack_use_after_return=1:quarantine_size_mb=10";

#[derive(Debug, Serialize)]
pub struct Verdict {
    /// What the fuzzers were built with.
    pub builder: String,
    /// Empty if all is well.
    pub faults: Vec<String>,
}

pub fn run(project: &Project, export: &Export, toolchain: &Toolchain) -> Result<Verdict> {
    let mut faults = Vec::new();
    if !export.is_clusterfuzzlite {
        console::status("Checking", "the presubmit rules");
        faults = presubmit::faults(&export.folder);
    }
    let local = || Builder::Local {
        clang: toolchain.clang.clone(),
        target_dir: project.work_dir().join("check"),
    };
    let builder = Builder::container(export).unwrap_or_else(local);
    for sanitizer in [Variant::Address, Variant::Undefined, Variant::Coverage] {
        console::status(
            "Checking",
            format!("the {} build with {}", sanitizer.name(), builder.describe()),
        );
        let _spinner = console::spinner("Building");
        let dir = tempfile::tempdir()?;
        match builder.build(project, export, sanitizer, dir.path()) {
            Ok(out) => faults.extend(build_faults(export, &out, sanitizer, toolchain)?),
            Err(error) => {
                // The other builds would fail alike.
                faults.push(format!("{error:#}"));
                break;
            }
        }
    }
    Ok(Verdict { builder: builder.describe(), faults })
}

/// check_build's tests. Like it, this first moves `out`, to `moved` beside it.
pub fn build_faults(
    export: &Export,
    out: &Path,
    sanitizer: Variant,
    toolchain: &Toolchain,
) -> Result<Vec<String>> {
    let moved = out.with_file_name("moved");
    fs::rename(out, &moved).with_context(|| format!("cannot move {}", out.display()))?;
    let mut faults = Vec::new();
    for name in export.fuzzers.iter().map(|fuzzer| &fuzzer.name) {
        let binary = moved.join(name);
        let fault = match start_up_fault(&binary, &moved.join(format!("{name}.dict")))? {
            None => instrumentation_fault(&binary, sanitizer, toolchain)?,
            fault => fault,
        };
        faults
            .extend(fault.map(|fault| format!("{name}, built for {}: {fault}", sanitizer.name())));
    }
    Ok(faults)
}

/// Four runs with no seeds must end well.
pub fn start_up_fault(binary: &Path, dictionary: &Path) -> Result<Option<String>> {
    if !binary.is_file() {
        return Ok(Some("it was not built".into()));
    }
    let dir = tempfile::tempdir()?;
    let has_words = fs::metadata(dictionary).is_ok_and(|file| file.len() > 0);
    let output = Command::new(binary)
        .args([
            "-seed=1337",
            "-runs=4",
            "-timeout=25",
            "-rss_limit_mb=2560",
            "-close_fd_mask=3",
            "-len_control=0",
        ])
        .args(has_words.then(|| format!("-dict={}", dictionary.display())))
        .dir(dir.path())
        .env("TMPDIR", dir.path())
        .env("ASAN_OPTIONS", ASAN_OPTIONS)
        .output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    anyhow::ensure!(
        output.status.code() != Some(FENCE_REFUSED),
        "{}",
        log.lines().last().unwrap_or_default()
    );
    if output.status.success()
        && log.contains("Done 4 runs")
        && !log.contains("ERROR: no interesting inputs")
    {
        return Ok(None);
    }
    let line = ["SUMMARY: ", "ERROR: "]
        .iter()
        .find_map(|sign| log.lines().find_map(|line| Some(line.split_once(sign)?.1)));
    Ok(Some(format!(
        "it fails the start-up check: {}",
        line.map_or_else(|| process::tail(&log), String::from)
    )))
}

/// The calls of each sanitizer's runtime must be as many as that kind of build has.
fn instrumentation_fault(
    binary: &Path,
    sanitizer: Variant,
    toolchain: &Toolchain,
) -> Result<Option<String>> {
    const ANY: usize = usize::MAX;
    let limits = match sanitizer {
        Variant::Address => {
            [("asan", 1000..=ANY), ("msan", 0..=3), ("ubsan", 0..=200), ("dfsan", 0..=0)]
        }
        Variant::Undefined => {
            [("asan", 0..=0), ("msan", 0..=3), ("ubsan", 168..=ANY), ("dfsan", 0..=0)]
        }
        Variant::Coverage => return Ok(None),
    };
    let code = Command::new(toolchain.tool("llvm-objdump")?)
        .args(["-dC", "--no-show-raw-insn"])
        .arg(binary)
        .read()?;
    let callees: Vec<&str> = code
        .lines()
        .filter_map(|line| Some(line.split_once("\tcall")?.1.split_once(" <__")?.1))
        .collect();
    Ok(limits.into_iter().find_map(|(runtime, allowed)| {
        let calls = callees.iter().filter(|callee| callee.starts_with(runtime)).count();
        (!allowed.contains(&calls))
            .then(|| format!("its {calls} calls of __{runtime} do not fit that kind of build"))
    }))
}
