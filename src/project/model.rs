//! What the analysis has worked out, cached for all commands.

use serde::{Deserialize, Serialize};

use super::Lesson;
use crate::api::Api;
use crate::capture::Library;
use crate::claims::Claim;
use crate::input::Encodings;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    pub library: Library,
    pub api: Api,
    /// Every function of the library, highest priority first.
    pub ranking: Vec<Ranked>,
    /// Highest priority first.
    pub targets: Vec<Target>,
    pub skipped: Vec<Skipped>,
    /// Harnesses that failed their trial.
    pub dropped: Vec<Dropped>,
    pub contracts: Vec<Explanation>,
    /// Those that the contracts obey.
    pub lessons: Vec<Lesson>,
    pub encodings: Encodings,
}

impl Model {
    pub fn claims(&self, function: &str) -> &[Claim] {
        self.contract(function).map_or(&[], |it| &it.claims)
    }

    pub fn contract(&self, function: &str) -> Option<&Explanation> {
        self.contracts.iter().find(|it| it.function == function)
    }

    pub fn parameter(&self, function: &str, position: usize) -> Option<&Term> {
        self.contract(function)?.parameters.iter().filter(|it| !it.name.contains('.')).nth(position)
    }

    /// A parameter, or a member such as `options.depth`.
    pub fn term(&self, function: &str, name: &str) -> Option<&Term> {
        self.contract(function)?.parameters.iter().find(|it| it.name == name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dropped {
    pub name: String,
    pub reason: String,
}

/// A contract in words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub function: String,
    pub declaration: String,
    pub parameters: Vec<Term>,
    pub result: Option<Term>,
    pub notes: Vec<String>,
    pub claims: Vec<Claim>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Term {
    pub name: String,
    pub role: String,
    pub evidence: String,
    /// The values that have names.
    pub constants: Vec<(String, i64)>,
    /// They combine.
    pub is_flags: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranked {
    pub name: String,
    pub priority: u64,
    pub public: bool,
    /// The functions of the library that it can call directly.
    pub callees: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: TargetKind,
    /// C names.
    pub calls: Vec<String>,
    /// Why some or all of its leaks go unseen.
    pub leak_gap: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetKind {
    Entry,
    Sequence,
    /// The only kind that invents memory.
    Lazy,
    /// The library's own, or a target that the user has added.
    Own,
}

/// A public function that no harness calls, or a harness of the library's that cannot be built.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub function: String,
    pub reason: String,
}
