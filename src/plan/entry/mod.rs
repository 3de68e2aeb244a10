//! Builds the chain of calls around one entry function: constructors, options, the entry, and uses of its result.

mod constructors;
mod uses;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

pub use constructors::copies;

use super::model::*;
use crate::consumers::Part;
use crate::contracts::{Contract, Need, Object, Party, Product, Role};
use crate::facts::{Facts, Holders};
use crate::vocabulary::{Name, common_prefix, hint};

/// A function with this many times less behind it than the entry only sets something.
pub const SETTER_RATIO: u64 = 8;

#[derive(Default)]
pub struct Chain<'a, 'b> {
    steps: &'b [Step<'a>],
    stages: Vec<Stage<'a>>,
    /// The functions that are already in a stage, or soon will be.
    claimed: BTreeSet<&'a str>,
    /// The function that the chain is for.
    entry: &'a str,
    /// The kinds of object that calls in a loop make for each other.
    made_in_loop: BTreeSet<String>,
    /// The entry has no data worth the payload, so one of its objects is to be read from that.
    wants_reader: bool,
}

impl<'a, 'b> Chain<'a, 'b> {
    /// Starts with the library's own set-up. `steps` are the calls that may be added.
    pub fn new(steps: &'b [Step<'a>]) -> Self {
        let mut chain = Self { steps, ..Self::default() };
        // One set-up function usually calls the others.
        let rank = |step: &&Step| (step.contract.uses, step.reach, Reverse(step.name().len()));
        if let Some(setup) = steps.iter().filter(|step| step.contract.is_setup).max_by_key(rank) {
            chain.push(*setup, BTreeMap::new());
        }
        chain
    }

    /// `None` if some object that `entry` needs has no constructor that can be called.
    pub fn around(
        mut self,
        entry: Step<'a>,
        feeder: Option<Step<'a>>,
        is_lazy: bool,
    ) -> Option<Vec<Stage<'a>>> {
        self.claimed.extend(feeder.iter().chain([&entry]).map(Step::name));
        self.entry = entry.name();
        self.set_up_part_of(entry);
        self.wants_reader = feeder.is_none() && !is_lazy && entry.contract.data_fitness() < 2;
        let wants_reader = self.wants_reader;
        if let Some(feeder) = feeder {
            let fixed = self.add(feeder, entry.reach, &mut Vec::new())?;
            fixed.takes_payload = true;
            if feeder.contract.first_object().is_none() {
                fixed.provides =
                    feeder.contract.result.kind().map(|kind| (kind.to_owned(), Party::Result));
            }
        }
        let contract = entry.contract;
        self.add(entry, entry.reach, &mut Vec::new())?;
        // Where a constructor is a parser too, all else depends on what that gets.
        let is_parser = |call: &Fixed| {
            let contract = call.step.contract;
            call.step.reach * SETTER_RATIO > entry.reach && contract.parses_its_data()
                || wants_reader && call.provides.is_some() && is_reader(contract)
        };
        let parsers =
            self.stages.iter().positions(|it| it.fixed().is_some_and(is_parser)).collect_vec();
        let mut calls: Vec<&mut Fixed> = self
            .stages
            .iter_mut()
            .filter_map(|stage| if let Stage::Fixed(fixed) = stage { Some(fixed) } else { None })
            .collect();
        let first_parser = calls.iter().position(|call| is_parser(call)).unwrap_or(calls.len() - 1);
        calls[first_parser].takes_payload |= feeder.is_none()
            && !is_lazy
            && calls[first_parser].step.contract.data_argument().is_some();
        let fixed = calls.pop()?;
        // The entry's data need not be valid for a parser whose result a constructor can do without.
        for call in calls.iter_mut().filter(|_| contract.data_argument().is_some() && !wants_reader)
        {
            let arguments = &call.step.contract.arguments;
            call.given
                .retain(|index, stage| !arguments[*index].is_nullable || !parsers.contains(stage));
        }
        if fixed.takes_payload && is_streaming(contract) {
            fixed.repeat = Repeat::Pieces;
        } else if feeder.is_some()
            && (is_pulled(contract)
                || contract.products().iter().any(|(party, _)| *party != Party::Result))
        {
            fixed.repeat = Repeat::Rounds;
        }
        Some(self.then_uses(&[contract]))
    }

    /// Makes a consumer's calls, in its order.
    pub fn along(mut self, parts: &[(Step<'a>, &Part)]) -> Option<Vec<Stage<'a>>> {
        let deepest = parts.iter().map(|(step, _)| *step).max_by_key(|step| step.reach)?;
        self.entry = deepest.name();
        self.claimed.extend(parts.iter().map(|(step, _)| step.name()));
        for group in parts.chunk_by(|(_, one), (_, next)| one.is_repeated && next.is_repeated) {
            // What the calls of a loop need is made before it.
            let mut prepared = Vec::new();
            for (step, part) in group {
                prepared.push(self.prepare(*step, deepest.reach, &mut Vec::new())?);
                self.made_in_loop.extend(step.contract.kinds_made().filter(|_| part.is_repeated));
            }
            for ((step, part), given) in group.iter().zip(prepared) {
                let is_new = |(party, product): (Party, Product)| {
                    let kind = product.kind().filter(|kind| self.provider_of(kind).is_none())?;
                    (!part.is_repeated).then(|| (kind.to_owned(), party))
                };
                let provides = step.contract.products().into_iter().find_map(is_new);
                let fixed = self.push(*step, given);
                (fixed.provides, fixed.takes_payload) = (provides, part.takes_input);
                fixed.check = part.check.filter(|_| step.contract.result_type().is_integer());
                let is_big = step.reach * SETTER_RATIO > deepest.reach;
                if part.is_repeated {
                    fixed.repeat = Repeat::Rounds;
                } else if part.takes_input && is_big && is_streaming(step.contract) {
                    fixed.repeat = Repeat::Pieces;
                }
            }
        }
        Some(self.then_uses(&Vec::from_iter(parts.iter().map(|(step, _)| step.contract))))
    }

    /// Calls each of `entries` in turn, as far as their objects can be made.
    pub fn in_turn(mut self, entries: &[Step<'a>]) -> Vec<Stage<'a>> {
        let others = self.steps.iter().filter(|step| !step.contract.makes_an_object());
        self.claimed.extend(others.map(Step::name));
        for entry in entries {
            self.add(*entry, 0, &mut Vec::new());
        }
        self.stages
    }

    pub fn each_on_the_payload(mut self, steps: &[Step<'a>]) -> Vec<Stage<'a>> {
        steps.iter().for_each(|step| self.push(*step, BTreeMap::new()).takes_payload = true);
        self.stages
    }

    /// Lets the input choose among all the steps.
    pub fn anything(mut self) -> Vec<Stage<'a>> {
        self.choose(Phase::Anything, |_| true);
        self.stages
    }

    /// Each part of a library may have a set-up of its own, such as `huff_init` for `huff_decode`.
    fn set_up_part_of(&mut self, entry: Step<'a>) {
        let nearness = |step: &Step| common_prefix(step.name(), entry.name());
        let first = self.stages.first().and_then(Stage::fixed).map(|it| nearness(&it.step));
        let is_its = |step: &&Step| {
            let is_shared = |word: &str| {
                hint::LIBRARY_SETUP.includes(word) || Name::new(entry.name()).has(&[word])
            };
            step.contract.is_setup
                && step.name() != entry.name()
                && Some(nearness(step)) > first
                && Name::new(step.name()).words().all(is_shared)
        };
        if let Some(setup) = self.steps.iter().filter(is_its).max_by_key(|it| nearness(it)) {
            self.push(*setup, BTreeMap::new());
        }
    }

    /// Adds a call after those that make and set up its objects.
    fn add(
        &mut self,
        step: Step<'a>,
        entry_reach: u64,
        pending: &mut Vec<&'a str>,
    ) -> Option<&mut Fixed<'a>> {
        let given = self.prepare(step, entry_reach, pending)?;
        Some(self.push(step, given))
    }

    /// Adds the calls that must come before `step`, and says which of them gives each argument.
    fn prepare(
        &mut self,
        step: Step<'a>,
        entry_reach: u64,
        pending: &mut Vec<&'a str>,
    ) -> Option<BTreeMap<usize, usize>> {
        self.claimed.insert(step.name());
        let mut given = BTreeMap::new();
        for (index, argument) in step.contract.arguments.iter().enumerate() {
            for member in argument.role.members().iter().filter_map(|it| it.value.role.object()) {
                if self.provider_of(&member.kind).is_none() {
                    self.construct(&member.kind, entry_reach, pending)?;
                }
            }
            let Some(object) = argument.role.object() else { continue };
            let kind = object.kind.as_str();
            // Of two objects of one kind, such as a source and a target, the second is seldom to spare.
            let is_second =
                given.keys().any(|at| step.contract.object(*at).is_some_and(|it| it.kind == kind))
                    && !step.contract.makes(kind)
                    && object.need != Need::Read;
            let is_input =
                self.wants_reader && step.name() == self.entry && self.has_picture_maker(kind);
            if self.offer_tables(kind, step.name())
                || !(is_needed(step.contract, index) || is_second || is_input)
                || self.made_in_loop.contains(kind)
            {
                continue;
            }
            let is_free = |position: &usize| !given.values().any(|taken| taken == position);
            let position = match self.provider_of(kind).filter(is_free) {
                Some(position) => Some(position),
                None if !argument.is_nullable => {
                    Some(self.construct(kind, entry_reach, pending)?)
                }
                // The entry itself is worth any effort.
                None if step.name() == self.entry && pending.is_empty() => {
                    let has_source = self.has_source(kind);
                    has_source.then(|| self.construct(kind, entry_reach, &mut Vec::new())).flatten()
                }
                None if pending.contains(&kind) || !self.is_easily_made(kind) => None,
                None => Some(self.construct(kind, entry_reach, pending)?),
            };
            let Some(position) = position else { continue };
            given.insert(index, position);
            self.add_one_of(&object.after, entry_reach, pending);
        }
        self.options_for(step.contract, entry_reach);
        Some(given)
    }

    /// Adds the call among `functions` that best takes input, unless one of them is made already.
    fn add_one_of(&mut self, functions: &[String], entry_reach: u64, pending: &mut Vec<&'a str>) {
        if functions.iter().any(|name| self.is_fixed(name)) {
            return;
        }
        let wanted = self.steps.iter().filter(|step| functions.iter().any(|it| it == step.name()));
        let wanted = wanted.filter(|step| !pending.contains(&step.name()));
        if let Some(&step) = wanted.max_by_key(|it| it.contract.data_fitness()) {
            pending.push(step.name());
            self.add(step, entry_reach, pending);
            pending.pop();
        }
    }

    fn has_picture_maker(&self, kind: &str) -> bool {
        self.steps.iter().any(|it| it.contract.makes(kind) && makes_picture(it.contract))
    }

    fn is_fixed(&self, function: &str) -> bool {
        self.stages.iter().filter_map(Stage::fixed).any(|it| it.step.name() == function)
    }

    fn provider_of(&self, kind: &str) -> Option<usize> {
        let provides = |call: &Fixed| call.provides.as_ref().is_some_and(|(it, _)| it == kind);
        self.stages.iter().position(|stage| stage.fixed().is_some_and(provides))
    }

    /// Lets the input set options and handlers on the call's objects, and make the optional ones.
    fn options_for(&mut self, contract: &Contract, entry_reach: u64) {
        // A context with a default is in every call of its library, and has nothing to do with this one.
        let has_context = contract.object(0).is_some() && !contract.arguments[0].is_essential;
        let taken = contract.objects().skip(has_context.into()).map(|object| object.kind.as_str());
        let kinds: BTreeSet<&str> = taken.filter(|kind| !contract.makes(kind)).collect();
        let mut optional: Vec<&str> =
            kinds.iter().copied().filter(|kind| self.provider_of(kind).is_none()).collect();
        let is_setter = |step: &Step| {
            let sets = step.contract.first_object().is_some_and(|object| {
                kinds.contains(object.kind.as_str()) && object.need == Need::Change
            });
            sets && step.contract.arguments.len() > 1
                && step.contract.products().iter().all(|(_, product)| *product == Product::Nothing)
        };
        // What only reads an empty object has nothing to work on, until those calls have put something in.
        let needs_content = contract.name() == self.entry && self.reads_empty_object(contract);
        let setters = self.steps.iter().filter(|it| needs_content && is_setter(it));
        let contents = setters.flat_map(|it| it.contract.objects().skip(1));
        optional.extend(contents.map(|it| it.kind.as_str()).filter(|it| !kinds.contains(it)));
        self.choose(Phase::Options, |step| {
            let is_maker = optional.iter().any(|kind| step.contract.makes(kind))
                && step.contract.required_objects().next().is_none();
            // One function for all options may be as large as the entry.
            let selects_option = step.contract.roles().any(|it| matches!(it, Role::Setting { .. }));
            let is_small = needs_content || step.reach * SETTER_RATIO < entry_reach;
            is_setter(step) && selects_option || (is_setter(step) || is_maker) && is_small
        });
    }

    fn reads_empty_object(&self, contract: &Contract) -> bool {
        let read = contract.first_object().filter(|it| it.need == Need::Read);
        let maker = read.and_then(|it| self.stages[self.provider_of(&it.kind)?].fixed());
        maker.is_some_and(|it| it.given.is_empty() && it.step.contract.data_argument().is_none())
    }

    fn choose(&mut self, phase: Phase, is_wanted: impl Fn(&Step) -> bool) {
        let unclaimed = self.steps.iter().filter(|step| !self.claimed.contains(step.name()));
        let steps = unclaimed.copied().filter(is_wanted).collect_vec();
        self.claimed.extend(steps.iter().map(Step::name));
        if !steps.is_empty() {
            self.stages.push(Stage::Chosen(phase, steps));
        }
    }

    fn push(&mut self, step: Step<'a>, given: BTreeMap<usize, usize>) -> &mut Fixed<'a> {
        self.claimed.insert(step.name());
        self.stages.push(Stage::Fixed(Fixed {
            step,
            provides: None,
            given,
            rivals: Vec::new(),
            takes_payload: false,
            tells_size: false,
            portion: None,
            repeat: Repeat::Once,
            check: None,
        }));
        let Some(Stage::Fixed(fixed)) = self.stages.last_mut() else {
            unreachable!("it has just been pushed")
        };
        fixed
    }
}

/// Whether the call is pointless without the object at `index`. A null check on the object that a function
/// works on is only defensive; one on a context or a parent makes that optional.
pub fn is_needed(contract: &Contract, index: usize) -> bool {
    let argument = &contract.arguments[index];
    let Some(object) = argument.role.object() else { return false };
    !argument.is_nullable || (argument.is_essential && !contract.makes(&object.kind))
}

/// Whether it is named for making an object from bytes or a file, makes a picture of them, or connects it.
pub fn is_reader(contract: &Contract) -> bool {
    let name = Name::new(contract.name());
    contract.reads_input() && (name.suggests(hint::READS_INPUT) || name.has(&["open"]))
        || matches!(contract.data_role(), Some(Role::Replies | Role::Socket))
        || makes_picture(contract)
}

fn makes_picture(contract: &Contract) -> bool {
    let has = |hint| {
        contract.arguments.iter().any(|it| it.ty.is_integer() && Name::new(&it.name).says(hint))
    };
    contract.makes_an_object()
        && contract.data_argument().is_some()
        && has(hint::WIDTH)
        && has(hint::HEIGHT)
}

/// Whether its data comes in a picture that it is given, as an encoder's does.
pub fn takes_picture(step: &Step, steps: &[Step]) -> bool {
    let makers = || steps.iter().map(|it| it.contract).filter(|it| makes_picture(it));
    step.contract.objects().skip(1).any(|object| makers().any(|it| it.makes(&object.kind)))
}

/// Whether each call gives one more item of the input.
fn is_pulled(contract: &Contract) -> bool {
    Name::new(contract.name()).words().skip(1).any(|it| hint::PULLS.includes(it))
}

/// Whether it takes its input piece by piece into an object.
fn is_streaming(contract: &Contract) -> bool {
    let takes_bytes = |role: &Role| {
        matches!(role, Role::Buffer { .. })
            || role.object().is_some_and(|object| object.refill.is_some())
    };
    contract.first_object().is_some_and(|object| object.need == Need::Change)
        && contract.data_role().is_some_and(takes_bytes)
        && !contract.makes_an_object()
}

/// For a function that pulls its input from its object, the function that puts it there, or makes the object around it.
pub fn feeder_of<'a>(reader: &Step, steps: &[Step<'a>], facts: &Facts) -> Option<Step<'a>> {
    let source = reader.contract.first_object().filter(|object| {
        object.need == Need::Change && reader.contract.data_argument().is_none()
    })?;
    let is_for_it = |object: &Object| {
        object.after.is_empty()
            || source.after.is_empty()
            || object.after.iter().any(|it| source.after.contains(it))
    };
    let feeds = |step: &&Step| {
        let contract = step.contract;
        let Some(data) = contract.data_argument().filter(|_| contract.data_fitness() >= 3) else {
            return false;
        };
        let is_kept = facts.functions[contract.facts].ownership.kept_by(data).has_parameter(0);
        let is_named_so = Name::new(contract.name()).suggests(hint::GIVES_INPUT);
        is_kept
            && is_named_so
            && !contract.writes_a_file()
            && step.reach * SETTER_RATIO < reader.reach
            && contract.first_object().is_some_and(|it| it.kind == source.kind && is_for_it(it))
    };
    let parses = is_pulled(reader.contract)
        || Name::new(reader.contract.name()).says(hint::PARSE)
            && reader.contract.arguments.len() == 1;
    let wraps_buffer = |step: &&Step| {
        let contract = step.contract;
        let is_kept =
            |data| facts.functions[contract.facts].ownership.kept_by(data).has(Holders::RESULT);
        let is_buffer =
            |data: &usize| matches!(contract.arguments[*data].role, Role::Buffer { .. });
        contract.result.kind() == Some(&source.kind)
            && contract.first_object().is_none()
            && contract.data_argument().filter(is_buffer).is_some_and(is_kept)
    };
    let setter = steps.iter().rev().filter(feeds).max_by_key(|step| step.contract.data_fitness());
    setter.or_else(|| steps.iter().filter(|_| parses).find(wraps_buffer)).copied()
}
