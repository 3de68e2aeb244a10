//! What the analysis has worked out, cached for all commands.

use serde::{Deserialize, Serialize};

use super::Lesson;
use crate::api::Api;
use crate::build_support::Variant;
use crate::capture::{Library, Unit};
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
    /// The files of the library's own harnesses, each with its harness's name.
    #[serde(default)]
    pub own: Vec<(String, Unit)>,
    pub safe_api: Option<SafeApi>,
    pub port: Option<Port>,
}

impl Model {
    /// Those of the fuzz crate itself, which call the C with no wrapper between.
    pub fn c_targets(&self) -> impl Iterator<Item = &Target> {
        self.targets.iter().filter(|it| it.kind != TargetKind::Safe)
    }

    /// The names by which harnesses know their calls of this function.
    pub fn steps_of<'a>(&'a self, function: &'a str) -> Vec<&'a str> {
        let safe = self.safe_api.iter().flat_map(|it| &it.functions).find(|it| it.name == function);
        safe.map_or(vec![function], |it| it.steps.iter().map(String::as_str).collect())
    }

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

/// The harness that checks the properties.
pub const PROPERTIES: &str = "properties";

impl Target {
    /// Only our inputs can ask for a failure, and no property need hold after one.
    pub fn bears_failed_allocations(&self) -> bool {
        matches!(self.kind, TargetKind::Entry | TargetKind::Sequence) && self.name != PROPERTIES
    }

    pub fn is_built_for(&self, variant: Variant) -> bool {
        self.kind != TargetKind::Safe || variant == Variant::Address
    }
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
    /// It calls a Rust wrapper's safe API. It is built apart, and only with AddressSanitizer.
    Safe,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SafeApi {
    pub functions: Vec<SafeFunction>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SafeFunction {
    /// Its public path.
    pub name: String,
    /// It is a `pub fn` or a method of one of the crate's traits, and no constant, field or method of a standard trait.
    pub is_declared: bool,
    /// The steps of the harness that call it.
    pub steps: Vec<String>,
}

impl SafeApi {
    pub fn function_of(&self, step: &str) -> Option<&str> {
        self.functions
            .iter()
            .find(|it| it.steps.iter().any(|it| it == step))
            .map(|it| it.name.as_str())
    }
}

/// A public function that no harness calls, or a harness of the library's that cannot be built.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub function: String,
    pub reason: String,
}

/// A crate that exports the library's C API.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Port {
    pub name: String,
    /// How many of the library's functions it has, and those that it lacks.
    pub exported: usize,
    pub missing: Vec<String>,
}
