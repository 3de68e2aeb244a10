//! The command line: one file for each subcommand.

mod check_ffi;
mod coverage;
mod doctor;
mod exec;
mod explain;
mod findings;
mod init;
mod list;
mod options;
mod oss_fuzz;
mod rank;
mod report;
mod repro;
mod run;
mod test;
mod workflow;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::console;
use crate::pipeline::Pipeline;
use crate::project::{Model, Project};
use crate::shared::variable;
use crate::toolchain::Toolchain;

/// Fuzz a C library with generated Rust harnesses
#[derive(Parser)]
#[command(name = "cargo-intelligen", bin_name = "cargo intelligen", version)]
#[command(after_help = "Example:\n  cargo intelligen init && cargo intelligen run --time 60")]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
pub struct Global {
    /// The fuzz crate [default: fuzz, or intelligen-fuzz in a Rust crate and where fuzz is someone else's]
    #[arg(long, global = true, value_name = "DIR")]
    pub fuzz_dir: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Run the library's code even where the kernel cannot keep it from your files and the network
    #[arg(long, global = true)]
    allow_weak_fence: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    Init(init::Args),
    Rank(rank::Args),
    List(list::Args),
    Explain(explain::Args),
    Run(run::Args),
    Coverage(coverage::Args),
    Findings(findings::Args),
    Repro(repro::Args),
    Test(test::Args),
    Report(report::Args),
    Workflow(workflow::Args),
    OssFuzz(oss_fuzz::Args),
    CheckFfi(check_ffi::Args),
    Exec(exec::Args),
    Doctor(doctor::Args),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  cargo intelligen completions bash > ~/.local/share/bash-completion/completions/cargo-intelligen"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// How a command ended, other than by an error (1) or wrong usage (2).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Done,
    /// Confirmed findings, or mismatches.
    Findings,
    /// The status of a command that we ran for the user.
    Status(u8),
}

impl Global {
    pub fn project(&self) -> Result<Project> {
        Project::open(self.fuzz_dir.as_deref())
    }

    /// While another command has the crate, what that one is working from is the answer.
    pub fn model(&self, project: &Project) -> Result<Model> {
        match project.lock() {
            Ok(_lock) => Pipeline::open(project, &Toolchain::find()?)?.current(),
            Err(_) => project.model(),
        }
    }

    /// Prints the result to stdout: `json` if that was asked for, else `text`.
    pub fn print(&self, json: &impl serde::Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let output = if self.json {
            serde_json::to_string_pretty(json)?
        } else {
            console::printable(&text())
        };
        match writeln!(std::io::stdout(), "{}", output.trim_end()) {
            // A reader such as `head` has seen enough.
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }
}

pub fn main() -> ExitCode {
    // Cargo passes the subcommand's name first; a direct call does not.
    let arguments =
        std::env::args_os().enumerate().filter(|(index, word)| *index != 1 || word != "intelligen");
    let Cli { global, command } = Cli::parse_from(arguments.map(|(_, word)| word));
    if global.allow_weak_fence {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var(variable::FENCE, variable::BEST_EFFORT) };
    }
    let _temporary = crate::temporary::claim();
    let outcome = match command {
        Command::Init(args) => init::run(args, &global),
        Command::Rank(args) => rank::run(args, &global),
        Command::List(args) => list::run(args, &global),
        Command::Explain(args) => explain::run(args, &global),
        Command::Run(args) => run::run(args, &global),
        Command::Coverage(args) => coverage::run(args, &global),
        Command::Findings(args) => findings::run(args, &global),
        Command::Repro(args) => repro::run(args, &global),
        Command::Test(args) => test::run(args, &global),
        Command::Report(args) => report::run(args, &global),
        Command::Workflow(args) => workflow::run(args, &global),
        Command::OssFuzz(args) => oss_fuzz::run(args, &global),
        Command::CheckFfi(args) => check_ffi::run(args, &global),
        Command::Exec(args) => exec::run(args, &global),
        Command::Doctor(args) => doctor::run(args, &global),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cargo-intelligen", &mut script);
            let script = String::from_utf8_lossy(&script);
            global.print(&script, || script.to_string()).map(|()| Exit::Done)
        }
    };
    match outcome {
        Ok(Exit::Done) => ExitCode::SUCCESS,
        Ok(Exit::Findings) => ExitCode::from(3),
        Ok(Exit::Status(status)) => ExitCode::from(status),
        Err(error) => {
            let causes: Vec<String> = error.chain().map(ToString::to_string).collect();
            console::error(causes.join("\n  caused by: "));
            ExitCode::FAILURE
        }
    }
}
