//! The crate's `Cargo.toml`, which we share with the user, and the harnesses that it lists.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fs_err as fs;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use crate::build_support::LAZY_PAYLOAD;
use crate::emit::{self, DEPENDENCY};
use crate::project::{Project, Target, TargetKind};

fn binaries(manifest: &DocumentMut) -> impl Iterator<Item = &Table> {
    manifest.get("bin").and_then(Item::as_array_of_tables).into_iter().flatten()
}

fn text<'a>(table: &'a Table, key: &str) -> &'a str {
    table.get(key).and_then(Item::as_str).unwrap_or_default()
}

/// The user's manifest with our current fuzz targets in it, and without those whose files are `stale`.
pub fn merged(theirs: &[u8], ours: &[u8], stale: &[PathBuf]) -> Result<Vec<u8>> {
    let parse = |bytes| String::from_utf8_lossy(bytes).parse::<DocumentMut>();
    let (mut manifest, ours) = (parse(theirs)?, parse(ours)?);
    let kept = binaries(&manifest).filter(|it| !stale.contains(&text(it, "path").into()));
    let mut all = Vec::from_iter(kept.chain(binaries(&ours)).cloned());
    // In order, so that two branches seldom add theirs at one place.
    all.sort_by(|one, other| text(one, "name").cmp(text(other, "name")));
    all.dedup_by(|one, other| text(one, "name") == text(other, "name"));
    all.iter_mut().for_each(|it| it.set_position(Some(isize::MAX)));
    manifest["bin"] = ArrayOfTables::from_iter(all).into();
    for (key, value) in
        ours["dependencies"].get(DEPENDENCY).and_then(Item::as_table).into_iter().flatten()
    {
        manifest["dependencies"][DEPENDENCY][key] = value.clone();
    }
    let (new, meaning) = (manifest.to_string().into_bytes(), toml::from_slice::<toml::Table>);
    Ok(if meaning(&new)? == meaning(theirs)? { theirs.to_vec() } else { new })
}

/// The harnesses that the crate has: those of the `planned` that are there, then the others.
pub fn targets(project: &Project, planned: &[Target]) -> Result<Vec<Target>> {
    let path = project.dir.join("Cargo.toml");
    let Ok(manifest) = fs::read(&path) else { return Ok(planned.to_vec()) };
    let manifest = String::from_utf8_lossy(&manifest).parse();
    let manifest = manifest
        .with_context(|| format!("{} is not valid; mend it, or delete it", path.display()))?;
    let position = |name: &str| planned.iter().position(|it| it.name == name);
    let target = |binary: &Table| {
        let name = text(binary, "name");
        let source =
            fs::read_to_string(project.dir.join(emit::target_file(name))).unwrap_or_default();
        position(name).map(|it| planned[it].clone()).unwrap_or_else(|| Target {
            name: name.to_owned(),
            kind: if source.contains(LAZY_PAYLOAD) { TargetKind::Lazy } else { TargetKind::Entry },
            calls: Vec::new(),
            leak_gap: None,
        })
    };
    let mut targets = Vec::from_iter(binaries(&manifest).map(target));
    targets.sort_by_key(|it| position(&it.name).unwrap_or(usize::MAX));
    Ok(targets)
}
