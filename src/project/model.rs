//! What `init` worked out, saved for the other commands.

use serde::{Deserialize, Serialize};

use crate::api::Api;
use crate::capture::Library;
use crate::claims::Claim;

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
    #[serde(default)]
    pub dropped: Vec<Dropped>,
    #[serde(default)]
    pub contracts: Vec<Explanation>,
}

impl Model {
    pub fn claims(&self, function: &str) -> &[Claim] {
        self.contracts.iter().find(|it| it.function == function).map_or(&[], |it| &it.claims)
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
    #[serde(default)]
    pub claims: Vec<Claim>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Term {
    pub name: String,
    pub role: String,
    pub evidence: String,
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
    #[serde(default)]
    pub leak_gap: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetKind {
    Entry,
    Sequence,
    /// The only kind that invents memory.
    Lazy,
}

/// A public function that no harness calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub function: String,
    pub reason: String,
}
