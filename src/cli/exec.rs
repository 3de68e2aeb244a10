//! `cargo intelligen exec`.

use super::{Exit, Global};

/// Run a command with the C of its crates instrumented
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
