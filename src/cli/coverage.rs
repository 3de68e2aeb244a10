//! `cargo intelligen coverage`.

use super::{Exit, Global};
use crate::coverage::{self, Count, Coverage, short_path};
use crate::pipeline;
use crate::project::Model;
use crate::toolchain::Toolchain;

/// Measure what the corpora cover of the library's own files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo intelligen coverage --no-lazy --json")]
pub struct Args {
    /// Leave out what is reached only through invented memory
    #[arg(long)]
    no_lazy: bool,
}

pub fn run(args: Args, global: &Global) -> anyhow::Result<Exit> {
    let project = global.project()?;
    let _lock = project.lock()?;
    let toolchain = Toolchain::find()?;
    let model = pipeline::Pipeline::open(&project, &toolchain)?.current()?;
    let coverage = coverage::measure(&project, &model, &toolchain, !args.no_lazy)?;
    global.print(&coverage, || text(&model, &coverage))?;
    Ok(Exit::Done)
}

fn text(model: &Model, coverage: &Coverage) -> String {
    let totals = &coverage.totals;
    let files = coverage.files.iter().map(|file| {
        (short_path(model, &file.path), [file.branches, file.lines, file.functions].map(cell))
    });
    let mut rows = vec![("file".to_owned(), ["branches", "lines", "functions"].map(String::from))];
    rows.extend(files);
    rows.push(("total".into(), [totals.branches, totals.lines, totals.functions].map(cell)));
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let mut lines: Vec<String> = (rows.iter())
        .map(|(name, [a, b, c])| format!("{name:width$} {a:>20} {b:>20} {c:>18}"))
        .collect();
    let Count { covered, total, .. } = totals.public_functions;
    let inputs = coverage.inputs;
    lines.push(format!("\n{inputs} inputs called {covered} of {total} public functions."));
    if totals.branches.invented > 0 {
        lines.push(format!(
            "{} of the covered branches depend on invented memory; --no-lazy leaves them out.",
            totals.branches.invented
        ));
    }
    if inputs == 0 {
        lines.push("The corpora are empty; `cargo intelligen run` fills them.".into());
    }
    lines.join("\n")
}

fn cell(count: Count) -> String {
    let share = |percent| format!("{}/{} {percent:5.1}%", count.covered, count.total);
    count.percent().map_or("-".into(), share)
}
