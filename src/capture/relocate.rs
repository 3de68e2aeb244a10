//! Maps the paths of a build in a copy back to the user's tree, keeping what the build generated.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Unit;
use super::arguments::{PATH_OPTIONS, options};
use super::record::Compilation;
use super::tree::{distinct, files_below, parent};
use crate::store::write_atomically;

/// A folder that lasts only as long as the capture.
#[derive(Clone, Debug)]
pub struct Transient {
    pub dir: PathBuf,
    /// The user's folder of which it began as a copy.
    pub original: Option<PathBuf>,
    /// Where its new files are kept, below `Library::generated`.
    pub kept_in: PathBuf,
}

impl Transient {
    /// One that began empty.
    pub fn fresh(dir: &Path, kept_in: &str) -> Self {
        Self { dir: dir.into(), original: None, kept_in: kept_in.into() }
    }
}

pub struct Relocator<'a> {
    pub root: &'a Path,
    pub generated: &'a Path,
    pub transients: &'a [Transient],
    /// What the user's own build has left in the tree, and a clone lacks.
    pub ignored: BTreeSet<PathBuf>,
}

impl Relocator<'_> {
    pub fn is_transient(&self, path: &Path) -> bool {
        self.places(path).is_some()
    }

    /// The path from the top of the tree or of the build folder.
    pub fn relative(&self, path: &Path) -> PathBuf {
        let tops = self.transients.iter().map(|it| it.dir.as_path());
        let mut tops = tops.chain([self.generated, self.root]);
        tops.find_map(|top| path.strip_prefix(top).ok()).unwrap_or(path).to_owned()
    }

    /// Where a transient path would be in the user's tree, and where among the generated files.
    fn places(&self, path: &Path) -> Option<(Option<PathBuf>, PathBuf)> {
        self.transients.iter().find_map(|transient| {
            let rest = path.strip_prefix(&transient.dir).ok()?;
            let below = |dir: &Path| dir.join(rest).components().collect::<PathBuf>();
            let kept = below(&self.generated.join(&transient.kept_in));
            Some((transient.original.as_deref().map(below), kept))
        })
    }

    /// The lasting path of a file: the user's own, or else a copy made now.
    pub fn keep(&self, file: &Path) -> Result<PathBuf> {
        let Some((original, kept)) = self.places(file) else { return Ok(file.to_owned()) };
        if kept.is_file() {
            return Ok(kept);
        }
        let Ok(bytes) = fs::read(file) else { return Ok(original.unwrap_or(kept)) };
        let original = original.filter(|it| !self.ignored.contains(it));
        match original.filter(|original| fs::read(original).is_ok_and(|theirs| theirs == bytes)) {
            Some(original) => Ok(original),
            None => write_atomically(&kept, &bytes).map(|()| kept),
        }
    }

    /// Keeps all that these compilations read, and gives them with lasting paths.
    pub fn compilations(&self, compilations: &[Compilation]) -> Result<Vec<Compilation>> {
        let mut lasting = std::collections::HashMap::new();
        let mut moved = compilations.to_vec();
        for compilation in &mut moved {
            for file in compilation.includes.iter_mut().chain([&mut compilation.unit.source]) {
                if !lasting.contains_key(file) {
                    lasting.insert(file.clone(), self.keep(file)?);
                }
                *file = lasting[file].clone();
            }
        }
        let kept = files_below(self.generated);

        for (moved, built) in moved.iter_mut().zip(compilations) {
            let mut flags = self.neighbours(built, moved)?;
            flags.extend(self.flags(&built.unit, &kept)?);
            moved.unit.flags = flags;
        }
        Ok(moved)
    }

    fn flags(&self, unit: &Unit, kept_files: &[PathBuf]) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        for option in options(&unit.flags) {
            let (name, path) = match &option[..] {
                [name, path] if PATH_OPTIONS.contains(&name.as_str()) => (name, Path::new(path)),
                _ => {
                    flags.push(option.iter().map(|word| self.rewritten(word)).collect());
                    continue;
                }
            };
            let paths = match self.places(path) {
                None => vec![path.to_owned()],
                Some(_) if path.is_file() => vec![self.keep(path)?],
                Some((original, kept)) => {
                    let mut below = kept_files.iter().filter_map(|it| it.strip_prefix(&kept).ok());
                    let kept = below.any(|file| path.join(file).exists()).then(|| kept.clone());
                    kept.into_iter().chain(original.filter(|dir| dir.is_dir())).collect()
                }
            };
            flags.extend(paths.iter().map(|it| vec![name.clone(), it.to_string_lossy().into()]));
        }
        // The order of `-D` and `-U` matters, so only repeated paths go.
        let mut seen = BTreeSet::new();
        flags.retain(|it| !PATH_OPTIONS.contains(&it[0].as_str()) || seen.insert(it.clone()));
        Ok(flags.concat())
    }

    /// `#include "x.h"` looks beside the including file. Where that file is the user's and `x.h` is
    /// generated, or the reverse, they are no longer side by side.
    fn neighbours(&self, built: &Compilation, moved: &Compilation) -> Result<Vec<String>> {
        let files = |it: &'_ Compilation| {
            [&it.includes[..], std::slice::from_ref(&it.unit.source)].concat()
        };
        let (before, after) = (files(built), files(moved));
        let has_moved = |old: &PathBuf, new: &PathBuf| {
            new.starts_with(self.generated) && self.places(old).is_some_and(|it| it.0.is_some())
        };
        if !before.iter().zip(&after).any(|(old, new)| has_moved(old, new)) {
            return Ok(Vec::new());
        }
        let mut dirs = Vec::new();
        for (old, new) in before.iter().zip(&after) {
            let Some((Some(original), kept)) = self.places(parent(old)) else { continue };
            let other = if new.starts_with(self.generated) { original } else { kept };
            let is_parted = |name: &String| {
                !parent(new).join(name).exists() && parent(old).join(name).is_file()
            };
            let parted = super::scan::quoted_includes(old).into_iter().filter(is_parted);
            for name in parted.collect::<Vec<_>>() {
                // `../x.h` resolves only through a folder that exists, also in version control.
                if name.starts_with("..") && other.starts_with(self.generated) {
                    write_atomically(&other.join(".keep"), b"")?;
                }
                dirs.push(other.to_string_lossy().into_owned());
            }
        }
        Ok(distinct(dirs).into_iter().flat_map(|dir| ["-iquote".to_owned(), dir]).collect())
    }

    /// For a define that holds a path.
    fn rewritten(&self, word: &str) -> String {
        self.transients.iter().fold(word.to_owned(), |word, transient| {
            let kept = self.generated.join(&transient.kept_in);
            let lasting = transient.original.as_ref().unwrap_or(&kept);
            word.replace(&*transient.dir.to_string_lossy(), &lasting.to_string_lossy())
        })
    }
}
