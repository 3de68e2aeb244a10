//! Puts a generation on disk, carrying the user's edits and corpora over.

use std::path::Path;

use anyhow::Result;
use fs_err as fs;

use super::analysis::Generation;
use super::ledger::Ledger;
use super::{inputs, manifest};
use crate::api::cxx;
use crate::build_support::harnesses;
use crate::emit::{self, BRIDGE};
use crate::project::{GENERATED, Project};
use crate::scaffold;
use crate::store::{self, write_atomically};

/// Cargo's marker for a workspace with no members.
const PARENT_MANIFEST: &str = "# `cargo fuzz` looks for its crate beside a manifest. This one is here for nothing else.\n[workspace]\nresolver = \"2\"\n";

/// `generated` holds what the library's build has generated. With `has_history`, the corpora are
/// older than this command, and what is changed in them is kept and reported.
pub fn install(
    project: &Project,
    ledger: &Ledger,
    Generation { model, files, .. }: &Generation,
    generated: &Path,
    has_history: bool,
) -> Result<()> {
    let added = manifest::unlisted(project, ledger.users_files("fuzz_targets"));
    let names =
        Vec::from_iter(model.c_targets().map(|it| &it.name).chain(&added).map(String::as_str));
    let mut files = files.clone();
    let bridge = model.api.cxx.as_ref().and(cxx::unit(&model.library, &project.dir.join(BRIDGE)));
    files.extend(scaffold::files(&model.library, &project.dir, &names, &model.own, bridge)?);
    for (path, _) in store::files_in(generated) {
        files.insert(Path::new(GENERATED).join(path.strip_prefix(generated)?), fs::read(&path)?);
    }
    let names_there = || {
        let binaries = harnesses::binaries(&project.dir).unwrap_or_default();
        Vec::from_iter(binaries.into_iter().map(|it| it.name))
    };
    let before = names_there();
    ledger.write(&files)?;
    let after = names_there();
    let outdated = |name: &String| {
        let file = emit::target_file(name);
        Some((name.clone(), ledger.outdated(&file, files.get(&file))?))
    };
    inputs::migrate(project, model, &after.iter().filter_map(outdated).collect(), has_history)?;
    let mut gone = before.iter().filter(|it| !after.contains(it));
    gone.try_for_each(|it| inputs::hand_over(project, model, it, &before))
}

/// Lets plain `cargo fuzz` find the crate in a library that has no manifest of its own.
pub fn add_parent_manifest(project: &Project, root: &Path) -> Result<()> {
    let manifest = root.join("Cargo.toml");
    match project.dir.parent() == Some(root) && !manifest.exists() {
        true => write_atomically(&manifest, PARENT_MANIFEST.as_bytes()),
        false => Ok(()),
    }
}
