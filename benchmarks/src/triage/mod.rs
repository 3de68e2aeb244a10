//! Grades a labelled corpus of crashes again, without fuzzing.

mod corpus;
mod score;

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::claims::Property;
use cargo_intelligen::console;
use cargo_intelligen::pipeline::{self, Request};
use cargo_intelligen::project::{Model, Project};
use cargo_intelligen::triage::{self, Grade, SURVIVED, Triage};

use crate::bench::{self, Bench};
use crate::sources;
use corpus::{Crash, Library};
use score::Graded;

/// Grade labelled crashes, and say how often the grade is right
#[derive(clap::Args)]
pub struct Args {
    /// Only these libraries
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    library: Vec<String>,
    /// Only those that are held out, or only the others
    #[arg(long, value_name = "BOOL")]
    held_out: Option<bool>,
    /// Show each wrong grade with its reason, but never one of a held-out library
    #[arg(long)]
    mistakes: bool,
    #[command(flatten)]
    bench: bench::Options,
}

pub fn run(args: &Args) -> Result<()> {
    let bench = args.bench.open()?;
    set_variable("CARGO_TARGET_DIR", bench.work.join("target"));
    let mut libraries = corpus::load()?;
    libraries.retain(|it| args.library.is_empty() || args.library.contains(&it.name));
    libraries.retain(|it| args.held_out.is_none_or(|wanted| wanted == it.is_held_out));
    let mut graded = Vec::new();
    for library in &libraries {
        let (project, model) = prepare(&bench, library)?;
        let triage = Triage {
            project: &project,
            model: &model,
            toolchain: &bench.toolchain,
            variant: Variant::Address,
        };
        console::status(
            "Grading",
            format!("{} of {}", console::count(library.crashes.len(), "crash"), library.name),
        );
        for variant in [Variant::Undefined, Variant::Memory] {
            if library.crashes.iter().any(|it| it.sanitizer == variant) {
                builder::build(&project, variant, &bench.toolchain)?;
            }
        }
        for crash in &library.crashes {
            let triage = Triage { variant: crash.sanitizer, ..triage };
            let (outcome, reason) = grade(&triage, library, crash)?;
            if args.mistakes && !library.is_held_out && outcome.is_confirmed() != crash.is_real {
                let label = if crash.is_real { "real" } else { "misuse" };
                console::note(format!(
                    "{} {} is {label}: [{}] {reason}",
                    library.name, crash.id, outcome.rule
                ));
            }
            graded.push(outcome);
        }
    }
    match args.bench.json {
        true => println!("{}", serde_json::to_string_pretty(&graded)?),
        false => print!("{}", score::tables(&graded)),
    }
    Ok(())
}

/// A crate with no findings and no lessons, that can make every call of the library's crashes.
fn prepare(bench: &Bench, library: &Library) -> Result<(Project, Model)> {
    let dir = bench.work.join("triage").join(&library.name);
    let (source, project) = (dir.join("source"), Project { dir: dir.join("fuzz") });
    if !source.exists() {
        let partial = source.with_extension("partial");
        sources::unpack_upstream(bench, &library.name, &library.version, &partial)?;
        for (number, mutant) in library.mutants.iter().enumerate() {
            mutant.plant(&partial, number)?;
        }
        fs::rename(partial, &source)?;
    }
    fs::create_dir_all(project.state_dir())?;
    crate::files::empty(&project.dir.join("findings"))?;
    let calls = library.crashes.iter().flat_map(|it| it.calls.calls().map(|call| call.function));
    let is_check = |name: &str| Property::ALL.iter().any(|it| name.starts_with(&it.prefix()));
    let wishes = BTreeSet::from_iter(calls.filter(|it| *it != "free" && !is_check(it)))
        .into_iter()
        .map(|it| format!("functions.{it:?}.skip = false\n"));
    fs::write(project.dir.join("intelligen.toml"), String::from_iter(wishes))?;
    let options = [("top".to_owned(), 1.into())].into_iter().collect();
    let request = Request { options, skips_trial: true, is_fresh: false };
    let model = pipeline::init(
        &source.join(&library.root).canonicalize()?,
        &project,
        request,
        &bench.toolchain,
    )?;
    Ok((project, model))
}

/// With the reason for the grade.
fn grade(triage: &Triage, library: &Library, crash: &Crash) -> Result<(Graded, String)> {
    let switch = crash.mutant.map(corpus::switch);
    switch.iter().for_each(|it| set_variable(it, "1"));
    let verdict = triage.examine_calls(&crash.calls)?;
    triage.complete()?;
    // SAFETY: as for `set_variable`.
    switch.iter().for_each(|it| unsafe { std::env::remove_var(it) });
    let mut graded = Graded::of(library, crash);
    let Some(verdict) = verdict else { return Ok((graded, "It does not crash.".into())) };
    // A crash has its own ruling, whatever others have made of its finding. The reproducer is the finding's.
    let finding = triage::find(triage.project, &verdict.finding.id)?;
    let (grade, rule, reason) = match verdict.rule == SURVIVED {
        true => (finding.grade, finding.rule, finding.reason),
        false => (finding.grade.max(Grade::Unconfirmed), verdict.rule, verdict.reason),
    };
    graded.reproducer = finding.reproducer.map(fs::read_to_string).transpose()?;
    (graded.grade, graded.rule, graded.finding) = (Some(grade), rule, finding.id);
    Ok((graded, reason))
}

fn set_variable(name: &str, value: impl AsRef<std::ffi::OsStr>) {
    // SAFETY: no other thread is at work between two steps of this benchmark.
    unsafe { std::env::set_var(name, value) }
}

/// Those with labelled crashes that we picked ourselves.
pub fn chosen_libraries() -> Result<Vec<String>> {
    Ok(corpus::load()?.into_iter().filter(|it| !it.is_drawn).map(|it| it.name).collect())
}
