//! `cargo intelligen init`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};

use super::{Exit, Global, list, options};
use crate::build_support::recipe;
use crate::pipeline::{self, Request};
use crate::project::Project;
use crate::toolchain::Toolchain;
use crate::{console, triage};

/// Make a fuzz crate for a C library, or bring it up to date
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  cargo intelligen init\n  cargo intelligen init ../libfoo --header include/foo.h --exclude 'foo_debug_*'"
)]
pub struct Args {
    /// The library's source tree, or a crate that builds C [default: the current folder]
    #[arg(value_name = "LIBRARY")]
    root: Option<PathBuf>,
    #[command(flatten)]
    options: options::Init,
    /// Forget the lessons, build the library and try the harnesses again, even if nothing seems to have changed
    #[arg(long)]
    fresh: bool,
    /// Stop once the harnesses are built: no seeds, no trial, and none of the library's code is run
    #[arg(long)]
    no_trial: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let started = Instant::now();
    let mut root = library_root(args.root.as_deref())?;
    let project = match (&global.fuzz_dir, Project { dir: root.clone() }) {
        (Some(dir), _) => {
            let project = Project { dir: dir.clone() };
            // A crate knows its library, wherever the command is given.
            if args.root.is_none() && project.exists() && dir.join(recipe::FILE).exists() {
                root = Project::open(Some(dir))?.home().unwrap_or(root);
            }
            project
        }
        // Run inside the fuzz crate, it renews that crate.
        (None, here) if here.exists() => {
            root = here.home()?;
            here
        }
        (None, _) => Project::for_library(&root),
    };
    let options = pipeline::those_given(&args.options)?;
    let request = Request { options, is_fresh: args.fresh, skips_trial: args.no_trial };
    let _reassurance = console::reassure();
    let model = pipeline::init(&root, &project, request, &Toolchain::find()?)?;
    let summary = format!(
        "{} in {} ({:.0} s)",
        console::count(model.targets.len(), "harness"),
        project.dir.display(),
        started.elapsed().as_secs_f32()
    );
    console::status("Finished", summary);
    let opened = Project::open(Some(&project.dir))?;
    list::print(&opened, &model, global, Some(&triage::findings(&opened)?))?;
    console::note(format!("start fuzzing with `{}`", opened.command("run")));
    Ok(Exit::Done)
}

pub fn library_root(given: Option<&Path>) -> Result<PathBuf> {
    let given = given.unwrap_or(Path::new("."));
    let root = given.canonicalize().with_context(|| {
        format!("cannot open {}; give the folder of the library's sources", given.display())
    })?;
    if !root.is_dir() {
        bail!("{} is a file; give the folder that holds the library's sources", given.display());
    }
    Ok(root)
}
