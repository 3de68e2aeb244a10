//! Puts a generation on disk, carrying the user's edits and corpora over.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::analysis::Generation;
use super::ledger::Ledger;
use crate::build_support::image::INTERFACE;
use crate::input::{Encodings, Migration};
use crate::project::{Model, Project};
use crate::scaffold;
use crate::store::Files;
use crate::store::{self, write_atomically};
use crate::toolchain::Toolchain;
use crate::{config, console, emit, export};

pub const GENERATED: &str = "generated";

const CONFIG: &str = r#"# Your corrections to the inferred contracts, and the findings that you accept.
# `cargo intelligen explain FUNCTION` shows a contract. This file is never overwritten.
version = 1

# [functions.decode]
# destructor = "image_free"
# parameters.size = { role = "length", of = "data" }
# parameters.depth = { values = [8, 16] }

# [[accepted]]
# id = "0123abcd"
# reason = "Documented: the caller must check the size first."

# [[real]]
# id = "4567cdef"
# reason = "A null name is allowed."
"#;

/// Cargo's marker for a workspace with no members.
const PARENT_MANIFEST: &str = "# `cargo fuzz` looks for its crate beside a manifest. This one is here for nothing else.\n[workspace]\nresolver = \"2\"\n";

/// With `has_history`, the corpora are older than this command, and what is changed in them is kept and reported.
pub fn install(
    project: &Project,
    generation: Generation,
    has_history: bool,
    toolchain: &Toolchain,
) -> Result<Model> {
    let Generation { model, mut files, encodings, .. } = generation;
    let ledger = Ledger::open(project)?;
    add_generated_sources(&model.library.generated, &mut files)?;
    let checks = export::interface_checks(&model.library, &model.api, &model.targets, toolchain)?;
    files.insert(INTERFACE.into(), checks.into_bytes());
    let mut model =
        store::relocated(&model, &[(&model.library.generated, &project.dir.join(GENERATED))])?;
    // A harness that the user has changed is theirs, even if we would no longer make it.
    let earlier = if project.model_file().exists() { project.model()?.targets } else { Vec::new() };
    for target in
        earlier.into_iter().filter(|target| ledger.is_edited(&emit::target_file(&target.name)))
    {
        if !model.targets.iter().any(|planned| planned.name == target.name) {
            model.targets.push(target);
        }
    }
    files.extend(scaffold::files(&model.library, &project.dir, &model.targets)?);
    fs::create_dir_all(project.dir.join(GENERATED))
        .with_context(|| format!("cannot write in {}", project.dir.display()))?;
    ledger.write(&files)?;
    create(&project.dir.join(config::FILE_NAME), CONFIG)?;
    migrate_corpora(project, &encodings, has_history)?;
    store::save(&project.model_file(), &model)?;
    Ok(model)
}

/// Lets plain `cargo fuzz` find the crate in a library that has no manifest of its own.
pub fn add_parent_manifest(project: &Project, root: &Path) -> Result<()> {
    match project.dir.parent() {
        Some(parent) if parent == root => create(&parent.join("Cargo.toml"), PARENT_MANIFEST),
        _ => Ok(()),
    }
}

fn create(path: &Path, text: &str) -> Result<()> {
    if path.exists() { Ok(()) } else { write_atomically(path, text.as_bytes()) }
}

fn add_generated_sources(dir: &Path, files: &mut Files) -> Result<()> {
    for entry in WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        let content = fs::read(entry.path())
            .with_context(|| format!("cannot read {}", entry.path().display()))?;
        files.insert(Path::new(GENERATED).join(entry.path().strip_prefix(dir)?), content);
    }
    Ok(())
}

fn migrate_corpora(project: &Project, encodings: &Encodings, has_history: bool) -> Result<()> {
    let record = project.state_dir().join("encodings.json");
    let mut known: Encodings = store::load(&record)?.unwrap_or_default();
    if let Some(migration) = Migration::between(&known, encodings) {
        let (corpora, aside, mut count) =
            (project.dir.join("corpus"), project.dir.join("corpus-originals"), 0);
        for entry in
            WalkDir::new(&corpora).into_iter().flatten().filter(|entry| entry.file_type().is_file())
        {
            let old = fs::read(entry.path())
                .with_context(|| format!("cannot read {}", entry.path().display()))?;
            let Some(new) = migration.apply(&old).filter(|new| *new != old) else { continue };
            let original = aside.join(entry.path().strip_prefix(&corpora)?);
            if has_history && !original.exists() {
                write_atomically(&original, &old)?;
            }
            write_atomically(entry.path(), &new)?;
            count += 1;
        }
        if has_history && count > 0 {
            console::status(
                "Migrated",
                format!(
                    "{} to changed harnesses; the originals are in {}",
                    console::count(count, "corpus input"),
                    aside.display()
                ),
            );
        }
    }
    // A function that is left out now may come back, and its calls are still in the corpora.
    known.extend(encodings.clone());
    store::save(&record, &known)
}
