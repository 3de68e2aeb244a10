//! What the last `init` started from, so that the next repeats only the work that is outdated.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Settings;
use super::install::GENERATED;
use super::ledger::Ledger;
use crate::capture::{self, BuildSystem};
use crate::project::{Model, Project};
use crate::store;
use crate::toolchain::Toolchain;

#[derive(Default, Serialize, Deserialize)]
pub struct Stamps {
    /// The tree, and how it was built.
    capture: String,
    /// The other options, and the tool itself. Empty until the trial is over.
    request: String,
}

pub enum Reusable {
    Nothing,
    Capture(Model),
    Everything(Model),
}

/// Among what can be made again, since the stamps hold for one machine only.
fn file(project: &Project) -> PathBuf {
    project.work_dir().join("stamps.json")
}

impl Stamps {
    pub fn take(
        root: &Path,
        project: &Project,
        settings: &Settings,
        toolchain: &Toolchain,
    ) -> Result<Self> {
        let Settings { capture: options, selection, consumers, no_seeds, .. } = settings;
        let request = format!("{:?}", (selection, consumers, no_seeds));
        let files = consumers.given_files().chain([toolchain.wrapper.clone()]);
        Ok(Self {
            capture: capture::fingerprint(root, options, &project.dir, toolchain)?,
            request: capture::stamp(&request, files),
        })
    }

    /// Damaged records only cost the time to do everything again.
    pub fn reusable(&self, project: &Project) -> Reusable {
        let last: Self = store::load(&file(project)).ok().flatten().unwrap_or_default();
        let is_whole = |dir| Ledger::open(project).is_ok_and(|ledger| ledger.is_whole(dir));
        // A build script may take its C from anywhere, and a generated file may have been deleted.
        let is_lasting = |model: &Model| {
            !matches!(model.library.build_system, BuildSystem::Cargo(_)) && is_whole(GENERATED)
        };
        match project.model().ok().filter(|it| last.capture == self.capture && is_lasting(it)) {
            None => Reusable::Nothing,
            Some(model) if last.request == self.request && is_whole("") => {
                Reusable::Everything(model)
            }
            Some(model) => Reusable::Capture(model),
        }
    }

    pub fn forget(project: &Project) -> Result<()> {
        store::save(&file(project), &Self::default())
    }

    pub fn save_capture(&self, project: &Project) -> Result<()> {
        store::save(&file(project), &Self { capture: self.capture.clone(), ..Self::default() })
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        store::save(&file(project), self)
    }
}
