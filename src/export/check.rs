//! What OSS-Fuzz checks before it accepts a project: presubmit, the build, then check_build.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use object::{Object, ObjectSection, ObjectSymbol};
use serde::Serialize;

use super::image::{Builder, Sanitizer};
use super::{Export, presubmit, runner};
use crate::console;
use crate::pattern::pattern;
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
            Ok(out) => faults.extend(build_faults(export, &out, sanitizer)?),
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
pub fn build_faults(export: &Export, out: &Path, sanitizer: Sanitizer) -> Result<Vec<String>> {
    let moved = out.with_file_name("moved");
    fs::rename(out, &moved).with_context(|| format!("cannot move {}", out.display()))?;
    let mut faults = Vec::new();
    for name in export.fuzzers.iter().map(|fuzzer| &fuzzer.name) {
        let binary = moved.join(name);
        let [dictionary, seeds] =
            [".dict", "_seed_corpus.zip"].map(|end| moved.join(format!("{name}{end}")));
        let fault = match runner::start_up_fault(&binary, &dictionary, Some(&seeds))? {
            None => instrumentation_fault(&binary, sanitizer)?,
            fault => fault,
        };
        faults
            .extend(fault.map(|fault| format!("{name}, built for {}: {fault}", sanitizer.name())));
    }
    Ok(faults)
}

/// The calls of each sanitizer's runtime must be as many as that kind of build has.
fn instrumentation_fault(binary: &Path, sanitizer: Sanitizer) -> Result<Option<String>> {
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
    let callees = runtime_calls(&fs::read(binary)?)?;
    Ok(limits.into_iter().find_map(|(runtime, allowed)| {
        let calls = callees.iter().filter(|callee| *callee == runtime).count();
        (!allowed.contains(&calls))
            .then(|| format!("its {calls} calls of __{runtime} do not fit that kind of build"))
    }))
}

/// For each direct call into a sanitizer's runtime, which one that is.
fn runtime_calls(binary: &[u8]) -> Result<Vec<String>> {
    const CALL: u8 = 0xe8;
    let file = object::File::parse(binary)?;
    let runtime = |symbol: object::Symbol| {
        let found = pattern!(r"^(?:_ZN?[KL]?\d+)?__(\w+?san)").captures(symbol.name().ok()?)?;
        Some((symbol.address(), found[1].to_owned()))
    };
    let runtimes: HashMap<u64, String> = file.symbols().filter_map(runtime).collect();
    let text = file.section_by_name(".text").context("the fuzzer has no code")?;
    // Bytes that only look like a call hardly ever lead to the very start of such a function.
    let callee = |(bytes, next): (&[u8], u64)| {
        let distance = i32::from_le_bytes(bytes.strip_prefix(&[CALL])?.try_into().ok()?);
        runtimes.get(&next.wrapping_add_signed(distance.into())).cloned()
    };
    Ok(text.data()?.windows(5).zip(text.address() + 5..).filter_map(callee).collect())
}
