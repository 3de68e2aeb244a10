//! What the compiler wrapper writes down, and how a build is made to use it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use fs_err::os::unix::fs::symlink;
use serde::{Deserialize, Serialize};

use super::Unit;
use super::objects::{MARKER_HEADER, Symbols};
use crate::build_support::image::record::OLD_C;
use crate::pattern::{Pattern, compiled};
use crate::process::{Command, quoted};
use crate::toolchain::Toolchain;

/// Holds the recorder's folder, and so tells our executable that it may be the compiler.
const RECORDER_VARIABLE: &str = "INTELLIGEN_RECORDER";

static COMPILER_NAME: Pattern =
    compiled!(r"^(\w+-(\w+-)?linux-gnu-)?(cc|gcc|clang|c89|c99|c\+\+|g\+\+|clang\+\+)(-[\d.]+)?$");

/// One source file, compiled. Its paths are those of the build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compilation {
    /// The mark that its object carries into archives and shared libraries.
    pub id: String,
    pub unit: Unit,
    /// Every file that it included.
    pub includes: Vec<PathBuf>,
    pub symbols: Symbols,
    /// Options that clang does not know.
    pub dropped: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub source: PathBuf,
    pub diagnostics: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Link {
    pub output: PathBuf,
    /// The files among its inputs.
    pub inputs: Vec<PathBuf>,
    /// The `m` of `-lm`.
    pub libraries: Vec<String>,
    pub search_dirs: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub enum Record {
    Compiled(Compilation),
    Failed(Failure),
    Linked(Link),
}

/// All that a build did, in an order that does not depend on its timing.
#[derive(Clone, Debug, Default)]
pub struct Log {
    pub compilations: Vec<Compilation>,
    pub failures: Vec<Failure>,
    pub links: Vec<Link>,
}

/// What a capture does only for a library that turns out to need it.
#[derive(Clone, Copy, Debug)]
pub enum Insistence {
    /// C++ that is named like a test is compiled too, which may take long.
    CompileTests,
    /// Make gets `CC` and `CXX` on its command line, which loses any flags that the makefile has in them.
    NameCompilers,
}

/// A folder of stand-in compilers, and of the records that they leave.
#[derive(Clone, Debug)]
pub struct Recorder {
    dir: PathBuf,
}

impl Recorder {
    /// Sets up in `dir`, which must be new.
    pub fn new(dir: &Path, toolchain: &Toolchain) -> Result<Self> {
        let recorder = Self { dir: dir.to_owned() };
        fs::create_dir_all(dir.join("bin"))?;
        fs::create_dir_all(dir.join("records"))?;
        fs::write(recorder.marker_header(), MARKER_HEADER)?;
        crate::store::write_atomically(
            &recorder.spare_headers().join("omp.h"),
            include_bytes!("omp.h"),
        )?;
        symlink(&toolchain.clang, dir.join("clang"))?;
        fs::create_dir(dir.join("wrapper"))?;
        for name in compiler_names() {
            symlink(&toolchain.wrapper, dir.join("wrapper").join(&name))?;
            recorder.add_script(&name, &recorder.stand_in(&name, toolchain))?;
        }
        // An installed libtool refuses a compiler whose name it does not know, unless it is told the language.
        if let Ok(libtool) = which::which("libtool") {
            let script = format!("#!/bin/sh\nexec {} --tag=CC \"$@\"\n", quoted(libtool));
            recorder.add_script("libtool", &script)?;
        }
        Ok(recorder)
    }

    pub fn insist_on(&self, it: Insistence) -> Result<()> {
        Ok(fs::write(self.dir.join(format!("{it:?}")), "")?)
    }

    pub fn insists_on(&self, it: Insistence) -> bool {
        self.dir.join(format!("{it:?}")).exists()
    }

    fn add_script(&self, name: &str, script: &str) -> Result<()> {
        let path = self.dir.join("bin").join(name);
        fs::write(&path, script)?;
        Ok(fs::set_permissions(path, PermissionsExt::from_mode(0o755))?)
    }

    /// A script rather than a link, so that it works in a build that clears the environment.
    /// A configure script's hundreds of probes go straight to clang, unless it might refuse an option.
    fn stand_in(&self, name: &str, toolchain: &Toolchain) -> String {
        let mode = if name.contains("++") { "g++" } else { "gcc" };
        let (clang, leniency) = (quoted(&toolchain.clang), OLD_C.join(" "));
        let (dir, wrapper) = (quoted(&self.dir), quoted(self.dir.join("wrapper").join(name)));
        format!(
            r#"#!/bin/sh
case " $*" in
*" -f"* | *" -m"* | *" --"* | *" @"*) ;;
*" conftest."* | */cmTC_*) exec {clang} --driver-mode={mode} {leniency} "$@" ;;
esac
{RECORDER_VARIABLE}={dir} exec {wrapper} "$@"
"#
        )
    }

    /// The recorder of the build that started this process under a compiler's name, if any did.
    pub(super) fn of_this_process(program: &str) -> Option<Self> {
        let dir = std::env::var_os(RECORDER_VARIABLE)?.into();
        COMPILER_NAME.is_match(program).then_some(Self { dir })
    }

    /// Makes the build that `command` starts compile through us, whether or not it heeds `CC`.
    pub fn watch(&self, command: Command) -> Command {
        let mut path = OsString::from(self.dir.join("bin"));
        path.push(":");
        path.push(std::env::var_os("PATH").unwrap_or_default());
        command
            .env("PATH", path)
            .env("CC", self.compiler("cc"))
            .env("CXX", self.compiler("c++"))
            // A cached object would never reach us.
            .env("CCACHE_DISABLE", "1")
            .env("SCCACHE_RECACHE", "1")
    }

    /// The stand-in for `cc` or `c++`.
    pub fn compiler(&self, name: &str) -> PathBuf {
        self.dir.join("bin").join(name)
    }

    pub fn log(&self) -> Result<Log> {
        let mut log = Log::default();
        for entry in fs::read_dir(self.dir.join("records"))? {
            let path = entry?.path();
            if super::tree::has_extension(&path, "json") {
                match crate::store::load(&path)? {
                    Some(Record::Compiled(compilation)) => log.compilations.push(compilation),
                    Some(Record::Failed(failure)) => log.failures.push(failure),
                    Some(Record::Linked(link)) => log.links.push(link),
                    None => {}
                }
            }
        }
        log.compilations.sort_by_cached_key(|it| (it.unit.source.clone(), it.unit.flags.clone()));
        log.links.sort_by(|a, b| a.output.cmp(&b.output));
        log.failures.sort_by(|a, b| a.source.cmp(&b.source));
        log.failures.dedup_by(|a, b| a.source == b.source);
        // A source that is gone was some script's test of the compiler.
        log.failures.retain(|failure| failure.source.exists());
        Ok(log)
    }

    /// Make deletes a generated source once it is compiled. This puts it back.
    pub(super) fn restore(&self, compilation: &Compilation) -> Result<()> {
        let source = &compilation.unit.source;
        if source.exists() {
            return Ok(());
        }
        crate::store::write_atomically(source, &fs::read(self.file(&compilation.id, "source"))?)
    }

    /// The folder that holds the recorder, and the build beside it.
    pub(super) fn scratch(&self) -> &Path {
        super::tree::parent(&self.dir)
    }

    pub(super) fn clang(&self) -> Result<PathBuf> {
        fs::read_link(self.dir.join("clang")).context("the capture that started this build is over")
    }

    /// Headers that gcc has and clang may lack.
    pub(super) fn spare_headers(&self) -> PathBuf {
        self.dir.join("include")
    }

    pub(super) fn marker_header(&self) -> PathBuf {
        self.dir.join("marker.h")
    }

    pub(super) fn file(&self, id: &str, extension: &str) -> PathBuf {
        self.dir.join("records").join(format!("{id}.{extension}"))
    }

    pub(super) fn write(&self, record: &Record) -> Result<()> {
        crate::store::save(&self.file(&new_id(), "json"), record)
    }
}

pub(super) fn new_id() -> String {
    format!("{:x}_{:016x}", std::process::id(), fastrand::u64(..))
}

/// The usual names, and whichever versioned ones are on `PATH`.
fn compiler_names() -> BTreeSet<String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let programs = std::env::split_paths(&path).flat_map(fs::read_dir).flatten().flatten();
    programs
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| COMPILER_NAME.is_match(name))
        .chain(["cc", "gcc", "clang", "c++", "g++", "clang++"].map(String::from))
        .collect()
}
