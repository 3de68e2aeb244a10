//! Finds the crate that offers a safe API over the one that builds the C.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use cargo_metadata::{Package, Target};
use toml::Table;

use super::build::Outcome;
use super::select::{Crate, Selection, folder, metadata};
use crate::capture::Wrapper;

/// The package at `dir`, or else the member of its workspace that depends on `builder`. A `-sys` crate is none.
pub fn find(
    dir: &Path,
    selection: &Selection,
    builder: &Crate,
    built: &Outcome,
) -> Result<Option<Wrapper>> {
    let members = metadata(dir, &["--no-deps".into()])?;
    let is_wrapper = |it: &&Package| {
        rust_library(it).is_some() && !["-sys", "_sys"].iter().any(|end| it.name.ends_with(end))
    };
    let uses_builder = |it: &&Package| {
        dir == members.workspace_root
            && (it.name == builder.name()
                || it.dependencies.iter().any(|on| on.name == builder.name()))
    };
    let candidates = || members.packages.iter().filter(is_wrapper);
    let Some(package) =
        candidates().find(|it| folder(it) == dir).or_else(|| candidates().find(uses_builder))
    else {
        return Ok(None);
    };
    let name = rust_library(package).map_or(String::new(), |it| it.name.replace('-', "_"));
    let own = format!("{}/", package.name);
    let given = selection
        .features
        .iter()
        .flat_map(|it| it.split_whitespace())
        .map(|it| it.strip_prefix(&own).unwrap_or(it));
    let default = (!selection.no_default_features).then_some("default");
    let mut features = BTreeSet::from_iter(
        given.chain(default).filter(|it| package.features.contains_key(*it)).map(String::from),
    );
    let mut dependencies = Table::new();
    if package.manifest_path == builder.package.manifest_path {
        features.extend(built.features.clone());
    } else {
        dependencies.extend(
            dependency(&builder.package, &built.features)
                .map(|it| ("intelligen-library".into(), it.into())),
        );
    }
    dependencies.extend(dependency(package, &features).map(|it| (name.clone(), it.into())));
    Ok(Some(Wrapper {
        package: format!("{}@{}", package.name, package.version),
        name,
        root: folder(package).into(),
        workspace: members.workspace_root.clone().into(),
        dependencies,
        variables: built.variables.clone(),
    }))
}

/// The target that other crates can link.
pub fn rust_library(package: &Package) -> Option<&Target> {
    package.targets.iter().find(|it| it.is_lib() || it.is_rlib())
}

/// `None` if it comes from git or a registry of the user's, and so keeps the features that its dependents give it.
fn dependency(package: &Package, features: &BTreeSet<String>) -> Option<Table> {
    let (name, features) = (package.name.as_str(), Vec::from_iter(features.iter().cloned()));
    let mut table = toml::toml! {
        package = name
        default-features = false
        features = features
    };
    match &package.source {
        None => table.insert("path".into(), folder(package).to_string_lossy().as_ref().into()),
        Some(source) if source.is_crates_io() => {
            table.insert("version".into(), format!("={}", package.version).into())
        }
        Some(_) => return None,
    };
    Some(table)
}
