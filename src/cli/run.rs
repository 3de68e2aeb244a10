//! `cargo intelligen run`.

use super::{Exit, Global};

/// Fuzz
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
