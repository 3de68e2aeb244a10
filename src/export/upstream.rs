//! Where the library lives and who answers for it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::Serialize;

use super::{Options, presubmit};
use crate::process::Command;

#[derive(Debug, PartialEq, Serialize)]
pub struct Upstream {
    pub repo: String,
    pub homepage: String,
    pub contact: String,
}

pub struct Repository {
    /// The top of the git work tree that tracks the library, or else the library's own folder.
    pub top: PathBuf,
    is_git: bool,
}

fn git(dir: &Path, arguments: &[&str]) -> Option<String> {
    let said = Command::new("git").dir(dir).args(arguments).read().ok()?;
    Some(said.trim_end_matches('\n').to_owned())
}

impl Repository {
    pub fn around(library: &Path) -> Self {
        // A library that merely lies in someone else's work tree is no part of it.
        let is_tracked = git(library, &["ls-files"]).is_some_and(|files| !files.is_empty());
        let top = git(library, &["rev-parse", "--show-toplevel"]).map(PathBuf::from);
        let top = top.filter(|top| library.starts_with(top) && (is_tracked || top == library));
        Self { is_git: top.is_some(), top: top.unwrap_or_else(|| library.to_owned()) }
    }

    /// Whether a clone would have these parts of `dir` as they are now.
    pub fn has_committed(&self, dir: &Path, parts: &[&str]) -> bool {
        let status = [&["status", "--porcelain", "--ignored", "--"], parts].concat();
        self.is_git && git(dir, &status).is_some_and(|changes| changes.is_empty())
    }

    pub fn upstream(&self, library: &Path, options: &Options) -> Result<Upstream> {
        let repo = (options
            .repo
            .clone()
            .or_else(|| self.remote())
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
        Ok(Upstream { repo, homepage, contact })
    }

    fn remote(&self) -> Option<String> {
        let remotes = git(&self.top, &["remote"]).filter(|_| self.is_git)?;
        let name = remotes.lines().find(|name| *name == "origin").or(remotes.lines().next())?;
        public_url(&git(&self.top, &["config", "--get", &format!("remote.{name}.url")])?)
    }
}

/// A remote as anyone can clone it: not by SSH, and without the user's name or token.
fn public_url(remote: &str) -> Option<String> {
    let forms = [
        (r"^(https?|git)://(?:[^/]*@)?([^/@]+/.*)$", "$1://$2"),
        (r"^ssh://(?:[^/]*@)?([^/:@]+)(?::\d+)?/(.*)$", "https://$1/$2"),
        (r"^(?:[^/]*@)?([^/:@]+\.[^/:@]+):/?([^/].*)$", "https://$1/$2"),
    ];
    forms.iter().find_map(|(pattern, public)| {
        let form = Regex::new(pattern).ok().filter(|form| form.is_match(remote))?;
        Some(form.replace(remote, *public).into_owned())
    })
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

#[cfg(test)]
mod tests {
    use super::public_url;

    #[test]
    fn a_remote_loses_its_credentials_and_its_ssh() {
        for remote in [
            "https://me:token@example.org/a/b.git",
            "git@example.org:a/b.git",
            "ssh://git@example.org:22/a/b.git",
        ] {
            assert_eq!(public_url(remote).as_deref(), Some("https://example.org/a/b.git"));
        }
        assert_eq!(public_url("/home/me/b.git"), None);
    }
}
