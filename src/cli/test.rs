//! `cargo intelligen test`.

use super::{Exit, Global};

/// Replay the corpora and all findings, for CI
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
