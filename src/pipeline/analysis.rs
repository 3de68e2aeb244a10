//! From a captured library to the files of its fuzz crate, all in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{Settings, own, port, ranking, safe, samples};
use crate::api::{self, Api};
use crate::capture::{self, Language, Library, OwnHarness};
use crate::config::Config;
use crate::consumers::{self, Teachings};
use crate::contracts::inline;
use crate::contracts::{self, Commands, Contract, Contracts, Sources};
use crate::facts::Facts;
use crate::facts::walks::{self, Walk};
use crate::manual::Manual;
use crate::pattern::pattern;
use crate::plan::{self, Selection};
use crate::process::Command;
use crate::project::{
    Dropped, GENERATED, Lesson, Model, Port, Project, Ranked, Rule, SAFE_API, Skipped,
};
use crate::store::{self, Files};
use crate::toolchain::Toolchain;
use crate::{console, emit, properties};

/// What does not change as lessons are learned.
pub struct Analysis {
    pub library: Library,
    pub ranking: Vec<Ranked>,
    pub facts: Facts,
    api: Api,
    manual: Manual,
    commands: Commands,
    walks: Vec<Walk>,
    shipped_words: BTreeSet<Vec<u8>>,
    own_harnesses: Vec<OwnHarness>,
    safe_harness: Option<crate::safe::Harness>,
    port: Option<Port>,
}

pub struct Generation {
    pub model: Model,
    pub files: Files,
    /// The literals that consumers have the library parse.
    pub seeds: BTreeSet<Vec<u8>>,
}

pub struct Inputs<'a> {
    pub project: &'a Project,
    pub selection: &'a Selection,
    pub lessons: Vec<Lesson>,
    pub dropped: Vec<Dropped>,
    pub config: &'a Config,
    pub edited: &'a crate::edited::Edited,
}

impl Analysis {
    /// `crate_dir` is no part of the library, though it may lie inside.
    pub fn of(
        library: Library,
        settings @ Settings { consumers, selection, .. }: &Settings,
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
        let in_cxx = match library.cxx {
            Some(_) => consumers.files(&library, crate_dir, Language::Cxx)?,
            None => Vec::new(),
        };
        let bridge = api::cxx::add(
            &mut api,
            &library,
            &in_cxx,
            &scratch.path().join("bridge.cpp"),
            toolchain,
        )?;
        let units = Vec::from_iter(library.units.iter().cloned().chain([wrappers]).chain(bridge));
        let mut facts = Facts::gather(&units, toolchain)?;
        contracts::methods::declare(&mut api, &mut facts);
        contracts::handles::declare(&mut api, &facts);
        contracts::by_value::declare(&mut api, &facts);
        contracts::ids::declare(&mut api, &mut facts);
        let shipped_words = samples::dictionary_words(&library.root, crate_dir);
        let public = api.functions.iter().map(|function| function.symbol.as_str()).collect();
        let walks =
            walks::gather(&consumers.units(&library, crate_dir)?, &public, &facts, toolchain)?;
        let manual = Manual::read(&library, &api, crate_dir);
        let commands = Commands::add_to(&mut api, &mut facts, &walks);
        let defines =
            |symbol: &str| facts.index_of(symbol).is_some() || facts.globals.contains(symbol);
        let own_harnesses = match own::has_room_for(capture::OWN_PREFIX, selection) {
            true => capture::own_harnesses(&library, crate_dir, &defines, toolchain)?,
            false => Vec::new(),
        };
        let wrapper = library.wrapper.as_ref().filter(|_| own::has_room_for(SAFE_API, selection));
        let project = Project { dir: crate_dir.into() };
        let safe_harness = wrapper
            .map(|it| safe::harness(&project, &library, it, toolchain))
            .transpose()?
            .flatten();
        let port = port::prepare(&project, library.home(), &api, settings, toolchain)?;
        let ranking = ranking::of(&api, &facts, toolchain)?;
        Ok(Self {
            library,
            ranking,
            api,
            facts,
            manual,
            commands,
            walks,
            shipped_words,
            own_harnesses,
            safe_harness,
            port,
        })
    }

    pub fn generate(&self, inputs: Inputs, toolchain: &Toolchain) -> Result<Generation> {
        let Inputs { project, selection, lessons, dropped, config, edited } = inputs;
        let Self { library, api, facts, .. } = self;
        let mut contracts = contracts::infer(&Sources {
            api,
            facts,
            manual: &self.manual,
            commands: &self.commands,
            lessons: &lessons,
            config,
            wanted: &selection.entries,
            edited,
            is_all_lazy: selection.lazy,
        })?;
        let Teachings { slices, seeds } =
            consumers::learn(&self.walks, &mut contracts.callable, api, facts);
        contracts.callable.iter_mut().for_each(contracts::read_by_default);
        let api = &mut api.clone();
        if !selection.lazy {
            api.checks = properties::add(&mut contracts, &self.walks, &lessons, config)?;
        }
        self.drop_uncompilable(&mut contracts, toolchain)?;
        let unread = lessons.iter().filter(|it| it.rule == Rule::Unread);
        let unread = unread.map(|it| it.function.as_str()).collect();
        let binaries = crate::build_support::harnesses::binaries(&project.dir).unwrap_or_default();
        let has_lazy_harness = binaries.iter().any(|it| it.is_lazy());
        let selection = &Selection { has_lazy_harness, ..selection.clone() };
        let plan = plan::plan(&contracts, facts, &slices, selection, &dropped)?;
        if plan.harnesses.is_empty() && self.safe_harness.is_none() {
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
        let called = plan
            .contracts()
            .filter(|it| !it.is_internal && it.function.cxx.is_none() && it.property().is_none())
            .map(|it| &it.function);
        let mut checks = emit::interface_checks(api, called);
        for position in self.refused(&checks, toolchain)?.into_keys().rev() {
            checks.remove(position);
        }
        let own_callbacks = std::fs::read(project.dir.join(emit::OWN_CALLBACKS)).ok();
        let own_callbacks = own_callbacks.as_deref().map(String::from_utf8_lossy);
        let (files, encodings) = emit::files(
            &plan,
            &emit::Sources {
                api,
                bindings: library.bindings.as_ref(),
                facts,
                shipped_words: &self.shipped_words,
                checks: &checks,
                own_callbacks: own_callbacks.as_deref(),
                edited,
                unread: &unread,
                has_port: self.port.is_some(),
            },
        );
        let model = Model {
            library: library.clone(),
            api: api.clone(),
            ranking: self.ranking.clone(),
            targets: plan.harnesses.iter().map(plan::Harness::target).collect(),
            skipped: plan.skipped,
            dropped,
            contracts: contracts.callable.iter().map(Contract::explanation).collect(),
            lessons,
            encodings,
            own: Vec::new(),
            safe_api: None,
            port: self.port.clone(),
        };
        let mut generation = Generation { model, files, seeds };
        own::add(&mut generation, &self.own_harnesses, selection)?;
        self.safe_harness.iter().for_each(|it| safe::add(&mut generation, it));
        let in_crate = project.dir.join(GENERATED);
        generation.model = store::relocated(&generation.model, &library.generated, &in_crate)?;
        Ok(generation)
    }

    /// One awkward declaration should cost one function, not the crate.
    fn drop_uncompilable(&self, contracts: &mut Contracts, toolchain: &Toolchain) -> Result<()> {
        // A callback that several functions share is reported for only the first of them.
        loop {
            let problems =
                self.refused(&emit::c_parts(&contracts.callable, &self.api), toolchain)?;
            if problems.is_empty() {
                return Ok(());
            }
            for (position, message) in problems.into_iter().rev() {
                let function = contracts.callable.remove(position).function.name;
                let reason = format!("a call of it does not compile: {message}");
                contracts.skipped.push(Skipped { function, reason });
            }
        }
    }

    /// The first error in each of these `parts` of C that has one, by its position.
    fn refused(&self, parts: &[String], toolchain: &Toolchain) -> Result<BTreeMap<usize, String>> {
        let probe = tempfile::Builder::new().suffix(".c").tempfile()?;
        fs_err::write(probe.path(), emit::c_probe(&self.api, parts))?;
        let check = Command::new(&toolchain.clang)
            .args(&self.library.header_flags)
            .args(["-fsyntax-only", "-Wno-everything", "-ferror-limit=0"])
            .arg(probe.path());
        let said = String::from_utf8_lossy(&check.output()?.stderr).into_owned();
        let errors = said
            .lines()
            .rev()
            .filter_map(|it| pattern!(r"^part-(\d+):.*?error: (.*)").captures(it));
        errors.map(|found| Ok((found[1].parse()?, found[2].to_owned()))).collect()
    }
}
