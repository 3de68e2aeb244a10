//! The crate's `Cargo.toml`, which we share with the user, and the harnesses that it lists.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use crate::build_support::harnesses::{self, Binary};
use crate::emit::{self, DEPENDENCY};
use crate::project::{Model, Project, Target, TargetKind};

fn binaries(manifest: &DocumentMut) -> impl Iterator<Item = &Table> {
    manifest.get("bin").and_then(Item::as_array_of_tables).into_iter().flatten()
}

fn text<'a>(table: &'a Table, key: &str) -> &'a str {
    table.get(key).and_then(Item::as_str).unwrap_or_default()
}

/// The user's manifest with our current fuzz targets in it, and without those whose files `is_gone` is true of.
pub fn merged(theirs: &[u8], ours: &[u8], is_gone: impl Fn(&Path) -> bool) -> Result<Vec<u8>> {
    let parse = |bytes| String::from_utf8_lossy(bytes).parse::<DocumentMut>();
    let (mut manifest, ours) = (parse(theirs)?, parse(ours)?);
    let kept = binaries(&manifest).filter(|it| !is_gone(text(it, "path").as_ref()));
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
    for (feature, value) in ours["features"].as_table().into_iter().flatten() {
        manifest["features"][feature].or_insert(value.clone());
    }
    let (new, meaning) = (manifest.to_string().into_bytes(), toml::from_slice::<toml::Table>);
    Ok(if meaning(&new)? == meaning(theirs)? { theirs.to_vec() } else { new })
}

/// The harnesses that the crate has: those of the `model` that are there, then the others.
pub fn targets(project: &Project, model: &Model) -> Result<Vec<Target>> {
    let Ok(binaries) = harnesses::binaries(&project.dir) else { return Ok(model.targets.clone()) };
    let position = |name: &str| model.targets.iter().position(|it| it.name == name);
    let target = |binary: &Binary| {
        let planned = position(&binary.name).map(|it| model.targets[it].clone());
        let kind = match &planned {
            _ if binary.is_own() => TargetKind::Own,
            Some(planned) => planned.kind,
            None if binary.is_lazy() => TargetKind::Lazy,
            None => TargetKind::Entry,
        };
        planned.filter(|it| it.kind == kind).unwrap_or_else(|| Target {
            name: binary.name.clone(),
            kind,
            calls: model.api.functions_named_in(&binary.source),
            leak_gap: None,
        })
    };
    let mut targets = Vec::from_iter(binaries.iter().map(target));
    let is_there = crate::builder::safe::harness_file(project).exists();
    targets
        .extend(model.targets.iter().filter(|it| it.kind == TargetKind::Safe && is_there).cloned());
    targets.sort_by_key(|it| position(&it.name).unwrap_or(usize::MAX));
    Ok(targets)
}

/// The names of the fuzz targets that the user has put in `fuzz_targets` without listing them.
pub fn unlisted(project: &Project, users_files: impl Iterator<Item = PathBuf>) -> Vec<String> {
    let manifest = fs::read_to_string(project.dir.join("Cargo.toml")).unwrap_or_default();
    let name = |file: PathBuf| {
        let name = file.file_stem()?.to_str()?.to_owned();
        let is_target = fs::read_to_string(project.dir.join(&file)).ok()?.contains("fuzz_target!");
        (is_target && file == emit::target_file(&name) && !manifest.contains(file.to_str()?))
            .then_some(name)
    };
    users_files.filter_map(name).collect()
}
