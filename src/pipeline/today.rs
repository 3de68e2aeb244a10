//! Commands that change no tracked file must still build the library as it is now, not with the committed flags and generated files.

use std::path::Path;

use anyhow::{Result, anyhow};
use fs_err as fs;

use super::Pipeline;
use crate::api::cxx;
use crate::build_support::recipe::{Recipe, Unit};
use crate::project::{GENERATED, Model};
use crate::store;

impl Pipeline<'_> {
    /// Where the last capture differs from what is committed, has the builder follow it, and gives the model that goes with that.
    pub(super) fn as_of_today(&self, model: Model) -> Result<Model> {
        let project = self.project;
        let Ok(committed) = project.recipe() else { return Ok(model) };
        let [old, new] = [project.dir.clone(), project.work_dir()].map(|it| it.join(GENERATED));
        let is_committed = |file: &Path| {
            let twin = file.strip_prefix(&new).map(|it| std::fs::read(old.join(it)).ok());
            twin == Ok(std::fs::read(file).ok())
        };
        let is_same = store::files_in(&new).iter().all(|it| is_committed(&it.0));
        let model = if is_same { model } else { store::relocated(&model, &old, &new)? };
        self.build_with(Some(&renewed(&committed, &model)).filter(|it| **it != committed))?;
        Ok(model)
    }

    /// `None` is the crate's own recipe.
    pub(super) fn build_with(&self, recipe: Option<&Recipe>) -> Result<()> {
        let file = self.project.todays_recipe();
        let text = recipe.map(|it| it.render(&self.project.dir, &it.library));
        match text.transpose().map_err(|error| anyhow!(error))? {
            // Cargo would link again for a newer file.
            text if text == fs::read_to_string(&file).ok() => Ok(()),
            Some(text) => store::write_atomically(&file, text.as_bytes()),
            None => Ok(fs::remove_file(file)?),
        }
    }
}

/// The same harnesses, with the files and flags of `model`.
fn renewed(committed: &Recipe, Model { library, own, .. }: &Model) -> Recipe {
    let is_gone = |name: &String| own.iter().all(|it| it.0 != *name);
    let gone = committed.own.iter().filter(|it| is_gone(&it.0));
    let renew = |bridge: Unit| cxx::unit(library, &bridge.source).unwrap_or(bridge);
    Recipe {
        units: library.units.clone(),
        header_flags: library.header_flags.clone(),
        link_flags: library.link_flags.clone(),
        own: own.iter().chain(gone).cloned().collect(),
        bridge: committed.bridge.clone().map(renew),
        ..committed.clone()
    }
}
