//! From a source tree to built, tried harnesses.

mod analysis;
mod install;
mod ledger;
mod samples;
mod stamps;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::builder::{self, Variant};
use crate::capture::Consumers;
use crate::config::Config;
use crate::plan::Selection;
use crate::project::{Dropped, Lesson, Model, Project, Ranked, Rule};
use crate::store;
use crate::toolchain::Toolchain;
use crate::triage::{self, Triage};
use crate::{campaign, capture, console};
use analysis::Analysis;
use stamps::{Reusable, Stamps};

/// How many times the harnesses are tried, each time with the lessons of the last.
const MOST_TRIALS: usize = 3;

/// What `init` was asked for.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[command(flatten)]
    pub capture: capture::Options,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub consumers: Consumers,
    /// Do not seed the corpora with the library's sample files
    #[arg(long)]
    pub no_seeds: bool,
    /// Forget the lessons, build the library and try the harnesses again, even if nothing seems to have changed
    #[arg(long)]
    #[serde(skip)]
    pub fresh: bool,
    /// Stop once the harnesses are built: no seeds, no trial, and none of the library's code is run
    #[arg(long)]
    #[serde(skip)]
    pub no_trial: bool,
    /// A digest of the lessons and the configuration that the harnesses were written from.
    #[arg(skip)]
    written_from: String,
    /// A digest of the code and the configuration that the claims were inferred from.
    #[arg(skip)]
    claimed_from: String,
}

/// How `init` was told to build the library.
pub fn capture_options(project: &Project) -> Result<capture::Options> {
    let settings = store::load::<Settings>(&settings_file(project))?;
    Ok(settings.map(|settings| settings.capture).unwrap_or_default())
}

fn settings_file(project: &Project) -> PathBuf {
    project.state_dir().join("settings.json")
}

/// Makes or renews the crate. If that fails before the harnesses are built, a new crate is removed again.
pub fn init(
    root: &Path,
    project: &Project,
    settings: Settings,
    toolchain: &Toolchain,
) -> Result<Model> {
    if !project.exists() && !project.is_vacant() {
        bail!(
            "{} is not empty, and `cargo intelligen init` did not make it; choose another folder with --fuzz-dir",
            project.dir.display()
        );
    }
    let (was_there, is_new) = (project.dir.exists(), !project.exists());
    fs::create_dir_all(project.state_dir()).with_context(|| {
        format!("cannot create {}; choose another folder with --fuzz-dir", project.dir.display())
    })?;
    let project = &Project { dir: project.dir.canonicalize()? };
    let _lock = project.lock()?;
    let made = renew(root, project, settings, toolchain);
    if made.is_err() && is_new && !builder::has_built(project) {
        // The error that matters is the one being returned.
        let _ = fs::remove_dir_all(&project.dir)
            .and_then(|()| if was_there { fs::create_dir(&project.dir) } else { Ok(()) });
    }
    made
}

fn renew(
    root: &Path,
    project: &Project,
    mut settings: Settings,
    toolchain: &Toolchain,
) -> Result<Model> {
    let (config, has_history) = (Config::load(project)?, project.model_file().exists());
    let earlier = store::load::<Settings>(&settings_file(project))?.unwrap_or_default();
    settings.consumers.resolve()?;
    if settings.capture == capture::Options::default() && earlier.capture != settings.capture {
        console::note("building the library with the options of the last `init`");
        settings.capture = earlier.capture;
    }

    if settings.fresh && !project.lessons()?.is_empty() {
        project.save_lessons(&[])?;
    }
    drop_lapsed_lessons(project, root)?;
    let stamps = Stamps::take(root, project, &settings, toolchain)?;
    let work = tempfile::tempdir().context("cannot make a temporary folder")?;
    let library = match if settings.fresh { Reusable::Nothing } else { stamps.reusable(project) } {
        Reusable::Everything(model)
            if earlier.written_from == sources_digest(project, &config)? =>
        {
            console::status("Fresh", format!("{}: nothing has changed", model.library.name));
            builder::build(project, Variant::Address, toolchain)?;
            return Ok(model);
        }
        Reusable::Everything(model) | Reusable::Capture(model) => model.library,
        Reusable::Nothing => {
            capture::capture(root, &settings.capture, &project.dir, work.path(), toolchain)?
        }
    };

    let analysis = Analysis::of(library, &settings.consumers, &project.dir, toolchain)?;
    let init = Init { analysis, project, settings, config, toolchain };
    Stamps::forget(project)?;
    let Written { model, seeds } = init.write(&[], has_history)?;
    stamps.save_capture(project)?;
    init.build()?;
    install::add_parent_manifest(project, root)?;
    if init.settings.no_trial {
        return Ok(model);
    }
    if !init.settings.no_seeds {
        match samples::seed(project, &model.library.root, &model.targets, seeds)? {
            0 => {}
            count => console::status(
                "Seeding",
                format!("with {} from the library's tree", console::count(count, "sample")),
            ),
        }
    }
    let model = init.try_out(model, has_history)?;
    stamps.save(project)?;
    Ok(model)
}

/// Writes the harnesses again if the library's code, the lessons or `intelligen.toml` have changed, and gives the current model.
pub fn refresh(project: &Project, toolchain: &Toolchain) -> Result<Model> {
    let (model, config) = (project.model()?, Config::load(project)?);
    let Some(settings) = store::load::<Settings>(&settings_file(project))? else {
        return Ok(model);
    };
    drop_lapsed_lessons(project, &model.library.root)?;
    if settings.written_from == sources_digest(project, &config)?
        && settings.claimed_from == code_digest(&model.library, &config)
    {
        return Ok(model);
    }
    let init = Init {
        analysis: Analysis::of(model.library, &settings.consumers, &project.dir, toolchain)?,
        project,
        settings,
        config,
        toolchain,
    };
    Ok(init.write(&model.dropped, true)?.model)
}

/// The model of the harnesses as they are, with claims about the code as it is now. Nothing is written.
pub fn with_current_claims(project: &Project, toolchain: &Toolchain) -> Result<Model> {
    let (model, config) = (project.model()?, Config::load(project)?);
    let settings = store::load::<Settings>(&settings_file(project))?;
    let Some(settings) =
        settings.filter(|it| it.claimed_from != code_digest(&model.library, &config))
    else {
        return Ok(model);
    };
    let analysis =
        Analysis::of(model.library.clone(), &settings.consumers, &project.dir, toolchain)?;
    let now = analysis.generate(&settings.selection, &[], &[], &config, toolchain)?.model;
    Ok(Model { contracts: now.contracts, ..model })
}

/// Counts new lessons, and warns of each that takes a function away.
pub fn announce(lessons: &[Lesson]) {
    if !lessons.is_empty() {
        let functions =
            Vec::from_iter(BTreeSet::from_iter(lessons.iter().map(|it| it.function.as_str())));
        console::status("Learned", format!("preconditions of {}", functions.join(", ")));
    }
    for Lesson { function, evidence, finding, .. } in
        lessons.iter().filter(|it| it.rule == Rule::Avoid)
    {
        console::warn(format!(
            "`{function}` is left out until its code changes or finding {finding} is gone. {evidence}"
        ));
    }
}

fn drop_lapsed_lessons(project: &Project, root: &Path) -> Result<()> {
    for lesson in triage::drop_lapsed_lessons(project, root)? {
        console::status(
            "Forgot",
            format!("a lesson on {}, whose code or finding has changed", lesson.function),
        );
    }
    Ok(())
}

/// The ranking of a library that has no fuzz crate.
pub fn rank(root: &Path, options: &capture::Options, toolchain: &Toolchain) -> Result<Vec<Ranked>> {
    let (work, crate_dir) = (
        tempfile::tempdir().context("cannot make a temporary folder")?,
        Project::for_library(root).dir,
    );
    let library = capture::capture(root, options, &crate_dir, work.path(), toolchain)?;
    let none = Consumers { no_consumers: true, ..Consumers::default() };
    Ok(Analysis::of(library, &none, &crate_dir, toolchain)?.ranking())
}

fn sources_digest(project: &Project, config: &Config) -> Result<String> {
    let lessons = serde_json::to_vec(&project.lessons()?)?;
    Ok(hex::encode(
        Sha256::new()
            .chain_update(env!("CARGO_PKG_VERSION"))
            .chain_update(lessons)
            .chain_update(config.overrides_text())
            .finalize(),
    ))
}

fn code_digest(library: &capture::Library, config: &Config) -> String {
    let mut digest =
        Sha256::new().chain_update(env!("CARGO_PKG_VERSION")).chain_update(config.overrides_text());
    for file in library.units.iter().map(|unit| &unit.source).chain(&library.public_headers) {
        digest.update(fs::read(file).unwrap_or_default());
    }
    hex::encode(digest.finalize())
}

struct Written {
    model: Model,
    seeds: BTreeSet<Vec<u8>>,
}

struct Init<'a> {
    analysis: Analysis,
    project: &'a Project,
    settings: Settings,
    config: Config,
    toolchain: &'a Toolchain,
}

impl Init<'_> {
    fn write(&self, dropped: &[Dropped], has_history: bool) -> Result<Written> {
        let Self { project, settings, config, .. } = self;
        let mut generation = self.analysis.generate(
            &settings.selection,
            &project.lessons()?,
            dropped,
            config,
            self.toolchain,
        )?;
        let seeds = std::mem::take(&mut generation.seeds);
        let model = install::install(project, generation, has_history, self.toolchain)?;
        store::save(
            &settings_file(project),
            &Settings {
                written_from: sources_digest(project, config)?,
                claimed_from: code_digest(&model.library, config),
                ..settings.clone()
            },
        )?;
        let names: Vec<&str> =
            model.targets.iter().map(|target| target.name.as_str()).take(8).collect();
        console::status(
            "Generated",
            format!(
                "{}{}",
                names.join(", "),
                if names.len() < model.targets.len() { ", ..." } else { "" }
            ),
        );
        Ok(Written { model, seeds })
    }

    fn build(&self) -> Result<()> {
        console::status("Compiling", "the library and its harnesses");
        builder::build(self.project, Variant::Address, self.toolchain)
    }

    /// Tries the harnesses until they stop teaching us preconditions, then drops those that are of no use.
    fn try_out(&self, mut model: Model, has_history: bool) -> Result<Model> {
        let Self { project, toolchain, .. } = *self;
        for trials_left in (0..MOST_TRIALS).rev() {
            let known = project.lessons()?.len();
            console::status("Trying", console::count(model.targets.len(), "harness"));
            let trial = campaign::trial(project, &model, toolchain)?;
            let lessons = project.lessons()?.split_off(known);
            announce(&lessons);
            let is_last = lessons.is_empty() || trials_left == 0;
            // A harness that failed before the lessons may do well after them; one that was asked for by name stays.
            let is_asked_for = |name: &String| {
                self.settings.selection.all || self.settings.selection.entries.contains(name)
            };
            let failed =
                trial.dropped.into_iter().filter(|(name, _)| is_last && !is_asked_for(name));
            let mut dropped: Vec<Dropped> =
                failed.map(|(name, reason)| Dropped { name, reason }).collect();
            dropped.truncate(model.targets.len() - 1);
            dropped.iter().for_each(|Dropped { name, reason }| {
                console::status("Dropped", format!("{name}: {reason}"))
            });
            if !lessons.is_empty() || !dropped.is_empty() {
                model = self.write(&dropped, has_history)?.model;
                self.build()?;
            }
            if is_last {
                break;
            }
        }
        let triage = Triage { project, model: &model, toolchain, variant: Variant::Address };
        triage.review(|it| !it.is_fixed && !it.is_pending)?;
        triage.complete()?;
        Ok(model)
    }
}
