//! `cargo intelligen coverage`.

use super::{Exit, Global};

/// Measure what the corpora cover
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
