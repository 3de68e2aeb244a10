//! `cargo intelligen doctor`.

use super::{Exit, Global};

/// Check the toolchain
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
