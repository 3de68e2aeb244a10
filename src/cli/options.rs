//! Options that several commands share. Those of `init` have the names of their keys in `intelligen.toml`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValue;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::builder::Variant;
use crate::pipeline::those_given;

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Crate {
    /// The crate that builds the C: a member of the workspace or a dependency
    #[arg(short, long, value_name = "NAME[@VERSION]")]
    pub package: Option<String>,
    /// Cargo features to turn on
    #[arg(short = 'F', long, value_name = "FEATURES", value_delimiter = ',')]
    features: Vec<String>,
    /// Leave the default cargo features off
    #[arg(long)]
    no_default_features: bool,
}

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Build {
    /// A public header, where they are not found by themselves (repeatable)
    #[arg(long, value_name = "FILE")]
    header: Vec<PathBuf>,
    /// A shell command that builds the library
    #[arg(long, value_name = "COMMAND")]
    build_cmd: Option<String>,
    /// Take only this one of the libraries that the tree builds (repeatable)
    #[arg(long, value_name = "NAME")]
    library: Vec<String>,
    /// An argument for cmake, meson setup, configure or a plain make (repeatable)
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, conflicts_with = "build_cmd")]
    configure_arg: Vec<String>,
    /// A macro to define for the library and its headers (repeatable)
    #[arg(long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Give up on a step of the library's build after this long [default: 900]
    #[arg(long, value_name = "SECS", value_parser = clap::value_parser!(u64).range(1..))]
    build_timeout: Option<u64>,
    #[command(flatten)]
    #[serde(flatten)]
    cargo: Crate,
}

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Init {
    #[command(flatten)]
    #[serde(flatten)]
    build: Build,
    /// Make harnesses for just the best N entry functions
    #[arg(long, value_name = "N", conflicts_with = "all", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// Give every function a harness of its own
    #[arg(long)]
    all: bool,
    /// Make a harness for just this function, whatever its side effects (repeatable)
    #[arg(long, value_name = "FN")]
    entry: Vec<String>,
    /// Call no function, and run none of the library's own harnesses, whose name matches (repeatable)
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// The paper's mode: every pointer is lazy, and internal functions are eligible
    #[arg(long)]
    lazy: bool,
    /// Also learn from the C in this folder how the library is used (repeatable)
    #[arg(long, value_name = "DIR", conflicts_with = "no_consumers")]
    consumer: Vec<PathBuf>,
    /// Do not learn from the library's tests, examples and tools
    #[arg(long)]
    no_consumers: bool,
    /// Also seed the corpora with the files in this folder (repeatable)
    #[arg(long, value_name = "DIR")]
    seeds: Vec<PathBuf>,
    /// Do not seed the corpora with the library's sample files
    #[arg(long)]
    no_seeds: bool,
    /// Compare the library with this Rust crate, which exports the same C API
    #[arg(long, value_name = "DIR", conflicts_with = "lazy")]
    port: Option<PathBuf>,
    /// Cargo features to turn on in the port
    #[arg(long, value_name = "FEATURES", value_delimiter = ',')]
    port_features: Vec<String>,
}

/// The options as a stage takes them.
pub fn for_stage<T: DeserializeOwned>(options: &impl Serialize) -> Result<T> {
    Ok(those_given(options)?.try_into()?)
}

impl clap::ValueEnum for Variant {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::SANITIZERS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.name().into())
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};

    use super::*;

    #[test]
    fn the_options_of_init_are_the_keys_of_its_settings() {
        let keys =
            |value: serde_json::Value| Vec::from_iter(value.as_object().unwrap().keys().cloned());
        let matches = Init::augment_args(clap::Command::new("init")).get_matches_from(["init"]);
        let options = serde_json::to_value(Init::from_arg_matches(&matches).unwrap()).unwrap();
        assert_eq!(
            keys(options),
            keys(serde_json::to_value(crate::pipeline::Settings::default()).unwrap())
        );
    }
}
