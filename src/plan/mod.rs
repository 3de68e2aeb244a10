//! Decides which harnesses to make. It reads no files and starts no processes.

mod entry;
mod feasible;
mod model;
mod select;
mod slices;
mod stepwise;

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use globset::{Glob, GlobSetBuilder};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use model::*;

use crate::claims::Source;
use crate::config::suggestion;
use crate::consumers::Slice;
use crate::contracts::{Argument, Contract, Contracts, Role};
use crate::facts::Facts;
use crate::project::{Dropped, PROPERTIES, Skipped, TargetKind};
use crate::vocabulary::cxx::{identifier, is_called, overload_set};
use entry::Chain;
use select::Selector;

/// More harnesses than this would only split the time.
const USUAL_ENTRIES: usize = 12;
const USUAL_LAZY_ENTRIES: usize = 4;
/// With this many functions, the sequence is spread too thin to stand in for an entry.
const LARGE_API: usize = 200;
/// How many more entries such a library may have, for kinds of object that no other reads into.
const FURTHER_WAYS_IN: usize = 8;
/// By default an entry must add at least one part in this many of the library.
const LEAST_SHARE: u64 = 33;
/// Or else this much, which is a small parser.
const SMALL_PARSER: u64 = 50;

/// From this size on it matters that lazy harnesses need a second build of the library.
const SLOW_TO_BUILD: u64 = 10_000;

/// Which functions get harnesses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Selection {
    pub top: Option<std::num::NonZeroU32>,
    pub all: bool,
    #[serde(rename = "entry")]
    pub entries: Vec<String>,
    #[serde(rename = "exclude")]
    pub excluded: Vec<String>,
    pub lazy: bool,
    /// The crate has a lazy harness already, with a corpus and perhaps findings.
    #[serde(skip)]
    pub has_lazy_harness: bool,
}

impl Selection {
    /// Whether the user wants this harness, however its trial goes.
    pub fn insists_on(&self, harness: &String) -> bool {
        self.all || self.entries.contains(harness)
    }
}

pub fn plan<'a>(
    contracts: &'a Contracts,
    facts: &Facts,
    slices: &[Slice],
    selection: &Selection,
    dropped: &[Dropped],
) -> Result<Plan<'a>> {
    let mut skipped = contracts.skipped.clone();
    let callable = without_excluded(&contracts.callable, selection, &mut skipped)?;
    let wanted = Vec::from_iter(callable.iter().copied().filter(|it| it.avoided.is_none()));
    let reach = |contract: &Contract| facts.size_of(facts.reach(contract.facts));
    let (mut checks, mut steps): (Vec<Step>, Vec<Step>) =
        feasible::with_objects(wanted, &mut skipped)
            .into_iter()
            .map(|contract| Step { contract, reach: reach(contract) })
            .partition(|step| step.contract.property().is_some());
    let (lazy, plain): (Vec<Step>, Vec<Step>) =
        steps.iter().partition(|step| step.contract.is_lazy());
    let made = feasible::kinds(&Vec::from_iter(plain.iter().map(|step| step.contract)));
    let is_feasible = |step: &Step| feasible::missing(step.contract, &made).is_none();
    let (plain, mut stranded): (Vec<Step>, Vec<Step>) = plain.into_iter().partition(is_feasible);
    // A parser whose object only a lazy function makes is still the best way in.
    stranded.retain(|step| step.contract.reads_input());
    let lazy = [lazy, stranded].concat();
    let planner =
        Planner { facts, slices, selection, dropped, steps: &steps, plain: &plain, lazy: &lazy };
    let mut harnesses = planner.harnesses(planner.named(&skipped)?);
    let is_stated =
        |it: &Step| it.contract.property().is_some_and(|it| it.2.source == Source::User);
    checks.retain(|it| selection.entries.is_empty() && selection.top.is_none() || is_stated(it));
    if !checks.is_empty() {
        let purpose = "Checks the properties that the library's results must have.";
        let stages = Chain::new(&plain).each_on_the_payload(&checks);
        harnesses.push(Harness::new(PROPERTIES, TargetKind::Entry, purpose, stages));
        harnesses.sort_by_key(|harness| harness.kind == TargetKind::Lazy);
        steps.extend(checks);
    }
    let mut names = BTreeSet::new();
    for harness in &mut harnesses {
        harness.name = legal_name(&harness.name, &mut names);
    }
    let why_dropped = |harness: &Harness| dropped.iter().find(|it| it.name == harness.name);
    let lost =
        harnesses.iter().filter_map(|it| why_dropped(it).map(|why| (it.target().calls, why)));
    let lost = lost.collect_vec();
    harnesses.retain(|harness| why_dropped(harness).is_none());
    let called: BTreeSet<String> =
        harnesses.iter().flat_map(|harness| harness.target().calls).collect();
    for step in steps.iter().filter(|step| !step.contract.is_internal) {
        let own = drop_of(dropped, step.name());
        let shared = lost.iter().find(|it| it.0.iter().any(|call| call == step.name()));
        let reason = match own.or(shared.map(|it| it.1)) {
            Some(dropped) => format!("its harness was dropped: {}", dropped.reason),
            None => {
                "it is not among the chosen entries; name it with --entry, or pass --all".into()
            }
        };
        skipped.push(Skipped { function: step.name().to_owned(), reason });
    }
    skipped.retain(|skipped| !called.contains(&skipped.function));
    skipped.sort_by(|first, second| first.function.cmp(&second.function));
    let feasible = feasible::with_objects(contracts.callable.iter().collect(), &mut Vec::new());
    let is_step = |it: &&Contract| steps.iter().any(|step| std::ptr::eq(step.contract, *it));
    let dormant = feasible.into_iter().filter(|it| !is_step(it)).collect();
    Ok(Plan { steps, dormant, harnesses, skipped })
}

fn without_excluded<'a>(
    contracts: &'a [Contract],
    selection: &Selection,
    skipped: &mut Vec<Skipped>,
) -> Result<Vec<&'a Contract>> {
    let mut globs = GlobSetBuilder::new();
    for pattern in &selection.excluded {
        globs.add(Glob::new(pattern).with_context(|| {
            format!("--exclude {pattern} is not a valid pattern; try one like 'debug_*'")
        })?);
    }
    let globs = globs.build()?;
    let (excluded, kept): (Vec<_>, Vec<_>) = contracts.iter().partition(|contract| {
        let checked = contract.property().into_iter().flat_map(|it| it.1).map(String::as_str);
        checked.chain([contract.name(), overload_set(contract.name())]).any(|it| globs.is_match(it))
    });
    skipped.extend(excluded.iter().map(|contract| Skipped {
        function: contract.name().to_owned(),
        reason: "it matches --exclude".into(),
    }));
    Ok(kept)
}

/// Why the harness of this function was dropped, whatever [`legal_name`] had made of its name.
fn drop_of<'a>(dropped: &'a [Dropped], function: &str) -> Option<&'a Dropped> {
    let name = identifier(function);
    dropped
        .iter()
        .find(|it| it.name.trim_end_matches('_').eq_ignore_ascii_case(name.trim_end_matches('_')))
}

/// A name that cargo and OSS-Fuzz accept for a binary, and that is not yet `taken`.
fn legal_name(wanted: &str, taken: &mut BTreeSet<String>) -> String {
    const RESERVED: [&str; 5] = ["harness", "build", "deps", "examples", "incremental"];
    let mut name = identifier(wanted);
    while RESERVED.contains(&name.as_str()) || !taken.insert(name.to_lowercase()) {
        name.push('_');
    }
    name
}

struct Planner<'a, 'b> {
    facts: &'b Facts,
    slices: &'b [Slice],
    selection: &'b Selection,
    dropped: &'b [Dropped],
    steps: &'b [Step<'a>],
    /// The steps that need no invented memory, even for their objects.
    plain: &'b [Step<'a>],
    lazy: &'b [Step<'a>],
}

impl<'a> Planner<'a, '_> {
    fn named(&self, skipped: &[Skipped]) -> Result<Vec<Step<'a>>> {
        let find = |name: &String| {
            let overloads = self
                .steps
                .iter()
                .filter(|step| is_called(step.name(), name))
                .copied()
                .collect_vec();
            if !overloads.is_empty() {
                return Ok(overloads);
            }
            match skipped.iter().find(|skipped| is_called(&skipped.function, name)) {
                Some(skipped) => bail!("--entry {name} cannot be fuzzed: {}", skipped.reason),
                None if self.facts.functions.iter().any(|function| function.name == *name) => {
                    bail!(
                        "--entry {name} is static or has an unusual signature; name a function that calls it"
                    )
                }
                None => {
                    let hint = suggestion(name, self.steps.iter().map(Step::name));
                    bail!(
                        "the library has no function `{name}` for --entry{hint}\n`cargo intelligen rank` lists its functions"
                    )
                }
            }
        };
        self.selection.entries.iter().map(find).flatten_ok().collect()
    }

    fn harnesses(&self, named: Vec<Step<'a>>) -> Vec<Harness<'a>> {
        let Selection { top, all, lazy: is_paper_mode, .. } = *self.selection;
        let is_default = named.is_empty() && top.is_none();
        let least_gain = self.facts.size() / LEAST_SHARE;
        let mut selector = Selector::new(self.facts, self.steps);
        let takes_input = |step: &&Step| {
            step.contract.data_argument().is_some()
                || entry::feeder_of(step, self.plain, self.facts).is_some()
                || entry::takes_picture(step, self.plain)
        };
        let mut readers: Vec<Step> = self.plain.iter().filter(takes_input).copied().collect();
        let deepest = readers.iter().map(|step| step.reach).max().unwrap_or(0);
        readers.retain(|step| {
            !step.contract.writes_a_file()
                && (2 * step.reach >= deepest || !step.contract.takes_only_a_name())
        });
        let mut entries = named;
        match top.map(|top| top.get() as usize) {
            _ if all => entries.extend(self.steps),
            Some(top) if is_paper_mode => {
                entries.extend(selector.choose(self.steps.to_vec(), top, 0))
            }
            Some(top) => {
                let mut best = selector.choose(readers, top, 1);
                let rest =
                    self.steps.iter().filter(|it| !best.iter().map(Step::name).contains(it.name()));
                best.extend(selector.choose(rest.copied().collect(), top - best.len(), 0));
                entries.extend(best);
            }
            None if !is_default => {}
            None if is_paper_mode => {
                entries = selector.choose(self.steps.to_vec(), USUAL_ENTRIES, 1)
            }
            None => {
                entries = self.usual_entries(readers, least_gain.clamp(1, SMALL_PARSER));
                let (mut afresh, lazy) =
                    (Selector::new(self.facts, self.steps), self.lazy.to_vec());
                entries.extend(afresh.choose(lazy, USUAL_LAZY_ENTRIES, least_gain.max(1)));
            }
        }
        let entries = entries.into_iter().unique_by(Step::name).collect_vec();
        let mut harnesses = entries.iter().filter_map(|entry| self.entry(*entry)).collect_vec();
        if is_default && !all {
            // An entry that another harness always calls on its payload adds nothing.
            let mut covered = BTreeSet::new();
            for harness in harnesses.iter().filter(|it| drop_of(self.dropped, &it.name).is_none()) {
                let fed = harness.fixed().filter(|it| it.takes_payload).map(|it| it.step.name());
                covered.extend(fed.filter(|name| *name != harness.name));
            }
            harnesses.retain(|harness| !covered.contains(harness.name.as_str()));
        }
        if is_paper_mode {
            let purpose = "Calls each entry function in turn.";
            let stages = Chain::new(self.steps).in_turn(&entries);
            harnesses.push(Harness::new("combined", TargetKind::Lazy, purpose, stages));
        } else if is_default {
            harnesses.extend(slices::harnesses(self.slices, self.plain, &harnesses, self.facts));
            harnesses.extend(stepwise::harnesses(self.plain, &harnesses));
            harnesses.extend(self.sequences(&harnesses));
            if !all && !self.is_worth_a_lazy_build(least_gain) {
                harnesses.retain(|harness| harness.kind != TargetKind::Lazy);
            }
        }
        // Stable, so that the order of choice holds within a kind.
        harnesses.sort_by_key(|harness| harness.kind == TargetKind::Lazy);
        harnesses
    }

    fn is_worth_a_lazy_build(&self, least_gain: u64) -> bool {
        let reach = |steps: &[Step]| {
            BTreeSet::from_iter(steps.iter().flat_map(|it| self.facts.reach(it.contract.facts)))
        };
        let gain = || self.facts.size_of(&reach(self.steps) - &reach(self.plain));
        self.selection.has_lazy_harness || self.facts.size() < SLOW_TO_BUILD || gain() >= least_gain
    }

    fn usual_entries(&self, readers: Vec<Step<'a>>, least_gain: u64) -> Vec<Step<'a>> {
        let mut selector = Selector::new(self.facts, self.steps);
        if self.plain.len() < LARGE_API {
            return selector.choose(readers, USUAL_ENTRIES, least_gain);
        }
        // An array of settings may lead to as much code as a file does, but must not take its credit.
        let (mut others, main): (Vec<Step>, Vec<Step>) = readers.into_iter().partition(|step| {
            let data = step.contract.data_argument().map(|at| &step.contract.arguments[at]);
            let is_frame = |it: &Argument| {
                matches!(it.role, Role::Rows { .. })
                    || matches!(it.role, Role::Huge { .. }) && it.ty.element_size() == 1
            };
            data.is_some_and(|it| it.role.carries_data() < 3 && !is_frame(it))
        });
        let mut entries = selector.choose(main.clone(), USUAL_ENTRIES, least_gain);
        entries.extend(select::further_ways_in(&main, &entries).take(FURTHER_WAYS_IN));
        // A constructor that takes a table would only be a second sequence.
        others.retain(|step| !step.contract.makes_an_object());
        let room = USUAL_ENTRIES.saturating_sub(entries.len());
        entries.extend(selector.choose(others, room, self.facts.size() / LEAST_SHARE));
        entries
    }

    fn entry(&self, entry: Step<'a>) -> Option<Harness<'a>> {
        let name = entry.name();
        let is_lazy = self.selection.lazy || !self.plain.iter().any(|step| step.name() == name);
        let steps = if is_lazy { self.steps } else { self.plain };
        let feeder = entry::feeder_of(&entry, self.plain, self.facts).filter(|_| !is_lazy);
        let stages = Chain::new(steps).around(entry, feeder, is_lazy)?;
        let (kind, how) = if is_lazy {
            (TargetKind::Lazy, ", with lazy memory for the pointers that have no better source")
        } else {
            (TargetKind::Entry, "")
        };
        Some(Harness::new(name, kind, &format!("Fuzzes `{name}`{how}."), stages))
    }

    /// One harness over the whole API, and one more if there are lazy functions that no entry calls.
    fn sequences(&self, entries: &[Harness<'a>]) -> Vec<Harness<'a>> {
        let others = self.plain.iter().chain(entries.iter().flat_map(Harness::steps));
        let called = BTreeSet::from_iter(others.map(Step::name));
        let is_left = |step: &&Step| !called.contains(step.name());
        let mut sequences = Vec::new();
        if !self.plain.is_empty() {
            let purpose = "Calls the whole public API, in an order and with arguments that the input chooses.";
            let stages = Chain::new(self.plain).anything();
            sequences.push(Harness::new("sequence", TargetKind::Sequence, purpose, stages));
        }
        let mut left: Vec<Step> = self.steps.iter().filter(is_left).copied().collect();
        if !left.is_empty() {
            let prepares = |step: &&Step| step.contract.is_setup || step.contract.makes_an_object();
            let lazy = self.steps.iter().filter(|it| {
                !is_left(it) && !self.plain.iter().any(|plain| plain.name() == it.name())
            });
            left.extend(self.plain.iter().chain(lazy).filter(prepares));
            let purpose =
                "Calls the functions that need lazy memory, in an order that the input chooses.";
            let stages = Chain::new(&left).anything();
            sequences.push(Harness::new("lazy_sequence", TargetKind::Lazy, purpose, stages));
        }
        sequences
    }
}
