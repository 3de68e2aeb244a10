//! Learns a library's files and flags from its own build.

mod assemble;
pub mod cargo;
mod cmake_targets;
mod consumers;
mod cxx;
mod direct;
mod downloads;
mod fingerprint;
mod fuzzing_mode;
mod harnesses;
mod header_only;
mod headerless;
mod headers;
mod ingredients;
mod installed;
mod linking;
mod model;
mod naming;
mod objects;
mod optional;
mod products;
mod public;
mod record;
mod relocate;
mod scan;
mod select;
mod supervise;
mod systems;
mod tree;
mod unseen;
mod wrapper;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fs_err as fs;

use assemble::{Assembly, Build, WhyNoLibrary, assemble};
pub use consumers::Consumers;
pub use fingerprint::{Fingerprints, stamp, stamp_of_c};
pub use harnesses::{OWN_PREFIX, OwnHarness, own_harnesses};
pub use headers::parse as parse_headers;
pub use model::*;
pub use naming::is_in_test_suite;
use record::{Insistence, Recorder};
use relocate::Transient;
pub use select::is_in_libc;
use supervise::Supervisor;
use systems::Driver;
pub use systems::{extra_option_patterns, meson_extras_off};
use tree::Tree;
pub use tree::normalized;
pub use wrapper::run_as_wrapper;

use crate::build_support::arguments;
use crate::console;
use crate::repository::Repository;
use crate::toolchain::Toolchain;

const SCRATCH_PREFIX: &str = "capture-scratch-";
const DEFAULT_TIMEOUT_SECONDS: u64 = 900;
/// A tree of many projects is better told which one is meant than tried at length.
const MAX_ATTEMPTS: usize = 4;

/// Which library to take, and how it builds.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Options {
    #[serde(rename = "header")]
    pub headers: Vec<PathBuf>,
    pub build_cmd: Option<String>,
    #[serde(rename = "library")]
    pub libraries: Vec<String>,
    #[serde(rename = "configure-arg")]
    pub configure_args: Vec<String>,
    #[serde(rename = "define")]
    pub defines: Vec<String>,
    pub build_timeout: Option<u64>,
    #[serde(flatten)]
    pub cargo: cargo::Selection,
}

/// One capture: what was asked for, and where its results go.
struct Job<'a> {
    name: String,
    tree: Tree,
    options: &'a Options,
    /// `options.headers`, absolute.
    headers: Vec<PathBuf>,
    work: PathBuf,
    generated: PathBuf,
    toolchain: &'a Toolchain,
}

/// Builds the library below `work`, which is ours to fill, and leaves `root` untouched.
/// `skip` is the fuzz crate, which may lie inside `root` and is no part of the library.
pub fn capture(
    root: &Path,
    options: &Options,
    skip: &Path,
    work: &Path,
    toolchain: &Toolchain,
) -> Result<Library> {
    if let Some(library) = cargo::capture(root, options, skip, work, toolchain)? {
        return Ok(library);
    }
    let job = Job::new(root, options, skip, work, toolchain)?;
    let root = &job.tree.root;
    let systems = match &options.build_cmd {
        Some(command) => vec![(BuildSystem::Command(command.clone()), root.clone())],
        None if !job.tree.visible_files().any(tree::is_code) => {
            bail!(
                "found no C or C++ in {}; give the folder of a library, as in `cargo intelligen init path/to/library`",
                root.display()
            )
        }
        None => systems::detect(&job.tree),
    };
    let has_sources = !direct::library_sources(&job.tree).is_empty();
    let mut problems = None;
    let mut is_binding = false;
    for (system, dir) in systems.into_iter().take(MAX_ATTEMPTS) {
        if problems.is_some() {
            let log = job.kept_log()?.display().to_string();
            console::note(format!("that gave no library (see {log}); trying another way"));
        }
        let problem = match job.attempt(&system, &dir, &[])? {
            Ok(library) => return Ok(library),
            Err(WhyNoLibrary::OnlyPrograms) => continue,
            Err(WhyNoLibrary::Failed(failure)) => failure,
            Err(WhyNoLibrary::NothingCompiled) => {
                format!(
                    "{system} compiled nothing that we could see: it must call `$CC`, `$CXX` or a compiler on PATH"
                )
            }
        };
        // A build at the top speaks for the tree's sources; one below may be for something else.
        let is_for_any_platform = !matches!(system, BuildSystem::Command(_));
        is_binding |=
            options.build_cmd.is_some() || (dir == *root && has_sources && is_for_any_platform);
        // The first may be meant for another platform, so each says why it has failed.
        problems = Some(match problems {
            Some(first) => format!("{first}\nAnd with {system}, {problem}"),
            None => problem,
        });
    }
    if !is_binding {
        match job.attempt(&BuildSystem::Folder, root, &[]) {
            Ok(Ok(library)) => return Ok(library),
            Ok(Err(WhyNoLibrary::Failed(failure))) => {
                problems = Some(match problems {
                    Some(first) => format!("{first}\nWithout that build, {failure}"),
                    None => failure,
                });
            }
            Err(error) if problems.is_none() => return Err(error),
            _ => {}
        }
    }
    bail!(
        "cannot build the library in {}: {}\nFix that, pass the build an option with --configure-arg, or say how it builds with --build-cmd",
        root.display(),
        problems.unwrap_or_default()
    )
}

impl<'a> Job<'a> {
    fn new(
        root: &Path,
        options: &'a Options,
        skip: &Path,
        work: &Path,
        toolchain: &'a Toolchain,
    ) -> Result<Self> {
        let root = fs::canonicalize(root)?;
        fs::create_dir_all(work)?;
        let work = work.canonicalize()?;
        if let Some(path) = [&root, &work].into_iter().find(|path| path.to_str().is_none()) {
            bail!("the path {} is not UTF-8; rename the folder", path.display());
        }
        // An interrupted capture leaves its copy of the tree behind.
        for entry in fs::read_dir(&work)?.flatten() {
            if tree::name(&entry.path()).starts_with(SCRATCH_PREFIX) {
                _ = fs::remove_dir_all(entry.path());
            }
        }
        let skip = skip.canonicalize().unwrap_or_else(|_| skip.to_owned());
        let absolute = |header: &PathBuf| {
            let in_tree = tree::normalized(&root.join(header));
            header.canonicalize().ok().filter(|_| !in_tree.exists()).unwrap_or(in_tree)
        };
        let job = Self {
            name: naming::project_name(&root),
            tree: Tree::read(&root, &[&skip, &work])?,
            options,
            headers: options.headers.iter().map(absolute).collect(),
            generated: work.join("generated"),
            work,
            toolchain,
        };
        fs::write(job.log_file(), "")?;
        Ok(job)
    }

    fn log_file(&self) -> PathBuf {
        self.work.join("capture.log")
    }

    /// A copy of the log that outlives the command, for a message to point to.
    fn kept_log(&self) -> Result<PathBuf> {
        let copy = tempfile::Builder::new()
            .prefix("intelligen-capture-")
            .suffix(".log")
            .tempfile_in(std::env::temp_dir());
        let (_, path) = copy.context("cannot make a temporary file")?.keep()?;
        fs::copy(self.log_file(), &path)?;
        Ok(path)
    }

    fn define_flags(&self) -> Vec<String> {
        self.options.defines.iter().map(|define| format!("-D{define}")).collect()
    }

    /// Empties `generated`, and gives a folder to build in whose path any makefile can take.
    fn start_afresh(&self) -> Result<tempfile::TempDir> {
        if self.generated.exists() {
            fs::remove_dir_all(&self.generated)?;
        }
        fs::create_dir(&self.generated)?;
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "/._-".contains(it);
        let parent = match self.work.to_string_lossy().chars().all(is_plain) {
            true => self.work.clone(),
            false => tempfile::env::temp_dir().canonicalize()?,
        };
        let scratch = tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempdir_in(&parent);
        scratch.with_context(|| format!("cannot write in {}", parent.display()))
    }

    fn attempt(
        &self,
        system: &BuildSystem,
        dir: &Path,
        needs: &[Insistence],
    ) -> Result<Result<Library, WhyNoLibrary>> {
        let below = self.tree.relative(dir);
        let place =
            if dir == self.tree.root { String::new() } else { format!(" in {}", below.display()) };
        console::status("Capturing", format!("{} with {system}{place}", self.name));
        let scratch = self.start_afresh()?;
        let scratch = scratch.path();
        let recorder = Recorder::new(&scratch.join("recorder"), self.toolchain)?;
        needs.iter().try_for_each(|it| recorder.insist_on(*it))?;
        let mut build = Build {
            system: system.clone(),
            root: dir.to_owned(),
            transients: Vec::new(),
            installed: Vec::new(),
            failure: None,
        };
        let mut turned_off = Vec::new();
        let has_no_build = matches!(system, BuildSystem::Folder | BuildSystem::CompileCommands);
        if has_no_build && !self.options.configure_args.is_empty() {
            console::warn(
                "--configure-arg is ignored, as there is nothing to configure; --define sets a macro",
            );
        }
        match system {
            BuildSystem::Folder => {
                build.failure = direct::folder(&self.tree, &self.define_flags(), &recorder)?;
            }
            BuildSystem::CompileCommands => {
                build.failure = direct::compile_commands(&self.tree, dir, &recorder)?;
            }
            _ => {
                let (copy, out) = (scratch.join("source"), scratch.join("build"));
                self.tree.copy_to(&copy)?;
                let seconds = self.options.build_timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
                let (log, timeout) = (self.log_file(), Duration::from_secs(seconds));
                let driver = Driver {
                    supervisor: &Supervisor { recorder: &recorder, log, scratch, timeout },
                    source: &copy.join(below),
                    build: &out,
                    configure_args: &self.options.configure_args,
                    libraries: &self.options.libraries,
                    turned_off: Default::default(),
                };
                let complaints =
                    || tree::text(&self.log_file()).matches("not a git repository").count();
                let earlier = complaints();
                let mut driven = driver.drive(system)?;
                if driven.failure.is_some() && complaints() > earlier {
                    Repository::around(&self.tree.root).imitate_in(&copy)?;
                    driven = driver.drive(system)?;
                }
                // The user knows the files by their own paths.
                let (ours, theirs) = (copy.to_string_lossy(), self.tree.root.to_string_lossy());
                build.failure = driven.failure.map(|failure| failure.replace(&*ours, &theirs));
                (build.installed, turned_off) = (driven.installed, driver.turned_off.take());
                let original = Some(self.tree.root.clone());
                let source = Transient { dir: copy, original, kept_in: "".into() };
                build.transients = vec![source, Transient::fresh(&out, "build")];
            }
        }
        match assemble(self, &build, &recorder)? {
            Assembly::Needs(more) => self.attempt(system, dir, &[needs, &[more]].concat()),
            Assembly::Done(library) => Ok(Ok(Library { turned_off, ..*library })),
            Assembly::Nothing(why) => Ok(Err(why)),
        }
    }
}
