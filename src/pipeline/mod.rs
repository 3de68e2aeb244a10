//! From a source tree to built, tried harnesses. Only what is outdated is done again.

mod analysis;
mod captured;
mod init;
mod inputs;
mod install;
mod learning;
mod ledger;
mod manifest;
mod mismatch;
mod own;
mod port;
mod ranking;
mod safe;
mod samples;
mod second_look;
mod settings;
mod stamps;
mod today;
mod upgrade;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;

use crate::capture::{self, Fingerprints, Library, OWN_PREFIX};
use crate::config::Config;
use crate::edited::Edited;
use crate::project::{Dropped, Lesson, Model, Project, Ranked, SAFE_API};
use crate::toolchain::Toolchain;
use crate::{console, emit, scaffold, store};
use analysis::{Analysis, Generation, Inputs};
pub use init::{Request, init};
use ledger::Ledger;
pub use samples::Seeds;
pub use second_look::Look;
pub use settings::{Settings, those_given};
use stamps::Stamps;

pub struct Pipeline<'a> {
    project: &'a Project,
    toolchain: &'a Toolchain,
    root: PathBuf,
    config: Config,
    options: toml::Table,
    pub settings: Settings,
    fingerprints: Fingerprints,
}

/// Writes the crate from one analysis, as often as lessons come.
struct Writer<'a> {
    pipeline: &'a Pipeline<'a>,
    analysis: Analysis,
    has_history: bool,
}

impl<'a> Pipeline<'a> {
    pub fn open(project: &'a Project, toolchain: &'a Toolchain) -> Result<Self> {
        Self::with(&project.home()?, project, toml::Table::new(), toolchain)
    }

    fn with(
        root: &Path,
        project: &'a Project,
        given: toml::Table,
        toolchain: &'a Toolchain,
    ) -> Result<Self> {
        let config = Config::load(project)?;
        let options = settings::merged(
            &config,
            upgrade::options(project)?.into_iter().chain(given).collect(),
            root,
        )?;
        let mut settings: Settings = options.clone().try_into()?;
        settings.consumers.resolve(root)?;
        let fingerprints = Fingerprints::take(root, &settings.capture, &project.dir, toolchain)?;
        Ok(Self {
            project,
            toolchain,
            root: root.to_owned(),
            config,
            options,
            settings,
            fingerprints,
        })
    }

    /// The crate's harnesses as they are, and the library as it is now. No tracked file changes.
    pub fn current(&self) -> Result<Model> {
        let library = self.library(false)?;
        if let Some(model) = self.cached(false)? {
            return self.as_of_today(model);
        }
        let analysis = self.analysis(library)?;
        let model = self.generate(&analysis, self.dropped()?, &Edited::default())?.model;
        self.as_of_today(self.remember(model, String::new())?)
    }

    /// Writes the harnesses again if the library, the lessons or `intelligen.toml` have changed.
    pub fn refresh(&self) -> Result<Model> {
        let library = self.library(false)?;
        self.build_with(None)?;
        match self.cached(true)? {
            Some(model) => Ok(model),
            None => Ok(self.writer(library)?.write(self.dropped()?)?.model),
        }
    }

    /// Those that `intelligen.toml` names. A clone may lack a folder that is not committed.
    pub fn add_kept_seeds(&self, model: &Model) -> Result<()> {
        for folder in self.settings.seeds.iter().map(|it| self.root.join(it)) {
            match Seeds::in_folder(&folder) {
                Ok(seeds) => seeds.add(self.project, &model.targets)?,
                Err(error) => console::warn(error),
            }
        }
        Ok(())
    }

    fn dropped(&self) -> Result<Vec<Dropped>> {
        Ok(self.project.dropped()?.unwrap_or_else(|| upgrade::dropped(self.project)))
    }

    fn stamp(&self, lessons: &[Lesson], dropped: &[Dropped]) -> String {
        let Self { fingerprints, settings, config, .. } = self;
        let facts = format!(
            "{:?}",
            (&fingerprints.code, settings, config.overrides_text(), lessons, dropped)
        );
        capture::stamp(
            &facts,
            settings.consumers.given_files().chain([self.toolchain.wrapper.clone()]),
        )
    }

    /// The saved model if it still holds, and with `is_written` only if the crate's files are from it.
    fn cached(&self, is_written: bool) -> Result<Option<Model>> {
        let (project, stamps) = (self.project, Stamps::load(self.project));
        let holds = stamps.model == self.stamp(&self.lessons()?, &self.dropped()?)
            && (!is_written
                || stamps.files == stamps::of_files(project) && scaffold::has_our_shims(project));
        let Some(model) = project.model().ok().filter(|_| holds) else { return Ok(None) };
        Ok(Some(Model { targets: manifest::targets(project, &model)?, ..model }))
    }

    fn generate(
        &self,
        analysis: &Analysis,
        dropped: Vec<Dropped>,
        edited: &Edited,
    ) -> Result<Generation> {
        let Self { project, config, .. } = self;
        let lessons = self.lessons()?;
        learning::announce_lapses(project, &lessons);
        let inputs = Inputs {
            project,
            selection: &self.settings.selection,
            lessons,
            dropped,
            config,
            edited,
        };
        analysis.generate(inputs, self.toolchain)
    }

    fn remember(&self, mut model: Model, files: String) -> Result<Model> {
        model.targets = manifest::targets(self.project, &model)?;
        if model.port.is_none() {
            crate::builder::port::remove(self.project);
        }
        store::save(&self.project.model_file(), &model)?;
        let stamp = self.stamp(&model.lessons, &model.dropped);
        Stamps::update(self.project, |it| (it.model, it.files) = (stamp, files))?;
        Ok(model)
    }

    fn writer(&self, library: Library) -> Result<Writer<'_>> {
        Ok(Writer {
            pipeline: self,
            analysis: self.analysis(library)?,
            has_history: self.project.dir.join("corpus").exists(),
        })
    }
}

impl Writer<'_> {
    fn write(&self, dropped: Vec<Dropped>) -> Result<Generation> {
        let pipeline @ Pipeline { project, .. } = self.pipeline;
        let ledger = Ledger::open(project, upgrade::begin(project)?);
        let edited =
            ledger.users_files("fuzz_targets").filter(|it| it.extension() == Some("rs".as_ref()));
        let edited = edited.map(|it| fs::read_to_string(project.dir.join(it)).unwrap_or_default());
        ledger.remove_if_ours(emit::OWN_CALLBACKS.as_ref())?;
        let edited = Edited::new(&String::from_iter(edited));
        let generation = pipeline.generate(&self.analysis, dropped, &edited)?;
        pipeline.config.keep_options(project, &pipeline.options)?;
        install::install(
            project,
            &ledger,
            &generation,
            &self.analysis.library.generated,
            self.has_history,
        )?;
        project.save_dropped(&generation.model.dropped)?;
        upgrade::finish(project)?;
        let model = pipeline.remember(generation.model, stamps::of_files(project))?;
        let names = Vec::from_iter(model.targets.iter().map(|it| it.name.as_str()).take(8));
        let more = if names.len() < model.targets.len() { ", ..." } else { "" };
        console::status("Generated", format!("{}{more}", names.join(", ")));
        Ok(Generation { model, ..generation })
    }
}

/// The ranking of a library that has no fuzz crate.
pub fn rank(root: &Path, options: &capture::Options, toolchain: &Toolchain) -> Result<Vec<Ranked>> {
    let work = tempfile::tempdir().context("cannot make a temporary folder")?;
    let crate_dir = Project::for_library(root).dir;
    let library = capture::capture(root, options, &crate_dir, work.path(), toolchain)?;
    let mut bare = Settings::default();
    bare.consumers.no_consumers = true;
    bare.selection.excluded.extend([format!("{OWN_PREFIX}*"), SAFE_API.into()]);
    Ok(Analysis::of(library, &bare, &crate_dir, toolchain)?.ranking)
}
