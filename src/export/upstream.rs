//! Where the library lives and who answers for it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{Options, presubmit};
use crate::repository::Repository;

#[derive(Debug, PartialEq, Serialize)]
pub struct Upstream {
    pub repo: String,
    pub homepage: String,
    pub contact: String,
}

impl Upstream {
    pub fn of(repository: &Repository, library: &Path, options: &Options) -> Result<Self> {
        let repo = (options
            .repo
            .clone()
            .or_else(|| repository.remote())
            .or_else(|| manifest_value(library, "repository")))
        .context(
            "cannot tell the library's repository from a git remote or Cargo.toml; pass --repo URL",
        )?;
        let contact =
            (options.contact.clone().or_else(|| address_in(&manifest_value(library, "authors")?)))
                .context("cannot tell who should get the reports; pass --contact EMAIL")?;
        let homepage = options.homepage.clone().or_else(|| manifest_value(library, "homepage"));
        let homepage = homepage.unwrap_or_else(|| repo.trim_end_matches(".git").to_owned());
        // A Dockerfile has no way to quote a line break, and git takes no spaces in a URL.
        for (url, flag) in [(&repo, "--repo"), (&homepage, "--homepage")] {
            let is_legal = |letter: char| letter.is_ascii_graphic() && !"\\<>\"`".contains(letter);
            ensure!(
                !url.is_empty() && url.chars().all(is_legal),
                "{url:?} is not a URL; pass one with {flag}"
            );
        }
        ensure!(
            presubmit::is_address(&contact),
            "{contact:?} is not an email address; pass one with --contact"
        );
        Ok(Self { repo, homepage, contact })
    }
}

/// A key of the library's own Cargo.toml, or the first of a list.
fn manifest_value(library: &Path, key: &str) -> Option<String> {
    let manifest: toml::Table =
        std::fs::read_to_string(library.join("Cargo.toml")).ok()?.parse().ok()?;
    let tables =
        [manifest.get("package"), manifest.get("workspace").and_then(|it| it.get("package"))];
    tables.into_iter().flatten().filter_map(|table| table.get(key)).find_map(|value| {
        value.as_str().or_else(|| value.as_array()?.first()?.as_str()).map(String::from)
    })
}

fn address_in(author: &str) -> Option<String> {
    author.split(['<', '>', ' ']).find(|part| presubmit::is_address(part)).map(String::from)
}

pub fn project_name(chosen: Option<&str>, library: &str) -> Result<String> {
    let derived = library
        .to_ascii_lowercase()
        .replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "-");
    let derived: String = derived.trim_matches('-').chars().take(presubmit::LONGEST_NAME).collect();
    let name = chosen.map_or(derived, String::from);
    let fault = presubmit::name_fault(&name);
    ensure!(fault.is_none(), "{}; pass another with --name", fault.unwrap_or_default());
    Ok(name)
}
