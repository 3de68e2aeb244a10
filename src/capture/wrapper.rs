//! Our executable in the compiler's place: it compiles with clang, and records what it did.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use anyhow::Result;
use fs_err as fs;

use super::arguments::{Argument, Invocation, PATH_OPTIONS, Purpose, is_among, options};
use super::objects::{BLANK, Symbols, mark_flag};
use super::record::{Compilation, Failure, Insistence, Link, Record, Recorder, new_id};
use super::tree::{normalized, parent, text, unescaped};
use super::{Language, Unit, naming, scan};
use crate::build_support::image::record::{OLD_C, is_refused};
use crate::process::Command;

pub const LATE_TEMPLATES: &str = "-fdelayed-template-parsing";
/// What compilers used to take by default.
const OLDER_STANDARDS: [&str; 2] = ["-std=gnu++14", "-std=gnu++98"];
/// The files and folders in which build systems try the compiler out.
const PROBE_NAMES: &str = "conftest* CMakeTmp CMakeScratch CompilerId* meson-private";

/// Acts as the compiler wrapper if this process was started as one.
pub fn run_as_wrapper() -> Option<ExitCode> {
    let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let program = words.next()?.rsplit('/').next()?.to_owned();
    let recorder = Recorder::of_this_process(&program)?;
    let run = || {
        let dir = std::env::current_dir()?;
        Compiler::new(&recorder, &dir, program.contains("++"))?.run(&words.collect::<Vec<_>>())
    };
    let outcome = run().unwrap_or_else(|error| Outcome {
        status: 1,
        diagnostics: format!("cargo-intelligen, as {program}: {error:#}\n"),
        ..Outcome::default()
    });
    // The build may have closed our stderr; the status still tells it what happened.
    let _ = std::io::stderr().write_all(outcome.diagnostics.as_bytes());
    Some(ExitCode::from(outcome.status))
}

#[derive(Default)]
pub struct Outcome {
    status: u8,
    diagnostics: String,
    dropped: Vec<String>,
}

/// Clang, as called from one folder.
pub struct Compiler<'a> {
    recorder: &'a Recorder,
    clang: PathBuf,
    dir: &'a Path,
    is_cxx: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(recorder: &'a Recorder, dir: &'a Path, is_cxx: bool) -> Result<Self> {
        Ok(Self { recorder, clang: recorder.clang()?, dir, is_cxx })
    }

    fn run(&self, words: &[String]) -> Result<Outcome> {
        let mut invocation = Invocation::parse(words, self.dir, self.is_cxx);
        let sources = invocation.sources();
        let only_compiles = invocation.has("-c");
        let has_work = !sources.is_empty() || (!only_compiles && invocation.output().is_some());
        if !has_work || !invocation.makes_code() || self.is_probe(&invocation) {
            let leniency = OLD_C.iter().filter(|_| !sources.is_empty()).map(ToString::to_string);
            return self.clang(leniency.chain(words.iter().cloned()).collect());
        }
        let mut objects = Vec::new();
        for (source, language) in sources {
            let object = match invocation.output() {
                _ if !only_compiles => self.recorder.file(&new_id(), "o"),
                Some(output) => output.into(),
                None => {
                    Path::new(source).with_extension("o").file_name().unwrap_or_default().into()
                }
            };
            let outcome = if language == Language::Cxx && self.is_framework_test(source) {
                self.compile_blank(&invocation, &object)?
            } else {
                self.compile(&invocation, source, language, &object)?
            };
            if outcome.status != 0 {
                return Ok(outcome);
            }
            objects.push(object.to_string_lossy().into_owned());
        }
        if only_compiles {
            return Ok(Outcome::default());
        }
        let is_source = |it: &&mut Argument| matches!(it.purpose, Purpose::Source(_));
        for (source, object) in invocation.arguments.iter_mut().filter(is_source).zip(objects) {
            (source.words, source.purpose) = (vec![object], Purpose::Link);
        }
        self.link(&invocation)
    }

    fn is_probe(&self, invocation: &Invocation) -> bool {
        let sources = invocation.sources();
        let mut files = sources.iter().map(|(source, _)| *source).chain(invocation.output());
        let is_probe_name = |part: &OsStr| is_among(&part.to_string_lossy(), PROBE_NAMES);
        invocation.output() == Some("/dev/null")
            || files.any(|file| self.dir.join(file).iter().any(is_probe_name))
    }

    /// A suite of C++ tests can take many times as long as the library, and teaches us nothing.
    fn is_framework_test(&self, source: &str) -> bool {
        let source = normalized(&self.dir.join(source));
        let Ok(relative) = source.strip_prefix(self.recorder.scratch()) else { return false };
        // Among the library's sources, a test may be one of its own notions.
        let is_own =
            |it: &str| !naming::is_auxiliary(relative) && parent(&source).join(it).is_file();
        let is_framework =
            |it: &String| naming::is_test(it.as_ref()) && !is_own(it) || it.ends_with("catch.hpp");
        naming::is_in_test_suite(relative)
            && scan::includes(&source).iter().any(is_framework)
            && !self.recorder.insists_on(Insistence::CompileTests)
    }

    /// An object with which the build can still link, and run, a test program.
    fn compile_blank(&self, invocation: &Invocation, object: &Path) -> Result<Outcome> {
        let source = self.recorder.file("blank", "cc");
        crate::store::write_atomically(&source, b"__attribute__((weak)) int main() {}\n")?;
        let (marker, mark) = (self.recorder.marker_header(), mark_flag(BLANK));
        let files: [&Path; 7] = [
            "-include".as_ref(),
            &marker,
            mark.as_ref(),
            "-c".as_ref(),
            &source,
            "-o".as_ref(),
            object,
        ];
        let files = files.map(|word| word.to_string_lossy().into_owned());
        self.clang([&invocation.words(&[Purpose::Dependencies])[..], &files].concat())
    }

    /// Compiles one source for its record alone, writing nothing outside the recorder's folder.
    pub fn record(&self, invocation: &Invocation, source: &str, language: Language) -> Result<()> {
        let mut invocation = invocation.clone();
        invocation.arguments.retain(|argument| argument.purpose != Purpose::Dependencies);
        self.compile(&invocation, source, language, &self.recorder.file(&new_id(), "o")).map(drop)
    }

    fn compile(
        &self,
        invocation: &Invocation,
        source: &str,
        language: Language,
        object: &Path,
    ) -> Result<Outcome> {
        let id = new_id();
        let includes_file = self.recorder.file(&id, "includes");
        let [marker, includes, output] = [&self.recorder.marker_header(), &includes_file, object]
            .map(|path| path.to_string_lossy().into_owned());
        let dialect = match language {
            Language::Cxx => "c++",
            Language::Assembly => "assembler-with-cpp",
            Language::C | Language::Object => "c",
        };
        let mut words =
            invocation.words(&[Purpose::Meaning, Purpose::Incidental, Purpose::Dependencies]);
        words.retain(|word| !is_among(word, "-Werror* -pedantic* --pedantic*"));
        let attempt = |chosen: &[&str]| {
            let ours = [
                chosen,
                &["-Wno-everything", "-fcommon", "-fno-color-diagnostics"],
                &["-include", &marker, &mark_flag(&id)],
                &["-Xclang", "-header-include-file", "-Xclang", &includes],
                &["-Xclang", "-sys-header-deps"],
                &["-x", dialect, "-c", source, "-o", &output],
            ]
            .map(|part| part.iter().map(ToString::to_string).collect::<Vec<_>>());
            self.clang([words.clone(), ours.concat()].concat())
        };
        let mut outcome = attempt(&["-O0"])?;
        // Some inline assembly is valid only once constants have been propagated.
        if outcome.status != 0 && outcome.diagnostics.contains("asm") {
            outcome = attempt(&["-O2"])?;
        }
        let has_standard = words.iter().any(|it| it.starts_with("-std="));
        let standards = OLDER_STANDARDS.into_iter().filter(|_| !has_standard);
        let mut added = Vec::new();
        if outcome.status != 0 && outcome.diagnostics.contains("'omp.h' file not found") {
            added = vec!["-idirafter".into(), self.recorder.spare_headers().display().to_string()];
            outcome = attempt(&["-O0", &added[0], &added[1]])?;
        }
        // gcc lets a mistake pass in a template that nobody uses.
        for lenient in [LATE_TEMPLATES].into_iter().chain(standards) {
            if outcome.status != 0 && language == Language::Cxx {
                let chosen = added.iter().map(String::as_str).chain(["-O0", lenient]);
                let again = attempt(&Vec::from_iter(chosen))?;
                if again.status == 0 {
                    outcome = again;
                    added.push(lenient.to_owned());
                }
            }
        }
        let source = normalized(&self.dir.join(source));
        if outcome.status != 0 {
            let diagnostics = outcome.diagnostics.clone();
            self.recorder.write(&Record::Failed(Failure { source, diagnostics }))?;
            return Ok(outcome);
        }
        fs::copy(&source, self.recorder.file(&id, "source"))?;
        let mut flags = self.with_absolute_paths(&invocation.words(&[Purpose::Meaning]));
        flags.retain(|flag| !outcome.dropped.contains(flag));
        flags.extend(added);
        let listed = unescaped(&text(&includes_file));
        let includes = listed.lines().map(|line| normalized(&self.dir.join(line)));
        self.recorder.write(&Record::Compiled(Compilation {
            id,
            unit: Unit { source, language, flags },
            includes: includes.filter(|file| *file != Path::new(&marker)).collect(),
            symbols: Symbols::of(&fs::read(self.dir.join(object))?).unwrap_or_default(),
            dropped: outcome.dropped.clone(),
        }))?;
        Ok(outcome)
    }

    fn link(&self, invocation: &Invocation) -> Result<Outcome> {
        let output = invocation.output().unwrap_or("a.out");
        let mut link = Link { output: normalized(&self.dir.join(output)), ..Link::default() };
        for argument in invocation.arguments.iter().filter(|it| it.purpose == Purpose::Link) {
            match &argument.words[..] {
                [name, library] if name == "-l" => link.libraries.push(library.clone()),
                [name, dir] if name == "-L" => link.search_dirs.push(self.dir.join(dir)),
                [file] if !file.starts_with('-') => link.inputs.push(self.dir.join(file)),
                _ => {}
            }
        }
        self.recorder.write(&Record::Linked(link))?;
        let mut words = invocation.words(&[Purpose::Meaning, Purpose::Incidental, Purpose::Link]);
        words.extend(["-Wno-everything", "-o", output].map(String::from));
        self.clang(words)
    }

    /// Runs clang, again and again without the options that it refuses.
    fn clang(&self, mut words: Vec<String>) -> Result<Outcome> {
        let mut dropped = Vec::new();
        loop {
            let mode = self.is_cxx.then_some("--driver-mode=g++");
            let command = Command::new(&self.clang).args(mode).args(&words).dir(self.dir);
            let expression = command.expression().stderr_capture().before_spawn(|child| {
                child.stdin(Stdio::inherit());
                Ok(())
            });
            let output = expression.run()?;
            let diagnostics = String::from_utf8_lossy(&output.stderr).into_owned();
            let status = output.status.code().map_or(1, |code| code as u8);
            let known = dropped.len();
            if status != 0 {
                dropped.extend(words.extract_if(.., |word| is_refused(word, &diagnostics)));
            }
            if dropped.len() == known {
                return Ok(Outcome { status, diagnostics, dropped });
            }
        }
    }

    fn with_absolute_paths(&self, flags: &[String]) -> Vec<String> {
        let mut options = options(flags);
        for option in &mut options {
            if let [name, value] = &mut option[..]
                && PATH_OPTIONS.contains(&name.as_str())
            {
                let path = normalized(&self.dir.join(&value));
                // A forced include that is not here is found on the include path.
                if path.exists() || !is_among(name, "-include -imacros") {
                    *value = path.to_string_lossy().into_owned();
                }
            }
        }
        options.concat()
    }
}
