//! Runs inputs, decoded calls and reproducers, each in a process of its own, inside the fence.

use std::ffi::OsString;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fs_err::{self as fs, File};

use super::Triage;
use super::cause::Cause;
use super::crash::{Class, Crash, Stack};
use super::program::Program;
use super::record::Record;
use super::reproducer;
use super::trace::Trace;
use crate::build_support::FUZZING_MODE;
use crate::build_support::arguments::language_of;
use crate::builder::safe::Workspace;
use crate::capture::Language;
use crate::pattern::pattern;
use crate::process::Command;
use crate::project::{SAFE_API, TargetKind};
use crate::sanitizer::Purpose;
use crate::shared::variable;
use crate::shared::wire::Wire;
use crate::{builder, store};

/// Seconds for one run, as a rule.
const PATIENCE: u64 = 10;
const HANG_PATIENCE: u64 = 1;
const LEAST_PATIENCE: u64 = 4;
/// How long a reproducer runs before it counts as hanging, where it is expected to.
const HANG: Duration = Duration::from_secs(5);
/// Time beyond libFuzzer's own limit, for a library that keeps it from acting.
const GRACE: Duration = Duration::from_secs(20);
/// How much of a log's end is read.
const LOG_BYTES: u64 = 4 << 20;
const ALLOCATION_FRAMES: u32 = 30;

pub struct Lab<'a> {
    pub triage: &'a Triage<'a>,
    /// Its harness is the library's or the user's.
    pub is_own: bool,
    binary: PathBuf,
    dir: tempfile::TempDir,
    seconds: u64,
    finds_leaks: bool,
    /// How much of each allocation's stack is kept.
    allocation_frames: u32,
    /// Of several leaks in one report, this is the one that counts.
    leak: Option<Cause>,
}

/// What one process did.
#[derive(Clone, Debug)]
pub struct Run {
    pub crash: Option<Crash>,
    pub trace: Trace,
}

/// The input at which a batch stopped.
pub struct Stop {
    pub index: usize,
    pub crash: Crash,
    pub log: String,
    /// False if it died before the first.
    pub has_started: bool,
}

impl<'a> Lab<'a> {
    pub fn new(triage: &'a Triage<'a>, target: &str) -> Result<Self> {
        let dir = tempfile::tempdir().context("cannot make a temporary folder")?;
        let binary = builder::binary(triage.project, triage.variant, target);
        Ok(Self {
            triage,
            is_own: triage
                .model
                .targets
                .iter()
                .any(|it| it.name == target && it.kind == TargetKind::Own),
            binary,
            dir,
            seconds: PATIENCE,
            finds_leaks: true,
            allocation_frames: ALLOCATION_FRAMES,
            leak: None,
        })
    }

    /// Set up for one kind of crash. Looking for leaks takes longer than most runs, and the
    /// calls of another crash stop short of their destructors.
    pub fn for_kind(self, kind: &str) -> Self {
        let seconds = if kind == "timeout" { HANG_PATIENCE } else { PATIENCE };
        // A stack that runs out while the sanitizer unwinds it for an allocation is reported as empty.
        let allocation_frames = if kind == "stack-overflow" { 0 } else { ALLOCATION_FRAMES };
        Self { seconds, finds_leaks: kind == "memory-leak", allocation_frames, ..self }
    }

    pub fn for_record(self, record: &Record) -> Self {
        Self { leak: Some(record.cause.clone()), ..self.for_kind(&record.finding.kind) }
    }

    pub fn for_crash(self, crash: &Crash) -> Self {
        let is_located = crash.class() == Class::Leak && crash.site().is_some();
        let leak = is_located.then(|| self.triage.cause(crash)).or(self.leak.clone());
        Self { leak, ..self.for_kind(&crash.kind) }
    }

    /// For variations of a run that `took` this long, some of which may never end.
    pub fn hurried(self, took: Duration) -> Self {
        Self { seconds: self.seconds.min(LEAST_PATIENCE + 10 * took.as_secs()), ..self }
    }

    /// Whether the calls come back to a state that they have been in.
    pub fn is_endless(&self, program: &Program) -> Result<bool> {
        let run =
            self.replay_with(self.harness().env(variable::WATCH, "1").arg("-timeout=2"), program)?;
        Ok(run.trace.has_cycled && run.crash.is_some_and(|it| it.kind == "timeout"))
    }

    pub fn run_input(&self, input: &[u8]) -> Result<Run> {
        self.run_traced(self.harness(), input)
    }

    pub fn replay(&self, program: &Program) -> Result<Run> {
        self.replay_with(self.harness(), program)
    }

    fn replay_with(&self, harness: Command, program: &Program) -> Result<Run> {
        let script = String::from_iter(program.statements.iter().map(Wire::to_line));
        self.run_traced(harness.env(variable::REPLAY, "1"), script.as_bytes())
    }

    /// Runs the inputs in one process, as far as the first crash.
    pub fn run_batch(&self, inputs: &[PathBuf]) -> Result<Option<Stop>> {
        let (crash, log) = self.supervise(self.harness().args(inputs), inputs.len() as u32)?;
        let started = pattern!(r"(?m)^Running: ").find_iter(&log).count();
        Ok(crash.map(|crash| Stop {
            index: started.clamp(1, inputs.len()) - 1,
            crash,
            log,
            has_started: started > 0,
        }))
    }

    /// Builds a C or C++ file against the library without our hooks, or a Rust test against the wrapper.
    /// An error in the file is the inner error.
    pub fn build_reproducer(&self, source: &Path) -> Result<Result<PathBuf, String>> {
        if source.ends_with(reproducer::RUST_FILE) {
            let Some(workspace) = Workspace::open(self.triage.project, self.triage.toolchain)?
            else {
                return Ok(Err("the crate has no harness for a safe API".into()));
            };
            let program = self.dir.path().join(SAFE_API);
            return Ok(workspace.build_test(source, &program)?.map(|()| program));
        }
        self.link_reproducer(
            source,
            &builder::plain_library(self.triage.project, self.triage.variant)?,
        )
    }

    /// The same against another build of the library, which these arguments name.
    pub fn link_reproducer(
        &self,
        source: &Path,
        library: &[OsString],
    ) -> Result<Result<PathBuf, String>> {
        let Triage { model, toolchain, .. } = *self.triage;
        let program = self.dir.path().join("reproducer");
        let output = Command::new(&toolchain.clang)
            // Code in headers must be as the library has it. Its own flags may turn the mode off again.
            .args(["-g", "-Wno-everything", &format!("-D{FUZZING_MODE}")])
            .args(reproducer::compile_flags(
                &model.library,
                language_of(source).unwrap_or(Language::C),
            ))
            .arg(source)
            .args(reproducer::link_flags(&store::read_text(source)?))
            .args(library)
            .arg("-o")
            .arg(&program)
            .output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        Ok(if output.status.success() {
            Ok(program)
        } else {
            Err(crate::process::tail(&complaint))
        })
    }

    pub fn run_reproducer(&self, program: &Path) -> Result<Option<Crash>> {
        let (crash, log) =
            self.supervise(builder::fenced(&self.binary, program, &self.scratch()), 0)?;
        // A test that panics has been refused, as it should be.
        Ok(crash.filter(|it| !(it.kind == "exit" && log.contains("panicked at"))))
    }

    fn scratch(&self) -> PathBuf {
        self.dir.path().join("scratch")
    }

    pub fn write(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        let path = self.dir.path().join(name);
        fs::write(&path, content)?;
        Ok(path)
    }

    fn harness(&self) -> Command {
        builder::harness_command(&self.binary, &self.scratch())
            .args(["-close_fd_mask=3", "-artifact_prefix=../"])
            .arg(format!("-timeout={}", self.seconds))
    }

    fn run_traced(&self, harness: Command, input: &[u8]) -> Result<Run> {
        let trace = self.write("trace", b"")?;
        // libFuzzer's own search for leaks would run the input twice. The one at exit remains.
        let harness = harness
            .arg("-detect_leaks=0")
            .arg(self.write("input", input)?)
            .env(variable::TRACE, &trace);
        let (mut crash, _) = self.supervise(harness, 1)?;
        let trace = Trace::decode(&store::read_text(&trace)?, &self.triage.model.api);
        if let Some(crash) = crash.as_mut().filter(|_| self.binary.ends_with(SAFE_API)) {
            self.triage.attach_script(crash, &trace.script);
            return Ok(Run { crash: Some(crash.clone()), trace });
        }
        crash.iter_mut().filter(|_| trace.is_on_port).for_each(Crash::blame_port);
        // A stack that has overflowed is cut off before the harness's frames.
        if let Some(crash) = crash.as_mut().filter(|it| it.stack.call.is_none()) {
            crash.stack.call = trace.crashing_call().map(|it| it.function.to_owned());
        }
        if let Some(crash) = crash.as_mut().filter(|it| it.kind == "heap-use-after-free") {
            let is_foreign = |it: &Stack| it.call.is_none() && it.frames.is_empty();
            let is_ours = crash.region.as_ref().and_then(|it| trace.block_at(it.start)).is_some();
            crash.is_wild = !is_ours && crash.freed.iter().chain(&crash.allocated).all(is_foreign);
        }
        Ok(Run { crash, trace })
    }

    /// Runs a harness on this many inputs, or else a reproducer.
    fn supervise(&self, command: Command, inputs: u32) -> Result<(Option<Crash>, String)> {
        // Variables that are off the real stack would escape the watch for endless loops.
        let is_for_hangs = self.seconds == HANG_PATIENCE;
        let log_path = self.dir.path().join("log");
        // No run may find what another left.
        store::empty_folder(&self.scratch())?;
        let Self { finds_leaks, allocation_frames, .. } = *self;
        let child =
            Purpose::Examining { finds_leaks, allocation_frames, has_real_stack: is_for_hangs }
                .apply(command)
                .expression()
                .stdout_null()
                .stderr_path(&log_path)
                .start()
                .with_context(|| format!("cannot start {}", self.binary.display()))?;
        let limit = match inputs {
            0 if is_for_hangs => HANG,
            _ => Duration::from_secs(self.seconds) + GRACE,
        };
        // Each input starts with a line, so a batch gets more time only while its log grows.
        let (mut status, mut logged) = (None, 0);
        for _ in 0..inputs.max(1) {
            status = child.wait_timeout(limit)?.map(|output| output.status);
            let before = std::mem::replace(&mut logged, fs::metadata(&log_path)?.len());
            if status.is_some() || logged == before {
                break;
            }
        }
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let log = end_of(&log_path)?;
        let was_interrupted = status.is_some_and(|status| {
            let signal = std::os::unix::process::ExitStatusExt::signal(&status);
            matches!(signal, Some(libc::SIGINT | libc::SIGTERM))
        });
        if was_interrupted || log.contains("libFuzzer: run interrupted") {
            bail!(
                "interrupted; the next `cargo intelligen run` or `test` goes on with the findings"
            );
        }
        if status.is_some_and(|status| status.code() == Some(builder::FENCE_REFUSED))
            && log.contains("fence")
        {
            bail!("{}", crate::process::tail(&log));
        }
        let crash = match status {
            None => Some(Crash::unexplained("timeout", &log)),
            Some(status) if status.success() => None,
            Some(_) => self.triage.crash_in(&log, self.leak.as_ref())?.or_else(|| {
                Some(Crash::unexplained(if inputs == 0 { "exit" } else { "killed" }, &log))
            }),
        };
        Ok((crash, log))
    }
}

fn end_of(log: &Path) -> Result<String> {
    let mut file = File::open(log)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LOG_BYTES)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
