//! What the harness guessed: each value and each order in a program that nothing stronger than a guess allows.
//!
//! A rule names only the guesses that could explain the crash at hand, and gives each its safest replacement.

mod callbacks;
mod classes;
mod indices;
mod order;
mod ownership;
mod sizes;
mod state;
mod stated;
mod structs;
mod twins;
mod types;
mod values;
mod views;

pub use order::has_failed;
pub use sizes::LARGEST_SIZE;

use super::case::{Argument, Case};
use super::draft::Draft;
use crate::api::Record;
use crate::claims::{Claim, Source};
use crate::project::Rule;
use crate::triage::program::Call;

/// Stands in for a null pointer. Nothing is mapped there, so a fault next to it can come from nowhere else.
pub const MARKER: u64 = 0x1000_0000;

/// How many alternatives a rule tries: each costs a process.
const CANDIDATES: usize = 8;

type Finder = for<'a> fn(&Case<'a>) -> Vec<Guess<'a>>;

/// Where several guesses would explain a crash, the earlier rule's is named.
pub const RULES: [(&str, Finder); 43] = [
    ("private-function", stated::private),
    ("dangling-argument", ownership::dangling),
    ("null-argument", values::nulls),
    ("null-member", structs::null_members),
    ("guessed-number", values::lengths),
    ("guessed-size", sizes::overflowed),
    ("guessed-size", sizes::lengths),
    ("guessed-size", sizes::headerless),
    ("guessed-size", sizes::single_objects),
    ("guessed-allocation", classes::allocations),
    ("guessed-struct", structs::filled),
    ("guessed-setting", structs::settings),
    ("after-failure", order::after_failure),
    ("after-last-call", order::after_last),
    ("after-last-call", order::torn_down_twice),
    ("after-last-call", order::after_shutdown),
    ("repeated-set-up", order::repeated),
    ("unopened", order::unopened),
    ("wrong-type", types::wrong),
    ("wrong-twin", twins::selected),
    ("guessed-number", indices::counted),
    ("guessed-number", values::numbers),
    ("missing-set-up", order::unprepared),
    ("blank-object", classes::blank),
    ("blank-object", state::unfilled),
    ("asked-too-soon", state::too_soon),
    ("destroyed-too-early", ownership::too_early),
    ("stale-view", views::stale),
    ("empty-view", views::empty),
    ("empty-view", views::without_item),
    ("guessed-relation", ownership::relations),
    ("guessed-destructor", ownership::destructors),
    ("guessed-callback", callbacks::idle),
    ("guessed-callback", callbacks::owed_a_free),
    ("guessed-callback", callbacks::shared_elements),
    ("enclosing-struct", structs::enclosing),
    ("asserted-precondition", stated::asserted),
    ("stated-condition", stated::conditions),
    ("stated-condition", stated::earlier_conditions),
    ("guessed-state", state::untouched),
    ("unready-dependency", state::dependency),
    ("guessed-result", values::readings),
    ("in-our-callback", callbacks::crashed),
];

pub struct Guess<'a> {
    pub rule: &'static str,
    /// What the harness did, as in "passed NULL as `text` of `parse`".
    pub deed: String,
    /// The same for all guesses that one correction would cure.
    pub key: String,
    /// The function whose contract is at fault.
    pub function: &'a str,
    /// If the crash survives any of them, the guess is not to blame. With none, it cannot be cleared.
    pub repairs: Vec<Repair<'a>>,
    pub weight: Weight,
    /// What forbids the deed, and on whose word.
    pub forbidden: Option<(Source, String)>,
    pub lesson: Teaching<'a>,
}

#[derive(Clone, Copy, Default)]
pub struct Weight {
    /// It counts only if a repair makes the calls run cleanly.
    pub is_hunch: bool,
    /// It does not count if the crash needs its particular data.
    pub yields_to_data: bool,
    /// The same, where the data's length alone does not count.
    pub yields_to_content: bool,
    /// It does not count if the library bears a smaller size that is still too large.
    pub may_have_wrapped: bool,
}

pub struct Repair<'a> {
    /// As in "with a string in its place".
    pub change: String,
    pub apply: Box<dyn Fn(&mut Draft) + 'a>,
    pub proof: Proof,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    /// The guess is to blame if the crash goes away.
    Cure,
    /// The same, or if the set-up that the repair adds is refused.
    Demanded,
    /// The same, for a set-up that the object may not need.
    SetUp,
    /// The same as a cure, or if there is no longer an object for the crashing call.
    Absence,
    /// It is to blame if the fault moves to [`MARKER`].
    Marker,
    /// The same, as far from that as it was from null. For a pointer that may not have been null.
    ExactMarker,
    /// It is to blame if the same line now uses a block that the repair has freed.
    Freed,
    /// It is to blame if the crash goes away, while it stays with two other repairs of the same guess.
    Contrast,
    /// It is to blame unless the calls now run cleanly.
    Stays,
}

pub enum Teaching<'a> {
    Nothing,
    /// Other calls or lengths will meet the demand, so the function must stay in use.
    Patience,
    Rule(Rule),
    /// The range of this number that gets through, found by trying.
    Range(Argument<'a>),
    /// The least size of this block that gets through.
    Size(Argument<'a>, usize),
}

pub fn all<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let found = RULES
        .iter()
        .flat_map(|(rule, find)| find(case).into_iter().map(move |guess| Guess { rule, ..guess }));
    found.collect()
}

impl<'a> Guess<'a> {
    fn about(call: Call<'a>, deed: String) -> Self {
        Self {
            rule: "",
            deed,
            key: call.function.to_owned(),
            function: call.function,
            repairs: Vec::new(),
            weight: Weight::default(),
            forbidden: None,
            lesson: Teaching::Nothing,
        }
    }

    fn of(argument: &Argument<'a>, deed: String) -> Self {
        let key = format!("{} {}", argument.call.function, argument.position);
        Self { key, ..Self::about(argument.call, deed) }
    }

    fn repaired(self, change: impl Into<String>, apply: impl Fn(&mut Draft) + 'a) -> Self {
        self.tested(Proof::Cure, change, apply)
    }

    fn tested(
        mut self,
        proof: Proof,
        change: impl Into<String>,
        apply: impl Fn(&mut Draft) + 'a,
    ) -> Self {
        self.repairs.push(Repair { change: change.into(), apply: Box::new(apply), proof });
        self
    }

    /// The crashing call cannot be left out, so a guess about it stays as it is.
    fn without(self, call: Call<'a>, case: &Case) -> Self {
        if case.trace.crashing_call().is_some_and(|it| it.index == call.index) {
            return self;
        }
        let change = format!("without that call of `{}`", call.function);
        self.repaired(change, move |it| it.remove(call.index))
    }

    fn against(mut self, claim: Option<&Claim>) -> Self {
        let claim = claim.filter(|it| it.source > Source::Guess);
        self.forbidden = claim.map(|it| (it.source, it.evidence.clone())).or(self.forbidden);
        self
    }

    fn because(self, source: Source, evidence: impl Into<String>) -> Self {
        Self { forbidden: Some((source, evidence.into())), ..self }
    }

    fn teaching(self, lesson: Teaching<'a>) -> Self {
        Self { lesson, ..self }
    }

    fn keyed(self, key: &str) -> Self {
        Self { key: key.to_owned(), ..self }
    }

    /// One correction of a struct's contents serves every function that takes it.
    fn keyed_by(self, record: Option<&Record>) -> Self {
        Self { key: record.map_or(self.key, |it| it.spelling.clone()), ..self }
    }

    fn hunch(mut self, is_hunch: bool) -> Self {
        self.weight.is_hunch = is_hunch;
        self
    }

    fn yielding_to_data(mut self, yields: bool) -> Self {
        self.weight.yields_to_data = yields;
        self
    }
}
