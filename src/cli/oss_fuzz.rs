//! `cargo intelligen oss-fuzz`.

use super::{Exit, Global};

/// Export to OSS-Fuzz or ClusterFuzzLite
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _global: &Global) -> anyhow::Result<Exit> {
    unimplemented!()
}
