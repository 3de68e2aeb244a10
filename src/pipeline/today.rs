//! Commands that change no tracked file must still build the library as it is now, not with the committed flags and generated files.

use std::path::Path;

use anyhow::{Result, anyhow};

use super::Pipeline;
use crate::build_support::recipe::Recipe;
use crate::project::{GENERATED, Model};
use crate::store;

impl Pipeline<'_> {
    /// Where the last capture differs from what is committed, leaves a recipe for it, and gives the model that goes with that.
    pub(super) fn as_of_today(&self, model: Model) -> Result<Model> {
        let (project, library) = (self.project, &model.library);
        let Ok(committed) = project.recipe() else { return Ok(model) };
        let today = Recipe {
            units: library.units.clone(),
            header_flags: library.header_flags.clone(),
            link_flags: library.link_flags.clone(),
            ..committed.clone()
        };
        let [old, new] = [project.dir.clone(), project.work_dir()].map(|it| it.join(GENERATED));
        let is_committed = |file: &Path| {
            let twin = file.strip_prefix(&new).map(|it| std::fs::read(old.join(it)).ok());
            twin == Ok(std::fs::read(file).ok())
        };
        if today == committed && store::files_in(&new).iter().all(|it| is_committed(&it.0)) {
            return Ok(model);
        }
        let text = today.render(&project.dir, &today.library).map_err(|error| anyhow!(error))?;
        let moved = format!("@crate/{}", new.strip_prefix(&project.dir)?.display());
        let text = text.replace(&format!("@crate/{GENERATED}"), &moved);
        store::write_atomically(&project.todays_recipe(), text.as_bytes())?;
        store::relocated(&model, &old, &new)
    }
}
