//! Runs library code on one core and away from the network.

use std::ffi::OsStr;

use anyhow::{Context, Result};
use cargo_intelligen::process::Command;

#[derive(Clone, Copy)]
pub struct Core(pub usize);

impl Core {
    /// Up to `count` of the cores that this process may use.
    pub fn available(count: usize) -> Result<Vec<Self>> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
        let mut cores = Vec::new();
        for range in list.context("cannot tell which cores there are")?.trim().split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            cores.extend((first.parse()?..=last.parse()?).map(Self));
        }
        cores.truncate(count);
        Ok(cores)
    }

    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        Command::new("taskset")
            .args(["--cpu-list", &self.0.to_string(), "unshare", "--map-root-user", "--net"])
            .arg(program)
    }
}
