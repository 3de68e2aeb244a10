//! Which leak a report stands for, where it has several. One mistake often loses several blocks, so the first is
//! filed and the others show once it is fixed. But one that nobody is going to fix must not hide the rest.

use anyhow::Result;

use super::cause::Cause;
use super::crash::{Class, Crash};
use super::record::{self, Record};
use super::{Triage, log};
use crate::config::Config;

/// Each has its stack looked up.
const MOST_READ: usize = 20;

impl Triage<'_> {
    /// The crash that `log` reports, which is the `wanted` leak if it has that one.
    pub(super) fn crash_in(&self, log: &str, wanted: Option<&Cause>) -> Result<Option<Crash>> {
        let reports = log::direct_leaks(log);
        if reports.len() < 2 {
            return self.read_crash(log);
        }
        let accepted = Config::load(self.project)?.accepted;
        let mut staying = record::all(self.project)?;
        staying.retain(|it| {
            !it.is_suspected_bug || accepted.iter().any(|other| other.id == it.finding.id)
        });
        let mut first = None;
        for report in reports.iter().take(MOST_READ) {
            let Some(leak) = self.read_crash(report)? else { continue };
            let cause = self.cause(&leak);
            if wanted.is_some_and(|it| it.is_same_as(&cause)) {
                return Ok(Some(leak));
            } else if first.is_none()
                && !staying.iter().any(|it| it.has_cause(&cause, leak.severity()))
            {
                first = Some(leak);
                if wanted.is_none() {
                    break;
                }
            }
        }
        first.map_or_else(|| self.read_crash(log), |it| Ok(Some(it)))
    }

    /// Whether the calls of `record` now only show a leak that has a finding of its own.
    pub(super) fn is_another_leak(&self, crash: &Crash, record: &Record) -> Result<bool> {
        if crash.class() != Class::Leak {
            return Ok(false);
        }
        let cause = self.cause(crash);
        let has_it = |it: &Record| it.has_cause(&cause, crash.severity());
        Ok(!has_it(record) && record::all(self.project)?.iter().any(has_it))
    }
}
