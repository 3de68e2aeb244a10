//! The maintainers' side: their harnesses, linked with the very library that ours use.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::process::{Command, tail};
use cargo_intelligen::project::Project;
use cargo_intelligen::toolchain::Toolchain;

use crate::bench::Bench;
use crate::files;
use crate::libraries::Library;
use crate::measurement::{Fuzzed, Run};
use crate::ours::Ours;

/// How `timeout` says that the time ran out, and that it had to kill as well.
const OUT_OF_TIME: [i32; 2] = [124, 137];

pub struct Theirs {
    harnesses: Vec<Binaries>,
    dictionary: Option<PathBuf>,
    /// The functions that the harnesses name.
    pub calls: BTreeSet<String>,
}

struct Binaries {
    fuzzer: PathBuf,
    /// Holds the whole library; only the library's code is counted in it.
    coverage: PathBuf,
}

/// A harness written in C, compiled.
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
        files::empty(dir)?;
        let library = &ours.model.library;
        Command::new(&bench.toolchain.clang)
            .args(&library.units.first().context("the library has no units")?.flags)
            .args(&library.header_flags)
            .args(["-c", "-w", "-O1", "-gline-tables-only", "-fsanitize=address,fuzzer-no-link"])
            .arg("-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION")
            .args(sources)
            .dir(dir)
            .read()?;
        Ok(Self { toolchain: &bench.toolchain, dir: dir.into(), objects: files::list(dir)? })
    }

    /// Links it with all of the library as that crate has built it.
    pub fn link(&self, project: &Project, variant: Variant) -> Result<PathBuf> {
        let binary = self.dir.join(variant.name());
        let whole = |argument: OsString| match Path::new(&argument).extension() {
            Some(extension) if extension == "a" => {
                vec!["-Wl,--whole-archive".into(), argument, "-Wl,--no-whole-archive".into()]
            }
            _ => vec![argument],
        };
        Command::new(&self.toolchain.clang)
            .arg("-fsanitize=address,fuzzer")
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

impl Theirs {
    /// With `all` false, builds only the first harness, which counting our side needs.
    pub fn build(bench: &Bench, library: &Library, ours: &Ours, all: bool) -> Result<Self> {
        let source = bench.source(library);
        let (mut harnesses, mut calls) = (Vec::new(), BTreeSet::new());
        for harness in library.harness_builds().iter().take(if all { usize::MAX } else { 1 }) {
            let paths = library
                .helpers
                .iter()
                .chain([&harness.source])
                .map(|path| source.join(path).into());
            let sources: Vec<_> = harness.define.iter().map(OsString::from).chain(paths).collect();
            let dir = bench.dir(library).join("theirs").join(&harness.name);
            let compiled = CHarness::compile(bench, ours, &sources, &dir)?;
            calls.extend(compiled.calls()?);
            harnesses.push(Binaries {
                fuzzer: compiled.link(&ours.project, Variant::Address)?,
                coverage: compiled.link(&ours.project, Variant::Coverage)?,
            });
        }
        Ok(Self { calls, dictionary: library.dictionary.map(|path| source.join(path)), harnesses })
    }

    pub fn whole_library(&self) -> &Path {
        &self.harnesses[0].coverage
    }

    /// Gives each harness an even share of the time, and a corpus of its own.
    pub fn fuzz(&self, run: &Run) -> Result<Fuzzed> {
        let share = Duration::from_secs(run.case.seconds) / self.harnesses.len() as u32;
        let mut fuzzed = Fuzzed::default();
        for harness in &self.harnesses {
            let dir = run.dir.join(files::name(harness.fuzzer.parent().unwrap_or(run.dir)));
            run.start_corpus(&dir.join("corpus"))?;
            self.fuzz_one(&harness.fuzzer, share, run, &dir, &mut fuzzed)?;
            fuzzed.corpora.push((harness.coverage.clone(), dir.join("corpus")));
        }
        Ok(fuzzed)
    }

    /// Starts the fuzzer again after each crash, until its time is up.
    fn fuzz_one(
        &self,
        fuzzer: &Path,
        time: Duration,
        run: &Run,
        dir: &Path,
        fuzzed: &mut Fuzzed,
    ) -> Result<()> {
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
                .arg(fuzzer)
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
                fuzzer.display(),
                tail(&log)
            );
            *fuzzed.crashes.entry("ungraded".into()).or_default() += 1;
        }
        Ok(())
    }
}
