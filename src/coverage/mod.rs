//! Measures what the corpora cover of the library's own files. The field names are the keys of `coverage --json`.

mod lcov;
mod replay;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::builder::{self, Variant};
use crate::console;
use crate::process::Command;
use crate::project::{Model, Project, Target, TargetKind};
use crate::toolchain::Toolchain;
use crate::vocabulary::cxx;
use lcov::Record;

type Records = BTreeMap<PathBuf, Record>;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Count {
    pub covered: u64,
    pub total: u64,
    /// The part of `covered` that only lazy harnesses reach.
    pub invented: u64,
}

#[derive(Serialize)]
pub struct Coverage {
    pub totals: Totals,
    pub files: Vec<File>,
    pub functions: Vec<Function>,
    pub inputs: usize,
    /// They crash or hang, and count for nothing.
    pub failed_inputs: Vec<PathBuf>,
}

#[derive(Serialize)]
pub struct Totals {
    pub branches: Count,
    pub lines: Count,
    pub functions: Count,
    /// Covered means called by a harness itself.
    pub public_functions: Count,
}

#[derive(Serialize)]
pub struct File {
    pub path: PathBuf,
    pub branches: Count,
    pub lines: Count,
    pub functions: Count,
    /// The lines that hold code, by number.
    #[serde(skip)]
    pub source: BTreeMap<u32, Line>,
}

pub struct Line {
    pub executions: u64,
    pub is_invented: bool,
    pub branches: Count,
}

#[derive(Clone, Debug, Serialize)]
pub struct Function {
    pub name: String,
    pub covered: bool,
    /// Only lazy harnesses reach it.
    pub invented: bool,
    pub public: bool,
    /// A harness called it itself.
    pub called: bool,
    pub path: PathBuf,
    pub line: u32,
    pub branches: Count,
    pub lines: Count,
}

impl Count {
    fn one(is_covered: bool, is_invented: bool) -> Self {
        Self { covered: is_covered.into(), total: 1, invented: is_invented.into() }
    }

    /// Labels what `real`, measured without lazy harnesses, lacks.
    fn beyond(self, real: Option<&Self>) -> Self {
        Self { invented: self.covered.saturating_sub(real.map_or(0, |real| real.covered)), ..self }
    }

    pub fn missed(self) -> u64 {
        self.total - self.covered
    }

    pub fn percent(self) -> Option<f64> {
        (self.total > 0).then(|| 100.0 * self.covered as f64 / self.total as f64)
    }
}

impl std::iter::Sum for Count {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, count| Self {
            covered: sum.covered + count.covered,
            total: sum.total + count.total,
            invented: sum.invented + count.invented,
        })
    }
}

/// Builds the coverage variant and replays every corpus in it.
pub fn measure(
    project: &Project,
    model: &Model,
    toolchain: &Toolchain,
    with_lazy: bool,
) -> Result<Coverage> {
    let first = model
        .c_targets()
        .next()
        .context("no harness calls the C directly, and only those are measured")?;
    builder::build(project, Variant::Coverage, toolchain)?;
    // A fixed place, so that what a killed command leaves is cleared by the next.
    let dir = project.work_dir().join("profiles");
    crate::store::empty_folder(&dir)?;

    let (lazy, plain): (Vec<&Target>, Vec<&Target>) =
        model.c_targets().partition(|target| target.kind == TargetKind::Lazy);
    // Every binary holds the whole library, so any one maps all the profiles.
    let binary = builder::binary(project, Variant::Coverage, &first.name);
    let mut replayed = replay::replay(project, &plain, &dir)?;
    let real = export(toolchain, &binary, &replayed.profiles, &dir)?;
    let mut all = None;
    if with_lazy && !lazy.is_empty() {
        let more = replay::replay(project, &lazy, &dir)?;
        replayed.inputs += more.inputs;
        replayed.profiles.extend(more.profiles);
        replayed.failed.extend(more.failed);
        all = Some(export(toolchain, &binary, &replayed.profiles, &dir)?);
    }
    let _ = fs::remove_dir_all(&dir);
    if let Some(example) = replayed.failed.first() {
        let (count, example) = (replayed.failed.len(), example.display());
        console::warn(format!(
            "inputs that crash or hang are not counted: {count}, such as {example}"
        ));
    }
    Ok(combine(project, model, all.as_ref().unwrap_or(&real), &real, replayed))
}

fn export(
    toolchain: &Toolchain,
    binary: &Path,
    profiles: &[PathBuf],
    dir: &Path,
) -> Result<Records> {
    // llvm-profdata wants at least one input, and takes an empty file as a profile of nothing.
    let (empty, merged) = (dir.join("empty.proftext"), dir.join("merged.profdata"));
    crate::store::write_atomically(&empty, b"")?;
    let merge = Command::new(toolchain.tool("llvm-profdata")?).args(["merge", "-sparse", "-o"]);
    merge.arg(&merged).arg(&empty).args(profiles).read()?;
    let export = Command::new(toolchain.tool("llvm-cov")?).args(["export", "-format=lcov"]);
    let mut records = lcov::parse(&export.arg("-instr-profile").arg(&merged).arg(binary).read()?);
    records
        .values_mut()
        .try_for_each(|it| it.name_functions(|symbols| toolchain.readable_names(symbols)))?;
    Ok(records)
}

fn combine(
    project: &Project,
    model: &Model,
    all: &Records,
    real: &Records,
    replayed: replay::Replayed,
) -> Coverage {
    let (called, really_called) = (called_functions(all, model), called_functions(real, model));
    let public: BTreeSet<&str> = model.api.functions.iter().map(|it| it.name.as_str()).collect();
    let [public_sets, called_sets] = [&public, &called]
        .map(|all| BTreeSet::from_iter(all.iter().map(|it| cxx::overload_set(it))));
    let (mut files, mut functions) = (Vec::new(), Vec::new());
    let nothing = Record::default();
    for (recorded, record) in all {
        let path = recorded.canonicalize().unwrap_or_else(|_| recorded.clone());
        if !project.is_librarys(&model.library, &path) {
            continue;
        }
        let real = real.get(recorded).unwrap_or(&nothing);
        let source = annotate(record, real);
        let bounds = function_bounds(&path, record);
        let known = functions.len();
        for (key @ (name, start), &is_covered) in &record.functions {
            let end = bounds.range(start + 1..).next().copied().unwrap_or(u32::MAX);
            let body = || source.range(*start..end).map(|(_, line)| line);
            let is_real = real.functions.get(key) == Some(&true);
            functions.push(Function {
                name: name.clone(),
                covered: is_covered,
                invented: is_covered && !is_real,
                public: public_sets.contains(name.as_str()),
                called: called_sets.contains(name.as_str()),
                path: path.clone(),
                line: *start,
                branches: body().map(|line| line.branches).sum(),
                lines: body().map(Line::count).sum(),
            });
        }
        files.push(File {
            path,
            branches: record.branches.beyond(Some(&real.branches)),
            lines: source.values().map(Line::count).sum(),
            functions: functions[known..]
                .iter()
                .map(|it| Count::one(it.covered, it.invented))
                .sum(),
            source,
        });
    }
    let public = public.iter().map(|name| {
        Count::one(called.contains(name), called.contains(name) && !really_called.contains(name))
    });
    let totals = Totals {
        branches: files.iter().map(|file| file.branches).sum(),
        lines: files.iter().map(|file| file.lines).sum(),
        functions: files.iter().map(|file| file.functions).sum(),
        public_functions: public.sum(),
    };
    Coverage { totals, files, functions, inputs: replayed.inputs, failed_inputs: replayed.failed }
}

/// The lines at which a function starts or has ended. LCOV gives only the starts, and
/// the macros between two functions belong to neither.
fn function_bounds(path: &Path, record: &Record) -> BTreeSet<u32> {
    let text = fs::read(path).unwrap_or_default();
    let lines = text.split(|&byte| byte == b'\n').zip(1..);
    let ends =
        lines.filter(|(line, _)| line.trim_ascii_end() == b"}").map(|(_, number)| number + 1);
    record.functions.keys().map(|it| it.1).chain(ends).collect()
}

impl Line {
    fn count(&self) -> Count {
        Count::one(self.executions > 0, self.is_invented)
    }
}

fn annotate(all: &Record, real: &Record) -> BTreeMap<u32, Line> {
    let lines = all.lines.iter().map(|(&number, &executions)| {
        let branches = all.line_branches.get(&number).copied().unwrap_or_default();
        let line = Line {
            executions,
            is_invented: executions > 0 && real.lines.get(&number).is_none_or(|count| *count == 0),
            branches: branches.beyond(real.line_branches.get(&number)),
        };
        (number, line)
    });
    lines.collect()
}

/// The functions whose thunk in the generated C layer has run.
fn called_functions<'a>(records: &Records, model: &'a Model) -> BTreeSet<&'a str> {
    let functions = records.values().flat_map(|record| &record.functions);
    let covered = functions.filter(|(_, is_covered)| **is_covered);
    let thunks = BTreeSet::from_iter(
        covered.filter_map(|((name, _), _)| name.strip_prefix(crate::emit::THUNK_PREFIX)),
    );
    let names = model
        .api
        .functions
        .iter()
        .map(|it| &it.name)
        .chain(model.ranking.iter().map(|it| &it.name));
    names.map(String::as_str).filter(|it| thunks.contains(cxx::identifier(it).as_str())).collect()
}

/// A file's path as its maintainers know it.
pub fn short_path(model: &Model, path: &Path) -> String {
    path.strip_prefix(&model.library.root).unwrap_or(path).display().to_string()
}
