//! `cargo intelligen rank`.

use super::{Exit, Global};

/// Rank the library's functions
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
