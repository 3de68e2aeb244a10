//! Captures the C that a crate's build script compiles.

mod build;
mod declarations;
mod expansion;
mod select;
mod stand_ins;
pub mod syntax;
mod wrapper;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;

pub use build::{compiler_overrides, dependent_manifest, patches};
pub use expansion::Expansion;
pub use select::{
    Crate, Selection, builds_c, cargo, dependencies, host, package_at, select, target_dir,
};
pub use wrapper::rust_library;

use super::assemble::{Assembly, Build, assemble};
use super::record::{Insistence, Recorder};
use super::relocate::Transient;
use super::tree::{Tree, files_below, has_extension, is_code, parent};
use super::{Bindings, BuildSystem, Job, Library, Options};
use crate::console;
use crate::toolchain::Toolchain;

/// Beside one of these, a `Cargo.toml` is a C library's bindings, and the library is what is meant.
const C_BUILD_FILES: [&str; 4] = ["CMakeLists.txt", "configure", "configure.ac", "meson.build"];

/// A crate that has been built. Cargo's output lasts as long as this does.
pub struct Built<'a> {
    job: Job<'a>,
    package: String,
    skip: PathBuf,
    recorder: Recorder,
    pub expansion: Expansion,
    outcome: build::Outcome,
    /// The Rust functions whose stand-ins end the input.
    cut_short: Vec<String>,
    _scratch: tempfile::TempDir,
}

/// The library of the crate at `root`, or of its nearest dependency that builds C. `None` if `root` is a C tree.
pub(super) fn capture(
    root: &Path,
    options: &Options,
    skip: &Path,
    work: &Path,
    toolchain: &Toolchain,
) -> Result<Option<Library>> {
    let is_asked_for = options.cargo != Selection::default();
    let is_c_tree =
        options.build_cmd.is_some() || C_BUILD_FILES.iter().any(|name| root.join(name).exists());
    let is_crate = root.join("Cargo.toml").is_file() && !is_c_tree;
    if !is_crate && !is_asked_for {
        return Ok(None);
    }
    let has_c = || {
        let tree = Tree::read(root, &[skip, work]);
        tree.is_ok_and(|tree| tree.visible_files().any(is_code))
    };
    let crates = match select(&root.canonicalize()?, &options.cargo) {
        Err(_) if !is_asked_for && has_c() => return Ok(None),
        crates => crates?,
    };
    let crates = crates.into_iter().min_set_by_key(|it| it.distance);
    let [only] = &crates[..] else {
        let names: Vec<_> =
            crates.iter().map(|it| format!("{}@{}", it.name(), it.package.version)).collect();
        bail!("several crates here build C; choose one with --package: {}", names.join(", "));
    };
    let built = Built::new(only, options, skip, work, toolchain)?;
    for name in &built.cut_short {
        console::warn(format!(
            "`{name}` is written in Rust, which harnesses do not link; an input that reaches it ends there"
        ));
    }
    let root = root.canonicalize()?;
    let wrapper = wrapper::find(&root, &options.cargo, only, &built.outcome)?;
    let mut library = match built.library(None) {
        // The safe API needs no header, only C that can be instrumented.
        Err(error) if wrapper.is_some() && !built.definitions()?.is_empty() => {
            console::warn(format!("the C gets no harnesses of its own: {error:#}"));
            built.without_api()
        }
        library => library?,
    };
    // A stand-in leaves by a jump, which must not cross the Rust that calls a declaration.
    if built.cut_short.is_empty() {
        library.bindings = built.bindings();
    }
    library.wrapper = wrapper;
    library.dependent = Some(root).filter(|it| *it != library.root);
    Ok(Some(library))
}

impl<'a> Built<'a> {
    /// Builds `it` below `work`.
    pub fn new(
        it: &Crate,
        options: &'a Options,
        skip: &Path,
        work: &Path,
        toolchain: &'a Toolchain,
    ) -> Result<Self> {
        let mut job = Job::new(it.dir(), options, skip, work, toolchain)?;
        job.name = it.library_name().into();
        let (package, version) = (it.name().to_owned(), &it.package.version);
        console::status("Capturing", format!("{package} {version} with its build script"));
        let scratch = job.start_afresh()?;
        let recorder = Recorder::new(&scratch.path().join("recorder"), toolchain)?;
        // A build script makes only libraries.
        recorder.insist_on(Insistence::CompileTests)?;
        // rustc links with the `cc` on PATH, which is none of the library's business.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let expansion = Expansion::new(scratch.path())?;
        let watch = |cargo| expansion.attach(recorder.watch(cargo).env("PATH", &path), it.dir());
        let outcome = build::vendored(it, scratch.path(), &watch)?;
        let cut_short = stand_ins::add(it, &outcome.out_dir, &recorder)?;
        let skip = skip.into();
        Ok(Self { job, package, skip, recorder, expansion, outcome, cut_short, _scratch: scratch })
    }

    /// `None` if the crate offers no foreign function to others.
    fn bindings(&self) -> Option<Bindings> {
        let functions = declarations::public(&self.expansion.syntax().ok()?);
        let (package, features) = (self.package.clone(), self.outcome.features.clone());
        (!functions.is_empty()).then_some(Bindings { package, features, functions })
    }

    /// With a `header`, that one stands for the public ones.
    pub fn library(&self, header: Option<&Path>) -> Result<Library> {
        let mut options = self.job.options.clone();
        if options.libraries.is_empty() {
            options.libraries = self.outcome.own_libraries();
        }
        // Not `Job::new`, which would clear away the build.
        let job = Job {
            name: self.job.name.clone(),
            tree: Tree::read(&self.job.tree.root, &[&self.skip, &self.job.work])?,
            options: &options,
            headers: header.map_or_else(|| self.job.headers.clone(), |it| vec![it.to_owned()]),
            work: self.job.work.clone(),
            generated: self.job.generated.clone(),
            toolchain: self.job.toolchain,
        };
        let build = Build {
            system: BuildSystem::Cargo(self.package.clone()),
            root: job.tree.root.clone(),
            transients: vec![Transient::fresh(&self.outcome.out_dir, "build")],
            installed: self.offered_headers(),
            failure: None,
        };
        match assemble(&job, &build, &self.recorder)? {
            Assembly::Done(library) => Ok(*library),
            _ => bail!(
                "the build script of {} made a library, but not with `$CC`, so we cannot instrument it",
                self.package
            ),
        }
    }

    fn without_api(&self) -> Library {
        let root = self.job.tree.root.clone();
        Library {
            name: self.job.name.clone(),
            generated: self.job.generated.clone(),
            build_system: BuildSystem::Cargo(self.package.clone()),
            build_root: root.clone(),
            root,
            ..Library::default()
        }
    }

    /// The symbols that the compiled C defines, each with its source file.
    pub fn definitions(&self) -> Result<Vec<(String, PathBuf)>> {
        let compilations = self.recorder.log()?.compilations;
        let libraries = compilations.iter().filter(|it| !it.symbols.has_main());
        Ok(libraries
            .flat_map(|it| it.symbols.defined().map(|name| (name.clone(), it.unit.source.clone())))
            .collect())
    }

    /// `-L` and `-l` for all that the crate's and its dependencies' build scripts link.
    pub fn link_arguments(&self) -> &[String] {
        &self.outcome.link_arguments
    }

    /// The headers that the build script offers to other crates. A copy stands for its original.
    fn offered_headers(&self) -> Vec<PathBuf> {
        let mut headers = Vec::new();
        for dir in self.outcome.include_dirs() {
            let mut all = files_below(&dir);
            all.retain(|file| has_extension(file, "h"));
            let is_umbrella = |file: &PathBuf| parent(file) == dir;
            let has_umbrella = all.iter().any(is_umbrella);
            headers.extend(all.into_iter().filter(|file| !has_umbrella || is_umbrella(file)));
        }
        let original = |copy: &Path| {
            let mut twins =
                self.job.tree.files_ending("h").filter(|it| it.file_name() == copy.file_name());
            twins.find(|file| std::fs::read(file).ok() == std::fs::read(copy).ok())
        };
        headers.iter().map(|header| original(header).unwrap_or(header).to_owned()).collect()
    }
}
