//! Gets a Rust port of the library ready to be compared with it.

use std::path::Path;

use anyhow::{Context, Result};

use super::Settings;
use crate::api::Api;
use crate::builder::port;
use crate::capture::cargo;
use crate::project::{Port, Project};
use crate::toolchain::Toolchain;

pub fn prepare(
    project: &Project,
    home: &Path,
    api: &Api,
    settings: &Settings,
    toolchain: &Toolchain,
) -> Result<Option<Port>> {
    let Some(dir) = settings.port.as_ref().map(|it| home.join(it)) else {
        return Ok(None);
    };
    let dir = dir.canonicalize().with_context(|| {
        format!("cannot open the port in {}; give its crate's folder with --port", dir.display())
    })?;
    let it = cargo::package_at(&dir, &settings.port_features)?;
    let functions = || api.functions.iter().filter(|it| it.has_symbol_in_c());
    let exported = port::prepare(
        project,
        &it,
        &functions().map(|it| it.symbol.as_str()).collect(),
        toolchain,
    )?;
    let missing = functions().filter(|it| !exported.contains(&it.symbol)).map(|it| it.name.clone());
    Ok(Some(Port { name: it.name().into(), exported: exported.len(), missing: missing.collect() }))
}
