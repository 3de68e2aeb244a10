//! `cargo intelligen init`.

use super::{Exit, Global};

/// Make a fuzz crate for a C library, or bring it up to date
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
