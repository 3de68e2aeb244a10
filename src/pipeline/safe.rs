//! Adds the harness of a wrapper's safe API to a generation.

use anyhow::Result;

use super::analysis::Generation;
use crate::builder::safe::Workspace;
use crate::capture::{self, BuildSystem, Library, Wrapper};
use crate::project::{Project, SAFE_API, Target, TargetKind};
use crate::safe::{self, Harness};
use crate::toolchain::Toolchain;
use crate::{emit, store};

/// rustc is asked again only if the crate's API or this tool has changed.
pub fn harness(
    project: &Project,
    library: &Library,
    wrapper: &Wrapper,
    toolchain: &Toolchain,
) -> Result<Option<Harness>> {
    let workspace = Workspace::write(project, wrapper, toolchain)?;
    if let BuildSystem::Cargo(builder) = &library.build_system {
        workspace.follow_c(builder, &capture::stamp_of_c(&library.root)?)?;
    }
    let json = workspace.documentation()?;
    let key = capture::stamp(&store::digest(&json), [toolchain.wrapper.clone()].into_iter());
    let file = project.work_dir().join("safe-api.json");
    let (known, mut harness): (String, Option<Harness>) = store::load_cache(&file);
    if known != key {
        harness = safe::harness(
            &json,
            &wrapper.name,
            &|name| workspace.documentation_of(name),
            &|source| workspace.check(source),
        )?;
        store::save(&file, &(key, &harness))?;
    }
    Ok(harness)
}

pub fn add(Generation { model, files, .. }: &mut Generation, harness: &Harness) {
    let called = harness.api.functions.iter().filter(|it| it.is_declared && !it.steps.is_empty());
    model.targets.push(Target {
        name: SAFE_API.into(),
        kind: TargetKind::Safe,
        calls: called.map(|it| it.name.clone()).collect(),
        leak_gap: Some("safe Rust may leak, so they are not looked for".into()),
    });
    model.skipped.extend(harness.skipped.iter().cloned());
    model.safe_api = Some(harness.api.clone());
    super::own::share_dictionary(model, files, SAFE_API);
    files.insert(emit::target_file(SAFE_API), harness.source.clone().into());
}
