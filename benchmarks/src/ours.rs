//! Our side: the crate that `init` makes, fuzzed by `run`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::capture::OWN_PREFIX;
use cargo_intelligen::process::{Command, tail};
use cargo_intelligen::project::{Model, Project, Target, TargetKind};
use cargo_intelligen::store;
use cargo_intelligen::{console, pipeline};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bench::Bench;
use crate::libraries::Library;
use crate::measurement::{Fuzzed, Run, Side};

use crate::{files, sources};

/// What a crate holds from earlier fuzzing, `init`'s trial included.
const FUZZING_RESULTS: [&str; 4] = ["corpus", "regression", "artifacts", FINDINGS];
const FINDINGS: &str = "findings";

pub struct Ours {
    /// Held while the crate is being fuzzed.
    turn: Mutex<()>,
    pub project: Project,
    pub model: Model,
    pub init: Init,
    /// Has what `init` put in each corpus, without what its trial found.
    seeds: PathBuf,
    /// The trial's findings, whose lessons have shaped the harnesses.
    lessons: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Init {
    pub tool_hash: String,
    pub seconds: f64,
    #[serde(default)]
    options: Vec<String>,
}

impl Ours {
    /// Runs `init` if there is no crate with these `options`, or if `renew` is set and another build of the tool made it.
    pub fn prepare(
        bench: &Bench,
        library: &Library,
        options: &[&str],
        renew: bool,
    ) -> Result<Self> {
        sources::unpack(bench, library)?;
        let project = Project { dir: bench.dir(library).join("fuzz") };
        let [record, seeds, lessons] =
            ["init.json", "seeds", "lessons"].map(|name| bench.dir(library).join(name));
        let init = match store::load::<Init>(&record)? {
            Some(old) if old.options == options && (!renew || old.tool_hash == bench.tool_hash) => {
                old
            }
            old => {
                files::remove(&record)?;
                forget(&project, old.is_some_and(|old| old.tool_hash == bench.tool_hash))?;
                let init = init(bench, library, options, &project)?;
                keep_seeds(&project, &seeds)?;
                fs::create_dir_all(project.dir.join(FINDINGS))?;
                files::copy(&project.dir.join(FINDINGS), &lessons)?;
                store::save(&record, &init)?;
                init
            }
        };
        reset(&project, &lessons)?;
        // Or else the first `run` would act on the last lessons, and change the crate.
        let pipeline = pipeline::Pipeline::open(&project, &bench.toolchain)?;
        let model = pipeline.prepare(pipeline.refresh()?, Variant::Address)?;
        files::copy(&project.dir.join(FINDINGS), &lessons)?;
        builder::build(&project, Variant::Coverage, &bench.toolchain)?;
        Ok(Self { turn: Mutex::default(), model, project, init, seeds, lessons })
    }

    fn targets(&self, side: Side) -> impl Iterator<Item = &Target> {
        self.model.targets.iter().filter(move |target| match side {
            Side::Lazy => true,
            Side::Slices => target.name.trim_end_matches('_').ends_with("_as_used"),
            _ => target.kind != TargetKind::Lazy,
        })
    }

    /// The symbols of the functions that the harnesses name.
    pub fn calls(&self, side: Side) -> BTreeSet<String> {
        let names = self.targets(side).flat_map(|target| &target.calls);
        names.filter_map(|name| Some(self.model.api.function(name)?.symbol.clone())).collect()
    }

    pub fn fuzz(&self, bench: &Bench, run: &Run) -> Result<Fuzzed> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let (project, side) = (&self.project, run.case.side);
        if self.targets(side).next().is_none() {
            return Ok(Fuzzed::default());
        }
        reset(project, &self.lessons)?;
        for target in self.targets(side) {
            run.start_corpus(&project.corpus(&target.name), &self.seeds.join(&target.name))?;
        }

        let tool = run.core.command(bench.tool()).arg("--json").arg("--fuzz-dir").arg(&project.dir);
        let tool = tool.dir(run.dir);
        let campaign = tool
            .clone()
            .args(["run", "--jobs", "1"])
            .args(self.targets(side).map(|target| &target.name))
            .args([format!("--time={}", run.case.seconds), format!("--seed={}", run.case.seed)]);
        let campaign: Value = serde_json::from_slice(&logged(&campaign, &run.dir.join("run"))?)?;
        let findings = logged(&tool.arg("findings"), &run.dir.join("findings"))?;
        let findings: Value = serde_json::from_slice(&findings)?;

        let executions = campaign["executions"].as_u64().context("`run` reported no executions")?;
        let targets = campaign["targets"].as_array().context("`run` reported no harnesses")?;
        let seconds: f64 = targets.iter().filter_map(|it| it["seconds"].as_f64()).sum();
        let time_used = Some(seconds / run.case.seconds as f64);
        let mut fuzzed = Fuzzed { executions, time_used, ..Fuzzed::default() };
        for finding in findings["findings"].as_array().context("`findings` gave no list")? {
            let grade = finding["grade"].as_str().context("a finding has no grade")?;
            *fuzzed.crashes.entry(grade.into()).or_default() += 1;
        }
        for name in FUZZING_RESULTS.iter().filter(|name| project.dir.join(name).exists()) {
            fs::rename(project.dir.join(name), run.dir.join(name))?;
        }
        let corpus = |target: &Target| -> (PathBuf, PathBuf) {
            let binary = builder::binary(&self.project, Variant::Coverage, &target.name);
            (binary, run.dir.join("corpus").join(&target.name))
        };
        fuzzed.corpora = self.targets(side).map(corpus).collect();
        Ok(fuzzed)
    }
}

/// Nothing that an earlier run found or learned may help the next.
fn reset(project: &Project, lessons: &Path) -> Result<()> {
    FUZZING_RESULTS.iter().try_for_each(|it| files::remove(&project.dir.join(it)))?;
    files::copy(lessons, &project.dir.join(FINDINGS))
}

/// Leaves no lesson or corpus. Cargo's build folder stays, and so may the capture.
fn forget(project: &Project, keeps_capture: bool) -> Result<()> {
    if keeps_capture {
        files::remove(&project.dir.join("intelligen.toml"))?;
        files::empty(&project.state_dir())?;
        return FUZZING_RESULTS.iter().try_for_each(|it| files::remove(&project.dir.join(it)));
    }
    files::remove(&project.work_dir())?;
    for path in files::list(&project.dir)?.iter().filter(|path| !path.ends_with("target")) {
        files::remove(path)?;
    }
    if !project.is_vacant() {
        fs::create_dir(project.state_dir())?;
    }
    Ok(())
}

fn keep_seeds(project: &Project, seeds: &Path) -> Result<()> {
    files::empty(seeds)?;
    for target in project.model()?.targets {
        files::empty(&seeds.join(&target.name))?;
        let inputs = files::below(&project.corpus(&target.name));
        for seed in inputs.filter(|input| files::name(input).starts_with("seed-")) {
            fs::copy(&seed, seeds.join(&target.name).join(files::name(&seed)))?;
        }
    }
    Ok(())
}

fn init(bench: &Bench, library: &Library, options: &[&str], project: &Project) -> Result<Init> {
    console::status("Generating", format!("{} {}", library.name, options.join(" ")));
    let command = Command::new(bench.tool())
        .arg("init")
        .arg(bench.source(library).join(library.root))
        .args(library.init_arguments)
        .args(options)
        // The maintainers' harnesses are the other side.
        .args(["--exclude", &format!("{OWN_PREFIX}*")])
        .arg("--fuzz-dir")
        .arg(&project.dir);
    let started = Instant::now();
    logged(&command, &bench.dir(library).join("init"))?;
    Ok(Init {
        tool_hash: bench.tool_hash.clone(),
        seconds: started.elapsed().as_secs_f64(),
        options: options.iter().map(ToString::to_string).collect(),
    })
}

/// Runs the tool, keeps its output beside `stem`, and gives its stdout. Findings are no failure.
fn logged(command: &Command, stem: &Path) -> Result<Vec<u8>> {
    let output = command.output()?;
    fs::write(stem.with_extension("out"), &output.stdout)?;
    fs::write(stem.with_extension("log"), &output.stderr)?;
    let said = tail(&String::from_utf8_lossy(&output.stderr));
    ensure!(matches!(output.status.code(), Some(0 | 3)), "`{command}` failed\n{said}");
    Ok(output.stdout)
}
