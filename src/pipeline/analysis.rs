//! From a captured library to the files of its fuzz crate, all in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::samples;
use crate::api::{self, Api};
use crate::capture::{Consumers, Library};
use crate::config::Config;
use crate::consumers::{self, Teachings};
use crate::contracts::inline::{self, WRAPPER_PREFIX};
use crate::contracts::{self, Contract, Contracts, Sources};
use crate::facts::Facts;
use crate::facts::walks::{self, Walk};
use crate::input::Encodings;
use crate::manual::Manual;
use crate::plan::{self, Selection};
use crate::process::Command;
use crate::project::{Dropped, Lesson, Model, Ranked, Skipped};
use crate::store::Files;
use crate::store::write_atomically;
use crate::toolchain::Toolchain;
use crate::{console, emit};

/// What does not change as lessons are learned.
pub struct Analysis {
    pub library: Library,
    api: Api,
    facts: Facts,
    manual: Manual,
    walks: Vec<Walk>,
    shipped_words: BTreeSet<Vec<u8>>,
}

pub struct Generation {
    pub model: Model,
    pub files: Files,
    pub encodings: Encodings,
    /// The literals that consumers have the library parse.
    pub seeds: BTreeSet<Vec<u8>>,
}

impl Analysis {
    /// `crate_dir` is no part of the library, though it may lie inside.
    pub fn of(
        library: Library,
        consumers: &Consumers,
        crate_dir: &Path,
        toolchain: &Toolchain,
    ) -> Result<Self> {
        console::status(
            "Analysing",
            format!("{} ({})", library.name, console::count(library.units.len(), "file")),
        );
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut api = api::read(&library, toolchain)?;
        let wrappers =
            inline::wrappers(&mut api, &library, &scratch.path().join("wrappers.c"), toolchain)?;
        let facts = Facts::gather(&[library.units.as_slice(), &[wrappers]].concat(), toolchain)?;
        let shipped_words = samples::dictionary_words(&library.root, crate_dir);
        let public = api.functions.iter().map(|function| function.symbol.as_str()).collect();
        let walks =
            walks::gather(&consumers.units(&library, crate_dir)?, &public, &facts, toolchain)?;
        let manual = Manual::read(&library, &api, crate_dir);
        Ok(Self { library, api, facts, manual, walks, shipped_words })
    }

    pub fn ranking(&self) -> Vec<Ranked> {
        let public: BTreeSet<&str> =
            self.api.functions.iter().map(|function| function.symbol.as_str()).collect();
        let is_inline = |name: &str| {
            self.api.functions.iter().any(|function| function.is_inline && function.name == name)
        };
        let functions = self
            .facts
            .functions
            .iter()
            .filter(|function| !function.name.starts_with(WRAPPER_PREFIX));
        let ranked = functions.map(|function| Ranked {
            name: function.name.clone(),
            priority: function.priority,
            public: public.contains(function.name.as_str())
                && (function.is_exported || is_inline(&function.name)),
            callees: function
                .callees
                .iter()
                .map(|callee| self.facts.functions[*callee].name.clone())
                .collect(),
        });
        let mut ranking: Vec<Ranked> = ranked.collect();
        ranking.sort_by(|first, second| {
            second.priority.cmp(&first.priority).then_with(|| first.name.cmp(&second.name))
        });
        // An inline function has a copy in each unit that uses it.
        ranking.dedup_by(|first, second| {
            (&first.name, first.priority) == (&second.name, second.priority)
        });
        ranking
    }

    pub fn generate(
        &self,
        selection: &Selection,
        lessons: &[Lesson],
        dropped: &[Dropped],
        config: &Config,
        toolchain: &Toolchain,
    ) -> Result<Generation> {
        let Self { library, api, facts, .. } = self;
        let mut contracts = contracts::infer(&Sources {
            api,
            facts,
            manual: &self.manual,
            lessons,
            config,
            wanted: &selection.entries,
            is_all_lazy: selection.lazy,
        })?;
        self.drop_uncompilable(&mut contracts, toolchain)?;
        let Teachings { slices, seeds } =
            consumers::learn(&self.walks, &mut contracts.callable, facts);
        let plan = plan::plan(&contracts, facts, &slices, selection, dropped)?;
        if plan.harnesses.is_empty() {
            let reasons: String = plan
                .skipped
                .iter()
                .take(10)
                .map(|skipped| format!("\n  {}: {}", skipped.function, skipped.reason))
                .collect();
            bail!(
                "{} has no function that can be fuzzed{reasons}\nname its header with --header, a function with --entry, or try --lazy",
                library.name
            );
        }
        let (files, encodings) =
            emit::files(api, library.bindings.as_ref(), facts, &plan, &self.shipped_words);
        let model = Model {
            library: library.clone(),
            api: api.clone(),
            ranking: self.ranking(),
            targets: plan.harnesses.iter().map(plan::Harness::target).collect(),
            skipped: plan.skipped,
            dropped: dropped.to_vec(),
            contracts: contracts.callable.iter().map(Contract::explanation).collect(),
        };
        Ok(Generation { model, files, encodings, seeds })
    }

    /// One awkward declaration should cost one function, not the crate.
    fn drop_uncompilable(&self, contracts: &mut Contracts, toolchain: &Toolchain) -> Result<()> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let probe = scratch.path().join("probe.c");
        let check = Command::new(&toolchain.clang)
            .args(&self.library.header_flags)
            .args(["-fsyntax-only", "-Wno-everything", "-ferror-limit=0"])
            .arg(&probe);
        // A callback that several functions share is reported for only the first of them.
        loop {
            write_atomically(&probe, emit::c_probe(&self.api, &contracts.callable).as_bytes())?;
            let said = String::from_utf8_lossy(&check.output()?.stderr).into_owned();
            let problem = |line: &str| {
                Some((
                    line.strip_prefix("contract-")?.split(':').next()?.parse::<usize>().ok()?,
                    line.split_once("error: ")?.1.to_owned(),
                ))
            };
            let problems: BTreeMap<usize, String> =
                said.lines().rev().filter_map(problem).collect();
            if problems.is_empty() {
                return Ok(());
            }
            for (position, message) in problems.into_iter().rev() {
                let function = contracts.callable.remove(position).function.name;
                contracts.skipped.push(Skipped {
                    function,
                    reason: format!("a call of it does not compile: {message}"),
                });
            }
        }
    }
}
