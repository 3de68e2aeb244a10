//! What has changed since a commit: where a campaign is to spend its time, and what it then reached.

mod items;
mod outcome;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::campaign::{Focus, edges};
use crate::capture;
use crate::pattern::pattern;
use crate::project::{Model, Project};
use crate::repository::Repository;
use crate::shared::board::CHANGED;
use crate::store::read_text;
use crate::triage::{Frame, Triage};
use items::{Item, items};
pub use outcome::Outcome;

pub struct Changes {
    pub commit: String,
    lines: BTreeMap<PathBuf, BTreeSet<u32>>,
    /// All that may hold the library's code.
    files: BTreeSet<PathBuf>,
}

/// A function or a class whose behaviour may have changed.
struct Region {
    file: PathBuf,
    lines: RangeInclusive<u32>,
    names: Vec<String>,
}

impl Changes {
    pub fn since(revision: &str, project: &Project, model: &Model) -> Result<Self> {
        let repository = Repository::around(model.library.home());
        let commit = repository.fork_point(revision)?;
        let library = &model.library;
        let units = || library.units.iter().map(|it| &it.source);
        let own = BTreeSet::from_iter(units().chain(library.all_headers()).map(PathBuf::as_path));
        let is_others = |file: &Path| {
            library.consumers.iter().any(|it| it.source == file)
                || file.strip_prefix(&library.root).is_ok_and(capture::is_in_test_suite)
        };
        let is_code = |file: &Path| {
            pattern!(r"\.(c|h|cc|cpp|cxx|hh|hpp|hxx|h\+\+|c\+\+|ipp|tcc|inc|inl|def)$")
                .is_match(&file.to_string_lossy())
                && (own.contains(file) || project.is_librarys(library, file) && !is_others(file))
        };
        let lines = repository.changed_lines(&commit, &is_code)?;
        let tracked = repository.files().into_iter().filter(|it| is_code(it));
        let files = tracked.chain(units().chain(lines.keys()).cloned()).collect();
        Ok(Self { commit, lines, files })
    }

    /// `None` if no code of the library's has changed. The harnesses must be built.
    pub fn focus(&self, triage: &Triage) -> Result<Option<Focus>> {
        let regions = self.regions(triage.model)?;
        if regions.is_empty() {
            return Ok(None);
        }
        let edges = edges(triage)?;
        let is_changed = |frame: &&Frame| {
            regions.iter().any(|it| it.lines.contains(&frame.line) && it.file == frame.file)
        };
        let with_edges =
            BTreeSet::from_iter(edges.iter().flatten().filter(is_changed).map(|it| &it.function));
        let named = regions
            .iter()
            .flat_map(|it| &it.names)
            .filter(|name| triage.model.ranking.iter().any(|it| it.name == **name));
        let changed = BTreeSet::from_iter(named.chain(with_edges.iter().copied()));
        // One that is inlined without a branch of its own runs with an edge of its caller's.
        let is_bare = |name: &String| changed.contains(name) && !with_edges.contains(name);
        let hosts = triage.model.ranking.iter().filter(|it| it.callees.iter().any(is_bare));
        let hosts = BTreeSet::from_iter(hosts.map(|it| &it.name));
        let is_goal = |frames: &Vec<Frame>| {
            frames.iter().any(|it| is_changed(&it) || hosts.contains(&it.function))
        };
        let mut landmarks = Vec::from_iter(
            (0..edges.len()).filter(|it| is_goal(&edges[*it])).map(|it| (it, CHANGED)),
        );
        let rings = callers(triage.model, changed);
        for (ring, nearness) in rings.iter().skip(1).zip((1..CHANGED).rev()) {
            // The first edge of each copy of a function stands for it.
            let mut seen = BTreeSet::new();
            let mut is_first = |frames: &'_ [Frame]| {
                let copies = frames.iter().filter(|it| ring.contains(&it.function));
                copies
                    .filter(|it| {
                        seen.insert((
                            it.function.clone(),
                            frames.last().map(|it| it.function.clone()),
                        ))
                    })
                    .count()
                    > 0
            };
            landmarks.extend(
                (0..edges.len()).filter(|it| is_first(&edges[*it])).map(|it| (it, nearness)),
            );
        }
        let callers = Vec::from_iter(rings.into_iter().flatten().cloned());
        Ok((!callers.is_empty()).then_some(Focus { landmarks, callers }))
    }

    /// The functions with a changed line, and those that name a changed macro, constant, variable or type, or one that rests on such.
    fn regions(&self, model: &Model) -> Result<Vec<Region>> {
        let read = |file: &PathBuf| anyhow::Ok((file.clone(), items(&read_text(file)?)));
        let files: Vec<(PathBuf, Vec<Item>)> =
            self.files.iter().map(read).collect::<Result<_>>()?;
        let is_touched = |file: &PathBuf, item: &Item| {
            self.lines.get(file).is_some_and(|it| it.range(item.lines.clone()).next().is_some())
        };
        let each =
            || files.iter().flat_map(|(file, items)| items.iter().map(move |item| (file, item)));
        let units = BTreeSet::from_iter(model.library.units.iter().map(|it| &it.source));
        let functions = BTreeSet::from_iter(model.ranking.iter().map(|it| it.name.as_str()));
        // Each changed name, with the unit that keeps it to itself.
        let mut names = BTreeSet::<(&str, Option<&PathBuf>)>::new();
        let changed = loop {
            let names_a_change = |file, item: &Item| {
                item.mentions(|it| names.contains(&(it, None)) || names.contains(&(it, Some(file))))
            };
            let changed =
                each().filter(|(file, it)| is_touched(file, it) || names_a_change(*file, it));
            let (changed, known) = (Vec::from_iter(changed), names.len());
            for (file, item) in &changed {
                let keeper = Some(*file).filter(|it| units.contains(it) && !item.is_shared());
                let new = item.data_names().into_iter().filter(|it| !functions.contains(it));
                names.extend(new.map(|it| (it, keeper)));
            }
            if names.len() == known {
                break changed.into_iter().filter(|it| it.1.may_hold_code());
            }
        };
        let region = |(file, item): (&PathBuf, &Item)| Region {
            file: file.clone(),
            lines: item.lines.clone(),
            names: item.names().into_iter().map(String::from).collect(),
        };
        Ok(changed.map(region).collect())
    }
}

/// The `changed` functions, then those that call them, and so on.
fn callers<'a>(model: &'a Model, changed: BTreeSet<&'a String>) -> Vec<BTreeSet<&'a String>> {
    let (mut found, mut seen, mut last) = (Vec::new(), changed.clone(), changed);
    while !last.is_empty() {
        found.push(last.clone());
        let calling =
            model.ranking.iter().filter(|it| it.callees.iter().any(|callee| last.contains(callee)));
        last = calling.map(|it| &it.name).filter(|it| seen.insert(it)).collect();
    }
    found
}
