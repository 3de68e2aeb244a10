//! `cargo intelligen list`.

use super::{Exit, Global};

/// List the harnesses, and why a function has none
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
