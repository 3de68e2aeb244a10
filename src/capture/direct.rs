//! Compiles a library that has no build to run: a plain folder, or a `compile_commands.json`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use serde::Deserialize;

use super::arguments::{Invocation, is_among, language_of};
use super::record::{Log, Recorder};
use super::tree::{Tree, distinct, is_code, is_header, name, normalized, parent, text};
use super::wrapper::Compiler;
use super::{Language, cxx, naming, scan};
use crate::console;

/// The files of one extension that may be the library's, to judge by their folders.
pub fn own_files<'a>(tree: &'a Tree, extension: &'a str) -> Vec<&'a Path> {
    let is_own = |file: &&Path| !naming::is_outside_library(tree.relative(file));
    tree.files_ending(extension).filter(is_own).collect()
}

/// The sources that may be the library's: its C, or if it has none, its C++.
pub fn library_sources(tree: &Tree) -> Vec<&Path> {
    let of = |language| {
        let files = tree.visible_files().filter(|it| language_of(it) == Some(language));
        let own = files.filter(|it| !naming::is_outside_library(tree.relative(it)));
        Vec::from_iter(own.filter(|it| !scan::is_program(it)))
    };
    let (c, mut cxx) = (of(Language::C), of(Language::Cxx));
    // A framework supplies a test's `main`.
    cxx.retain(|it| !naming::is_test(tree.relative(it)));
    let headers = tree.visible_files().filter(|it| is_header(it) && cxx::is_only_cxx(it));
    match c.is_empty() || c.len() < cxx.len() && headers.count() > 0 {
        true => [c, cxx].concat(),
        false => c,
    }
}

/// Compiles every source that no other includes. Gives the reason if that failed for the library.
pub fn folder(tree: &Tree, flags: &[String], recorder: &Recorder) -> Result<Option<String>> {
    let own = library_sources(tree);
    let is_cxx = |file: &&Path| language_of(file) == Some(Language::Cxx);
    let has_cxx = own.iter().any(is_cxx);
    let is_source = |file: &&Path| match is_cxx(file) {
        true => has_cxx && !naming::is_test(tree.relative(file)),
        false => language_of(file).is_some(),
    };
    let mut sources: Vec<&Path> = tree.visible_files().filter(is_source).collect();
    for file in own {
        for include in scan::includes(file) {
            let inlined = normalized(&parent(file).join(include));
            sources.retain(|source| *source != inlined);
        }
    }
    let flags = [include_flags(tree), flags.to_vec()].concat();
    let invocation = Invocation::parse(&flags, &tree.root, false);
    let compiler = Compiler::new(recorder, &tree.root, false)?;
    sources.par_iter().try_for_each(|source| {
        let language = language_of(source).unwrap_or(Language::C);
        compiler.record(&invocation, &source.to_string_lossy(), language)
    })?;
    Ok(verdict(tree, &recorder.log()?))
}

/// The folders through which the tree's `#include` lines find its headers.
pub fn include_flags(tree: &Tree) -> Vec<String> {
    let mut headers: Vec<&Path> = tree.visible_files().filter(|it| is_header(it)).collect();
    headers.sort_by_key(|file| (naming::is_auxiliary(tree.relative(file)), file.iter().count()));
    let mut dirs = Vec::new();
    let has_c = tree.files_ending("c").next().is_some();
    let is_read = |file: &&Path| match language_of(file) {
        Some(Language::Cxx) => !has_c || !naming::is_outside_library(tree.relative(file)),
        _ => is_code(file),
    };
    for file in tree.visible_files().filter(is_read) {
        let quoted = scan::quoted_includes(file);
        for include in scan::includes(file) {
            let is_found = if quoted.contains(&include) {
                parent(file).join(&include).is_file()
            } else {
                // A stand-in for another platform's `<stdint.h>` is not meant for this one.
                super::headers::is_standard(&include)
            };
            let header = headers.iter().find(|header| !is_found && header.ends_with(&include));
            let depth = Path::new(&include).iter().count();
            dirs.extend(header.and_then(|it| it.ancestors().nth(depth)));
        }
    }
    dirs.sort_by_key(|dir| naming::is_auxiliary(tree.relative(&dir.join("file"))));
    let flags = distinct(dirs).into_iter().map(|dir| {
        let option = if super::headers::shadows_standard(dir) { "-idirafter" } else { "-I" };
        [option.to_owned(), dir.to_string_lossy().into_owned()]
    });
    flags.flatten().collect()
}

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// Compiles what the database in `dir` lists. Gives the reason if that failed for the library.
pub fn compile_commands(tree: &Tree, dir: &Path, recorder: &Recorder) -> Result<Option<String>> {
    let file = dir.join("compile_commands.json");
    let advice = "make it again, or pass --build-cmd";
    let entries: Vec<Entry> = serde_json::from_str(&text(&file))
        .with_context(|| format!("{} is not a compilation database; {advice}", file.display()))?;
    entries.par_iter().try_for_each(|entry| {
        let words = entry.arguments.clone().or_else(|| shlex::split(entry.command.as_ref()?));
        let Some(words) = words else {
            bail!("{} has no command for {}; {advice}", file.display(), entry.file.display());
        };
        let is_launcher = |word: &&String| is_among(&name(word.as_ref()), "ccache sccache distcc");
        let words: Vec<String> = words.iter().skip_while(is_launcher).cloned().collect();
        let Some((program, words)) = words.split_first() else { return Ok(()) };
        let directory = dir.join(&entry.directory);
        let source = directory.join(&entry.file);
        if !source.is_file() {
            bail!("{} lists {}, which is not there; {advice}", file.display(), source.display());
        }
        let invocation = Invocation::parse(words, &directory, program.contains("++"));
        let Some(&(_, language)) = invocation.sources().first() else { return Ok(()) };
        // The build folder may have been deleted since.
        let directory = if directory.is_dir() { &directory } else { dir };
        let compiler = Compiler::new(recorder, directory, false)?;
        compiler.record(&invocation, &source.to_string_lossy(), language)
    })?;
    Ok(verdict(tree, &recorder.log()?))
}

/// A file for another platform may be left out; any other that fails would leave a hole.
fn verdict(tree: &Tree, log: &Log) -> Option<String> {
    let own = [own_files(tree, "c"), library_sources(tree)].concat();
    let has_library = log.compilations.iter().any(|it| own.contains(&it.unit.source.as_path()));
    for failure in log.failures.iter().filter(|it| own.contains(&it.source.as_path())) {
        let file = tree.relative(&failure.source).display();
        let said = &failure.diagnostics;
        let first = said.lines().find(|line| line.contains("error:")).unwrap_or_default();
        let is_foreign = naming::is_test(tree.relative(&failure.source))
            || first.contains("file not found")
            || said.contains("#error");
        let is_program = scan::is_program(&failure.source);
        if !is_program && (!has_library || !is_foreign) {
            return Some(format!("{file} does not compile:\n{}", crate::process::tail(said)));
        }
        console::warn(format!("{file} is left out: {first}"));
    }
    None
}
