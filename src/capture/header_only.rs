//! Gives a library that is all headers a source file to be compiled from.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::arguments::{Invocation, is_among};
use super::record::{Compilation, Recorder};
use super::select::Selection;
use super::tree::{name, parent, stem};
use super::wrapper::Compiler;
use super::{Job, Language, direct, scan};
use crate::store::write_atomically;

/// The library's units, and the defines under which its headers only declare.
pub fn select(job: &Job, recorder: &Recorder) -> Result<(Selection, Vec<String>)> {
    let mut selection = Selection::default();
    let mut defines = Vec::new();
    let flags = direct::include_flags(&job.tree);
    for header in headers(job) {
        let source = job.generated.join(format!("{}.c", stem(&header)));
        let compile = |switch| compile(&header, &source, switch, &flags, recorder);
        let defines_code = |it: &Compilation| !it.symbols.strong.is_empty();
        let switches = scan::switches(&header);
        let ends_with = |endings| {
            switches.iter().filter(move |it| is_among(it.rsplit('_').next().unwrap_or(it), endings))
        };
        let mut unit = None;
        for switch in ends_with("IMPLEMENTATION IMPLEMENT IMPL DEFINE") {
            if unit.is_none() {
                unit = compile(Some(switch))?.filter(defines_code);
            }
        }
        // Other headers define their functions unless told not to.
        for switch in ends_with("HEADER ONLY") {
            if unit.is_none() && compile(Some(switch))?.is_some_and(|it| !defines_code(&it)) {
                unit = compile(None)?.filter(defines_code);
                defines.extend(unit.as_ref().map(|_| format!("-D{switch}")));
            }
        }
        match unit {
            Some(unit) => selection.add(&unit),
            None if source.exists() => std::fs::remove_file(&source)?,
            None => {}
        }
    }
    Ok((selection, defines))
}

fn headers(job: &Job) -> Vec<PathBuf> {
    if !job.headers.is_empty() {
        return job.headers.clone();
    }
    direct::own_files(&job.tree, "h").into_iter().map(Path::to_owned).collect()
}

fn compile(
    header: &Path,
    source: &Path,
    switch: Option<&String>,
    flags: &[String],
    recorder: &Recorder,
) -> Result<Option<Compilation>> {
    let define = switch.map(|switch| format!("#define {switch}\n")).unwrap_or_default();
    write_atomically(source, format!("{define}#include \"{}\"\n", name(header)).as_bytes())?;
    let dir = parent(header);
    let flags = [&["-iquote".to_owned(), dir.to_string_lossy().into_owned()], flags].concat();
    let known: Vec<String> = recorder.log()?.compilations.into_iter().map(|it| it.id).collect();
    let invocation = Invocation::parse(&flags, dir, false);
    let compiler = Compiler::new(recorder, dir, false)?;
    compiler.record(&invocation, &source.to_string_lossy(), Language::C)?;
    Ok(recorder.log()?.compilations.into_iter().find(|it| !known.contains(&it.id)))
}
