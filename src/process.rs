//! The one way in which we start other programs.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

/// How much of a failed command's output an error shows.
const TAIL_LINES: usize = 30;

/// A command line that can print itself.
#[derive(Clone, Debug, Default)]
pub struct Command {
    program: OsString,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, Option<OsString>)>,
    dir: Option<PathBuf>,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { program: program.as_ref().into(), ..Self::default() }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.as_ref().into(), Some(value.as_ref().into())));
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.as_ref().into(), None));
        self
    }

    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = Some(dir.into());
        self
    }

    /// It and its variables as one command line, for another program to start.
    pub fn words(&self) -> Vec<OsString> {
        let set = |(name, value): &(OsString, Option<OsString>)| {
            Some([name.as_os_str(), value.as_ref()?].join("=".as_ref()))
        };
        let words =
            ["/usr/bin/env".into()].into_iter().chain(self.environment.iter().filter_map(set));
        words.chain([self.program.clone()]).chain(self.arguments.iter().cloned()).collect()
    }

    /// For callers that stream, time or supervise the child themselves. A bad status is not an error.
    pub fn expression(&self) -> duct::Expression {
        let mut expression = duct::cmd(&self.program, &self.arguments).stdin_null().unchecked();
        // In duct the innermost setting wins, and the last one given should.
        for (name, value) in self.environment.iter().rev() {
            expression = match value {
                Some(value) => expression.env(name, value),
                None => expression.env_remove(name),
            };
        }
        match &self.dir {
            Some(dir) => expression.dir(dir),
            None => expression,
        }
    }

    /// Runs it to its end, whatever its status.
    pub fn output(&self) -> Result<std::process::Output> {
        let output = self.expression().stdout_capture().stderr_capture().run();
        output.with_context(|| format!("cannot start `{}`", self.program.to_string_lossy()))
    }

    /// Runs it and gives its stdout. A failure shows the command and the end of its output.
    pub fn read(&self) -> Result<String> {
        let output = self.output()?;
        if !output.status.success() {
            let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
            bail!("`{self}` failed ({})\n{}", output.status, tail(&String::from_utf8_lossy(said)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let words = std::iter::once(&self.program).chain(&self.arguments).map(quoted);
        out.write_str(&words.collect::<Vec<_>>().join(" "))
    }
}

/// One word, safe to paste into a shell.
pub fn quoted(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    shlex::try_quote(&word).map_or_else(|_| format!("{word:?}"), String::from)
}

/// The last lines of a log.
pub fn tail(log: &str) -> String {
    let lines: Vec<&str> = log.lines().collect();
    lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
}
