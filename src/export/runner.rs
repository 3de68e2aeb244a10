//! Starts a fuzzer as OSS-Fuzz's runner does.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::builder::FENCE_REFUSED;
use crate::process::{self, Command};

/// The runner's own, as far as they decide whether a fuzzer lives.
const RUNNER_FLAGS: [&str; 2] = ["timeout=25", "rss_limit_mb=2560"];
const RUNNER_ASAN: &str = "detect_leaks=1:allocator_may_return_null=1:detect_stack_use_after_return=1:quarantine_size_mb=10";
/// Stderr stays open, since ClusterFuzz names a failed assertion by its text.
const OUR_FLAGS: [&str; 2] = ["close_fd_mask=1", "len_control=0"];
/// As in a campaign, a larger allocation fails rather than exhausts the memory.
const OUR_ASAN: &str = "max_allocation_size_mb=512";

/// The text of a fuzzer's `.options` file.
pub fn options_file() -> String {
    format!("[libfuzzer]\n{}\n\n[asan]\n{OUR_ASAN}\n", OUR_FLAGS.join("\n"))
}

/// The runner's, and those of that file.
pub fn flags() -> Vec<String> {
    RUNNER_FLAGS.iter().chain(&OUR_FLAGS).map(|flag| format!("-{flag}")).collect()
}

pub fn asan_options() -> String {
    format!("{RUNNER_ASAN}:{OUR_ASAN}")
}

/// The seeds in the archive, if there is one, and four runs must end well.
pub fn start_up_fault(
    binary: &Path,
    dictionary: &Path,
    seeds: Option<&Path>,
) -> Result<Option<String>> {
    if !binary.is_file() {
        return Ok(Some("it was not built".into()));
    }
    let dir = tempfile::tempdir()?;
    let corpus = dir.path().join("corpus");
    fs::create_dir(&corpus)?;
    if let Some(archive) = seeds.filter(|archive| archive.exists()) {
        Command::new("unzip").arg("-q").arg(archive).dir(&corpus).read()?;
    }
    let has_words = fs::metadata(dictionary).is_ok_and(|file| file.len() > 0);
    let output = Command::new(binary)
        .args(["-seed=1337", &format!("-runs={}", fs::read_dir(&corpus)?.count() + 4)])
        .args(flags())
        .args(has_words.then(|| format!("-dict={}", dictionary.display())))
        .arg(&corpus)
        .dir(dir.path())
        .env("TMPDIR", dir.path())
        .env("ASAN_OPTIONS", asan_options())
        .output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    anyhow::ensure!(
        output.status.code() != Some(FENCE_REFUSED),
        "{}",
        log.lines().last().unwrap_or_default()
    );
    if output.status.success()
        && log.contains("\nDone ")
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
