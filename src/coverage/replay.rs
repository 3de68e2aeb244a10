//! Replays corpora in the coverage build, and gathers the raw profiles.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::builder::{self, Variant};
use crate::campaign::run_files;
use crate::console;
use crate::process::tail;
use crate::project::{Project, Target};
use crate::sanitizer::Purpose;
use crate::shared::variable::SURVIVE_EXIT;

/// Inputs for each process: enough to hide its start, few enough for a command line.
const BATCH: usize = 2000;
const TIMEOUT_SECONDS: u32 = 3;

#[derive(Default)]
pub struct Replayed {
    pub inputs: usize,
    pub profiles: Vec<PathBuf>,
    /// Inputs that crash or hang, whose coverage is not counted.
    pub failed: Vec<PathBuf>,
}

/// The profiles are written under `dir`.
pub fn replay(project: &Project, targets: &[&Target], dir: &Path) -> Result<Replayed> {
    let mut batches = Vec::new();
    for target in targets {
        let binary = builder::binary(project, Variant::Coverage, &target.name);
        let files = project.inputs(&target.name);
        batches.extend(files.chunks(BATCH).map(|batch| (binary.clone(), batch.to_vec())));
    }
    let inputs = batches.iter().map(|(_, batch)| batch.len()).sum();
    let bar = console::bar("Replaying", inputs as u64);
    let parts = batches.par_iter().map(|(binary, batch)| replay_batch(binary, batch, dir, &bar));
    let parts: Result<Vec<Replayed>> = parts.collect();
    bar.finish_and_clear();
    let mut all = Replayed { inputs, ..Replayed::default() };
    for part in parts? {
        all.profiles.extend(part.profiles);
        all.failed.extend(part.failed);
    }
    Ok(all)
}

/// A process that dies writes no profile, so the inputs on each side of its last are run again.
fn replay_batch(
    binary: &Path,
    batch: &[PathBuf],
    dir: &Path,
    bar: &ProgressBar,
) -> Result<Replayed> {
    let mut replayed = Replayed::default();
    let mut pending = vec![batch];
    while let Some(inputs) = pending.pop() {
        if inputs.is_empty() {
            continue;
        }
        let log = match run(binary, inputs, dir)? {
            Ok(profile) => {
                replayed.profiles.push(profile);
                bar.inc(inputs.len() as u64);
                continue;
            }
            Err(log) => log,
        };
        let started = log.lines().filter(|line| line.starts_with("Running: ")).count();
        if started == 0 {
            bail!("{} cannot start\n{}", binary.display(), tail(&log));
        }
        // Any of them may have spoiled the process for its exit.
        if inputs.len() > 1 && has_run_all(&log) {
            pending.extend(inputs.chunks(inputs.len().div_ceil(2)));
            continue;
        }
        let (before, rest) = inputs.split_at(started.min(inputs.len()) - 1);
        replayed.failed.push(rest[0].clone());
        bar.inc(1);
        pending.extend([before, &rest[1..]]);
    }
    Ok(replayed)
}

/// The profile of a process that ran all of `inputs`, or else its log.
fn run(binary: &Path, inputs: &[PathBuf], dir: &Path) -> Result<Result<PathBuf, String>> {
    let folder = || tempfile::tempdir_in(dir).context("cannot make a folder for the profiles");
    let (scratch, output_dir) = (folder()?, folder()?.keep());
    let profile = output_dir.join("default.profraw");
    let command = Purpose::Measuring
        .apply(builder::harness_command(binary, scratch.path()))
        .env("LLVM_PROFILE_FILE", &profile)
        .env(SURVIVE_EXIT, "1")
        .args([&format!("-timeout={TIMEOUT_SECONDS}"), "-close_fd_mask=3", "-detect_leaks=0"])
        // libFuzzer's report needs `malloc` too, whose lock the crash may hold.
        .args(["-handle_abrt=0", "-handle_segv=0", "-handle_bus=0"])
        .args(inputs);
    let (status, log) = run_files(&command)?;
    let is_written = profile.metadata().is_ok_and(|file| file.len() > 0);
    let is_complete = status.success() || has_run_all(&log);
    Ok(if is_complete && is_written { Ok(profile) } else { Err(log) })
}

fn has_run_all(log: &str) -> bool {
    log.contains("executed the target code on a fixed set of inputs")
}
