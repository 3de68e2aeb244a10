//! The list of mismatches that a crate's maintainers accept.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::mismatch::{Fault, Mismatch};

pub const FILE_NAME: &str = "intelligen-ffi.toml";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AllowList {
    #[serde(default)]
    allow: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    item: String,
    kind: Option<Fault>,
    package: Option<String>,
    reason: String,
}

#[derive(Serialize)]
pub struct Allowed {
    #[serde(flatten)]
    pub mismatch: Mismatch,
    pub reason: String,
}

impl AllowList {
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs_err::read_to_string(path)?;
        let list: Self = toml::from_str(&text)
            .with_context(|| format!("{} is no valid allow-list", path.display()))?;
        if let Some(Entry { item, .. }) = list.allow.iter().find(|it| it.reason.trim().is_empty()) {
            bail!("{}: give a reason for allowing `{item}`", path.display());
        }
        Ok(list)
    }

    pub fn reason(&self, mismatch: &Mismatch) -> Option<&str> {
        self.allow.iter().find(|entry| entry.covers(mismatch)).map(|entry| &*entry.reason)
    }

    /// The items of the entries that are about one of `packages` and cover nothing.
    pub fn unused(&self, packages: &[String], allowed: &[Allowed]) -> Vec<&str> {
        let applies =
            |entry: &&Entry| entry.package.as_ref().is_none_or(|name| packages.contains(name));
        let is_unused = |entry: &&Entry| !allowed.iter().any(|it| entry.covers(&it.mismatch));
        self.allow.iter().filter(applies).filter(is_unused).map(|entry| &*entry.item).collect()
    }
}

impl Entry {
    fn covers(&self, mismatch: &Mismatch) -> bool {
        self.item == mismatch.item
            && self.kind.is_none_or(|kind| kind == mismatch.kind)
            && self.package.as_ref().is_none_or(|package| *package == mismatch.package)
    }
}
