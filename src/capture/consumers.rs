//! The code that uses the library: its tests, examples and tools, whether or not its build compiles them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::arguments::language_of;
use super::tree::{Tree, distinct, files_below, parent};
use super::{Language, Library, Unit, naming, scan};
use crate::build_support::image::record::OLD_C;

const MOST_CONSUMERS: usize = 150;
/// A larger file is generated, and calls functions in no order that a person would.
const LARGEST_CONSUMER: u64 = 400 << 10;

/// Which code to learn from.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Consumers {
    #[serde(rename = "consumer")]
    pub folders: Vec<PathBuf>,
    pub no_consumers: bool,
}

impl Consumers {
    /// Makes the folders valid from anywhere.
    pub fn resolve(&mut self, root: &Path) -> Result<()> {
        for folder in &mut self.folders {
            let advice = || {
                format!(
                    "--consumer {} is no folder; give one that holds C or C++",
                    folder.display()
                )
            };
            let resolved = root.join(&folder).canonicalize().with_context(advice)?;
            ensure!(resolved.is_dir(), advice());
            *folder = resolved;
        }
        Ok(())
    }

    /// The sources in the folders that the user named.
    pub fn given_files(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.folders.iter().flat_map(|folder| files_below(folder));
        files.filter(|file| matches!(language_of(file), Some(Language::C | Language::Cxx)))
    }

    /// Those in one language. `crate_dir` is no part of the library, though it may lie inside.
    pub fn files(
        &self,
        library: &Library,
        crate_dir: &Path,
        language: Language,
    ) -> Result<Vec<PathBuf>> {
        if self.no_consumers {
            return Ok(Vec::new());
        }
        let tree = Tree::read(&library.root, &[crate_dir])?;
        let members: HashSet<&Path> = library.units.iter().map(|it| &*it.source).collect();
        let is_in_language = |file: &Path| language_of(file) == Some(language);
        let is_beside = |file: &&Path| {
            let relative = tree.relative(file);
            is_in_language(file)
                && !members.contains(file)
                && !naming::is_vendored(relative)
                && (naming::is_auxiliary(relative)
                    || naming::is_test(relative)
                    || scan::is_program(file))
        };
        let built = library.consumers.iter().filter(|it| it.language == language);
        let files = (self.given_files().filter(|it| is_in_language(it)))
            .chain(built.map(|it| it.source.clone()))
            .chain(tree.visible_files().filter(is_beside).map(Path::to_owned));
        // What a fuzz harness does is what we are to find out, and to be measured against.
        let is_fit = |file: &PathBuf| {
            file.metadata().is_ok_and(|it| it.len() <= LARGEST_CONSUMER)
                && !file.strip_prefix(&library.root).is_ok_and(naming::is_fuzzer)
                && !scan::identifiers(file).contains("LLVMFuzzerTestOneInput")
        };
        Ok(distinct(files).into_iter().filter(is_fit).take(MOST_CONSUMERS).collect())
    }

    /// Those in C, with their flags.
    pub fn units(&self, library: &Library, crate_dir: &Path) -> Result<Vec<Unit>> {
        let unit = |source: PathBuf| {
            let built = library.consumers.iter().find(|it| it.source == source);
            let mut flags = built.map_or(&library.header_flags, |it| &it.flags).clone();
            let headers = library.public_headers.iter().map(|header| parent(header));
            for dir in distinct(headers) {
                flags.extend(["-idirafter".into(), dir.to_string_lossy().into_owned()]);
            }
            flags.extend(OLD_C.iter().map(|flag| flag.to_string()));
            Unit { source, language: Language::C, flags }
        };
        Ok(self.files(library, crate_dir, Language::C)?.into_iter().map(unit).collect())
    }
}
