//! Mismatches as SARIF.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::Report;
use super::mismatch::Mismatch;
use crate::api::Location;
use crate::repository::Repository;
use crate::sarif::{self, location, message, rule};
use crate::store;

/// `dir` is the folder that was checked. A mismatch in a dependency is shown at its manifest, since nothing could link there.
pub fn write(path: &Path, report: &Report, dir: &Path) -> Result<()> {
    let top = Repository::around(dir).top;
    let place = |at: &Option<Location>, what: &str| {
        let Location { file, line, .. } = at.as_ref()?;
        Some(location(file.canonicalize().ok()?.strip_prefix(&top).ok()?, *line, what))
    };
    let manifest = dir.strip_prefix(&top).unwrap_or("".as_ref()).join("Cargo.toml");
    let result = |it: &Mismatch| {
        let (rust, c) = (place(&it.rust_location, &it.rust), place(&it.c_location, &it.c));
        json!({
            "ruleId": it.kind.name(),
            "level": it.severity,
            "message": message(&format!("{} in {}: Rust has `{}`, and C `{}`; {}.", it.message, it.package, it.rust, it.c, it.fix)),
            "locations": [rust.unwrap_or_else(|| location(&manifest, 1, &it.package))],
            "relatedLocations": Vec::from_iter(c),
            "partialFingerprints": { "primaryLocationLineHash": store::digest(format!("{} {}", it.package, it.message)) },
        })
    };
    let kinds = report.mismatches.iter().map(|it| it.kind).unique_by(|it| it.name());
    let help = "`cargo intelligen check-ffi` shows both declarations. An entry in intelligen-ffi.toml accepts a mismatch.";
    let rules =
        kinds.map(|it| rule(&it.name(), &format!("A Rust declaration {}.", it.describe()), help));
    sarif::write(path, rules.collect(), report.mismatches.iter().map(result).collect())
}
