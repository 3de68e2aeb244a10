//! `cargo intelligen explain`.

use super::{Exit, Global};

/// Show a function's contract and the evidence for it
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
