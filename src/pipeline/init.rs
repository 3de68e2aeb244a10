//! `init`: makes a crate or renews it, and tries its harnesses.

use std::path::Path;

use anyhow::{Context, Result, bail};
use fs_err as fs;

use super::stamps::Stamps;
use super::{Pipeline, install, samples};
use crate::build_support::harnesses;
use crate::builder::{self, Variant};
use crate::campaign::Shortfall;
use crate::project::{Model, Project, REGRESSION};
use crate::toolchain::Toolchain;
use crate::{console, regression, store, triage};

#[derive(Default)]
pub struct Request {
    /// As in `intelligen.toml`, whose options stay unless they are given again.
    pub options: toml::Table,
    /// Forget the lessons and the last trial, and capture again.
    pub is_fresh: bool,
    /// Stop once the harnesses are built.
    pub skips_trial: bool,
}

/// If it fails before the harnesses are built, a new crate is removed again.
pub fn init(
    root: &Path,
    project: &Project,
    request: Request,
    toolchain: &Toolchain,
) -> Result<Model> {
    if !project.exists() && !project.is_vacant() {
        bail!(
            "{} is not empty, and `cargo intelligen init` did not make it; choose another folder with --fuzz-dir",
            project.dir.display()
        );
    }
    let (was_there, is_new) = (project.dir.exists(), !project.exists());
    fs::create_dir_all(project.state_dir()).with_context(|| {
        format!("cannot create {}; choose another folder with --fuzz-dir", project.dir.display())
    })?;
    let project = &Project { dir: project.dir.canonicalize()? };
    let _lock = project.lock()?;
    let made = Pipeline::with(root, project, request.options.clone(), toolchain)
        .and_then(|it| renew(&it, &request));
    if made.is_err() && is_new && !builder::has_built(project) {
        // The error that matters is the one being returned.
        let _ = fs::remove_dir_all(&project.dir)
            .and_then(|()| if was_there { fs::create_dir(&project.dir) } else { Ok(()) });
    }
    made
}

fn renew(pipeline: &Pipeline, request: &Request) -> Result<Model> {
    let Pipeline { project, toolchain, root, .. } = pipeline;
    // The first trial that ends leaves this folder, which a clone has too.
    let has_had_trial = project.dir.join(REGRESSION).exists();
    let mut settled = harnesses::binaries(&project.dir).unwrap_or_default();
    settled.retain(|it| has_had_trial || !store::files_in(&project.corpus(&it.name)).is_empty());
    let mut dropped = pipeline.dropped()?;
    dropped.retain(|it| !pipeline.settings.selection.insists_on(&it.name));
    if request.is_fresh {
        triage::forget_lessons(project)?;
        Stamps::update(project, |it| *it = Stamps::default())?;
        (dropped, settled) = Default::default();
    }
    for folder in pipeline.settings.seeds.iter().map(|it| root.join(it)) {
        samples::Seeds::in_folder(&folder)?;
    }
    let library = pipeline.library(true)?;
    pipeline.build_with(None)?;
    let stamps = Stamps::load(project);
    if let Some(model) = pipeline.cached(true)?.filter(|_| stamps.tried == stamps.model) {
        console::status("Fresh", format!("{}: nothing has changed", model.library.name));
        builder::build(project, Variant::Address, toolchain)?;
        pipeline.add_kept_seeds(&model)?;
        return Ok(model);
    }
    let writer = pipeline.writer(library)?;
    let generation = writer.write(dropped)?;
    Shortfall::forget(project)?;
    console::status("Compiling", "the library and its harnesses");
    builder::build(project, Variant::Address, toolchain)?;
    install::add_parent_manifest(project, root)?;
    pipeline.add_kept_seeds(&generation.model)?;
    if request.skips_trial {
        return Ok(generation.model);
    }
    if !pipeline.settings.no_seeds {
        let count = samples::seed(project, root, &generation.model.targets, generation.seeds)?;
        if count > 0 {
            console::status(
                "Seeding",
                format!("with {} from the library's tree", console::count(count, "sample")),
            );
        }
    }
    let model =
        writer.try_out(generation.model, &Vec::from_iter(settled.into_iter().map(|it| it.name)))?;
    // Later ones are for `run` to change, so that a new function stays a small change.
    if !has_had_trial {
        regression::update(project, &model, Variant::Address)?;
    }
    Stamps::update(project, |it| it.tried = it.model.clone())?;
    Ok(model)
}
