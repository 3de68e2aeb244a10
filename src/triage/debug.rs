//! `repro --debug`.

use std::process::Command;

use anyhow::{Context, Result, anyhow};
use fs_err as fs;

use super::lab::Lab;
use super::{Finding, Triage};
use crate::sanitizer::Purpose;
use crate::{builder, console, store};

/// Each debugger, with the arguments that run the program after them.
const DEBUGGERS: [(&str, &[&str]); 2] = [
    ("gdb", &["-q", "-ex", "run", "--args"]),
    ("lldb", &["-O", "settings set target.process.stop-on-exec false", "-o", "run", "--"]),
];

impl Triage<'_> {
    /// Gives the debugger's status. Where there is none, prints the command for one.
    pub fn debug(&self, finding: &Finding) -> Result<u8> {
        let target = self.harness_for(finding)?;
        let (harness, dir) = (
            builder::binary(self.project, self.variant, target),
            self.project.work_dir().join("debug"),
        );
        let (program, scratch) = (dir.join("reproducer"), dir.join("scratch"));
        store::empty_folder(&scratch)?;
        let command = match &finding.reproducer {
            Some(source) => {
                let lab = Lab::new(self, target)?;
                let built = lab
                    .build_reproducer(source)?
                    .map_err(|it| anyhow!("the reproducer no longer builds:\n{it}"))?;
                fs::copy(built, &program)?;
                builder::fenced(&harness, &program, &scratch)
            }
            None => builder::harness_command(&harness, &scratch).arg(&finding.input),
        };
        let words = Purpose::Debugging.apply(command).words();
        let found = DEBUGGERS.iter().find(|(name, _)| which::which(name).is_ok());
        let (debugger, arguments) = found.unwrap_or(&DEBUGGERS[0]);
        let mut session = Command::new(debugger);
        session.args(*arguments).args(&words).current_dir(&scratch);
        if found.is_some() {
            return Ok(
                session.status().context("cannot start the debugger")?.code().unwrap_or(1) as u8
            );
        }
        console::note("neither gdb nor lldb is installed; with gdb, run this");
        let line = crate::process::Command::new(debugger).args(session.get_args());
        println!("cd {} && {line}", crate::process::quoted(&scratch));
        Ok(0)
    }
}
