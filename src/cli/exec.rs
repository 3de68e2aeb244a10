//! `cargo intelligen exec`.

use std::ffi::OsString;

use anyhow::Context;

use super::{Exit, Global};
use crate::ffi;
use crate::toolchain::Toolchain;

/// Run your own `cargo fuzz` with the C of its dependencies instrumented
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo intelligen exec -- cargo fuzz run parse")]
pub struct Args {
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args, _global: &Global) -> anyhow::Result<Exit> {
    let (program, arguments) = args.command.split_first().context("no command to run")?;
    ffi::exec::run(program, arguments, &Toolchain::find()?).map(Exit::Status)
}
