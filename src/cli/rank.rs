//! `cargo intelligen rank`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Exit, Global, init, options};
use crate::project::Project;
use crate::toolchain::Toolchain;
use crate::{capture, pipeline};

/// Rank the library's functions by how much they do with memory
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo intelligen rank --top 20")]
pub struct Args {
    /// A library that has no fuzz crate yet [default: the one of the fuzz crate, else the current folder]
    #[arg(value_name = "LIBRARY")]
    root: Option<PathBuf>,
    /// Show only the first N
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    build: options::Build,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let (build, toolchain) = (options::for_stage(&args.build)?, Toolchain::find()?);
    let wants_crate = global.fuzz_dir.is_some()
        || (args.root.is_none()
            && build == capture::Options::default()
            && Project::open(None).is_ok());
    let mut ranking = match wants_crate {
        true => global.model(&global.project()?)?.ranking,
        false => pipeline::rank(&init::library_root(args.root.as_deref())?, &build, &toolchain)?,
    };
    ranking.truncate(args.top.unwrap_or(usize::MAX));
    let functions: Vec<_> = ranking.iter().map(|function| json!({ "name": function.name, "priority": function.priority, "public": function.public })).collect();
    global.print(&json!({ "functions": functions }), || {
        let widest = ranking.first().map_or(0, |first| first.priority.to_string().len());
        let width = widest.max("priority".len());
        let rows = ranking.iter().map(|function| {
            let note = if function.public { "" } else { " (internal)" };
            format!("{:>width$}  {}{note}\n", function.priority, function.name)
        });
        format!("{:>width$}  function\n{}", "priority", rows.collect::<String>())
    })?;
    Ok(Exit::Done)
}
