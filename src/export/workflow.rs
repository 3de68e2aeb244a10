//! A GitHub Actions workflow that runs this tool.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::packages::Needs;
use super::{installation, output, render};
use crate::capture::{BuildSystem, Library};
use crate::process::quoted;
use crate::project::Project;
use crate::repository::Repository;
use crate::store::Files;
use crate::toolchain::{self, Toolchain};

const FILE: &str = ".github/workflows/intelligen.yml";
/// GitHub ends a job after six hours.
const LONGEST_RUN: Duration = Duration::from_secs(5 * 3600);
/// For installing, building, replaying and grading.
const SPARE_MINUTES: u64 = 60;

pub struct Options {
    pub pull_request_time: Duration,
    pub scheduled_time: Duration,
    /// Options of `cargo install` that say where this tool is, as a shell would take them.
    pub install: Option<String>,
    pub packages: Vec<String>,
    pub force: bool,
}

#[derive(Serialize)]
pub struct Workflow {
    pub file: PathBuf,
    /// The command with which it installs this tool.
    pub install: String,
}

pub fn write(
    project: &Project,
    library: &Library,
    toolchain: &Toolchain,
    options: &Options,
) -> Result<Workflow> {
    let longest = options.pull_request_time.max(options.scheduled_time);
    ensure!(longest <= LONGEST_RUN, "GitHub ends a job after 6 hours; give a time of at most 5h");
    let Repository { top, is_git } = Repository::around(library.home());
    ensure!(is_git, "git does not track {}; commit the library first", library.root.display());
    let crate_dir = project.dir.strip_prefix(&top).with_context(|| {
        format!("the fuzz crate is outside {}; run `cargo intelligen init` there", top.display())
    })?;
    let crate_dir = crate_dir.to_string_lossy();
    let arguments = installation::arguments(options.install.as_deref(), &top)?;
    for text in arguments.iter().map(String::as_str).chain([&*crate_dir]) {
        // GitHub evaluates an expression whatever quotes it is in.
        ensure!(
            !text.contains("${{") && !text.contains(char::is_control),
            "a workflow cannot hold {text:?}; do without `${{{{` and control characters"
        );
    }
    let arguments = Vec::from_iter(arguments.iter().map(quoted)).join(" ");
    let install = format!("cargo install --locked {arguments}");
    let needs = Needs::of(library, &options.packages, toolchain)?;
    let values = context! {
        crate_dir => &*crate_dir,
        crate_pattern => globset::escape(&crate_dir),
        llvm => toolchain::llvm_major(),
        packages => Serde(&needs.packages),
        is_rust => matches!(library.build_system, BuildSystem::Cargo(_)),
        needs_meson => needs.meson,
        install => install.as_str(),
        pull_request_seconds => options.pull_request_time.as_secs().max(1),
        scheduled_seconds => options.scheduled_time.as_secs().max(1),
        minutes => longest.as_secs() / 60 + SPARE_MINUTES,
    };
    let text = render::fill(include_str!("workflow.yml.j2"), values)?;
    let file = top.join(FILE);
    output::write(project, &file, &Files::from([(file.clone(), text.into())]), options.force)?;
    Ok(Workflow { file, install })
}
