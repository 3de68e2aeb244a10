//! The maintainers' side: their harnesses, linked with the very library that ours use.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cargo_intelligen::build_support::arguments::language_of;
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::capture::Language;
use cargo_intelligen::process::{Command, tail};
use cargo_intelligen::project::Project;
use cargo_intelligen::toolchain::Toolchain;

use crate::bench::Bench;
use crate::files;
use crate::libraries::{Harness, Library, Samples};
use crate::measurement::{Fuzzed, Run};
use crate::ours::Ours;
use crate::pinning::Core;

/// How `timeout` says that the time ran out, and that it had to kill as well.
const OUT_OF_TIME: [i32; 2] = [124, 137];

const EMPTY_HARNESS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/c/empty.c");

#[derive(Default)]
pub struct Theirs {
    harnesses: Vec<Binaries>,

    /// The functions that the harnesses name.
    pub calls: BTreeSet<String>,
}

struct Binaries {
    fuzzer: PathBuf,
    coverage: PathBuf,
    dictionary: Option<PathBuf>,
    seeds: PathBuf,
}

/// A harness written in C or C++, compiled.
pub struct CHarness<'a> {
    toolchain: &'a Toolchain,
    dir: PathBuf,
    objects: Vec<PathBuf>,
}

impl<'a> CHarness<'a> {
    /// Compiles `sources`, which may start with flags, in `dir`.
    pub fn compile(
        bench: &'a Bench,
        ours: &Ours,
        sources: &[OsString],
        dir: &Path,
    ) -> Result<Self> {
        Self::compile_with(
            &Variant::Address.compile_flags(&ours.model.library.header_flags),
            bench,
            ours,
            sources,
            dir,
        )
    }

    fn compile_with(
        instrumenting: &[String],
        bench: &'a Bench,
        ours: &Ours,
        sources: &[OsString],
        dir: &Path,
    ) -> Result<Self> {
        files::empty(dir)?;
        let library = &ours.model.library;
        let unit = library.units.iter().min_by_key(|unit| unit.language != Language::C);
        let flags = unit.into_iter().flat_map(|it| &it.flags).chain(&library.header_flags);
        let is_cxx = sources.iter().any(|it| language_of(it.as_ref()) == Some(Language::Cxx));
        let for_cxx = library.cxx.iter().filter(|_| is_cxx).flat_map(|it| &it.flags);
        Command::new(&bench.toolchain.clang)
            .args(flags.filter(|flag| !flag.starts_with("-std=")).chain(for_cxx))
            .args(instrumenting)
            .arg("-c")
            .args(sources)
            .dir(dir)
            .read()?;
        Ok(Self { toolchain: &bench.toolchain, dir: dir.into(), objects: files::list(dir)? })
    }

    /// Links it with all of the library as that crate has built it.
    pub fn link(&self, project: &Project, variant: Variant) -> Result<PathBuf> {
        self.link_with("-fsanitize=address,fuzzer", project, variant)
    }

    fn link_with(&self, runtimes: &str, project: &Project, variant: Variant) -> Result<PathBuf> {
        let binary = self.dir.join(variant.name());
        let whole = |argument: OsString| match Path::new(&argument).extension() {
            Some(extension) if extension == "a" => {
                vec!["-Wl,--whole-archive".into(), argument, "-Wl,--no-whole-archive".into()]
            }
            _ => vec![argument],
        };
        Command::new(&self.toolchain.clang)
            .args([runtimes, "-fsanitize-link-c++-runtime"])
            .args(&self.objects)
            .args(builder::plain_library(project, variant)?.into_iter().flat_map(whole))
            .arg("-o")
            .arg(&binary)
            .read()?;
        Ok(binary)
    }

    fn calls(&self) -> Result<Vec<String>> {
        let nm = Command::new(self.toolchain.tool("llvm-nm")?);
        let symbols =
            nm.args(["--undefined-only", "--just-symbol-name"]).args(&self.objects).read()?;
        Ok(symbols.lines().map(String::from).collect())
    }
}

/// The inputs that a fuzzer ran, from its final statistics.
fn executions(log: &str) -> Option<u64> {
    log.lines()
        .find_map(|line| line.strip_prefix("stat::number_of_executed_units:")?.trim().parse().ok())
}

/// A coverage binary that holds the whole library, and no other code that counts.
pub fn whole_library(bench: &Bench, library: &Library, ours: &Ours) -> Result<PathBuf> {
    let dir = bench.dir(library).join("whole");
    CHarness::compile(bench, ours, &[EMPTY_HARNESS.into()], &dir)?
        .link(&ours.project, Variant::Coverage)
}

/// One of the maintainers' programs, with the helpers that all of them get.
fn compile<'a>(
    bench: &'a Bench,
    library: &Library,
    ours: &Ours,
    harness: &Harness,
    variant: Variant,
) -> Result<CHarness<'a>> {
    let defines = library.defines.iter().map(|name| format!("-D{name}"));
    let helpers = library.helpers.iter().map(ToString::to_string);
    let source = bench.source(library);
    let placed = |word: String| match word.strip_prefix("-I") {
        Some(dir) => format!("-I{}", source.join(dir).display()).into(),
        None if word.starts_with('-') => word.into(),
        None => source.join(word).into(),
    };
    let words: Vec<OsString> =
        defines.chain(helpers).chain(harness.words.clone()).map(placed).collect();
    let dir = bench.dir(library).join("theirs").join(&harness.name);
    match variant {
        Variant::Coverage => {
            let flags = [
                variant.compile_flags(&ours.model.library.header_flags),
                vec!["-fcoverage-mapping".into()],
            ]
            .concat();
            CHarness::compile_with(&flags, bench, ours, &words, &dir.join("counting"))
        }
        _ => CHarness::compile(bench, ours, &words, &dir),
    }
}

/// Gives the folder that has a folder of seeds for each harness, if each has its own.
fn own_seeds(bench: &Bench, library: &Library, ours: &Ours) -> Result<PathBuf> {
    let (source, dir) = (bench.source(library), bench.dir(library).join("theirs"));
    if let Samples::Generated { program, patterns, ready } = library.samples {
        files::copy(&source.join(ready), &dir.join("seed"))?;
        let generator = Harness { name: "generator".into(), words: vec![program.into()] };
        let generator = compile(bench, library, ours, &generator, Variant::Address)?;
        let generator =
            generator.link_with("-fsanitize=address", &ours.project, Variant::Address)?;
        for (harness, patterns) in patterns {
            files::empty(&dir.join("seed").join(harness))?;
            let command = Core::available(1)?[0].command(&generator).arg(harness).dir(&dir);
            let command = command.args(patterns.iter().map(|it| source.join(it)));
            command.env("ASAN_OPTIONS", "detect_leaks=0").read()?;
        }
    }
    Ok(dir.join("seed"))
}

impl Theirs {
    pub fn build(bench: &Bench, library: &Library, ours: &Ours) -> Result<Self> {
        let (mut theirs, seeds) = (Self::default(), own_seeds(bench, library, ours)?);
        for harness in library.harness_builds() {
            let compiled = compile(bench, library, ours, &harness, Variant::Address)?;
            // The inline code of a C++ API is compiled with the harness.
            let counting = ours
                .model
                .api
                .cxx
                .as_ref()
                .map(|_| compile(bench, library, ours, &harness, Variant::Coverage));
            let counting = counting.transpose()?;
            let names = [&harness.name, harness.name.trim_end_matches("_fuzzer")];
            let dictionary = names.into_iter().find_map(|name| {
                let path = bench.source(library).join(library.dictionary?.replace('*', name));
                path.exists().then_some(path)
            });
            theirs.calls.extend(compiled.calls()?);
            theirs.harnesses.push(Binaries {
                fuzzer: compiled.link(&ours.project, Variant::Address)?,
                coverage: counting
                    .as_ref()
                    .unwrap_or(&compiled)
                    .link(&ours.project, Variant::Coverage)?,
                dictionary,
                seeds: seeds.join(&harness.name),
            });
        }
        Ok(theirs)
    }

    /// Gives each harness an even share of the time, and a corpus of its own.
    pub fn fuzz(&self, run: &Run) -> Result<Fuzzed> {
        let share = Duration::from_secs(run.case.seconds) / self.harnesses.len() as u32;
        let mut fuzzed = Fuzzed::default();
        for harness in &self.harnesses {
            let dir = run.dir.join(files::name(harness.fuzzer.parent().unwrap_or(run.dir)));
            run.start_corpus(&dir.join("corpus"), &harness.seeds)?;
            harness.fuzz(share, run, &dir, &mut fuzzed)?;
            fuzzed.corpora.push((harness.coverage.clone(), dir.join("corpus")));
        }
        Ok(fuzzed)
    }
}

impl Binaries {
    /// Starts the fuzzer again after each crash, until its time is up.
    fn fuzz(&self, time: Duration, run: &Run, dir: &Path, fuzzed: &mut Fuzzed) -> Result<()> {
        let deadline = Instant::now() + time;
        for restart in 0.. {
            let left = deadline.saturating_duration_since(Instant::now()).as_secs_f64();
            if left < 0.01 {
                break;
            }
            // libFuzzer's own limit is in whole seconds, and it runs one second longer.
            let output = run
                .core
                .command("timeout")
                .args(["--foreground", "--signal=INT", "--kill-after=1", &format!("{left:.3}")])
                .arg(&self.fuzzer)
                .arg(format!("-seed={}", run.case.seed + 1000 * restart))
                .args(["-print_final_stats=1", "-close_fd_mask=3", "-timeout=5", "corpus"])
                .args(self.dictionary.iter().map(|path| format!("-dict={}", path.display())))
                .env("ASAN_OPTIONS", "symbolize=0")
                .dir(dir)
                .output()?;
            let log = String::from_utf8_lossy(&output.stderr);
            fs::write(dir.join(format!("{restart}.log")), &*log)?;
            fuzzed.executions += executions(&log).unwrap_or(0);
            if output.status.code().is_some_and(|code| OUT_OF_TIME.contains(&code)) {
                break;
            }
            ensure!(
                executions(&log).is_some(),
                "{} did not start\n{}",
                self.fuzzer.display(),
                tail(&log)
            );
            *fuzzed.crashes.entry("ungraded".into()).or_default() += 1;
        }
        Ok(())
    }
}
