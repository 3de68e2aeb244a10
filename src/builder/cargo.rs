//! One run of cargo on a workspace of ours, in the fuzz crate's target folder.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use cargo_metadata::Message;
use fs_err as fs;

use crate::build_support::{CLANG_VARIABLE, PROGRESS_VARIABLE};
use crate::process::{self, Command};
use crate::project::Project;
use crate::runtime_cache::RuntimeCache;
use crate::toolchain::Toolchain;
use crate::{capture, console, store};

pub struct Cargo {
    pub command: Command,
    dir: PathBuf,
    pub host: String,
    pub target_dir: PathBuf,
    /// For the first build in the target folder.
    pub cache: Option<RuntimeCache>,
    /// Held until the products are copied, since another build puts its own under the same names.
    _lock: fs::File,
}

impl Cargo {
    pub fn start(
        project: &Project,
        dir: &Path,
        arguments: &[&str],
        toolchain: &Toolchain,
    ) -> Result<Self> {
        let host = capture::cargo::host(dir)?;
        let mut command = capture::cargo::cargo()
            .dir(dir)
            .args(arguments)
            .args(["--release", "--message-format=json", "--color=never"])
            // The user's configuration may name another target, such as musl, which has no sanitizers.
            .args(["--target", &host])
            // Their flags would instrument our code.
            .env_remove("RUSTFLAGS")
            .env("CARGO_ENCODED_RUSTFLAGS", "")
            .env(CLANG_VARIABLE, &toolchain.clang);
        let target_dir = match std::env::var_os("CARGO_TARGET_DIR").filter(|dir| !dir.is_empty()) {
            Some(shared) => {
                command = command.env("RUSTC_WORKSPACE_WRAPPER", own_wrapper(project)?);
                std::path::absolute(shared)?
            }
            _ => project.dir.join("target"),
        };
        let _lock = store::lock(&target_dir.join("intelligen.lock"))?;
        let is_first = target_dir.starts_with(&project.dir) && !target_dir.join(&host).exists();
        let cache = is_first.then(|| RuntimeCache::find(dir)).flatten();
        // The cache only saves time, so the build goes on without it.
        let _ = cache.as_ref().map(|cache| cache.lend_to(&target_dir));
        Ok(Self {
            command: command.arg("--target-dir").arg(&target_dir),
            dir: dir.into(),
            host,
            target_dir,
            cache,
            _lock,
        })
    }

    /// Removes from `target_dir` what was built of `package`.
    pub fn clean(&self, package: &str, target_dir: &Path) -> Result<()> {
        let clean = capture::cargo::cargo().dir(&self.dir).args(["clean", "--release"]);
        let clean = clean.args(["--target", &self.host, "--package", package, "--target-dir"]);
        clean.arg(target_dir).read().map(drop)
    }

    /// Gives cargo's messages, and the cause if it has failed. Shows which file of the library is being compiled, as cargo does not.
    pub fn run(&self) -> Result<(Vec<Message>, Result<(), String>)> {
        let progress = tempfile::NamedTempFile::new()?;
        let expression = self.command.clone().env(PROGRESS_VARIABLE, progress.path()).expression();
        let child =
            expression.stdout_capture().stderr_capture().start().context("cannot start `cargo`")?;
        let spinner = console::spinner("Compiling");
        while child.wait_timeout(Duration::from_millis(250))?.is_none() {
            let file = console::latest_line(progress.path());
            spinner.set_message(if file.is_empty() { "the harnesses".into() } else { file });
        }
        spinner.finish_and_clear();
        let output = child.into_output()?;
        let messages: Vec<Message> = Message::parse_stream(&output.stdout[..]).flatten().collect();
        let outcome =
            if output.status.success() { Ok(()) } else { Err(cause(&messages, &output.stderr)) };
        Ok((messages, outcome))
    }
}

/// A wrapper for rustc that does nothing. Cargo would take two crates of one name for the same,
/// but keeps a workspace's builds apart by the path of its wrapper.
fn own_wrapper(project: &Project) -> Result<PathBuf> {
    let wrapper = project.work_dir().join("env");
    if !wrapper.is_symlink() {
        std::os::unix::fs::symlink("/usr/bin/env", &wrapper)?;
    }
    Ok(wrapper)
}

/// The first error of rustc or the linker, or else what the build script or cargo said.
fn cause(messages: &[Message], stderr: &[u8]) -> String {
    let from_rustc = messages.iter().find_map(|message| match message {
        Message::CompilerMessage(said) => {
            said.message.rendered.as_deref().filter(|text| text.starts_with("error"))
        }
        _ => None,
    });
    let stderr = String::from_utf8_lossy(stderr);
    match (from_rustc, stderr.split_once("--- stderr\n")) {
        (Some(error), _) if error.contains("intelligen_own_begin") => {
            "a fuzz target of yours does not link the runtime; add the line `use harness as _;` to it".into()
        }
        (Some(error), _) => {
            // The linker's command line is a page long, and says nothing of the cause.
            let lines: Vec<&str> = error
                .lines()
                .filter(|line| !line.contains("\"-nodefaultlibs\""))
                .take(40)
                .collect();
            lines.join("\n").trim_end().to_owned()
        }
        (None, Some((_, script))) => script.trim().trim_start_matches("error: ").to_owned(),
        (None, None) => process::tail(&stderr),
    }
}
