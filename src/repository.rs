//! The git repository that a library is in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex::Regex;

use crate::pattern::pattern;
use crate::process::Command;

pub struct Repository {
    /// The top of the git work tree that tracks the library, or else the library's own folder.
    pub top: PathBuf,
    pub is_git: bool,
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

    /// Makes `copy` a repository of one commit with this one's latest tag, for a build that asks git for its version.
    pub fn imitate_in(&self, copy: &Path) -> Result<()> {
        let tag = git(&self.top, &["describe", "--tags", "--abbrev=0"]).filter(|_| self.is_git);
        let git = Command::new("git")
            .dir(copy)
            .env("GIT_DIR", copy.join(".git"))
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_INDEX_FILE")
            .args(["-c", "user.name=intelligen", "-c", "user.email="]);
        let steps: [&[&str]; 3] = [
            &["init", "--template="],
            &["commit", "--allow-empty", "--message=Copy"],
            &["tag", "--message=Copy", "--", tag.as_deref().unwrap_or("0.0.0")],
        ];
        steps.into_iter().try_for_each(|step| git.clone().args(step).read().map(drop))
    }

    /// Whether a clone would have these parts of `dir` as they are now.
    pub fn has_committed(&self, dir: &Path, parts: &[&str]) -> bool {
        let status = [&["status", "--porcelain", "--ignored", "--"], parts].concat();
        self.is_git && git(dir, &status).is_some_and(|changes| changes.is_empty())
    }

    /// The files that git ignores, outside the folders that it ignores whole.
    pub fn ignored_files(&self) -> BTreeSet<PathBuf> {
        let ignored =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let names = git(&self.top, &ignored).filter(|_| self.is_git).unwrap_or_default();
        names.split_terminator('\0').map(|it| self.top.join(it)).collect()
    }

    /// The last commit that `revision` and the work tree have in common.
    pub fn fork_point(&self, revision: &str) -> Result<String> {
        ensure!(self.is_git, "git does not track {}; commit the library first", self.top.display());
        let commit = git(
            &self.top,
            &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")],
        );
        let commit = commit.with_context(|| {
            format!("git knows no commit `{revision}`; check the name, or fetch more history")
        })?;
        Ok(git(&self.top, &["merge-base", &commit, "HEAD"]).unwrap_or(commit))
    }

    /// The lines of the work tree that differ from `commit`'s, in the files that are `wanted`. A deletion counts as the line after it.
    pub fn changed_lines(
        &self,
        commit: &str,
        wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<BTreeMap<PathBuf, BTreeSet<u32>>> {
        let git = Command::new("git").dir(&self.top).arg("--literal-pathspecs");
        let diff = git.clone().args([
            "diff",
            "--no-renames",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--text",
            "--ignore-submodules=none",
        ]);
        let tracked = diff.clone().args(["--name-only", "-z", commit, "--"]).read()?;
        let untracked = git.args(["ls-files", "-z", "--others", "--exclude-standard"]).read()?;
        let mut changed = BTreeMap::new();
        for (name, is_new) in tracked
            .split('\0')
            .map(|it| (it, false))
            .chain(untracked.split('\0').map(|it| (it, true)))
        {
            let file = self.top.join(name);
            if let Some(inner) = self.submodule(name) {
                changed.extend(inner.changed_lines(&self.commit_of(name, commit)?, wanted)?);
            }
            if !file.is_file() || !wanted(&file) {
                continue;
            }
            let mut lines = BTreeSet::new();
            if is_new {
                lines.extend(1..=fs_err::read(&file)?.split(|it| *it == b'\n').count() as u32);
            }
            let hunks = diff
                .clone()
                .args(["--unified=0", "--inter-hunk-context=0", commit, "--", name])
                .read()?;
            for hunk in pattern!(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))?").captures_iter(&hunks) {
                let (start, count): (u32, u32) =
                    (hunk[1].parse()?, hunk.get(2).map_or(Ok(1), |it| it.as_str().parse())?);
                lines.extend(if count == 0 { start + 1..start + 2 } else { start..start + count });
            }
            changed.insert(file, lines);
        }
        Ok(changed)
    }

    /// `None` unless one is checked out there.
    fn submodule(&self, name: &str) -> Option<Self> {
        let top = self.top.join(name);
        (!name.is_empty() && top.join(".git").exists()).then_some(Self { top, is_git: true })
    }

    /// What that submodule was at `commit`, or the empty tree if it was not there or its clone does not know.
    fn commit_of(&self, name: &str, commit: &str) -> Result<String> {
        let inner = self.top.join(name);
        let known = git(&self.top, &["rev-parse", &format!("{commit}:{name}")])
            .filter(|it| git(&inner, &["cat-file", "-e", it]).is_some());
        known
            .or_else(|| git(&inner, &["hash-object", "-t", "tree", "/dev/null"]))
            .with_context(|| format!("git cannot read the submodule {}", inner.display()))
    }

    /// Those of the work tree that git tracks, in submodules too.
    pub fn files(&self) -> Vec<PathBuf> {
        let names = git(&self.top, &["ls-files", "-z", "--recurse-submodules"]).unwrap_or_default();
        names.split_terminator('\0').map(|it| self.top.join(it)).filter(|it| it.is_file()).collect()
    }

    /// Writes the files of `commit` and of its submodules into `dir`, and leaves the repository as it is.
    pub fn unpack(&self, commit: &str, dir: &Path) -> Result<()> {
        let index = tempfile::tempdir()?;
        let git =
            Command::new("git").dir(&self.top).env("GIT_INDEX_FILE", index.path().join("index"));
        git.clone().args(["read-tree", commit]).read()?;
        let prefix = format!("--prefix={}/", dir.display());
        git.clone().args(["checkout-index", "--all", &prefix]).read()?;
        let entries = git.args(["ls-files", "-z", "--stage"]).read()?;
        for link in pattern!(r"(?:^|\x00)160000 [^\t]*\t([^\x00]+)").captures_iter(&entries) {
            if let Some(inner) = self.submodule(&link[1]) {
                inner.unpack(&self.commit_of(&link[1], commit)?, &dir.join(&link[1]))?;
            }
        }
        Ok(())
    }

    /// The commit that is checked out, if a remote has it.
    pub fn pushed_head(&self) -> Option<String> {
        git(&self.top, &["branch", "--remotes", "--contains", "HEAD"])
            .filter(|it| !it.is_empty())?;
        git(&self.top, &["rev-parse", "HEAD"])
    }

    pub fn remote(&self) -> Option<String> {
        let remotes = git(&self.top, &["remote"]).filter(|_| self.is_git)?;
        let name = remotes.lines().find(|name| *name == "origin").or(remotes.lines().next())?;
        public_url(&git(&self.top, &["config", "--get", &format!("remote.{name}.url")])?)
    }
}

/// A remote as anyone can clone it: not by SSH, and without the user's name or token.
pub fn public_url(remote: &str) -> Option<String> {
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
