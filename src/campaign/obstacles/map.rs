//! The call graph, with the lines of each function that a campaign has reached.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use crate::project::Model;
use crate::triage::Frame;

/// A function with no more edges than this only passes a call on.
const WRAPPER_EDGES: u64 = 6;

pub struct Map<'a> {
    functions: HashMap<&'a str, Function<'a>>,
}

#[derive(Default)]
pub struct Function<'a> {
    pub callees: Vec<&'a str>,
    pub file: PathBuf,
    /// Those with edges, which may be of a callee that is inlined there.
    pub lines: BTreeMap<u32, Line>,
    /// Its own edges, and those of them that have not run.
    edges: u64,
    missed: u64,
}

#[derive(Default)]
pub struct Line {
    pub is_reached: bool,
    pub edges: u64,
}

impl Function<'_> {
    pub fn is_entered(&self) -> bool {
        self.lines.values().any(|line| line.is_reached)
    }

    pub fn is_mostly_missed(&self) -> bool {
        2 * self.missed > self.edges
    }
}

impl<'a> Map<'a> {
    /// `edges` has the frames of each, innermost first.
    pub fn new(model: &'a Model, edges: &[Vec<Frame>], is_reached: impl Fn(usize) -> bool) -> Self {
        let mut functions: HashMap<&str, Function> = HashMap::new();
        for ranked in &model.ranking {
            let callees = ranked.callees.iter().map(String::as_str);
            functions.entry(&ranked.name).or_default().callees.extend(callees);
        }
        for (edge, frames) in edges.iter().enumerate() {
            for (depth, frame) in frames.iter().enumerate() {
                let Some(function) = functions.get_mut(frame.function.as_str()) else { continue };
                function.edges += u64::from(depth == 0);
                function.missed += u64::from(depth == 0 && !is_reached(edge));
                if function.lines.is_empty() {
                    function.file.clone_from(&frame.file);
                }
                // Static functions of several files may share a name.
                if frame.line > 0 && !frame.is_merged && frame.file == function.file {
                    let line = function.lines.entry(frame.line).or_default();
                    line.is_reached |= is_reached(edge);
                    line.edges += 1;
                }
            }
        }
        Self { functions }
    }

    pub fn function(&self, name: &str) -> Option<&Function<'a>> {
        self.functions.get(name)
    }

    /// The little-reached functions that `calls` lead to and that are not `counted`.
    pub fn behind(&self, calls: &[&'a str], counted: &BTreeSet<&str>) -> BTreeSet<&'a str> {
        self.walk(calls, |name, it| {
            !counted.contains(name)
                && (calls.contains(&name) || it.is_mostly_missed() || it.edges <= WRAPPER_EDGES)
        })
    }

    /// `name`, and the functions that it leads to without entering one that has run.
    pub fn unentered_behind(&self, name: &'a str) -> BTreeSet<&'a str> {
        self.walk(&[name], |other, it| other == name || !it.is_entered())
    }

    pub fn missed(&self, part: &BTreeSet<&str>) -> u64 {
        part.iter().map(|name| self.functions[name].missed).sum()
    }

    fn walk(
        &self,
        from: &[&'a str],
        admits: impl Fn(&str, &Function) -> bool,
    ) -> BTreeSet<&'a str> {
        let (mut part, mut pending) = (BTreeSet::new(), from.to_vec());
        while let Some(name) = pending.pop() {
            if let Some(function) = self.functions.get(name).filter(|it| admits(name, it))
                && part.insert(name)
            {
                pending.extend(&function.callees);
            }
        }
        part
    }
}
