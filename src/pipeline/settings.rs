//! What `init` was asked for, as the `[init]` table of `intelligen.toml` keeps it. The keys are its options' names.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml::Table;

use crate::capture::{self, Consumers};
use crate::config::{Config, suggestion};
use crate::plan::Selection;
use crate::project::Project;

/// Giving one of a pair drops the other.
const RIVALS: [[&str; 2]; 4] = [
    ["top", "all"],
    ["build-cmd", "configure-arg"],
    ["consumer", "no-consumers"],
    ["port", "lazy"],
];
/// They are kept as paths from the library's folder.
const PATHS: [&str; 4] = ["header", "consumer", "seeds", "port"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Settings {
    #[serde(flatten)]
    pub capture: capture::Options,
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(flatten)]
    pub consumers: Consumers,
    pub seeds: Vec<PathBuf>,
    pub no_seeds: bool,
    pub port: Option<PathBuf>,
    pub port_features: Vec<String>,
}

impl Settings {
    pub fn kept(project: &Project) -> Result<Self> {
        Ok(merged(&Config::load(project)?, Table::new(), &project.dir)?.try_into()?)
    }
}

/// The members of `options` that are not empty or false.
pub fn those_given(options: &impl Serialize) -> Result<Table> {
    let mut members: serde_json::Map<_, _> =
        serde_json::from_value(serde_json::to_value(options)?)?;
    members.retain(|_, it| ![Value::Null, false.into(), Value::Array(Vec::new())].contains(it));
    Ok(serde_json::from_value(members.into())?)
}

/// The options in `config`, changed by those `given`. A path among those may start in the current folder.
pub fn merged(config: &Config, mut given: Table, root: &Path) -> Result<Table> {
    let known: serde_json::Map<_, _> =
        serde_json::from_value(serde_json::to_value(Settings::default())?)?;
    let mut options = Table::new();
    for (key, value) in &config.init {
        let alone = Table::from_iter([(key.to_string(), value.clone())]);
        if !known.contains_key(key.as_ref()) {
            let hint = suggestion(key.as_ref(), known.keys().map(String::as_str));
            bail!(config.error(key.span(), &format!("`init` has no option `{key}`{hint}")));
        } else if let Err(error) = alone.clone().try_into::<Settings>() {
            bail!(config.error(key.span(), error.message()));
        }
        options.extend(alone);
    }
    for pair in RIVALS.iter().filter(|pair| pair.iter().any(|it| given.contains_key(*it))) {
        options.retain(|key, _| !pair.contains(&key));
    }
    let lists = given.iter_mut().filter(|(key, _)| PATHS.contains(&key.as_str()));
    let paths = lists.flat_map(|(_, it)| match it {
        toml::Value::Array(all) => all.as_mut_slice(),
        one => std::slice::from_mut(one),
    });
    for value in paths {
        let path = PathBuf::from(value.as_str().unwrap_or_default());
        let found = root.join(&path).canonicalize().or_else(|_| path.canonicalize()).ok();
        let is_portable = |it: &PathBuf| {
            !it.starts_with("/usr") && (path.is_absolute() || !root.join(&path).exists())
        };
        if let Some(relative) =
            found.filter(is_portable).and_then(|it| pathdiff::diff_paths(it, root))
        {
            *value = relative.to_string_lossy().as_ref().into();
        }
    }
    options.extend(given);
    Ok(options)
}
