//! Which harnesses exist, as typed descriptions of their calls.

use std::collections::BTreeMap;

use itertools::Itertools;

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
    /// The other constructors of what it provides, among which the input may choose.
    pub rivals: Vec<Step<'a>>,
    pub takes_payload: bool,
    /// Its result is a size, which decides the `portion` of the data that the next step gets.
    pub tells_size: bool,
    pub portion: Option<Portion>,
    pub repeat: Repeat,
    /// What its result must be for the harness, or the rounds, to go on.
    pub check: Option<Check>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Portion {
    Start,
    Rest,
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

impl<'a> Step<'a> {
    pub fn name(&self) -> &'a str {
        self.contract.name()
    }

    /// From 1 to 8, rising by one as the reach doubles.
    pub fn weight(&self) -> u32 {
        (self.reach / 80).max(1).ilog2().min(7) + 1
    }
}

impl<'a> Harness<'a> {
    pub fn new(name: &str, kind: TargetKind, purpose: &str, stages: Vec<Stage<'a>>) -> Self {
        Self { name: name.to_owned(), kind, purpose: purpose.to_owned(), stages }
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step<'a>> {
        self.stages.iter().flat_map(|stage| match stage {
            Stage::Fixed(fixed) => Some(&fixed.step).into_iter().chain(&fixed.rivals),
            Stage::Chosen(_, steps) => None.into_iter().chain(steps),
        })
    }

    pub fn fixed(&self) -> impl DoubleEndedIterator<Item = &Fixed<'a>> {
        self.stages.iter().filter_map(Stage::fixed)
    }

    /// Its fixed calls come first, in order; then their destructors, and then what the input may add.
    pub fn target(&self) -> Target {
        let name = |step: &Step| step.name().to_owned();
        let fixed = || self.fixed().map(|fixed| &fixed.step);
        let always = fixed().map(name).chain(fixed().rev().flat_map(destructors));
        let chosen = self.steps().map(name).chain(self.steps().flat_map(destructors));
        let calls = always.chain(chosen).unique().collect();
        Target { name: self.name.clone(), kind: self.kind, calls, leak_gap: self.leak_gap() }
    }

    fn leak_gap(&self) -> Option<String> {
        if self.kind == TargetKind::Lazy {
            return Some("it invents memory, so nothing is checked".into());
        } else if self.name == crate::project::PROPERTIES {
            return Some("it checks results, and leaves leaks to the other harnesses".into());
        }
        let undestroyed = |(_, product): (Party, Product)| match product {
            Product::Owned { kind, destructor: None } => Some(format!("`{kind}`")),
            _ => None,
        };
        let products = self.steps().flat_map(|step| step.contract.products());
        let kinds = products.filter_map(undestroyed).sorted().dedup().join(", ");
        (!kinds.is_empty()).then(|| {
            format!("no destructor is known for {kinds}, so what that holds is not checked")
        })
    }
}

fn destructors(step: &Step) -> Vec<String> {
    let products = step.contract.products();
    let all = products.iter().flat_map(|(_, it)| it.destructors()).chain(&step.contract.teardown);
    all.map(|it| it.function.clone()).collect()
}
