//! `cargo intelligen workflow`.

use std::time::Duration;

use super::run::parse_time;
use super::{Exit, Global};
use crate::export::workflow::{self, Options};
use crate::toolchain::Toolchain;

/// Write a GitHub Actions workflow that fuzzes each pull request, and for longer each night
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cargo intelligen workflow\n  \
    cargo intelligen workflow --time 5m --install '--git URL --rev COMMIT'")]
pub struct Args {
    /// How long to fuzz a pull request, in seconds or as in 10m
    #[arg(long, value_name = "SECS", value_parser = parse_time, default_value = "10m")]
    time: Duration,
    /// How long to fuzz each night
    #[arg(long, value_name = "SECS", value_parser = parse_time, default_value = "1h")]
    scheduled_time: Duration,
    /// Options that tell `cargo install` where this tool is [default: where this copy came from]
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    install: Option<String>,
    /// An Ubuntu package that the library needs, in place of those that dpkg names (repeatable)
    #[arg(long = "package", value_name = "NAME")]
    packages: Vec<String>,
    /// Replace the file even if it has been edited
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, global: &Global) -> anyhow::Result<Exit> {
    let project = global.project()?;
    let Args { time, scheduled_time, install, packages, force } = args;
    let options = Options { pull_request_time: time, scheduled_time, install, packages, force };
    let written =
        workflow::write(&project, &global.model(&project)?.library, &Toolchain::find()?, &options)?;
    global.print(&written, || {
        format!(
            "Wrote {}, which gets this tool by `{}`.\nNext, commit it together with the fuzz crate.",
            written.file.display(),
            written.install
        )
    })?;
    Ok(Exit::Done)
}
