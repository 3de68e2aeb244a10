//! The harness for a wrapper's safe Rust API. `docs/safe-rust.md` has the rules.
//!
//! Signatures suggest calls, and rustc says which of them compile. Nothing here knows the rules of borrowing or of traits.

mod arguments;
mod catalog;
mod docs;
mod generics;
mod step;
mod types;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use heck::ToSnakeCase;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::project::{SafeApi, SafeFunction, Skipped};
use catalog::{Catalog, Function};
use docs::Docs;
use generics::Chooser;
use step::Step;
use types::Ty;

/// Of one function, with different types.
const MOST_STEPS: usize = 3;
/// Of one generic type.
const MOST_INSTANCES: usize = 4;

const HEAD: &str = "//! Calls the crate's safe API, in orders that the input chooses.
//!
//! A step says where each argument comes from, and what is held of the result. What is `Lent` may be changed or
//! dropped while the result lives. What is `Kept` may not, since rustc has refused that.
#![no_main]
#![forbid(unsafe_code)]
#![allow(deprecated, unused)]

use intelligen_runtime::safe::{Data, Ignored, Kept, KeptMut, Lent, LentMut, Object, Output, Read, Shared, Unique};
use intelligen_runtime::{step, steps};

";

#[derive(Clone, Serialize, Deserialize)]
pub struct Harness {
    pub source: String,
    pub api: SafeApi,
    pub skipped: Vec<Skipped>,
}

/// Gives rustc's first error on each line of a source file that has one.
pub type Check<'a> = &'a dyn Fn(&str) -> Result<BTreeMap<usize, String>>;

/// The steps that nothing speaks against so far.
#[derive(Default)]
struct Plan<'a> {
    /// Each with its text.
    steps: Vec<(&'a Function, Step, String)>,
    /// The texts to fall back on, where a step's first has been refused.
    alternatives: Vec<String>,
    reasons: BTreeMap<&'a str, String>,
}

/// Gives rustdoc's JSON for the dependency that Rust code knows by this name.
pub type Document<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

/// `json` is rustdoc's, of the crate that the harness knows as `name`. `None` if it has no safe function to call.
pub fn harness(
    json: &[u8],
    name: &str,
    document: Document,
    check: Check,
) -> Result<Option<Harness>> {
    let docs = Docs::read(json, name)?;
    let mut catalog = Catalog::of(&docs);
    // Wrappers often offer the enums of their `-sys` crate as their own.
    for (lender, json) in docs.lenders().into_iter().filter_map(|it| Some((it, document(it)?))) {
        let lent = Catalog::of(&Docs::read(&json, lender)?.offered_by(&docs)).functions;
        catalog.functions.extend(
            lent.into_iter()
                .filter(|it| it.output.is_own())
                .map(|it| Function { is_declared: false, ..it }),
        );
    }
    let mut refused = HashMap::new();
    loop {
        let plan = plan(&catalog, &refused);
        if !plan.steps.iter().any(|it| it.0.is_declared) {
            return Ok(None);
        }
        // One error can hide another, so only a file without any counts.
        let texts = plan.steps.iter().map(|it| &it.2).chain(&plan.alternatives).collect_vec();
        let probe =
            source(texts.iter().enumerate().map(|(at, text)| (format!("step{at}"), text.as_str())));
        let errors = check(&probe)?;
        if errors.is_empty() {
            return Ok(Some(finished(&catalog, plan)));
        }
        for (line, error) in errors {
            let text = line.checked_sub(HEAD.lines().count() + 1).and_then(|it| texts.get(it));
            let text = text.ok_or_else(|| {
                anyhow::anyhow!("the harness for the safe API does not compile: {error}")
            })?;
            refused.insert((*text).clone(), error);
        }
    }
}

/// Adds steps for as long as their results make further ones possible.
fn plan<'a>(catalog: &'a Catalog, refused: &HashMap<String, String>) -> Plan<'a> {
    let mut made: Vec<Ty> = Vec::new();
    loop {
        let (mut plan, chooser) = (Plan::default(), Chooser { catalog, made: &made });
        for function in &catalog.functions {
            plan.add(function, &chooser, refused);
        }
        let count = made.len();
        for ty in plan.steps.iter().flat_map(|it| &it.1.gives) {
            let path =
                |it: &Ty| if let Ty::Own { path, .. } = it { path.clone() } else { String::new() };
            if !made.contains(ty)
                && made.iter().filter(|it| path(it) == path(ty)).count() < MOST_INSTANCES
            {
                made.push(ty.clone());
            }
        }
        if made.len() == count {
            let taken = Vec::from_iter(
                plan.steps
                    .iter()
                    .filter(|it| !matches!(it.0.form, catalog::Form::Format(_)))
                    .flat_map(|it| &it.1.parameters)
                    .map(|it| it.ty.clone()),
            );
            plan.steps.retain(|(function, step, _)| {
                !function.only_makes_a_value() || step.gives.iter().any(|it| taken.contains(it))
            });
            return plan;
        }
    }
}

impl<'a> Plan<'a> {
    fn add(
        &mut self,
        function: &'a Function,
        chooser: &Chooser,
        refused: &HashMap<String, String>,
    ) {
        let (all, count) = (chooser.bindings(function), self.steps.len());
        let mut reason = match function
            .inputs
            .iter()
            .flat_map(|it| it.1.walk())
            .find(|it| it.is_own() && it.parameters().next().is_some())
        {
            Some(Ty::Own { path, .. }) => format!("no safe call gives a `{path}` that it takes"),
            _ => format!(
                "no type is obvious for `{}`",
                function.generics.iter().map(|it| &it.0).join("` and `")
            ),
        };
        for bindings in all {
            match Step::new(function, &bindings, chooser.made) {
                _ if self.steps.len() == count + MOST_STEPS => break,
                Err(why) => reason = why,
                Ok(step) => {
                    let variants = step.variants();
                    let mut open = variants.iter().filter(|it| !refused.contains_key(*it)).cloned();
                    let Some(text) = open.next() else {
                        reason = format!(
                            "no call of it that was tried compiles: {}",
                            refused[&variants[variants.len() - 1]]
                        );
                        continue;
                    };
                    self.alternatives.extend(open.filter(|_| text != variants[0]));
                    self.steps.push((function, step, text));
                }
            }
        }
        self.reasons.insert(&function.name, reason);
    }
}

fn finished(catalog: &Catalog, plan: Plan) -> Harness {
    let (mut names, mut lines) = (BTreeSet::new(), Vec::new());
    let declared = catalog
        .functions
        .iter()
        .filter(|it| it.is_declared)
        .map(|it| &it.name)
        .collect::<BTreeSet<_>>();
    let mut functions: BTreeMap<&String, Vec<String>> =
        declared.iter().map(|it| (*it, Vec::new())).collect();
    for (function, _, text) in plan.steps.iter().unique_by(|it| &it.2) {
        let (_, path) = function.name.split_once("::").unwrap_or(("", &function.name));
        // A step is a module, which must hide no crate and be no keyword.
        let stem = format!("call_{}", path.replace("r#", "").to_snake_case());
        let name = crate::code::free_name(&stem, "_", |it| names.insert(it.clone()));
        functions.entry(&function.name).or_default().push(name.clone());
        lines.push((name, text.as_str()));
    }
    let uncalled = functions.iter().filter(|it| it.1.is_empty());
    let skipped = uncalled
        .map(|(name, _)| Skipped {
            function: (*name).clone(),
            reason: plan.reasons[name.as_str()].clone(),
        })
        .collect();
    let functions = functions.into_iter().map(|(name, steps)| SafeFunction {
        is_declared: declared.contains(name),
        name: name.clone(),
        steps,
    });
    Harness {
        source: source(lines.into_iter()),
        api: SafeApi { functions: functions.collect() },
        skipped,
    }
}

fn source<'a>(steps: impl Iterator<Item = (String, &'a str)>) -> String {
    let (lines, names): (String, String) = steps
        .map(|(name, text)| (format!("step!({name}{text});\n"), format!("    {name},\n")))
        .unzip();
    format!("{HEAD}{lines}\nsteps![\n{names}];\n")
}
