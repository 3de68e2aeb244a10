//! Which harnesses exist, as typed descriptions of their calls.

use std::collections::{BTreeMap, BTreeSet};

use crate::contracts::{Contract, Party, Product};
use crate::facts::walks::Check;
use crate::project::{Skipped, Target, TargetKind};

pub struct Plan<'a> {
    /// Every call that a harness can make.
    pub steps: Vec<Step<'a>>,
    /// What lessons have taken from the harnesses. Findings still replay these calls.
    pub dormant: Vec<&'a Contract>,
    /// Highest priority first.
    pub harnesses: Vec<Harness<'a>>,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub contract: &'a Contract,
    /// The summed sizes of the functions that it can lead to, each counted once.
    pub reach: u64,
}

pub struct Harness<'a> {
    pub name: String,
    pub kind: TargetKind,
    pub purpose: String,
    pub stages: Vec<Stage<'a>>,
}

pub enum Stage<'a> {
    Fixed(Fixed<'a>),
    /// Calls among which the input chooses.
    Chosen(Phase, Vec<Step<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Options,
    Uses,
    Anything,
}

pub struct Fixed<'a> {
    pub step: Step<'a>,
    /// The kind of object that later calls take from this one, and where it comes out.
    pub provides: Option<(String, Party)>,
    /// For the arguments that are objects from earlier calls, the position of that call's stage.
    pub given: BTreeMap<usize, usize>,
    pub takes_payload: bool,
    pub repeat: Repeat,
    /// What its result must be for the harness, or the rounds, to go on.
    pub check: Option<Check>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repeat {
    Once,
    /// Once for each piece of the payload.
    Pieces,
    /// Until it has had the chance to use up the payload that an earlier call gave. Neighbours share the loop.
    Rounds,
}

impl<'a> Plan<'a> {
    /// Every function that the crate can call.
    pub fn contracts(&self) -> impl Iterator<Item = &'a Contract> {
        self.steps.iter().map(|step| step.contract).chain(self.dormant.iter().copied())
    }
}

impl<'a> Stage<'a> {
    pub fn fixed(&self) -> Option<&Fixed<'a>> {
        if let Self::Fixed(fixed) = self { Some(fixed) } else { None }
    }
}

impl Step<'_> {
    /// From 1 to 8, rising by one as the reach doubles.
    pub fn weight(&self) -> u32 {
        (self.reach / 80).max(1).ilog2().min(7) + 1
    }
}

impl<'a> Harness<'a> {
    pub fn steps(&self) -> impl Iterator<Item = &Step<'a>> {
        self.stages.iter().flat_map(|stage| match stage {
            Stage::Fixed(fixed) => std::slice::from_ref(&fixed.step),
            Stage::Chosen(_, steps) => steps.as_slice(),
        })
    }

    pub fn fixed(&self) -> impl Iterator<Item = &Fixed<'a>> {
        self.stages.iter().filter_map(Stage::fixed)
    }

    /// Its fixed calls come first, in order; then their destructors, and then what the input may add.
    pub fn target(&self) -> Target {
        let fixed: Vec<&Contract> = self.fixed().map(|fixed| fixed.step.contract).collect();
        let name = |contract: &Contract| contract.name().to_owned();
        let always = fixed
            .iter()
            .copied()
            .map(name)
            .chain(fixed.iter().rev().flat_map(|contract| destructors(contract)));
        let chosen = self
            .steps()
            .map(|step| name(step.contract))
            .chain(self.steps().flat_map(|step| destructors(step.contract)));
        let mut seen = BTreeSet::new();
        Target {
            name: self.name.clone(),
            kind: self.kind,
            calls: always.chain(chosen).filter(|call| seen.insert(call.clone())).collect(),
            leak_gap: self.leak_gap(),
        }
    }

    fn leak_gap(&self) -> Option<String> {
        if self.kind == TargetKind::Lazy {
            return Some("it invents memory, so nothing is checked".into());
        }
        let undestroyed = |(_, product): (Party, Product)| match product {
            Product::Owned { kind, destructor: None } => Some(format!("`{kind}`")),
            _ => None,
        };
        let products = self.steps().flat_map(|step| step.contract.products());
        let kinds = Vec::from_iter(BTreeSet::from_iter(products.filter_map(undestroyed)));
        (!kinds.is_empty()).then(|| {
            format!(
                "no destructor is known for {}, so what that holds is not checked",
                kinds.join(", ")
            )
        })
    }
}

fn destructors(contract: &Contract) -> Vec<String> {
    contract
        .products()
        .iter()
        .flat_map(|(_, product)| product.destructors())
        .map(|destructor| destructor.function.clone())
        .collect()
}
