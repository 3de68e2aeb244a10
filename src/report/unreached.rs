//! The largest parts of the library that no input has reached, each with the reason.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::coverage::{Coverage, Function};
use crate::project::Model;
use crate::triage::Finding;

const MOST_PARTS: usize = 25;

#[derive(Serialize)]
pub struct Part<'a> {
    /// The way in.
    pub function: &'a Function,
    /// Where the unreached code starts.
    pub line: u32,
    pub branches: u64,
    /// Unreached functions behind it, itself included.
    pub functions: usize,
    pub reason: String,
}

pub fn largest<'a>(model: &Model, coverage: &'a Coverage, findings: &[Finding]) -> Vec<Part<'a>> {
    let graph = Graph::new(model, &coverage.functions);
    let functions = &coverage.functions;
    let missed = |part: &[usize]| part.iter().map(|&it| functions[it].branches.missed()).sum();
    let mut entrances: Vec<usize> =
        (0..functions.len()).filter(|&it| graph.is_entrance(it)).collect();
    entrances
        .sort_by_cached_key(|&it| Reverse::<u64>(missed(&graph.behind(it, &mut BTreeSet::new()))));

    // Code that several entrances share counts for the largest only.
    let mut counted = BTreeSet::new();
    let unentered = entrances.into_iter().map(|index| {
        let (function, part) = (&functions[index], graph.behind(index, &mut counted));
        let reason = why_unentered(model, findings, function, graph.reached_caller(index));
        let branches = missed(&part);
        Part { function, line: function.line, branches, functions: part.len(), reason }
    });
    let entered =
        functions.iter().filter(|it| it.covered).map(|it| rest_of(it, coverage, findings));
    let mut parts: Vec<Part> = unentered.chain(entered).filter(|part| part.branches > 0).collect();
    parts.sort_by_key(|part| Reverse(part.branches));
    parts.truncate(MOST_PARTS);
    parts
}

/// Direct calls, by index in `functions`.
struct Graph<'a> {
    functions: &'a [Function],
    callees: Vec<Vec<usize>>,
    callers: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    fn new(model: &Model, functions: &'a [Function]) -> Self {
        let mut by_name: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, function) in functions.iter().enumerate() {
            by_name.entry(&function.name).or_default().push(index);
        }
        let named = |name: &String| by_name.get(name.as_str()).into_iter().flatten().copied();
        let mut callees = vec![Vec::new(); functions.len()];
        let mut callers = callees.clone();
        for ranked in &model.ranking {
            for caller in named(&ranked.name) {
                for callee in ranked.callees.iter().flat_map(named).filter(|it| *it != caller) {
                    callees[caller].push(callee);
                    callers[callee].push(caller);
                }
            }
        }
        Self { functions, callees, callers }
    }

    fn reached_caller(&self, index: usize) -> Option<&Function> {
        self.callers[index].iter().map(|&caller| &self.functions[caller]).find(|it| it.covered)
    }

    fn is_entrance(&self, index: usize) -> bool {
        let function = &self.functions[index];
        !function.covered
            && (function.public
                || self.callers[index].is_empty()
                || self.reached_caller(index).is_some())
    }

    /// The unreached functions that `entrance` leads to and `counted` lacks, which are added to it.
    fn behind(&self, entrance: usize, counted: &mut BTreeSet<usize>) -> Vec<usize> {
        let (mut part, mut pending) = (Vec::new(), vec![entrance]);
        while let Some(index) = pending.pop() {
            if !self.functions[index].covered && counted.insert(index) {
                part.push(index);
                pending.extend(&self.callees[index]);
            }
        }
        part
    }
}

fn why_unentered(
    model: &Model,
    findings: &[Finding],
    function: &Function,
    reached_caller: Option<&Function>,
) -> String {
    let name = &function.name;
    if let Some(skipped) = model.skipped.iter().find(|it| it.function == *name) {
        format!("No harness calls it: {}", skipped.reason)
    } else if let Some(reason) = crash_in(function, findings) {
        reason
    } else if let Some(target) = model.targets.iter().find(|it| it.calls.contains(name)) {
        let harness = &target.name;
        format!("The harness {harness} can call it, but no input has yet made all its arguments.")
    } else if let Some(caller) = reached_caller {
        format!("{} calls it, on a path that no input has taken.", caller.name)
    } else if function.public {
        "It is in no harness; `init --entry` gives it one.".into()
    } else {
        "Nothing calls it directly: it is unused, or behind a function pointer that no input has set.".into()
    }
}

fn crash_in(function: &Function, findings: &[Finding]) -> Option<String> {
    let finding = findings.iter().find(|it| !it.is_fixed && it.function == function.name)?;
    Some(format!("Inputs crash in it, and those are not counted: finding {}.", finding.id))
}

/// What is missed in a function that has run.
fn rest_of<'a>(function: &'a Function, coverage: &Coverage, findings: &[Finding]) -> Part<'a> {
    const UNMET: &str = "It runs, but no input meets the condition for";
    let file = coverage.files.iter().find(|file| file.path == function.path);
    let from_start = file.into_iter().flat_map(|file| file.source.range(function.line..));
    let body: Vec<_> = from_start.take(function.lines.total as usize).collect();
    let runs = body.chunk_by(|a, b| (a.1.executions == 0) == (b.1.executions == 0));
    let longest = runs.filter(|run| run[0].1.executions == 0).max_by_key(|run| run.len());
    let (line, reason) = match longest {
        Some([(first, _), .., (last, _)]) => (**first, format!("{UNMET} lines {first} to {last}.")),
        Some([(only, _)]) => (**only, format!("{UNMET} line {only}.")),
        _ => (function.line, "Every line runs, but some conditions have only gone one way.".into()),
    };
    let reason = crash_in(function, findings).unwrap_or(reason);
    Part { function, line, branches: function.branches.missed(), functions: 0, reason }
}
