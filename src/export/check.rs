//! What OSS-Fuzz checks before it accepts a project: presubmit, the build, then check_build.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use super::image::{Builder, Sanitizer};
use super::{Export, presubmit, runner};
use crate::console;
use crate::process::Command;
use crate::project::Project;
use crate::toolchain::Toolchain;

#[derive(Debug, Serialize)]
pub struct Verdict {
    /// What the fuzzers were built with.
    pub builder: String,
    /// Empty if all is well.
    pub faults: Vec<String>,
}

pub fn run(project: &Project, export: &Export, toolchain: &Toolchain) -> Result<Verdict> {
    for program in ["zip", "unzip"] {
        which::which(program)
            .with_context(|| format!("the check needs `{program}`; install it"))?;
    }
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
    let memory = export.checks_memory.then_some(Sanitizer::Memory);
    for sanitizer in
        [Sanitizer::Address, Sanitizer::Undefined, Sanitizer::Coverage].into_iter().chain(memory)
    {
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

/// check_build's tests, but with the seeds. Like it, this first moves `out`, to `moved` beside it.
pub fn build_faults(
    export: &Export,
    out: &Path,
    sanitizer: Sanitizer,
    toolchain: &Toolchain,
) -> Result<Vec<String>> {
    let moved = out.with_file_name("moved");
    fs::rename(out, &moved).with_context(|| format!("cannot move {}", out.display()))?;
    let mut faults = Vec::new();
    for name in export.fuzzers.iter().map(|fuzzer| &fuzzer.name) {
        let binary = moved.join(name);
        let [dictionary, seeds] =
            [".dict", "_seed_corpus.zip"].map(|end| moved.join(format!("{name}{end}")));
        let fault = match runner::start_up_fault(&binary, &dictionary, Some(&seeds))? {
            None => instrumentation_fault(&binary, sanitizer, toolchain)?,
            fault => fault,
        };
        faults
            .extend(fault.map(|fault| format!("{name}, built for {}: {fault}", sanitizer.name())));
    }
    Ok(faults)
}

/// The calls of each sanitizer's runtime must be as many as that kind of build has.
fn instrumentation_fault(
    binary: &Path,
    sanitizer: Sanitizer,
    toolchain: &Toolchain,
) -> Result<Option<String>> {
    const ANY: usize = usize::MAX;
    let limits = match sanitizer {
        Sanitizer::Address => {
            [("asan", 1000..=ANY), ("msan", 0..=3), ("ubsan", 0..=200), ("dfsan", 0..=0)]
        }
        Sanitizer::Undefined => {
            [("asan", 0..=0), ("msan", 0..=3), ("ubsan", 168..=ANY), ("dfsan", 0..=0)]
        }
        Sanitizer::Memory => {
            [("asan", 0..=0), ("msan", 1000..=ANY), ("ubsan", 0..=200), ("dfsan", 0..=0)]
        }
        Sanitizer::Coverage | Sanitizer::Introspector => return Ok(None),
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
