//! What the cached capture and model were made from, so that only outdated work is repeated.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::capture::{self, BuildSystem, Fingerprints, Library};
use crate::project::{CRATE_PARTS, Project};
use crate::store;

/// They hold for one machine only, and losing them only costs time.
#[derive(Default, Serialize, Deserialize)]
pub struct Stamps {
    pub capture: Option<(Fingerprints, Library)>,
    /// As the capture left them.
    pub ingredients: String,
    /// What the captured code needed from outside itself and libc.
    pub foreign: BTreeSet<String>,
    /// The sources as the last command saw them.
    pub code: String,
    /// All that the cached model follows from.
    pub model: String,
    /// The crate's files, if they were written from that model.
    pub files: String,
    /// The model whose harnesses have had their trial.
    pub tried: String,
}

impl Stamps {
    pub fn load(project: &Project) -> Self {
        store::load_cache(&project.work_dir().join("stamps.json"))
    }

    pub fn update(project: &Project, change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut stamps = Self::load(project);
        change(&mut stamps);
        store::save(&project.work_dir().join("stamps.json"), &stamps)
    }
}

/// A build touches the shims and the lock file, so they are left out.
pub fn of_files(project: &Project) -> String {
    let parts = CRATE_PARTS.iter().filter(|it| !["shims", "Cargo.lock"].contains(it));
    let files =
        parts.chain(&["dictionaries"]).flat_map(|it| store::files_in(&project.dir.join(it)));
    capture::stamp("", files.map(|(path, _)| path))
}

/// A crate's manifests count, as they decide its dependencies, in which its C may lie.
pub fn of_ingredients(library: &Library, root: &Path) -> String {
    let locks = root.ancestors().map(|it| it.join("Cargo.lock"));
    let is_crate = matches!(library.build_system, BuildSystem::Cargo(_));
    let manifests = locks.chain([root.join("Cargo.toml")]).filter(|_| is_crate);
    capture::stamp("", manifests.chain(library.ingredients.iter().cloned()))
}
