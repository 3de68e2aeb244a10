//! Which function makes each object of a chain.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Chain, is_reader};
use crate::contracts::{Argument, Contract, Need, Object, Product, Role, Values};
use crate::plan::{Stage, Step};
use crate::vocabulary::{Name, common_prefix};

impl<'a> Chain<'a, '_> {
    /// Adds the best constructor of this kind, and gives its position.
    pub(super) fn construct(
        &mut self,
        kind: &'a str,
        entry_reach: u64,
        pending: &mut Vec<&'a str>,
    ) -> Option<usize> {
        if pending.contains(&kind) {
            return None;
        }
        pending.push(kind);
        let is_usable = |step: &&Step| {
            step.contract.required_objects().all(|it| !pending.contains(&it.kind.as_str()))
        };
        let usable = self.makers(kind).filter(is_usable);
        let most = usable.clone().map(|step| step.reach).max()?;
        let prefix = self.shared_prefix(kind);
        let maker = *usable.rev().max_by_key(|step| self.fitness(step, kind, most, prefix))?;
        self.wants_reader &= !is_reader(maker.contract);
        let products = maker.contract.products();
        let &(party, _) = products.iter().find(|(_, product)| product.kind() == Some(kind))?;
        self.add(maker, entry_reach, pending)?.provides = Some((kind.to_owned(), party));
        pending.pop();
        Some(self.stages.len() - 1)
    }

    fn fitness(
        &self,
        step: &Step,
        kind: &str,
        most_reach: u64,
        shared_prefix: usize,
    ) -> impl Ord + use<> {
        let contract = step.contract;
        let can_free = |it: &Product| it.kind() == Some(kind) && !it.destructors().is_empty();
        let is_owned = contract.products().iter().any(|(_, product)| can_free(product));
        let is_at_hand = |object: &&Object| self.provider_of(&object.kind).is_some();
        let is_self_made = contract.objects().any(|it| it.kind == kind && !is_at_hand(&it));
        // A C++ constructor takes its options as an object that it only reads.
        let is_options = |object: &Object| {
            let is_default =
                |it: &Step| it.contract.function.cxx.is_some() && it.contract.arguments.is_empty();
            object.need == Need::Read
                && object.kind != kind
                && self.makers(&object.kind).any(is_default)
        };
        let to_make =
            contract.required_objects().filter(|it| !is_at_hand(it) && !is_options(it)).count();
        // With its defaults, a constructor fails if it needs a version string that only its macro supplies.
        let needs_text =
            contract.arguments.iter().any(|it| !it.is_nullable && it.role.carries_data() > 0);
        let is_parser = needs_text
            && 2 * step.reach > most_reach
            && self.makers(kind).all(|other| {
                other.contract.data_argument().is_some() || 4 * other.reach < step.reach
            });
        let is_option = |it: &&Argument| {
            it.is_nullable
                || matches!(it.role, Role::Number(Values::Flags(_)))
                || it.role.object().is_some_and(is_options)
        };
        // Where one type serves for reading and for writing, the names say which is meant.
        let entry = self.steps.iter().filter(|step| step.name() == self.entry);
        let mut wanted = entry.flat_map(|step| step.contract.objects()).flat_map(|it| &it.after);
        let is_for_it = wanted.any(|maker| maker == contract.name());
        let is_similar = common_prefix(contract.name(), self.entry) > shared_prefix + 2;
        let plainness = Reverse((is_self_made, to_make, needs_text && !is_parser));
        let has_many_objects = contract.objects().count() > 2;
        // A second object of a kind is not what the harness is about, so it had best be a usual one.
        let is_usual = self.provider_of(kind).is_some() && contract.arguments.is_empty();
        (
            (self.suits_entry(contract, kind), is_owned),
            !contract.function.is_deprecated,
            is_usual.then_some(contract.uses),
            is_parser || self.wants_reader && is_reader(contract),
            is_for_it,
            plainness,
            (is_similar, Reverse(has_many_objects)),
            contract.objects().filter(is_at_hand).count(),
            contract.data_fitness(),
            contract.arguments.iter().filter(is_option).count(),
            Name::new(contract.name()).shared_words(&Name::new(self.entry)),
            Reverse(contract.arguments.len()),
        )
    }

    /// Whether the entry can ever be called on what `maker` makes.
    fn suits_entry(&self, maker: &Contract, kind: &str) -> bool {
        let entry = self.steps.iter().filter(|step| step.name() == self.entry);
        let is_another =
            |name: &String| name != maker.name() && self.makers(kind).any(|it| it.name() == name);
        entry.filter_map(|it| it.contract.objects().find(|it| it.kind == kind)).all(|object| {
            !object.never_after.iter().any(|it| it == maker.name())
                && (object.after.is_empty() || !object.after.iter().all(is_another))
        })
    }

    fn makers(&self, kind: &str) -> impl DoubleEndedIterator<Item = &Step<'a>> + Clone {
        self.steps.iter().filter(move |step| step.contract.makes(kind))
    }

    /// How much of the entry's name all constructors of this kind start with.
    fn shared_prefix(&self, kind: &str) -> usize {
        self.makers(kind).map(|step| common_prefix(step.name(), self.entry)).min().unwrap_or(0)
    }

    /// Where getters hand out several tables of this kind, such as one for each codec, the input picks among them all.
    pub(super) fn offer_tables(&mut self, kind: &str, user: &str) -> bool {
        let makers = self.makers(kind);
        let is_getter = |step: &&Step| {
            step.contract.arguments.is_empty()
                && matches!(step.contract.result, Product::Borrowed { .. })
        };
        let mut getters: Vec<Step> = makers.clone().filter(is_getter).copied().collect();
        if getters.len() < 2 || makers.count() > getters.len() {
            return false;
        }
        getters.retain(|getter| !self.is_fixed(getter.name()));
        // The newest is the default, so the last is one that consumers pass to functions named like `user`.
        getters.sort_by_key(|getter| {
            let names = getter.contract.followers.iter().map(String::as_str).chain([getter.name()]);
            names.map(|it| common_prefix(it, user)).max()
        });
        getters.into_iter().for_each(|getter| _ = self.push(getter, BTreeMap::new()));
        true
    }

    /// Which set-up gets furthest is for the fuzzer to find out, so each constructor gets the others as rivals.
    pub(super) fn offer_rivals(&mut self) {
        for position in 0..self.stages.len() {
            let Some(fixed) = self.stages[position].fixed() else { continue };
            let Some((kind, _)) = fixed.provides.as_ref() else { continue };
            if fixed.takes_payload || fixed.check.is_some() {
                continue;
            }
            let is_earlier =
                |it: &Object| self.provider_of(&it.kind).is_some_and(|at| at < position);
            let is_rival = |Step { contract, .. }: &&Step| {
                let owns = |it: &Product| it.kind() == Some(kind) && !it.destructors().is_empty();
                contract.products().iter().any(|(_, product)| owns(product))
                    && !copies(contract, kind)
                    && !contract.is_lazy()
                    && self.suits_entry(contract, kind)
                    && !self.is_fixed(contract.name())
                    && contract.required_objects().all(is_earlier)
            };
            let rivals = Vec::from_iter(self.makers(kind).filter(is_rival).copied());
            if let Stage::Fixed(fixed) = &mut self.stages[position] {
                fixed.rivals = rivals;
            }
        }
    }

    /// Whether an object of this kind can be had other than as a copy of nothing.
    pub(super) fn has_source(&self, kind: &str) -> bool {
        self.makers(kind).any(|step| !copies(step.contract, kind))
    }

    /// Whether some constructor of this kind needs no object that we do not have yet.
    pub(super) fn is_easily_made(&self, kind: &str) -> bool {
        let is_at_hand = |object: &Object| self.provider_of(&object.kind).is_some();
        let mut sources = self.makers(kind).filter(|step| !copies(step.contract, kind));
        sources.any(|step| step.contract.required_objects().all(is_at_hand))
    }
}

/// Whether it makes its object from another of the same kind, and from no data. An optional one that it
/// takes over is only room to make it in.
pub fn copies(contract: &Contract, kind: &str) -> bool {
    let is_original = |argument: &Argument| {
        let object = argument.role.object().filter(|it| it.kind == kind);
        object.is_some_and(|it| !argument.is_nullable || it.need != Need::Owned)
    };
    contract.arguments.iter().any(is_original) && !contract.reads_input()
}
