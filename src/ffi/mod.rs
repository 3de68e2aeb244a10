//! Rust crates that wrap C: checks their declarations, and instruments their C under `cargo fuzz`.

mod allow;
mod check;
mod compare;
pub mod exec;
mod mismatch;
pub mod render;
mod rust;
pub mod sarif;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use self::allow::{AllowList, Allowed};
use self::mismatch::{Mismatch, Severity};
use crate::api::Location;
use crate::capture::cargo::{self, Selection};
use crate::console;
use crate::toolchain::Toolchain;

#[derive(Default, Serialize)]
pub struct Report {
    packages: Vec<String>,
    mismatches: Vec<Mismatch>,
    allowed: Vec<Allowed>,
    /// Public C functions that the crate does not declare.
    unbound: Vec<Symbol>,
    /// What the crate declares and we saw no C declaration of, such as the system's functions.
    unchecked: Vec<Symbol>,
    checked: Counts,
}

#[derive(Serialize)]
struct Symbol {
    package: String,
    name: String,
    location: Option<Location>,
}

#[derive(Default, Serialize)]
struct Counts {
    symbols: usize,
    records: usize,
    constants: usize,
}

impl Report {
    pub fn has_failures(&self) -> bool {
        self.mismatches.iter().any(|mismatch| mismatch.severity != Severity::Note)
    }
}

/// Checks each crate that `selection` finds from `dir`. `allow` replaces the usual allow-list.
pub fn check(
    dir: &Path,
    selection: &Selection,
    allow: Option<&Path>,
    toolchain: &Toolchain,
) -> Result<Report> {
    let crates = cargo::select(dir, selection)?;
    let workspace = crates.first().map_or(dir, |first| &first.workspace);
    let usual = [dir, workspace].map(|dir| dir.join(allow::FILE_NAME));
    let file = allow.or(usual.iter().map(|file| &**file).find(|file| file.exists()));
    let allow_list = file.map(AllowList::read).transpose()?.unwrap_or_default();

    let mut report = Report::default();
    for it in &crates {
        let advice =
            format!("cannot check {}; name one of the others to check it alone", it.name());
        check::check(it, toolchain, &mut report)
            .map_err(|error| if crates.len() == 1 { error } else { error.context(advice) })?;
    }
    for mismatch in std::mem::take(&mut report.mismatches) {
        match allow_list.reason(&mismatch) {
            Some(reason) => report.allowed.push(Allowed { mismatch, reason: reason.into() }),
            None => report.mismatches.push(mismatch),
        }
    }
    for item in allow_list.unused(&report.packages, &report.allowed) {
        console::warn(format!("the allow-list's entry for `{item}` matches nothing; remove it"));
    }
    Ok(report)
}
