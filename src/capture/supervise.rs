//! Runs the steps of someone else's build: logged, bounded in time, and leaving no process behind.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use fs_err as fs;

use super::record::Recorder;
use super::tree::{parent, text};
use crate::console;
use crate::pattern::pattern;
use crate::process::{Command, quoted, tail};

/// Kills its whole process group once its stdin closes, which also happens if we are killed.
const WATCHDOG: &str =
    r#"exec 3<&0 </dev/null; (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-"#;

pub struct Supervisor<'a> {
    pub recorder: &'a Recorder,
    /// Gets the output of every step.
    pub log: PathBuf,
    pub scratch: &'a Path,
    pub timeout: Duration,
}

/// A step that ran to its end.
pub struct Step {
    command: String,
    pub succeeded: bool,
    pub output: String,
}

impl Step {
    /// The command and the telling part of its output, if it failed.
    pub fn failure(&self) -> Option<String> {
        let is_error = |line: &&str| line.contains("error:") || line.contains("CMake Error");
        let end = tail(&self.output);
        // A build that keeps going buries its first error.
        let buried = self.output.lines().filter(is_error).take(3).filter(|it| !end.contains(it));
        let buried: String = buried.map(|line| format!("{line}\n...\n")).collect();
        let cause = match self.missing_program() {
            Some(program) => format!(", likely because `{program}` is not installed"),
            None => String::new(),
        };
        (!self.succeeded).then(|| format!("`{}` failed{cause}:\n{buried}{end}", self.command))
    }

    /// As Perl, the shells and make each say it.
    fn missing_program(&self) -> Option<&str> {
        let said = pattern!(
            r#"(?m)Can't exec "([\w.+-]+)"|: ([\w.+-]+): (?:command )?not found$|^make\S*: ([\w.+-]+): No such file"#
        );
        let names =
            said.captures_iter(&self.output).filter_map(|it| it.iter().skip(1).flatten().next());
        names.map(|name| name.as_str()).filter(|name| which::which(name).is_err()).last()
    }
}

impl Supervisor<'_> {
    /// Only a step that takes too long is an error.
    pub fn run(&self, dir: &Path, words: &[&str]) -> Result<Step> {
        let command = words.iter().map(quoted).collect::<Vec<_>>().join(" ");
        let watched = self.recorder.watch(Command::new("/bin/sh").args(["-c", WATCHDOG, "sh"]));
        let watched = watched
            .args(words)
            .dir(dir)
            .env("PWD", dir)
            .env("LC_ALL", "C.UTF-8")
            .env_remove("LANGUAGE")
            .env_remove("MAKEFLAGS")
            .env("NOCONFIGURE", "1")
            // The copy may lie inside the user's repository, which git must not find and change.
            .env("GIT_CEILING_DIRECTORIES", self.scratch);

        let output_file = self.scratch.join("step.log");
        let (lifeline, held) = std::io::pipe()?;
        let expression = watched.expression().stderr_to_stdout().stdout_path(&output_file);
        let expression = expression.before_spawn(move |child| {
            child.process_group(0).stdin(lifeline.try_clone()?);
            Ok(())
        });
        let child = expression.start().with_context(|| format!("cannot start `{command}`"))?;
        let spinner = console::spinner("Building");
        let started = Instant::now();
        let status = loop {
            let status = child.wait_timeout(Duration::from_millis(250))?.map(|done| done.status);
            if status.is_some() || started.elapsed() > self.timeout {
                break status;
            }
            spinner.set_message(console::latest_line(&output_file));
        };
        drop(held);
        child.wait()?;
        spinner.finish_and_clear();

        let output = text(&output_file);
        fs::create_dir_all(parent(&self.log))?;
        let mut log = fs::OpenOptions::new().create(true).append(true).open(&self.log)?;
        writeln!(log, "$ {command}\n{output}")?;
        let Some(status) = status else {
            bail!(
                "`{command}` timed out after {} s; if it needs longer, pass --build-timeout. Its log ends:\n{}",
                self.timeout.as_secs(),
                tail(&output)
            );
        };
        Ok(Step { command, succeeded: status.success(), output })
    }
}
