//! The archives and shared libraries that a build made, and what is in each.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::objects::{self, BLANK, Symbols};
use super::record::{Compilation, Log, new_id};
use super::tree::{distinct, files_below, has_extension, is_library, name, stem};
use super::{Language, Unit, naming};
use crate::console;

pub struct Product {
    pub name: String,
    pub is_shared: bool,
    pub members: Vec<Compilation>,
    /// What it defines and does not export.
    pub hidden: BTreeSet<String>,
    /// One of its files was taken for a test, and not compiled.
    pub has_blanks: bool,
}

/// Looks below `dirs`. Members that no compiler of ours made are put in `spare_dir`.
pub fn find(dirs: &[PathBuf], log: &Log, spare_dir: &Path) -> Result<Vec<Product>> {
    let by_id: HashMap<&str, &Compilation> =
        log.compilations.iter().map(|compilation| (compilation.id.as_str(), compilation)).collect();
    let files = dirs.iter().flat_map(|dir| files_below(dir));
    let files = files.chain(log.links.iter().map(|link| link.output.clone()));
    let mut products = Vec::new();
    for file in distinct(files.filter(|file| is_library(file))) {
        let Ok(bytes) = fs::read(&file) else { continue };
        let archived = objects::members(&file, &bytes);
        let is_shared = archived.is_none();
        let parts = archived.unwrap_or_else(|| linked_parts(&file, bytes, log));
        let marks: Vec<Vec<String>> = parts.iter().map(|(_, part)| objects::marks(part)).collect();
        let ids = distinct(marks.iter().flatten());
        let mut members: Vec<Compilation> =
            ids.iter().filter_map(|id| by_id.get(id.as_str()).copied().cloned()).collect();
        if members.is_empty() {
            continue;
        }
        members.sort_by(|a, b| a.unit.source.cmp(&b.unit.source));
        for ((name, part), _) in parts.iter().zip(&marks).filter(|(_, marks)| marks.is_empty()) {
            members.extend(foreign_member(name, part, spare_dir)?);
        }
        let mut hidden =
            BTreeSet::from_iter(members.iter().flat_map(|it| it.symbols.hidden.clone()));
        // A version script hides what the objects do not.
        if let Some(exported) = is_shared.then(|| Symbols::of(&parts[0].1)).flatten() {
            hidden.extend(members.iter().flat_map(|it| &it.symbols.strong - &exported.strong));
        }
        let (name, has_blanks) = (naming::product_name(&file), ids.iter().any(|it| *it == BLANK));
        products.push(Product { name, is_shared, members, hidden, has_blanks });
    }
    Ok(products)
}

/// A shared library itself, and the objects that were linked into it.
fn linked_parts(file: &Path, bytes: Vec<u8>, log: &Log) -> Vec<(String, Vec<u8>)> {
    let mut parts = vec![(name(file), bytes)];
    let inputs = log.links.iter().filter(|link| link.output == file).flat_map(|link| &link.inputs);
    for input in inputs.filter(|input| has_extension(input, "o")) {
        parts.extend(fs::read(input).map(|bytes| (name(input), bytes)));
    }
    parts
}

/// An object from another tool, such as an assembler, which can only be linked as it is.
fn foreign_member(name: &str, bytes: &[u8], spare_dir: &Path) -> Result<Option<Compilation>> {
    if bytes.starts_with(b"BC\xc0\xde") {
        console::warn(format!("{name} is left out: it is bitcode that this build did not compile"));
    }
    let is_object = !is_library(Path::new(name));
    let Some(symbols) = Symbols::of(bytes).filter(|_| is_object) else { return Ok(None) };
    let stem = stem(Path::new(name));
    let mut names = (0..).map(|twin| spare_dir.join(format!("{stem}{}.o", "_".repeat(twin))));
    let is_free = |path: &PathBuf| !fs::read(path).is_ok_and(|there| there != bytes);
    let source = names.find(is_free).unwrap_or_default();
    crate::store::write_atomically(&source, bytes)?;
    let unit = Unit { source, language: Language::Object, flags: Vec::new() };
    Ok(Some(Compilation { id: new_id(), unit, includes: Vec::new(), symbols, dropped: Vec::new() }))
}
