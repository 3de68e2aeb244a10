//! Finds a tree's build systems, and drives each in a copy of the tree.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::arguments::is_among;
use super::record::Insistence;
use super::supervise::{Step, Supervisor};
use super::tree::{Tree, distinct, name, parent, text};
use super::{BuildSystem, cmake_targets, downloads, installed, naming, optional};
use crate::console;
use crate::pattern::pattern;

/// How far below the root a build file may be.
const MAX_DEPTH: usize = 3;
/// Keeps make from regenerating, with tools of some exact version, what only looks stale.
const NO_REGENERATION: [&str; 5] =
    ["ACLOCAL=:", "AUTOCONF=:", "AUTOMAKE=:", "AUTOHEADER=:", "MAKEINFO=true"];
const EXTRAS: &str = "doc docs documentation doxygen man manpages tools programs apps utils samples \
    python bindings introspection openmp";
const MOST_TURNED_OFF: usize = 8;
const NEGATIONS: &str = "no disable skip without cmake";

/// The ways in which the tree may build, best first, each with its folder.
pub fn detect(tree: &Tree) -> Vec<(BuildSystem, PathBuf)> {
    let mut found = Vec::new();
    for file in tree.visible_files() {
        let relative = tree.relative(file);
        let depth = relative.iter().count() - 1;
        let (rank, system) = match name(file).as_str() {
            "CMakeLists.txt" => (0, BuildSystem::Cmake),
            "meson.build" => (1, BuildSystem::Meson),
            "configure" | "configure.ac" | "configure.in" => (2, BuildSystem::Autotools),
            "GNUmakefile" | "Makefile" | "makefile" => (3, make_for(file)),
            // It may write even `configure.ac`.
            "autogen.sh" => (4, BuildSystem::Autotools),
            name if pattern!(r"(?i)^makefile\.(linux|lnx|unix|unx|posix|gcc)$").is_match(name) => {
                (5, BuildSystem::Command(format!("make -k -f {name}")))
            }
            "SConstruct" => (6, BuildSystem::Command("scons -k".into())),
            _ => continue,
        };
        if depth <= MAX_DEPTH && !naming::is_outside_library(relative) {
            let is_part = rank <= 1 && depth > 0 && !text(file).to_lowercase().contains("project");
            found.extend((!is_part).then(|| ((depth, rank), system, parent(file).to_owned())));
        }
    }
    found.sort_by_key(|(order, ..)| *order);
    let mut systems: Vec<(BuildSystem, PathBuf)> = Vec::new();
    for (_, system, dir) in found {
        // A file below another of its kind is a part of that build.
        if !systems.iter().any(|(known, above)| *known == system && dir.starts_with(above)) {
            systems.push((system, dir));
        }
    }
    if let Some(database) = compile_commands(tree) {
        let at_root = systems.iter().take_while(|(_, dir)| *dir == tree.root).count();
        systems.insert(at_root, (BuildSystem::CompileCommands, database));
    }
    systems
}

/// GNU make cannot read BSD's dialect, of which mk-configure is an extension.
fn make_for(makefile: &Path) -> BuildSystem {
    let script = text(makefile);
    match () {
        _ if pattern!(r"(?m)^\.\s*include\s*<mkc\.").is_match(&script) => {
            // It keeps what it has learned of a new compiler in the home folder.
            BuildSystem::Command("HOME=$PWD mkcmake -k MKCOMPILERSETTINGS=yes".into())
        }
        _ if pattern!(r#"(?m)^\.\s*include\s*[<"]"#).is_match(&script) => {
            BuildSystem::Command("bmake -k".into())
        }
        _ => BuildSystem::Make,
    }
}

fn compile_commands(tree: &Tree) -> Option<PathBuf> {
    let below = std::fs::read_dir(&tree.root).ok()?.flatten().map(|entry| entry.path());
    let mut dirs: Vec<PathBuf> = below.chain([tree.root.clone()]).collect();
    dirs.sort();
    dirs.into_iter().find(|dir| dir.join("compile_commands.json").is_file())
}

/// How a build ended.
pub struct Driven {
    pub failure: Option<String>,
    /// The headers that it would install.
    pub installed: Vec<PathBuf>,
}

pub struct Driver<'a> {
    pub supervisor: &'a Supervisor<'a>,
    /// The folder of the build file, in the copy.
    pub source: &'a Path,
    /// For systems that build out of tree.
    pub build: &'a Path,
    pub configure_args: &'a [String],
    /// The only ones that are wanted, if any.
    pub libraries: &'a [String],
    /// The arguments that have turned off a feature over which configuring failed.
    pub turned_off: RefCell<Vec<String>>,
}

impl Driver<'_> {
    pub fn drive(&self, system: &BuildSystem) -> Result<Driven> {
        let needed = match system {
            BuildSystem::Cmake => "cmake",
            BuildSystem::Meson => "meson",
            BuildSystem::Command(_) => "sh",
            _ => "make",
        };
        if which::which(needed).is_err() {
            let failure = Some(format!("this build needs `{needed}`, which is not installed"));
            return Ok(Driven { failure, installed: Vec::new() });
        }
        match system {
            BuildSystem::Cmake => self.cmake(),
            BuildSystem::Meson => self.meson(),
            BuildSystem::Autotools => self.autotools(),
            BuildSystem::Command(command) => self.command(command),
            _ => self.make(self.configure_args),
        }
    }

    fn run(&self, words: &[&str], more: &[String]) -> Result<Step> {
        let words = words.iter().copied().chain(more.iter().map(String::as_str));
        self.supervisor.run(self.source, &words.collect::<Vec<_>>())
    }

    fn command(&self, command: &str) -> Result<Driven> {
        let failure = self.run(&["sh", "-c", command], &[])?.failure();
        let mut installed = installed::by_cmake(self.source);
        installed.extend(installed::by_meson(self.source));
        Ok(Driven { failure, installed })
    }

    /// If the step fails, it is tried again with the extras off, and then without each feature that is `blamed` in its output.
    fn set_up(
        &self,
        words: &[&str],
        extras_off: impl Fn() -> Vec<String>,
        blamed: impl Fn(&str) -> Option<Vec<String>>,
    ) -> Result<Step> {
        let mut step = self.run(words, self.configure_args)?;
        let extras = if step.succeeded { Vec::new() } else { extras_off() };
        let again = |off: &[String]| self.run(words, &[&extras, off, self.configure_args].concat());
        if !extras.is_empty() {
            step = again(&[])?;
        }
        let mut off = Vec::new();
        while let Some(next) = blamed(&step.output)
            .filter(|it| !step.succeeded && !off.contains(&it[0]) && off.len() < MOST_TURNED_OFF)
        {
            off.extend(next);
            step = again(&off)?;
        }
        if step.succeeded && !off.is_empty() {
            console::warn(format!(
                "configured with {}, since it fails here otherwise; that code is not fuzzed",
                off.join(" ")
            ));
        }
        self.turned_off.replace([extras, off].concat());
        Ok(step)
    }

    fn cmake(&self) -> Result<Driven> {
        let build = self.build.to_string_lossy();
        let (generator, keep_going) = match which::which("ninja") {
            Ok(_) => ("-GNinja", "-k0"),
            Err(_) => ("-GUnix Makefiles", "-k"),
        };
        let configure = ["cmake", "-S.", "-B", &build, "-DCMAKE_POLICY_VERSION_MINIMUM=3.5"];
        let mut configure =
            [&configure[..], &[generator, "-Wno-dev", "--no-warn-unused-cli"]].concat();
        // A precompiled header would be gone with the build's folder.
        configure.push("-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON");
        let presets = downloads::stand_ins(self.source, &self.build.join("_deps/stand-ins"))?;
        let presets = presets.to_string_lossy();
        configure.extend(["-C", &presets]);
        if !self.libraries.is_empty() {
            cmake_targets::ask(self.build)?;
        }
        let extras_off = || {
            let cache = text(&self.build.join("CMakeCache.txt"));
            let options = cache.lines().filter_map(|line| line.split_once(":BOOL="));
            let extras = options.filter(|(option, _)| is_extra(option));
            extras.map(|(option, _)| format!("-D{option}=OFF")).collect()
        };
        let configured = self.set_up(&configure, extras_off, |it| {
            Some(vec![optional::for_cmake(it, self.source, self.build)?])
        })?;
        if !configured.succeeded {
            return Ok(configured.into());
        }
        // Only the other libraries' symbols tell which installed headers are theirs.
        let targets = match installed::by_cmake(self.build).is_empty() {
            true => cmake_targets::needed(self.build, self.libraries),
            false => Vec::new(),
        };
        let built = self.run(&["cmake", "--build", &build, &jobs(), "--", keep_going], &targets)?;
        Ok(Driven { failure: built.failure(), installed: installed::by_cmake(self.build) })
    }

    fn meson(&self) -> Result<Driven> {
        let build = self.build.to_string_lossy();
        let setup = ["meson", "setup", &build, "--wrap-mode=nodownload", "-Db_lundef=false"];
        let setup = [&setup[..], &["-Db_pch=false", "-Dwerror=false"]].concat();
        let configured = self.set_up(
            &setup,
            || meson_extras_off(self.source),
            |it| Some(vec![optional::for_meson(it, self.source)?]),
        )?;
        if !configured.succeeded {
            return Ok(configured.into());
        }
        let built = self.run(&["ninja", "-C", &build, "-k0", &jobs()], &[])?;
        Ok(Driven { failure: built.failure(), installed: installed::by_meson(self.build) })
    }

    fn autotools(&self) -> Result<Driven> {
        let script = self.source.join("configure");
        let configured = script.is_file().then(|| self.configure(&script)).transpose()?;
        // A script that was shipped without its helpers is as good as none.
        let is_incomplete = |step: &Step| {
            let signs = ["auxiliary files", "install-sh", "config.sub", "cannot find input file"];
            !step.succeeded && signs.iter().any(|sign| step.output.contains(sign))
        };
        let configured = match configured.filter(|step| !is_incomplete(step)) {
            Some(step) => step,
            None => match self.bootstrap()? {
                step if step.succeeded => self.configure(&script)?,
                step => step,
            },
        };
        if !configured.succeeded {
            return Ok(configured.into());
        }
        self.make(&NO_REGENERATION.map(String::from))
    }

    fn bootstrap(&self) -> Result<Step> {
        let step = self.run(&["autoreconf", "--force", "--install"], &[])?;
        let scripts = ["./autogen.sh", "./bootstrap", "./bootstrap.sh", "./buildconf"];
        match scripts.iter().find(|script| self.source.join(script).is_file()) {
            Some(script) if !step.succeeded => self.run(&interpreted(self.source, script), &[]),
            _ => Ok(step),
        }
    }

    fn configure(&self, script: &Path) -> Result<Step> {
        let mut words = interpreted(self.source, "./configure");
        let script = text(script);
        if script.contains("Generated by GNU Autoconf") {
            words.extend(["--disable-dependency-tracking", "--disable-option-checking"]);
            // Libtool would compile everything twice.
            if script.contains("ltmain") {
                words.extend(["--disable-shared", "--enable-static"]);
            }
        }
        let extras_off = || {
            let options = pattern!(r"(?m)^ +--(?:en|dis)able-([\w-]+)(.*)").captures_iter(&script);
            let binds =
                pattern!(r"(?i)\b(python|perl|ruby|java|tcl|lua|php) (binding|wrapper|module)");
            let extras = options.filter(|it| is_extra(&it[1]) || binds.is_match(&it[2]));
            distinct(extras.map(|it| format!("--disable-{}", &it[1])))
        };
        self.set_up(&words, extras_off, optional::for_configure)
    }

    fn make(&self, settings: &[String]) -> Result<Driven> {
        let recorder = self.supervisor.recorder;
        let compilers = [("CC", "cc"), ("CXX", "c++")]
            .map(|(variable, name)| format!("{variable}={}", recorder.compiler(name).display()));
        let is_named = recorder.insists_on(Insistence::NameCompilers);
        let settings = &[if is_named { &compilers[..] } else { &[] }, settings].concat()[..];
        let mut built = self.run(&["make", "-k", &jobs()], settings)?;
        let log = recorder.log()?;
        if log.compilations.is_empty() && log.failures.is_empty() {
            // The makefile names its compiler by path, or its first target only prints help or a list of platforms.
            let [cc, cxx] = &compilers;
            for goal in [&[][..], &["all"], &["linux"], &["posix"]] {
                let again = self.run(&[&["make", "-kB", cc, cxx], goal].concat(), settings)?;
                if !recorder.log()?.compilations.is_empty() {
                    built = again;
                    break;
                }
            }
        } else if !built.succeeded {
            // Many makefiles are right only when run one step at a time.
            built = self.run(&["make", "-k"], settings)?;
        }
        // Nothing is installed, but even a dry run starts the lines that call make.
        let stage = self.supervisor.scratch.join("stage");
        let places = ["DESTDIR", "PREFIX", "prefix"].map(|it| format!("{it}={}/", stage.display()));
        let dry_run = self.run(&["make", "-nkw", "install"], &[settings, &places].concat())?;
        let installed = installed::by_make(&dry_run.output, self.source);
        Ok(Driven { failure: built.failure(), installed })
    }
}

impl From<Step> for Driven {
    fn from(step: Step) -> Self {
        Self { failure: step.failure(), installed: Vec::new() }
    }
}

/// The words that run a script, even one that has lost its permission to run.
fn interpreted<'a>(dir: &Path, script: &'a str) -> Vec<&'a str> {
    if which::which(dir.join(script)).is_ok() { vec![script] } else { vec!["sh", script] }
}

fn jobs() -> String {
    format!("-j{}", std::thread::available_parallelism().map_or(1, usize::from))
}

/// Whether a build option turns on something beside the library, which may need what is not here.
fn is_extra(option: &str) -> bool {
    names_an_extra(option) && !has_word(option, NEGATIONS)
}

/// As `SKIP_TESTS` does.
pub fn leaves_out_an_extra(option: &str) -> bool {
    names_an_extra(option) && has_word(option, NEGATIONS) && !has_word(option, "cmake")
}

fn names_an_extra(option: &str) -> bool {
    naming::is_test_name(option) || has_word(option, EXTRAS)
}

fn has_word(option: &str, words: &str) -> bool {
    option.to_lowercase().split(['_', '-']).any(|word| is_among(word, words))
}

/// The same for grep: such an option matches the first and not the second.
pub fn extra_option_patterns() -> [String; 2] {
    [&format!("{} {EXTRAS}", naming::TEST_WORDS), NEGATIONS]
        .map(|words| format!("(^|[_-])({})([_-]|$)", words.replace(' ', "|").replace('*', ".*")))
}

pub fn meson_extras_off(source: &Path) -> Vec<String> {
    let declared = ["meson.options", "meson_options.txt"].map(|file| text(&source.join(file)));
    let declared = declared.concat();
    let settings = declared.split("option(").filter_map(|declaration| {
        let option = declaration.split('\'').nth(1).filter(|option| is_extra(option))?;
        let values = [("'boolean'", "false"), ("'feature'", "disabled")];
        let (_, off) = values.iter().find(|(kind, _)| declaration.contains(kind))?;
        Some(format!("-D{option}={off}"))
    });
    distinct(settings)
}
