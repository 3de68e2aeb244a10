//! Has cargo build one crate, out of its tree and with its own copy of the C.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cargo_metadata::{BuildScript, Message};
use toml::{Table, Value};

use super::select::{Crate, cargo, host};
use crate::capture::tree::{files_below, has_extension, stem, text};
use crate::console;
use crate::process::{Command, tail};

pub struct Outcome {
    pub out_dir: PathBuf,
    pub features: BTreeSet<String>,
    /// Those that had to be set to 1.
    pub variables: BTreeSet<String>,
    pub link_arguments: Vec<String>,
    /// What the crate's own script has cargo link.
    linked: Vec<String>,
    /// What that script announces with `cargo:include`.
    announced: Option<String>,
}

/// Cargo gives a script's metadata only to the scripts of its dependents, so ours passes it on as this variable.
const ANNOUNCED: &str = "INTELLIGEN_ANNOUNCED";

/// Builds it as the user does, and again with its switches for vendoring if that compiled no library.
pub fn vendored(it: &Crate, scratch: &Path, watch: &dyn Fn(Command) -> Command) -> Result<Outcome> {
    let outcome = build(it, &it.features, scratch, watch)?;
    if outcome.archives().next().is_some() {
        return Ok(outcome);
    }
    let variables = it.vendoring_variables()?;
    let features: BTreeSet<String> =
        it.features.iter().cloned().chain(it.vendoring_features()).collect();
    let with_variables =
        |cargo| variables.iter().fold(watch(cargo), |cargo, name| cargo.env(name, "1"));
    console::note(format!(
        "{} compiles no C as it is set up; asking it for its own copy",
        it.name()
    ));
    // A script need not tell cargo which variables it reads.
    on_dependent(it, "clean", scratch)?.args(["--package", it.name()]).read()?;
    let outcome = build(it, &features, scratch, &with_variables);
    let advice = || {
        let known = Vec::from_iter(it.package.features.keys().map(String::as_str)).join(", ");
        format!(
            "{} compiles no C of its own, and a system copy cannot be instrumented or checked. \
             Turn on the feature (--features; it has: {known}) or set the variable with which it builds the C",
            it.name()
        )
    };
    Some(Outcome { variables, ..outcome.with_context(advice)? })
        .filter(|it| it.archives().next().is_some())
        .with_context(advice)
}

/// In the user's folder, so that their cargo configuration and toolchain apply. All that it writes stays in `scratch`.
fn on_dependent(it: &Crate, subcommand: &str, scratch: &Path) -> Result<Command> {
    Ok(cargo()
        .dir(&it.workspace)
        .args([subcommand, "--color=never", "--target", &host(&it.workspace)?, "--manifest-path"])
        .arg(scratch.join("dependent/Cargo.toml"))
        .arg("--target-dir")
        .arg(scratch.join("target"))
        .env("CARGO_BUILD_BUILD_DIR", scratch.join("target")))
}

fn build(
    it: &Crate,
    features: &BTreeSet<String>,
    scratch: &Path,
    watch: &dyn Fn(Command) -> Command,
) -> Result<Outcome> {
    write_dependent(it, features, &scratch.join("dependent"))?;
    let host = host(&it.workspace)?;
    let overrides = ["CC", "CXX"].into_iter().flat_map(|it| compiler_overrides(it, &host));
    let output = watch(overrides.fold(on_dependent(it, "build", scratch)?, Command::env_remove))
        .arg("--message-format=json-render-diagnostics")
        .args(["--config", r#"build.rustflags=["--cap-lints=allow"]"#])
        .output()?;
    if !output.status.success() {
        bail!(
            "{} does not build; fix that first\n{}",
            it.name(),
            tail(&String::from_utf8_lossy(&output.stderr))
        );
    }

    let (mut id, mut scripts) = (None, Vec::new());
    for message in Message::parse_stream(&output.stdout[..]).flatten() {
        match message {
            Message::CompilerArtifact(built) if built.manifest_path == it.package.manifest_path => {
                id = Some(built.package_id)
            }
            // The others are for build dependencies.
            Message::BuildScriptExecuted(script)
                if script.out_dir.starts_with(scratch.join("target").join(&host)) =>
            {
                scripts.push(script)
            }
            _ => {}
        }
    }
    let own = scripts.iter().find(|script| Some(&script.package_id) == id.as_ref());
    let own =
        own.with_context(|| format!("{} has no build script, so it compiles no C", it.name()))?;
    let search = |script: &BuildScript| {
        let dirs = script.linked_paths.iter().map(|dir| without_kind(dir.as_str()));
        Vec::from_iter(dirs.map(|dir| format!("-L{dir}")))
    };
    let links = scripts.iter().flat_map(libraries).map(|name| format!("-l{name}"));
    Ok(Outcome {
        out_dir: own.out_dir.clone().into(),
        features: features.clone(),
        variables: BTreeSet::new(),
        link_arguments: scripts.iter().flat_map(search).chain(links).collect(),
        linked: libraries(own),
        announced: (scripts.iter().flat_map(|script| &script.env))
            .find_map(|(name, value)| (name == ANNOUNCED).then(|| value.clone())),
    })
}

fn libraries(script: &BuildScript) -> Vec<String> {
    script.linked_libs.iter().map(|name| without_kind(name.as_str()).into()).collect()
}

/// Cargo writes `static=foo` and `native=/a/folder`.
fn without_kind(setting: &str) -> &str {
    let parts = setting.split_once('=').filter(|(kind, _)| !kind.contains('/'));
    parts.map_or(setting, |(_, rest)| rest)
}

/// That of a package `name`, in `lib.rs`, that depends on the crate alone and calls it `subject`. Only a dependent
/// can choose the features of a crate outside the workspace, and this way nothing is written among the user's files.
pub fn dependent_manifest(name: &str, it: &Crate, features: &BTreeSet<String>) -> Table {
    let (package, path) = (it.name(), it.dir().to_string_lossy().into_owned());
    let features = Vec::from_iter(features.iter().cloned());
    let mut manifest = toml::toml! {
        [package]
        name = name
        version = "0.0.0"
        edition = "2021"
        [lib]
        path = "lib.rs"
        [workspace]
        [profile.dev]
        debug = false
        [profile.release]
        debug = "line-tables-only"
        [dependencies.subject]
        package = package
        path = path
        default-features = false
        features = features
    };
    manifest.extend(patches(&it.workspace).map(|patches| ("patch".to_owned(), patches)));
    manifest
}

fn write_dependent(it: &Crate, features: &BTreeSet<String>, dir: &Path) -> Result<()> {
    let manifest = dependent_manifest("intelligen-dependent", it, features);
    fs::create_dir_all(dir)?;
    fs::write(dir.join("lib.rs"), "")?;
    fs::write(dir.join("Cargo.toml"), manifest.to_string())?;
    if let Ok(versions) = fs::read(it.workspace.join("Cargo.lock")) {
        fs::write(dir.join("Cargo.lock"), versions)?;
    }
    if let Some(links) = &it.package.links {
        let variable = format!("DEP_{}_INCLUDE", links.to_uppercase().replace('-', "_"));
        let pass_on = format!(r#"println!("cargo:rustc-env={ANNOUNCED}={{dirs}}")"#);
        let script = format!(
            "fn main() {{ if let Ok(dirs) = std::env::var({variable:?}) {{ {pass_on} }} }}"
        );
        fs::write(dir.join("build.rs"), script)?;
    }
    Ok(())
}

/// The workspace's `[patch]`, valid from any folder.
pub fn patches(workspace: &Path) -> Option<Value> {
    let mut patches = text(&workspace.join("Cargo.toml")).parse::<Table>().ok()?.remove("patch")?;
    for (_, registry) in patches.as_table_mut()? {
        for (_, patch) in registry.as_table_mut()? {
            if let Some(Value::String(path)) = patch.get_mut("path") {
                *path = workspace.join(&path).to_string_lossy().into_owned();
            }
        }
    }
    Some(patches)
}

impl Outcome {
    fn archives(&self) -> impl Iterator<Item = PathBuf> {
        files_below(&self.out_dir).into_iter().filter(|file| has_extension(file, "a"))
    }

    /// Those that the script both made and links.
    pub fn own_libraries(&self) -> Vec<String> {
        let made: Vec<String> = self.archives().map(|archive| stem(&archive)).collect();
        self.linked.iter().filter(|name| made.contains(&format!("lib{name}"))).cloned().collect()
    }

    /// What it announces with `cargo:include`, or else the usual place.
    pub fn include_dirs(&self) -> Vec<PathBuf> {
        match &self.announced {
            Some(list) => list
                .split([';', ',', ':'])
                .map(PathBuf::from)
                .filter(|dir| dir.is_absolute())
                .collect(),
            None => vec![self.out_dir.join("include")],
        }
    }
}

/// The variables that the cc crate reads before `CC` or `CXX`, in its order.
pub fn compiler_overrides(variable: &str, host: &str) -> [String; 3] {
    let plain = host.replace('-', "_");
    [format!("{variable}_{host}"), format!("{variable}_{plain}"), format!("HOST_{variable}")]
}
