//! Carries stored inputs over to harnesses that have changed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;
use itertools::Itertools;

use crate::edited::Edited;
use crate::input::{Encodings, Migration};
use crate::project::{ENCODINGS, Model, Project, REGRESSION, Ranked, Target, TargetKind};
use crate::store::{self, write_atomically};
use crate::vocabulary::cxx::identifier;
use crate::{console, triage};

const CORPUS: &str = "corpus";

/// The text of each harness that the user has edited and we would now write otherwise, by its name.
pub type Outdated = BTreeMap<String, String>;

/// Rewrites the inputs whose fields are now read differently. With `has_history`, the corpora are
/// older than this command, and what is changed in them is kept and reported.
pub fn migrate(
    project: &Project,
    model: &Model,
    outdated: &Outdated,
    has_history: bool,
) -> Result<()> {
    let inputs_in = |folder| {
        let top = project.dir.join(folder);
        let files = store::files_in(&top).into_iter().map(|it| it.0);
        files.filter_map(move |it| {
            let harness = it.parent()?.strip_prefix(&top).ok()?.iter().next()?;
            Some((harness.to_string_lossy().into_owned(), it))
        })
    };
    let folder = |name, keeps_originals| Folder { project, name, outdated, keeps_originals };
    // A finding's input is committed with those, and so goes by their record.
    let committed = inputs_in(REGRESSION).chain(triage::stored_inputs(project));
    folder(REGRESSION, true).migrate(committed, &model.encodings)?;
    let mut known = folder(CORPUS, has_history).migrate(inputs_in(CORPUS), &model.encodings)?;
    // A function that is left out now may come back, and its calls are still in the corpora.
    known.extend(model.encodings.clone());
    store::save(&project.dir.join(CORPUS).join(ENCODINGS), &known)
}

/// Inputs that share a record of how they are read. It has `HARNESS/FUNCTION` for a call that an edited harness reads its own way.
struct Folder<'a> {
    project: &'a Project,
    name: &'a str,
    outdated: &'a Outdated,
    keeps_originals: bool,
}

impl Folder<'_> {
    /// Each of the `files` comes with its harness. Gives the new record.
    fn migrate(
        &self,
        files: impl Iterator<Item = (String, PathBuf)>,
        new: &Encodings,
    ) -> Result<Encodings> {
        let record = self.project.dir.join(self.name).join(ENCODINGS);
        let known: Encodings = store::load(&record)?.unwrap_or_default();
        let shared = known.iter().filter(|it| !is_a_harnesses(it.0, new));
        let mut renewed =
            Encodings::from_iter(shared.map(|(function, old)| {
                (function.clone(), new.get(function).unwrap_or(old).clone())
            }));
        let mut count = 0;
        for (harness, files) in files.into_group_map() {
            let begun = Edited::begun_in(self.outdated.get(&harness).map_or("", String::as_str));
            let (mut old, mut new) = (known.clone(), new.clone());
            for (function, fields) in &mut new {
                let own = format!("{harness}/{function}");
                let Some(then) = known.get(&own).or(known.get(function)) else { continue };
                old.insert(function.clone(), then.clone());
                if then != fields && begun.names(function) {
                    fields.clone_from(then);
                    renewed.insert(own, then.clone());
                }
            }
            if let Some(migration) = Migration::between(&old, &new) {
                count += self.apply(&migration, &files)?;
            }
        }
        if self.keeps_originals && count > 0 {
            let inputs = console::count(count, &format!("{} input", self.name));
            let aside = self.originals().display().to_string();
            console::status(
                "Migrated",
                format!("{inputs} to changed harnesses; the originals are in {aside}"),
            );
        }
        if renewed != known {
            store::save(&record, &renewed)?;
        }
        Ok(renewed)
    }

    fn originals(&self) -> PathBuf {
        self.project.dir.join("corpus-originals")
    }

    /// Gives the number of files that have changed.
    fn apply(&self, migration: &Migration, files: &[PathBuf]) -> Result<usize> {
        let (dir, mut count) = (&self.project.dir, 0);
        for path in files {
            let old = fs::read(path)?;
            let Some(new) = migration.apply(&old) else { continue };
            let original = self
                .originals()
                .join(path.strip_prefix(dir.join(CORPUS)).or(path.strip_prefix(dir))?);
            if self.keeps_originals && !original.exists() {
                write_atomically(&original, &old)?;
            }
            write_atomically(path, &new)?;
            count += 1;
        }
        Ok(count)
    }
}

fn is_a_harnesses(key: &str, functions: &Encodings) -> bool {
    key.split_once('/').is_some_and(|it| functions.contains_key(it.1))
}

/// Copies the inputs of a harness that is `gone` to the entries that were not there `before`, and may stand for its function.
pub fn hand_over(project: &Project, model: &Model, gone: &str, before: &[String]) -> Result<()> {
    let known: Encodings =
        store::load(&project.dir.join(CORPUS).join(ENCODINGS))?.unwrap_or_default();
    let Some(function) = known.keys().find(|it| identifier(it) == gone) else { return Ok(()) };
    let still_there = model.ranking.iter().find(|it| it.name == *function);
    let is_heir = |it: &&Target| {
        let is_kin = |old: &Ranked| old.callees.contains(&it.name) || it.calls.contains(function);
        it.kind == TargetKind::Entry && !before.contains(&it.name) && still_there.is_none_or(is_kin)
    };
    let heirs = Vec::from_iter(model.targets.iter().filter(is_heir));
    let mut count = 0;
    for folder in [REGRESSION, CORPUS].map(|it| project.dir.join(it)) {
        for (file, _) in store::files_in(&folder.join(gone)) {
            let (name, bytes) = (file.strip_prefix(folder.join(gone))?, fs::read(&file)?);
            for copy in
                heirs.iter().map(|it| folder.join(&it.name).join(name)).filter(|it| !it.exists())
            {
                write_atomically(&copy, &bytes)?;
            }
            count += 1;
        }
    }
    if count > 0 && !heirs.is_empty() {
        let (inputs, heirs) =
            (console::count(count, "input"), heirs.iter().map(|it| &it.name).join(", "));
        console::status(
            "Copied",
            format!("{inputs} of {gone}, which is no longer a harness, to {heirs}"),
        );
    }
    Ok(())
}
