//! The parts of a fuzz crate that do not depend on the library's API: manifest, build script, recipe and shims.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use include_dir::{Dir, DirEntry, include_dir};
use sha2::{Digest, Sha256};

use crate::build_support::recipe::{self, Recipe};
use crate::capture::{Bindings, Library};
use crate::emit::DEPENDENCY;
use crate::project::{Target, TargetKind};
use crate::store::Files;

static TEMPLATE: Dir = include_dir!("$CARGO_MANIFEST_DIR/harness-template");
static RUNTIME: Dir = include_dir!("$CARGO_MANIFEST_DIR/shims/runtime");
static BUILD: Dir = include_dir!("$CARGO_MANIFEST_DIR/shims/build");

/// `crate_dir` is where the crate will finally be.
pub fn files(library: &Library, crate_dir: &Path, targets: &[Target]) -> Result<Files> {
    let package = package_name(&library.name);
    let mut files = embedded(&TEMPLATE, "");
    fill(&mut files, "{{package}}", &package);
    fill(&mut files, "{{shims}}", &shims_version());
    let library_from_crate = pathdiff::diff_paths(&library.root, crate_dir)
        .with_context(|| format!("no path leads from {} to the library", crate_dir.display()))?;
    let manifest = files.entry("Cargo.toml".into()).or_default();
    if let Some(Bindings { package, features, .. }) = &library.bindings {
        let (package, path) = (package.as_str(), library_from_crate.to_string_lossy().into_owned());
        let features = Vec::from_iter(features.iter().cloned());
        let source = toml::toml! {
            package = package
            path = path
            default-features = false
            features = features
        };
        manifest.extend(format!("\n[dependencies.{DEPENDENCY}]\n{source}").bytes());
    }
    for Target { name, .. } in targets {
        let path = toml::Value::from(format!("fuzz_targets/{name}.rs"));
        let name = toml::Value::from(name.as_str());
        manifest.extend(format!("\n[[bin]]\nname = {name}\npath = {path}\ntest = false\ndoc = false\nbench = false\n").bytes());
    }
    let lock = files.entry("Cargo.lock".into()).or_default();
    *lock = sort_lock_file(&String::from_utf8_lossy(lock)).into_bytes();

    let recipe = recipe_for(library, targets)
        .render(crate_dir, &library_from_crate)
        .map_err(|error| anyhow!(error))?;
    files.insert(recipe::FILE.into(), recipe.into_bytes());
    files.extend(shims());
    Ok(files)
}

/// The crate's copy of the runtime and the build support.
pub fn shims() -> Files {
    let mut files = shim_sources();
    fill(&mut files, "{{shims}}", &shims_version());
    files
}

fn shim_sources() -> Files {
    embedded(&RUNTIME, "shims/runtime").into_iter().chain(embedded(&BUILD, "shims/build")).collect()
}

/// Differs whenever the shims do, so that cargo never takes one copy's build for another's.
fn shims_version() -> String {
    let digest = shim_sources().values().fold(Sha256::new(), Digest::chain_update).finalize();
    format!("{}+{}", env!("CARGO_PKG_VERSION"), hex::encode(&digest[..4]))
}

/// Files that would mean something to cargo or git in our own repository have `.in` after their name.
fn embedded(dir: &Dir, destination: &str) -> Files {
    let mut files = Files::new();
    for entry in dir.entries() {
        match entry {
            DirEntry::Dir(inner) => files.extend(embedded(inner, destination)),
            DirEntry::File(file) => {
                let path = file.path().to_string_lossy();
                let path = path.trim_end_matches(".in").replace("gitignore", ".gitignore");
                files.insert(Path::new(destination).join(path), file.contents().to_vec());
            }
        }
    }
    files
}

fn fill(files: &mut Files, placeholder: &str, value: &str) {
    for content in files.values_mut() {
        *content = String::from_utf8_lossy(content).replace(placeholder, value).into_bytes();
    }
}

/// Puts the packages in cargo's order, by name, or cargo would rewrite the file.
fn sort_lock_file(text: &str) -> String {
    let mut sections: Vec<&str> = text.trim_end().split("\n\n").collect();
    sections[1..].sort_by_key(|section| section.split('"').nth(1));
    sections.join("\n\n") + "\n"
}

fn package_name(library: &str) -> String {
    let name = library
        .to_ascii_lowercase()
        .replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "-");
    let name = name.trim_matches('-');
    let prefix =
        if name.starts_with(|first: char| first.is_ascii_alphabetic()) { "" } else { "lib" };
    format!("{prefix}{name}-fuzz")
}

fn recipe_for(library: &Library, targets: &[Target]) -> Recipe {
    let harnesses = targets.iter().map(|target| recipe::Harness {
        name: target.name.clone(),
        is_lazy: target.kind == TargetKind::Lazy,
    });
    Recipe {
        library: library.root.clone(),
        products: library.products.clone(),
        units: library.units.clone(),
        header_flags: library.header_flags.clone(),
        link_flags: library.link_flags.clone(),
        links_early: library.bindings.is_some(),
        harnesses: harnesses.collect(),
    }
}
