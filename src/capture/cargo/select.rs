//! Finds the packages that compile C, in a workspace or among its dependencies.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cargo_metadata::{DependencyKind, Metadata, Package, PackageId};
use itertools::Itertools;

use crate::capture::tree::has_extension;
use crate::process::Command;

/// The crates through which build scripts compile C.
const C_BUILDERS: [&str; 4] = ["cc", "cmake", "gcc", "autotools"];
/// How crates usually name the feature that compiles their own copy of the C.
const VENDORING_FEATURES: [&str; 4] = ["static", "vendored", "bundled", "build-from-source"];

/// Which crate to take, where the library is a Rust crate.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Selection {
    pub package: Option<String>,
    pub features: Vec<String>,
    pub no_default_features: bool,
}

/// A package, with the features that it is built with.
pub struct Crate {
    pub package: Package,
    pub features: BTreeSet<String>,
    /// The root of the user's workspace.
    pub workspace: PathBuf,
    /// How many dependencies away from the user's packages it is.
    pub distance: usize,
}

pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// The triple that cargo builds for by default.
pub fn host(dir: &Path) -> Result<String> {
    let version = cargo().arg("-vV").dir(dir).read()?;
    let host = version.lines().find_map(|line| line.strip_prefix("host: "));
    Ok(host.context("`cargo -vV` names no host")?.into())
}

/// At least one crate. `dir` is in a package or a workspace.
pub fn select(dir: &Path, selection: &Selection) -> Result<Vec<Crate>> {
    // Resolving dependencies writes Cargo.lock and may download, so the members are tried first.
    let members = metadata(dir, &["--no-deps".into()])?;
    let nearest = members.packages.iter().filter(|package| dir.starts_with(folder(package)));
    let nearest = nearest.max_by_key(|package| folder(package).as_os_str().len());
    let at_root = dir == members.workspace_root;
    let wanted = |package: &Package| match &selection.package {
        Some(name) => is_named(package, name),
        None => builds_c(package),
    };
    let is_near =
        |package: &Package| at_root || selection.package.is_some() || nearest == Some(package);
    let member = |package: &Package| {
        let mut it = Crate::member(package, selection, members.workspace_root.as_std_path())?;
        let others = members.packages.iter().filter(|other| at_root || nearest == Some(other));
        it.features.extend(others.flat_map(|other| features_given(other, package, selection)));
        Ok(it)
    };
    let chosen = members.packages.iter().filter(|it| is_near(it) && wanted(it));
    let mut crates = match chosen.map(member).collect::<Result<Vec<_>>>() {
        // The features may be those of a member that wraps it.
        Err(_) if members.packages.len() > 1 => Vec::new(),
        crates => crates?,
    };
    if crates.is_empty() {
        crates = dependencies(dir, selection)?;
        crates.retain(|it| wanted(&it.package));
    }
    match &selection.package {
        _ if !crates.is_empty() => Ok(crates),
        Some(name) => bail!(
            "`{name}` is neither in this workspace nor among its dependencies; `cargo tree` lists them"
        ),
        None => bail!(
            "no crate in {} or among its dependencies compiles C; if a feature brings one in, pass --features",
            dir.display()
        ),
    }
}

/// The features of `package` that `dependent` turns on.
fn features_given(dependent: &Package, package: &Package, selection: &Selection) -> Vec<String> {
    let mut on = Vec::from_iter((!selection.no_default_features).then_some("default"));
    let mut next = 0;
    while let Some(feature) = on.get(next) {
        let implied = dependent.features.get(*feature).into_iter().flatten().map(String::as_str);
        on = on.iter().copied().chain(implied).unique().collect();
        next += 1;
    }
    let edges = dependent.dependencies.iter();
    let edges = edges.filter(|it| it.name == *package.name && it.kind == DependencyKind::Normal);
    // One for a certain platform is most often for another.
    let edges = edges.filter(|it| it.target.is_none());
    let given = |edge: &cargo_metadata::Dependency| {
        let name = edge.rename.as_ref().unwrap_or(&edge.name);
        let turns_it_on = |it: &&str| it.trim_start_matches("dep:").split('/').next() == Some(name);
        if edge.optional && !on.iter().any(turns_it_on) {
            return Vec::new();
        }
        let passed = on.iter().filter_map(|it| it.split_once('/'));
        let passed = passed.filter(|it| it.0.trim_end_matches('?') == name);
        [passed.map(|it| it.1.to_owned()).collect(), edge.features.clone()].concat()
    };
    edges.flat_map(given).collect()
}

/// The package whose manifest is in `dir`, whether or not it builds C.
pub fn package_at(dir: &Path, features: &[String]) -> Result<Crate> {
    let members = metadata(dir, &["--no-deps".into()])?;
    let package = members.packages.iter().find(|it| folder(it) == dir);
    let package = package
        .with_context(|| format!("{} holds no package; give the folder of one", dir.display()))?;
    Crate::member(
        package,
        &Selection { features: features.into(), ..Selection::default() },
        members.workspace_root.as_std_path(),
    )
}

/// The packages at `dir` and all that gets linked with them.
pub fn dependencies(dir: &Path, selection: &Selection) -> Result<Vec<Crate>> {
    let mut options = vec![format!("--filter-platform={}", host(dir)?)];
    options.extend(selection.features.iter().map(|feature| format!("--features={feature}")));
    options.extend(selection.no_default_features.then(|| "--no-default-features".into()));
    let metadata = metadata(dir, &options)?;
    let resolve = metadata.resolve.as_ref().context("cargo resolved no dependencies")?;
    let roots: Vec<&PackageId> = match &resolve.root {
        Some(root) if dir != metadata.workspace_root => vec![root],
        _ => metadata.workspace_members.iter().collect(),
    };
    let mut linked = BTreeMap::new();
    let mut pending = VecDeque::from_iter(roots.into_iter().map(|it| (it, 0)));
    while let Some((id, distance)) = pending.pop_front() {
        let (node, package) = (&resolve[id], &metadata[id]);
        if package.targets.iter().any(|target| target.is_proc_macro()) || linked.contains_key(id) {
            continue;
        }
        let is_normal = |edge: &&cargo_metadata::NodeDep| {
            edge.dep_kinds.iter().any(|it| it.kind == DependencyKind::Normal)
        };
        pending.extend(node.deps.iter().filter(is_normal).map(|edge| (&edge.pkg, distance + 1)));
        let features = node.features.iter().map(ToString::to_string).collect();
        let workspace = metadata.workspace_root.clone().into();
        linked.insert(id, Crate { package: package.clone(), features, workspace, distance });
    }
    Ok(linked.into_values().collect())
}

/// Where cargo puts what it builds of the package at `dir`.
pub fn target_dir(dir: &Path) -> Result<PathBuf> {
    Ok(metadata(dir, &["--no-deps".into()])?.target_directory.into())
}

pub(super) fn metadata(dir: &Path, options: &[String]) -> Result<Metadata> {
    let json = cargo().args(["metadata", "--format-version=1"]).args(options).dir(dir).read();
    let json = json.with_context(|| format!("cargo cannot read the crate in {}", dir.display()))?;
    serde_json::from_str(&json).context("cannot understand `cargo metadata`")
}

pub(super) fn folder(package: &Package) -> &Path {
    package.manifest_path.parent().unwrap_or(&package.manifest_path).as_std_path()
}

fn is_named(package: &Package, name: &str) -> bool {
    let (name, version) = name.split_once('@').unwrap_or((name, ""));
    package.name == name && package.version.to_string().starts_with(version)
}

pub fn builds_c(package: &Package) -> bool {
    let is_builder = |it: &cargo_metadata::Dependency| {
        it.kind == DependencyKind::Build && C_BUILDERS.contains(&&*it.name)
    };
    let has_script = package.targets.iter().any(|target| target.is_custom_build());
    // The fuzzing engine is C++, and never what is to be tested.
    let is_engine = package.name == "libfuzzer-sys";
    has_script
        && !is_engine
        && (package.dependencies.iter().any(is_builder)
            || package.links.is_some() && c_files(package) > 0)
}

fn c_files(package: &Package) -> usize {
    let walk = walkdir::WalkDir::new(folder(package)).into_iter();
    let entries = walk.filter_entry(|entry| entry.file_name() != "target");
    entries.flatten().filter(|entry| has_extension(entry.path(), "c")).count()
}

impl Crate {
    fn member(package: &Package, selection: &Selection, workspace: &Path) -> Result<Self> {
        let own = format!("{}/", package.name);
        let mut features = BTreeSet::new();
        for feature in selection.features.iter().flat_map(|list| list.split_whitespace()) {
            let feature = feature.strip_prefix(&own).unwrap_or(feature);
            if !package.features.contains_key(feature) {
                let known = Vec::from_iter(package.features.keys().map(String::as_str)).join(", ");
                bail!("{} has no feature `{feature}`; it has: {known}", package.name);
            }
            features.insert(feature.to_owned());
        }
        if !selection.no_default_features && package.features.contains_key("default") {
            features.insert("default".into());
        }
        Ok(Self { package: package.clone(), features, workspace: workspace.into(), distance: 0 })
    }

    pub fn name(&self) -> &str {
        &self.package.name
    }

    pub fn library_name(&self) -> &str {
        self.name().trim_end_matches("-sys").trim_end_matches("_sys")
    }

    pub fn dir(&self) -> &Path {
        folder(&self.package)
    }

    /// Whether it has a copy of its library, rather than a shim or a probe for the system's.
    pub fn ships_a_library(&self) -> bool {
        const MOST_FILES_OF_A_SHIM: usize = 2;
        c_files(&self.package) > MOST_FILES_OF_A_SHIM
    }

    pub fn vendoring_features(&self) -> impl Iterator<Item = String> {
        let usual = VENDORING_FEATURES.into_iter().map(String::from);
        usual.filter(|it| self.package.features.contains_key(it))
    }

    /// Variables that, set to 1, keep the build script from a system copy. Those the user has set are left out.
    pub fn vendoring_variables(&self) -> Result<BTreeSet<String>> {
        let switch = regex::Regex::new(r#""([A-Z0-9_]+_(?:STATIC|VENDORED|BUNDLED))""#)?;
        let mut variables = BTreeSet::new();
        for script in self.package.targets.iter().filter(|target| target.is_custom_build()) {
            let text = std::fs::read_to_string(&script.src_path).unwrap_or_default();
            variables.extend(switch.captures_iter(&text).map(|found| found[1].to_owned()));
        }
        // The pkg-config crate has a switch for each library, named after it.
        for library in self.package.links.as_deref().into_iter().chain([self.library_name()]) {
            let library = library.trim_start_matches("lib").to_uppercase().replace('-', "_");
            variables.extend(["", "LIB"].map(|prefix| format!("{prefix}{library}_NO_PKG_CONFIG")));
        }
        variables.retain(|name| std::env::var_os(name).is_none());
        Ok(variables)
    }
}
