//! The parts of a fuzz crate that do not depend on the library's API: manifest, build script, recipe and shims.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use include_dir::{Dir, DirEntry, include_dir};

use crate::build_support::recipe::{self, Recipe};
use crate::capture::{Bindings, Library, Unit};
use crate::emit::DEPENDENCY;
use crate::pattern::pattern;
use crate::project::Project;
use crate::store::{self, Files};

static TEMPLATE: Dir = include_dir!("$CARGO_MANIFEST_DIR/harness-template");
static SHIMS: [(&str, Dir); 3] = [
    ("shims/build", include_dir!("$CARGO_MANIFEST_DIR/shims/build")),
    ("shims/runtime", include_dir!("$CARGO_MANIFEST_DIR/shims/runtime")),
    ("shims/shared", include_dir!("$CARGO_MANIFEST_DIR/shims/shared")),
];
/// Each of these is compiled by itself too.
const STANDALONE: [&str; 3] =
    ["shims/build/src/image/record.rs", "shims/runtime/c/own.c", "shims/runtime/c/edge.c"];

/// `crate_dir` is where the crate will finally be.
pub fn files(
    library: &Library,
    crate_dir: &Path,
    targets: &[&str],
    own: &[(String, Unit)],
    bridge: Option<Unit>,
) -> Result<Files> {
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
    for name in BTreeSet::from_iter(targets) {
        let path = toml::Value::from(format!("fuzz_targets/{name}.rs"));
        let name = toml::Value::from(*name);
        manifest.extend(format!("\n[[bin]]\nname = {name}\npath = {path}\ntest = false\ndoc = false\nbench = false\n").bytes());
    }
    let lock = files.entry("Cargo.lock".into()).or_default();
    *lock = sort_lock_file(&String::from_utf8_lossy(lock)).into_bytes();

    let dependent = library.dependent.as_ref().and_then(|it| pathdiff::diff_paths(it, crate_dir));
    let recipe = Recipe { own: own.to_vec(), bridge, dependent, ..recipe_for(library) }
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

/// Whether the crate's runtime is this tool's own, which it must be for the two to understand each other.
pub fn has_our_shims(project: &Project) -> bool {
    let plain = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace('\r', "");
    shims().iter().all(|(path, ours)| {
        std::fs::read(project.dir.join(path)).is_ok_and(|it| plain(&it) == plain(ours))
    })
}

/// As few files as there can be, since they are committed and nobody is to review them.
fn shim_sources() -> Files {
    let mut parts = Files::from_iter(SHIMS.iter().flat_map(|(name, dir)| embedded(dir, name)));
    let mut files =
        Files::from_iter(STANDALONE.iter().flat_map(|it| parts.remove_entry(Path::new(it))));
    for (name, _) in &SHIMS {
        let root = Path::new(name).join("src/lib.rs");
        files.insert(root.clone(), with_modules(&parts, &root).into_bytes());
        files.extend(parts.remove_entry(&Path::new(name).join("Cargo.toml")));
    }
    let ending =
        |end: &'static str| parts.iter().filter(move |it| it.0.extension() == Some(end.as_ref()));
    let c =
        String::from_iter(ending("h").chain(ending("c")).map(|it| String::from_utf8_lossy(it.1)));
    files.insert(
        "shims/runtime/c/runtime.c".into(),
        c.replace("#include \"runtime.h\"\n", "").into(),
    );
    files
}

/// The Rust file with its modules written out in it, and without tests.
fn with_modules(parts: &Files, file: &Path) -> String {
    let text = String::from_utf8_lossy(&parts[file]);
    let code = text.split("\n#[cfg(test)]").next().unwrap_or_default();
    let inlined =
        pattern!(r"(?m)^((?:pub )?mod (\w+));$").replace_all(code, |found: &regex::Captures| {
            let forms = [format!("{}.rs", &found[2]), format!("{}/mod.rs", &found[2])];
            let dir = if file.ends_with("lib.rs") || file.ends_with("mod.rs") {
                file.with_file_name("")
            } else {
                file.with_extension("")
            };
            match forms.map(|it| dir.join(it)).iter().find(|it| parts.contains_key(*it)) {
                Some(inner) => format!("{} {{\n{}}}\n", &found[1], with_modules(parts, inner)),
                None => found[0].to_owned(),
            }
        });
    inlined.into_owned()
}

/// Differs whenever the shims or their profiles do, so that one copy's build is never taken for another's.
pub fn shims_version() -> String {
    let sources = shim_sources().into_values().chain(embedded(&TEMPLATE, "").into_values());
    let digest = store::digest(Vec::from_iter(sources.flatten()));
    format!("{}+{}", env!("CARGO_PKG_VERSION"), &digest[..8])
}

/// Files that would mean something to cargo or git in our own repository have `.in` after their name.
fn embedded(dir: &Dir, destination: &str) -> Files {
    let mut files = Files::new();
    for entry in dir.entries() {
        match entry {
            DirEntry::Dir(inner) => files.extend(embedded(inner, destination)),
            DirEntry::File(file) => {
                let path = file.path().to_string_lossy();
                let path = path.trim_end_matches(".in").replace("git", ".git");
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

fn recipe_for(library: &Library) -> Recipe {
    Recipe {
        library: library.root.clone(),
        dependent: None,
        products: library.products.clone(),
        units: library.units.clone(),
        own: Vec::new(),
        bridge: None,
        header_flags: library.header_flags.clone(),
        link_flags: library.link_flags.clone(),
        links_early: library.bindings.is_some(),
    }
}

/// The template's, with no name filled in.
pub fn manifest_and_lock() -> Result<(toml::Table, toml::Table)> {
    let mut files = embedded(&TEMPLATE, "");
    fill(&mut files, "{{shims}}", &shims_version());
    let table = |name| toml::from_slice(&files[Path::new(name)]);
    Ok((table("Cargo.toml")?, table("Cargo.lock")?))
}
