//! `cargo intelligen check-ffi`.

use super::{Exit, Global};

/// Check a crate's Rust declarations against its C
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
