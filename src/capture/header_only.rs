//! Gives a library that is all headers a source file to be compiled from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::arguments::{Invocation, is_among};
use super::record::{Compilation, Recorder};
use super::select::Selection;
use super::tree::{files_below, name, parent, stem};
use super::wrapper::Compiler;
use super::{Job, Language, direct, scan};
use crate::console;
use crate::store::write_atomically;

const IMPLEMENTING: &str = "IMPLEMENTATION IMPLEMENT IMPL DEFINE";

/// A header, and the macro under which it has its code.
#[derive(Clone, PartialEq)]
struct Part {
    header: PathBuf,
    switch: Option<String>,
}

/// A source that includes some headers, and what it compiled to.
struct Source {
    parts: Vec<Part>,
    unit: Compilation,
}

/// The library's units, and the defines under which its headers only declare.
pub fn select(job: &Job, recorder: &Recorder) -> Result<(Selection, Vec<String>)> {
    let writer = Writer {
        job,
        recorder,
        flags: [direct::include_flags(&job.tree), job.define_flags()].concat(),
    };
    let (mut sources, mut defines, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
    let mut declaring = Vec::new();
    for header in headers(job) {
        let part =
            |switch: Option<&String>| Part { header: header.clone(), switch: switch.cloned() };
        let compile = |switch| writer.compile(vec![part(switch)]);
        let defines_code = |it: &Source| !it.unit.symbols.strong.is_empty();
        let switches = scan::switches(&header);
        let ends_with = |endings| {
            switches.iter().filter(move |it| is_among(it.rsplit('_').next().unwrap_or(it), endings))
        };
        let mut source = None;
        for switch in ends_with(IMPLEMENTING) {
            if source.is_none() {
                source = compile(Some(switch))?.filter(defines_code);
            }
        }
        // Other headers define their functions unless told not to.
        for switch in ends_with("HEADER ONLY") {
            if source.is_none() && compile(Some(switch))?.is_some_and(|it| !defines_code(&it)) {
                source = compile(None)?.filter(defines_code);
                defines.extend(source.as_ref().map(|_| format!("-D{switch}")));
            }
        }
        match (source, ends_with(IMPLEMENTING).next()) {
            (Some(source), _) => sources.push(source),
            (None, None) => declaring.push(part(None)),
            (None, switch) => waiting.push(part(switch)),
        }
    }
    // One that has joined its siblings may be what another was waiting for.
    let mut before = usize::MAX;
    while waiting.len() < std::mem::replace(&mut before, waiting.len()) {
        for part in std::mem::take(&mut waiting) {
            if !writer.join_siblings(&part, &declaring, &mut sources)? {
                waiting.push(part);
            }
        }
    }
    writer.report(&waiting, &sources)?;
    let mut selection = Selection::default();
    sources.iter().for_each(|source| selection.add(&source.unit));
    for file in files_below(&job.generated) {
        if !sources.iter().any(|source| source.unit.unit.source == file) {
            std::fs::remove_file(file)?;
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

struct Writer<'a> {
    job: &'a Job<'a>,
    recorder: &'a Recorder,
    flags: Vec<String>,
}

impl Writer<'_> {
    /// The source for these parts, which is named for the last.
    fn file(&self, last: &Part) -> PathBuf {
        self.job.generated.join(format!("{}.c", stem(&last.header)))
    }

    fn compile(&self, parts: Vec<Part>) -> Result<Option<Source>> {
        let Some(last) = parts.last() else { return Ok(None) };
        let (file, dir) = (self.file(last), parent(&last.header));
        let lines = parts.iter().map(|Part { header, switch }| {
            let define = switch.iter().map(|switch| format!("#define {switch}\n"));
            let path = pathdiff::diff_paths(header, dir).unwrap_or_else(|| header.clone());
            define.chain([format!("#include \"{}\"\n", path.display())]).collect::<String>()
        });
        write_atomically(&file, lines.collect::<String>().as_bytes())?;
        let own_folder = ["-iquote".to_owned(), dir.to_string_lossy().into_owned()];
        let invocation = Invocation::parse(&[&own_folder, &self.flags[..]].concat(), dir, false);
        let known = Vec::from_iter(self.recorder.log()?.compilations.into_iter().map(|it| it.id));
        let compiler = Compiler::new(self.recorder, dir, false)?;
        compiler.record(&invocation, &file.to_string_lossy(), Language::C)?;
        let unit = self.recorder.log()?.compilations.into_iter().find(|it| !known.contains(&it.id));
        Ok(unit.map(|unit| Source { parts, unit }))
    }

    /// Compiles `part` after the headers whose macros or functions it names, and in one unit with
    /// their code, whose private types it may use. Says whether that gave more code.
    fn join_siblings(
        &self,
        part: &Part,
        declaring: &[Part],
        sources: &mut Vec<Source>,
    ) -> Result<bool> {
        let words = &scan::identifiers(&part.header) - &scan::macros(&part.header);
        let names_macro = |other: &Part| !scan::macros(&other.header).is_disjoint(&words);
        let is_needed = |source: &Source| {
            !source.unit.symbols.strong.is_disjoint(&words)
                || source.parts.iter().any(|it| it.switch == part.switch || names_macro(it))
        };
        let needed = Vec::from_iter(sources.iter().filter(|it| is_needed(it)));
        let mut parts = Vec::from_iter(declaring.iter().filter(|it| names_macro(it)).cloned());
        for sibling in needed.iter().flat_map(|source| &source.parts).chain([part]) {
            if !parts.contains(sibling) {
                parts.push(sibling.clone());
            }
        }
        let theirs = BTreeSet::from_iter(needed.iter().flat_map(|it| &it.unit.symbols.strong));
        let adds_code = |it: &Source| it.unit.symbols.strong.len() > theirs.len();
        let Some(joined) = self.compile(parts)?.filter(adds_code) else { return Ok(false) };
        sources.retain(|source| !is_needed(source));
        sources.push(joined);
        Ok(true)
    }

    /// Names the headers that promise code and gave none.
    fn report(&self, waiting: &[Part], sources: &[Source]) -> Result<()> {
        let failures = self.recorder.log()?.failures;
        let is_used =
            |part: &&Part| sources.iter().any(|it| it.unit.includes.contains(&part.header));
        for part in waiting.iter().filter(|part| !is_used(part)) {
            let failure = failures.iter().find(|failure| failure.source == self.file(part));
            let error =
                failure.and_then(|it| it.diagnostics.split_once("error: ")?.1.lines().next());
            console::warn(format!(
                "left out the code in {}: with {} defined, {}",
                name(&part.header),
                part.switch.as_deref().unwrap_or_default(),
                error
                    .map_or("it exports nothing".into(), |it| format!("it does not compile: {it}"))
            ));
        }
        Ok(())
    }
}
