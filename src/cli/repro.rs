//! `cargo intelligen repro`.

use super::{Exit, Global};

/// Replay one finding
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
