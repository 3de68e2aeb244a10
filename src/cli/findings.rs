//! `cargo intelligen findings`.

use super::{Exit, Global};

/// List the distinct crashes, graded
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
