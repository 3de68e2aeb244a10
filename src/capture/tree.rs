//! Walks and copies a source tree.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use super::Language;
use super::arguments::{is_among, language_of};
pub use crate::build_support::normalized;

/// Linux has half as many.
const MOST_ENTRIES: usize = 200_000;
const NEVER_SOURCE: &str = ".git .hg .svn .pc .libs CMakeFiles CMakeCache.txt autom4te.cache";
/// A folder that holds one of these is some build's output, or a fuzz crate of ours.
const OUTPUT_SIGNS: [&str; 4] = ["CACHEDIR.TAG", "CMakeCache.txt", "meson-private", ".intelligen"];

/// The user's files, without version control, build folders and our own work.
pub struct Tree {
    pub root: PathBuf,
    entries: Vec<DirEntry>,
}

impl Tree {
    pub fn read(root: &Path, skipped: &[&Path]) -> Result<Self> {
        let is_source = |entry: &DirEntry| {
            let is_output = entry.file_type().is_dir()
                && OUTPUT_SIGNS.iter().any(|sign| entry.path().join(sign).exists());
            !is_output && !is_among(&name(entry.path()), NEVER_SOURCE)
        };
        fs::read_dir(root).with_context(|| format!("cannot read {}", root.display()))?;
        let walk = WalkDir::new(root).into_iter().filter_entry(|entry| {
            entry.depth() == 0 || (!skipped.contains(&entry.path()) && is_source(entry))
        });
        let mut entries: Vec<DirEntry> = walk.flatten().take(MOST_ENTRIES + 1).collect();
        ensure!(
            entries.len() <= MOST_ENTRIES,
            "{} holds more than {MOST_ENTRIES} files and folders, which is the limit; give the folder of one library",
            root.display()
        );
        entries.sort_by(|a, b| a.path().cmp(b.path()));
        Ok(Self { root: root.to_owned(), entries })
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let is_file = |entry: &&DirEntry| {
            entry.file_type().is_file() || (entry.path_is_symlink() && entry.path().is_file())
        };
        self.entries.iter().filter(is_file).map(DirEntry::path)
    }

    /// Editors and other tools keep old copies of the sources in hidden folders.
    pub fn visible_files(&self) -> impl Iterator<Item = &Path> {
        let is_hidden = |part: &std::ffi::OsStr| part.as_encoded_bytes().starts_with(b".");
        self.files().filter(move |file| !self.relative(file).iter().any(is_hidden))
    }

    pub fn files_ending<'a>(&'a self, extension: &'a str) -> impl Iterator<Item = &'a Path> {
        self.visible_files().filter(move |file| has_extension(file, extension))
    }

    /// The folders outside the tree that its links lead to, as far as a copy follows them.
    pub fn linked_folders(&self) -> Vec<Self> {
        let links = self.entries.iter().filter(|entry| entry.path_is_symlink());
        let targets = links.filter_map(|link| link.path().canonicalize().ok());
        let outside =
            targets.filter(|it| !it.starts_with(&self.root) && !self.root.starts_with(it));
        outside.filter_map(|dir| Self::read(&dir, &[]).ok()).collect()
    }

    /// The part of `path` below the root, or all of it.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// Makes a writable copy in which everything has yet to be compiled.
    pub fn copy_to(&self, copy: &Path) -> Result<()> {
        for entry in &self.entries {
            let path = entry.path();
            self.copy_entry(entry, &copy.join(self.relative(path)), copy)
                .with_context(|| format!("cannot copy {} to build it", path.display()))?;
        }
        Ok(())
    }

    fn copy_entry(&self, entry: &DirEntry, to: &Path, copy: &Path) -> std::io::Result<()> {
        let from = entry.path();
        if entry.file_type().is_dir() {
            return fs::create_dir_all(to);
        }
        if is_built(from) {
            return Ok(());
        }
        if entry.path_is_symlink() {
            // No link may lead a write back to the user's files.
            match from.canonicalize() {
                Ok(target) if target.starts_with(&self.root) => {
                    return symlink(copy.join(self.relative(&target)), to);
                }
                Ok(target) if target.is_dir() && !self.root.starts_with(&target) => {
                    let linked = Self::read(&target, &[]).map_err(std::io::Error::other)?;
                    let mut own = linked.entries.iter().filter(|entry| !entry.path_is_symlink());
                    return own.try_for_each(|entry| {
                        linked.copy_entry(entry, &to.join(linked.relative(entry.path())), to)
                    });
                }
                Ok(_) => {}
                Err(_) => {
                    let target = fs::read_link(from)?;
                    return if target.is_relative() { symlink(target, to) } else { Ok(()) };
                }
            }
        }
        let metadata = fs::metadata(from)?;
        if metadata.is_file() {
            fs::copy(from, to)?;
            let mode = metadata.permissions().mode() | 0o600;
            fs::set_permissions(to, fs::Permissions::from_mode(mode))?;
            // Make would otherwise regenerate whatever happened to be copied first.
            fs::File::open(to)?.set_modified(metadata.modified()?)?;
        }
        Ok(())
    }
}

fn is_built(file: &Path) -> bool {
    let name = name(file);
    // CMake's own makefiles lead back to the tree that they were made in.
    let is_cmakes =
        is_among(&name, "Makefile build.ninja") && file.with_file_name("CMakeCache.txt").exists();
    is_cmakes || is_library(file) || ["o", "lo", "la"].iter().any(|it| has_extension(file, it))
}

/// Whether the name is that of an archive or a shared library.
pub fn is_library(file: &Path) -> bool {
    let name = name(file);
    let unversioned = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    name.ends_with(".a") || unversioned.ends_with(".so")
}

pub fn is_header(file: &Path) -> bool {
    ["h", "hh", "hpp", "hxx", "h++"].iter().any(|it| has_extension(file, it))
}

/// Whether it is a source or a header, of C or C++.
pub fn is_code(file: &Path) -> bool {
    is_header(file) || matches!(language_of(file), Some(Language::C | Language::Cxx))
}

pub fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|it| it == extension)
}

pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// A file's text in whatever encoding, or nothing if it cannot be read.
pub fn text(file: &Path) -> String {
    let bytes = fs::read(file).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
}

/// Every regular file below `dir`, in order.
pub fn files_below(dir: &Path) -> Vec<PathBuf> {
    let files = WalkDir::new(dir).into_iter().flatten().filter(|it| it.file_type().is_file());
    let mut files: Vec<PathBuf> = files.map(DirEntry::into_path).collect();
    files.sort();
    files
}

/// A path as it is, from a list in which clang has escaped it.
pub fn unescaped(listed: &str) -> String {
    listed.replace("\\\"", "\"").replace("\\\\", "\\")
}

/// Keeps the first of each.
pub fn distinct<T: Clone + Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
