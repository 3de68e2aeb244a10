//! Runs library code on one core and away from the network.

use std::ffi::OsStr;
use std::sync::Mutex;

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

/// Works through `jobs` in order, with one under way for each core. The results are in no order.
pub fn share_out<Job: Send, Outcome: Send>(
    cores: &[Core],
    jobs: Vec<Job>,
    work: impl Fn(Core, Job) -> Outcome + Sync,
) -> Vec<Outcome> {
    let queue = Mutex::new(jobs.into_iter());
    let next = || queue.lock().ok()?.next();
    let drain = |core| Vec::from_iter(std::iter::from_fn(next).map(|job| work(core, job)));
    std::thread::scope(|scope| {
        let workers = Vec::from_iter(cores.iter().map(|&core| scope.spawn(move || drain(core))));
        workers
            .into_iter()
            .flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
