//! `cargo intelligen report`.

use super::{Exit, Global};

/// Write one HTML page of findings and coverage
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
