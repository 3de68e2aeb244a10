//! The members that a caller sets in a struct: which, to what, and before which call.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use super::{Event, Instance, by_frequency};
use crate::api::{Api, Kind};
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::contracts::structs::{Leaf, leaves};
use crate::contracts::{
    Argument, Constant, Contract, LARGEST_HUGE_DIMENSION, Member, Role, Timing, USUAL_DIMENSION,
    Values,
};
use crate::facts::walks::Walk;
use crate::facts::{Accesses, Facts, MemberName, Use};
use crate::vocabulary::{Name, hint};

/// The bound for a member that consumers set to what their user says.
const LARGEST_SETTING: i64 = 16;
const MOST_CONSTANTS: usize = 12;

/// A call that is given an object, and where.
type Passing = (usize, usize);

struct Learner<'a> {
    api: &'a Api,
    facts: &'a Facts,
    /// What consumers store in each member, wherever they do.
    stored: BTreeMap<&'a MemberName, Vec<Option<i64>>>,
    /// The members that consumers were seen to set to a constant before a call, by offset.
    witnessed: HashSet<(Passing, u64)>,
    /// By contract, of all that it leads to.
    accesses: HashMap<usize, Accesses>,
}

pub fn set_before_calls(
    walks: &[Walk],
    histories: &[Vec<Event>],
    contracts: &mut [Contract],
    api: &Api,
    facts: &Facts,
) {
    let mut stored = BTreeMap::<_, Vec<_>>::new();
    for (member, values) in walks.iter().flat_map(|it| &it.stored) {
        stored.entry(member).or_default().extend(values);
    }
    let witnessed = histories.iter().flatten().flat_map(|Event { function, call, .. }| {
        let arguments = call.members.iter().enumerate();
        arguments.flat_map(move |(at, members)| {
            members.keys().map(move |offset| ((*function, at), *offset))
        })
    });
    let mut learner =
        Learner { api, facts, stored, witnessed: witnessed.collect(), accesses: HashMap::new() };
    let lives = histories.iter().flat_map(|events| lives(events, contracts)).unique().collect_vec();
    // Where consumers differ, the one that does most with the object knows best.
    for life in lives.iter().sorted_by_key(|it| std::cmp::Reverse(it.len())) {
        learner.learn(life, contracts);
    }
    pass_on_to_macros(contracts, facts);
}

/// Consumers are seen with their macros expanded, and a macro needs what its function does.
fn pass_on_to_macros(contracts: &mut [Contract], facts: &Facts) {
    for outer in 0..contracts.len() {
        let [callee] = facts.functions[contracts[outer].facts].callees[..] else { continue };
        let inner = contracts.iter().find(|it| it.facts == callee);
        let Some(inner) = inner.filter(|_| contracts[outer].function.is_inline) else { continue };
        let refilled = inner.objects().filter_map(|it| Some((it.kind.clone(), it.refill.clone()?)));
        for (kind, (size, members)) in refilled.collect_vec() {
            let is_bare =
                |it: &Role| it.object().is_some_and(|it| it.kind == kind && it.refill.is_none());
            let Some(position) = contracts[outer].roles().position(is_bare) else { continue };
            for member in members.into_iter().filter(|it| it.timing != Timing::Always) {
                add(&mut contracts[outer], position, member, size);
            }
        }
    }
}

/// For each object, the calls that get it, from the one that makes it.
fn lives(events: &[Event], contracts: &[Contract]) -> Vec<Vec<Passing>> {
    let mut lives: Vec<(&Instance, Vec<Passing>)> = Vec::new();
    for event in events {
        let roles = || contracts[event.function].roles();
        for object in &event.made {
            let is_it = |role: &Role| matches!(role, Role::Initialised { kind, .. } if *kind == object.kind);
            // A constructor has its result last.
            lives.push((
                object,
                vec![(event.function, roles().position(is_it).unwrap_or(usize::MAX))],
            ));
        }
        for object in &event.taken {
            let position = roles().position(|role| {
                role.object().is_some_and(|it| it.kind == object.kind && !it.by_address)
            });
            let life = lives.iter_mut().find(|(it, _)| *it == object);
            life.zip(position)
                .into_iter()
                .for_each(|((_, life), at)| life.push((event.function, at)));
        }
    }
    lives.into_iter().map(|(_, life)| life).collect()
}

impl Learner<'_> {
    fn learn(&mut self, life: &[Passing], contracts: &mut [Contract]) -> Option<()> {
        let (function, position) = *life.last()?;
        let ty = contracts[function].arguments.get(position)?.ty.pointee()?.clone();
        let mut leaves = leaves(self.api, ty.record()?)?;
        leaves.retain(|it| {
            it.field.ty.is_integer()
                && it.field.width_bits.is_none()
                && self.stored.contains_key(&it.name())
        });
        let (kind, is_parsed_here) =
            (contracts[life[0].0].result.kind(), contracts[life[0].0].reads_input());
        let is_parser = |it: &Contract| kind.is_some_and(|kind| it.makes(kind)) && it.reads_input();
        let parsers = contracts.iter().positions(is_parser).collect_vec();
        for function in life.iter().map(|it| &it.0).chain(&parsers).filter(|_| !leaves.is_empty()) {
            let reach = || self.facts.accesses(self.facts.reach(contracts[*function].facts));
            self.accesses.entry(*function).or_insert_with(reach);
        }
        // Defaults that are copied in whole show as no store to any member.
        let maker = self.facts.functions[contracts[life[0].0].facts].parameters.get(life[0].1);
        let is_copied = maker.is_some_and(|it| {
            !it.usage.now.contains(Use::CLEARED)
                && Some(it.usage.extent) == ty.size
                && it.is_written_first
        });
        for leaf in &leaves {
            let Some((gate, has_default)) = self.gate(life, leaf, is_copied) else { continue };
            // What a parser fills in stays, unless a consumer was seen to overrule that.
            let is_overruled =
                is_parsed_here && self.witnessed.contains(&(life[gate], leaf.offset_bits / 8));
            let fills_it = |parser| self.accesses[parser].stored.contains_key(&leaf.name());
            if !is_overruled && parsers.iter().any(fills_it) {
                continue;
            }
            let is_set = |&(function, position): &Passing| {
                let members = contracts[function]
                    .arguments
                    .get(position)
                    .map_or(&[][..], |it| it.role.members());
                members.iter().any(|it| it.offset_bits == leaf.offset_bits)
            };
            let name = Name::new(&leaf.field.name);
            // A count goes with an array, which we do not set.
            let is_too_late = contracts[life[gate].0]
                .first_object()
                .is_some_and(|it| it.is_finished || it.is_freed);
            if !(life.iter().any(is_set) || is_too_late || has_default && name.counts_records()) {
                let member = self.member(leaf, has_default);
                add(&mut contracts[life[gate].0], life[gate].1, member, ty.size?);
            }
        }
        Some(())
    }

    /// The first call that reads the member once the library has given it its default, and whether it has one.
    /// `None` for what the library works out itself, or changes as it goes.
    fn gate(&self, life: &[Passing], leaf: &Leaf, is_copied: bool) -> Option<(usize, bool)> {
        let member = &leaf.name();
        let accesses = Vec::from_iter(life.iter().map(|(function, _)| &self.accesses[function]));
        let reads = |at: &usize| life[*at].1 != usize::MAX && accesses[*at].loaded.contains(member);
        let stores = |at: &usize| accesses[*at].stored.get(member);
        let first_reader = (0..life.len()).find(reads)?;
        if is_copied && first_reader > 0 {
            return Some((first_reader, !is_side(&Name::new(&leaf.field.name))));
        }
        // Where consumers set it before that call, what the call stores only corrects their value.
        let is_set_for_it = self.witnessed.contains(&(life[first_reader], leaf.offset_bits / 8));
        let default =
            (0..first_reader + usize::from(!is_set_for_it)).find(|at| stores(at).is_some());
        let gate = default.map_or(Some(first_reader), |at| (at + 1..life.len()).find(reads))?;
        let is_computed =
            (0..gate).filter_map(|it| stores(&it)).any(|it| it.iter().all(Option::is_none));
        let changes = (gate + 1..life.len()).any(|it| {
            life[it].0 != life[gate].0
                && stores(&it).is_some()
                && default.is_none_or(|at| life[it].0 != life[at].0)
        });
        let is_overruled = self.witnessed.contains(&(life[gate], leaf.offset_bits / 8));
        ((!is_computed || is_overruled) && !changes).then_some((gate, default.is_some()))
    }

    fn member(&self, leaf: &Leaf, has_default: bool) -> Member {
        let (name, stored) = (Name::new(&leaf.field.name), &self.stored[&leaf.name()]);
        let mut seen = by_frequency(stored.iter().flatten().copied());
        seen.truncate(MOST_CONSTANTS);
        let constants =
            |values: &[i64]| Vec::from_iter(values.iter().copied().unique().map(Constant::from));
        let variants = match &leaf.field.ty.kind {
            Kind::Enum(name) => self.api.enums.get(name).map(|it| &it.variants),
            _ => None,
        };
        let (values, usual) = match variants {
            _ if name.is_dimension() || is_side(&name) => {
                (Values::range(1, LARGEST_HUGE_DIMENSION), USUAL_DIMENSION)
            }
            _ if !stored.contains(&None) => (Values::OneOf(constants(&seen)), seen[0]),
            Some(variants) if !variants.is_empty() => {
                let real = variants.iter().filter(|(it, _)| !Name::new(it).says(hint::END_MARKER));
                let all =
                    [seen, real.map(|(_, value)| *value).collect(), vec![variants[0].1]].concat();
                (Values::OneOf(constants(&all)), all[0])
            }
            _ => {
                let usage = self.facts.field(leaf.record, leaf.field.offset_bits / 8);
                let compared = usage
                    .equals
                    .iter()
                    .chain(&usage.limits)
                    .copied()
                    .filter(|it| (0..=1024).contains(it));
                let offered =
                    constants(&[seen.clone(), compared.take(MOST_CONSTANTS).collect()].concat());
                (
                    Values::Range { min: 0, max: LARGEST_SETTING, offered },
                    seen.first().copied().unwrap_or(1),
                )
            }
        };
        let is_listed = matches!(values, Values::OneOf(_));
        let value = Argument::required(
            &leaf.path,
            &leaf.field.ty,
            Role::Number(values),
            "consumers set it",
        );
        Member {
            offset_bits: leaf.offset_bits,
            width_bits: None,
            timing: if has_default { Timing::OnceIfChosen } else { Timing::Once },
            value: Argument { usual: (!is_listed).then_some(usual), ..value },
        }
    }
}

fn is_side(name: &Name) -> bool {
    name.says(hint::WIDTH) || name.says(hint::HEIGHT)
}

fn add(contract: &mut Contract, position: usize, member: Member, size: u64) {
    let usual = match (&member.value.role, member.timing) {
        (_, Timing::OnceIfChosen) => None,
        (Role::Number(Values::OneOf(all)), _) => Some(all[0].value),
        _ => member.value.usual,
    };
    let subject = Subject::Member(position, member.offset_bits / 8);
    contract.claims.push(Claim::new(
        subject,
        Constraint::Setting(usual),
        Source::Consumers,
        "stored",
        "consumers set it",
    ));
    contract.arguments[position].is_essential = true;
    contract.arguments[position].role.add_member(member, size);
}

/// Makes the numbers that consumers put in the structs that they fill the usual ones.
pub fn offer_values(events: &[&Event], contract: &mut Contract) {
    for (index, argument) in contract.arguments.iter_mut().enumerate() {
        let Role::Struct { members, .. } = &mut argument.role else { continue };
        for member in members.iter_mut().filter(|it| it.width_bits.is_none()) {
            let passed =
                events.iter().filter_map(|it| it.call.member(index, member.offset_bits / 8));
            super::habits::offer_numbers(&mut member.value, by_frequency(passed));
        }
    }
}
