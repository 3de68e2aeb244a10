//! Puts a generation on disk, carrying the user's edits and corpora over.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use super::analysis::Generation;
use super::ledger::Ledger;
use super::manifest;
use crate::api::cxx;
use crate::emit::BRIDGE;
use crate::input::{Encodings, Migration};
use crate::project::{ENCODINGS, GENERATED, Project, REGRESSION};
use crate::store::{self, write_atomically};
use crate::{console, scaffold, triage};

/// Cargo's marker for a workspace with no members.
const PARENT_MANIFEST: &str = "# `cargo fuzz` looks for its crate beside a manifest. This one is here for nothing else.\n[workspace]\nresolver = \"2\"\n";

/// `generated` holds what the library's build has generated. With `has_history`, the corpora are
/// older than this command, and what is changed in them is kept and reported.
pub fn install(
    project: &Project,
    ledger: &Ledger,
    Generation { model, files, own, .. }: &Generation,
    generated: &Path,
    has_history: bool,
) -> Result<()> {
    let added = manifest::unlisted(project, ledger.users_files("fuzz_targets"));
    let names =
        Vec::from_iter(model.c_targets().map(|it| &it.name).chain(&added).map(String::as_str));
    let mut files = files.clone();
    let bridge = model.api.cxx.as_ref().and(cxx::unit(&model.library, &project.dir.join(BRIDGE)));
    files.extend(scaffold::files(&model.library, &project.dir, &names, own, bridge)?);
    for (path, _) in store::files_in(generated) {
        files.insert(Path::new(GENERATED).join(path.strip_prefix(generated)?), fs::read(&path)?);
    }
    ledger.write(&files)?;
    let inputs_in = |folder| store::files_in(&project.dir.join(folder)).into_iter().map(|it| it.0);
    // A finding's input is committed with those, and so goes by their record.
    let committed = inputs_in(REGRESSION).chain(triage::stored_inputs(project));
    migrate(project, REGRESSION, committed, &model.encodings, true)?;
    let mut known = migrate(project, "corpus", inputs_in("corpus"), &model.encodings, has_history)?;
    // A function that is left out now may come back, and its calls are still in the corpora.
    known.extend(model.encodings.clone());
    store::save(&project.dir.join("corpus").join(ENCODINGS), &known)
}

/// Lets plain `cargo fuzz` find the crate in a library that has no manifest of its own.
pub fn add_parent_manifest(project: &Project, root: &Path) -> Result<()> {
    let manifest = root.join("Cargo.toml");
    match project.dir.parent() == Some(root) && !manifest.exists() {
        true => write_atomically(&manifest, PARENT_MANIFEST.as_bytes()),
        false => Ok(()),
    }
}

/// Rewrites the `files` whose fields are now read differently than the record in `folder` says, and gives the new record.
fn migrate(
    project: &Project,
    folder: &str,
    files: impl Iterator<Item = PathBuf>,
    new: &Encodings,
    keeps_originals: bool,
) -> Result<Encodings> {
    let (inputs, aside) = (project.dir.join(folder), project.dir.join("corpus-originals"));
    let mut known: Encodings = store::load(&inputs.join(ENCODINGS))?.unwrap_or_default();
    let Some(migration) = Migration::between(&known, new) else { return Ok(known) };
    let mut count = 0;
    for path in files {
        let old = fs::read(&path)?;
        let Some(new) = migration.apply(&old) else { continue };
        let original = aside.join(
            path.strip_prefix(project.dir.join("corpus")).or(path.strip_prefix(&project.dir))?,
        );
        if keeps_originals && !original.exists() {
            write_atomically(&original, &old)?;
        }
        write_atomically(&path, &new)?;
        count += 1;
    }
    if keeps_originals && count > 0 {
        let inputs = console::count(count, &format!("{folder} input"));
        console::status(
            "Migrated",
            format!("{inputs} to changed harnesses; the originals are in {}", aside.display()),
        );
    }
    known.iter_mut().for_each(|(function, fields)| {
        new.get(function).into_iter().for_each(|it| fields.clone_from(it))
    });
    store::save(&inputs.join(ENCODINGS), &known)?;
    Ok(known)
}
