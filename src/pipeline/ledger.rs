//! Writes generated files without losing what the user has changed in them.
//!
//! A file's first line says whose it is. A list of digests beside them would conflict in every merge.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;

use super::manifest;
use crate::build_support::recipe;
use crate::pattern::pattern;
use crate::project::Project;
use crate::store::{self, Files, digest, write_atomically};
use crate::{console, emit};

/// These change with every function or file, so their first line has no digest.
const WRITTEN_ANEW: [&str; 4] = [emit::RUST_LIBRARY, emit::C_LAYER, emit::BRIDGE, recipe::FILE];
const ANEW: &str =
    "cargo intelligen writes this file anew. Delete this line to keep changes of your own.";
/// All that is in these is ours.
const OUR_FOLDERS: [&str; 2] = ["shims", "generated"];
/// These may hold files of the user's beside ours.
const MIXED_FOLDERS: [&str; 4] = ["c", "dictionaries", "fuzz_targets", "src"];

pub type Digests = BTreeMap<PathBuf, String>;

pub struct Ledger<'a> {
    project: &'a Project,
    /// What an earlier release recorded of its files, which have no such first line.
    legacy: Digests,
    /// What we last generated on this machine.
    last: Digests,
}

/// A checkout may change line endings, which is no edit.
pub fn text_digest(content: &[u8]) -> String {
    digest(Vec::from_iter(content.iter().copied().filter(|byte| *byte != b'\r')))
}

fn is_in(folders: &[&str], path: &Path) -> bool {
    folders.iter().any(|it| path.starts_with(it))
}

fn with_first_line(path: &Path, content: &[u8]) -> Vec<u8> {
    let words = match WRITTEN_ANEW.iter().any(|it| path == *it) {
        true => ANEW.to_owned(),
        false => format!(
            "cargo intelligen wrote this file ({}), and keeps it once you have changed it.",
            &text_digest(content)[..8]
        ),
    };
    let line = match path.extension().and_then(|it| it.to_str()) {
        _ if is_in(&OUR_FOLDERS, path) => String::new(),
        Some("rs") => format!("// {words}\n"),
        Some("c" | "h" | "cpp") => format!("/* {words} */\n"),
        Some("md") => format!("<!-- {words} -->\n"),
        _ => format!("# {words}\n"),
    };
    [line.as_bytes(), content].concat()
}

fn split_first_line(content: &[u8]) -> (String, &[u8]) {
    let (line, rest) =
        content.split_at(content.iter().position(|it| *it == b'\n').map_or(0, |end| end + 1));
    (String::from_utf8_lossy(line).trim_end().to_owned(), rest)
}

fn started_from(theirs: &[u8], ours: &[u8]) -> bool {
    split_first_line(theirs).0 == split_first_line(ours).0
}

impl<'a> Ledger<'a> {
    pub fn open(project: &'a Project, legacy: Digests) -> Self {
        Self { project, legacy, last: store::load_cache(&project.work_dir().join("written.json")) }
    }

    /// The files in `folder` that the user has edited or added.
    pub fn users_files(&self, folder: &str) -> impl Iterator<Item = PathBuf> {
        self.files_in(folder).filter(|path| self.is_users(path))
    }

    pub fn remove_if_ours(&self, path: &Path) -> Result<()> {
        let full = self.project.dir.join(path);
        if full.exists() && !self.is_users(path) { Ok(fs::remove_file(full)?) } else { Ok(()) }
    }

    fn files_in(&self, folder: &str) -> impl Iterator<Item = PathBuf> {
        let files = store::files_in(&self.project.dir.join(folder)).into_iter();
        files.filter_map(|(path, _)| Some(path.strip_prefix(&self.project.dir).ok()?.to_owned()))
    }

    fn is_users(&self, path: &Path) -> bool {
        let Ok(content) = fs::read(self.project.dir.join(path)) else { return false };
        let (line, rest) = split_first_line(&content);
        let is_sealed = pattern!(r"cargo intelligen wrote this file \((\w+)\)")
            .captures(&line)
            .is_some_and(|seal| text_digest(rest).starts_with(&seal[1]));
        !(is_sealed
            || line.contains(ANEW)
            || is_in(&OUR_FOLDERS, path)
            || self.legacy.get(path) == Some(&text_digest(&content)))
    }

    /// The user's file at `path`, if they did not start it from `ours`.
    pub fn outdated(&self, path: &Path, ours: Option<&Vec<u8>>) -> Option<String> {
        let theirs = fs::read(self.project.dir.join(path)).ok().filter(|_| self.is_users(path))?;
        let is_current = ours.is_some_and(|it| started_from(&theirs, &with_first_line(path, it)));
        (!is_current).then(|| String::from_utf8_lossy(&theirs).into_owned())
    }

    /// Brings the crate in line with `files`. An edited file stays, and gets our new version beside it.
    pub fn write(&self, files: &Files) -> Result<()> {
        let present = OUR_FOLDERS.iter().chain(&MIXED_FOLDERS).flat_map(|it| self.files_in(it));
        let is_stale = |path: &PathBuf| !files.contains_key(path) && !self.is_users(path);
        let stale = Vec::from_iter(
            present.filter(is_stale).filter(|it| it.extension() != Some("new".as_ref())),
        );
        let is_gone = |path: &Path| {
            let is_missing = !self.project.dir.join(path).exists() && !files.contains_key(path);
            stale.iter().any(|it| it == path) || path.starts_with("fuzz_targets") && is_missing
        };
        let mut written = Digests::new();
        for (path, content) in files {
            let full = self.project.dir.join(path);
            let present = fs::read(&full).ok();
            let new = match (path.to_str().unwrap_or_default(), &present) {
                ("Cargo.toml" | "Cargo.lock" | ".gitignore" | ".gitattributes", None) => {
                    content.clone()
                }
                ("Cargo.toml", Some(present)) => manifest::merged(present, content, is_gone)
                    .with_context(|| {
                        format!("{} is not valid; mend it, or delete it", full.display())
                    })?,
                // Cargo keeps it up to date itself.
                ("Cargo.lock", _) => continue,
                (".gitignore" | ".gitattributes", Some(present)) => with_lines_of(present, content),
                _ => {
                    let new = with_first_line(path, content);
                    written.insert(path.clone(), text_digest(&new));
                    match &present {
                        Some(present) if text_digest(present) == text_digest(&new) => continue,
                        Some(present) if self.is_users(path) => {
                            self.offer(path, present, &new)?;
                            continue;
                        }
                        _ => self.keep_if_changed(path)?,
                    }
                    new
                }
            };
            if present.as_ref() != Some(&new) {
                write_atomically(&full, &new)?;
            }
        }
        for path in &stale {
            self.keep_if_changed(path)?;
            store::remove_with_empty_folders(&self.project.dir.join(path))?;
        }
        store::save(&self.project.work_dir().join("written.json"), &written)
    }

    /// Puts our version beside the user's, unless theirs started from it or they have seen it.
    fn offer(&self, path: &Path, theirs: &[u8], ours: &[u8]) -> Result<()> {
        if !started_from(theirs, ours) && self.last.get(path) != Some(&text_digest(ours)) {
            let full = self.project.dir.join(path);
            write_atomically(format!("{}.new", full.display()).as_ref(), ours)?;
            console::warn(format!(
                "kept your changes to {0}; the new version is {0}.new",
                full.display()
            ));
        }
        Ok(())
    }

    /// A file that is always written anew may still have been edited, so what we did not write is copied first.
    fn keep_if_changed(&self, path: &Path) -> Result<()> {
        let Ok(content) = fs::read(self.project.dir.join(path)) else { return Ok(()) };
        let (now, then) = (text_digest(&content), self.legacy.get(path).or(self.last.get(path)));
        if then != Some(&now) {
            let copy = self.project.work_dir().join("replaced").join(&now[..8]).join(path);
            write_atomically(&copy, &content)?;
            if then.is_some() {
                console::note(format!(
                    "{} had changed; that version is now {}",
                    path.display(),
                    copy.display()
                ));
            }
        }
        Ok(())
    }
}

/// `theirs`, and after it those lines of `ours` that it lacks.
fn with_lines_of(theirs: &[u8], ours: &[u8]) -> Vec<u8> {
    let (known, ours) = (String::from_utf8_lossy(theirs), String::from_utf8_lossy(ours));
    let missing = ours.lines().filter(|line| !known.lines().any(|it| it == *line));
    let missing: String = missing.flat_map(|line| [line, "\n"]).collect();
    let gap = if missing.is_empty() || theirs.ends_with(b"\n") { "" } else { "\n" };
    [theirs, gap.as_bytes(), missing.as_bytes()].concat()
}
