//! How much sooner `run --since` finds a planted bug than a plain `run`.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::pipeline::Pipeline;
use cargo_intelligen::process::Command;
use cargo_intelligen::project::Project;
use cargo_intelligen::{console, coverage};
use regex::Regex;
use serde::Serialize;

use crate::bench::{self, Bench};
use crate::libraries::Library;
use crate::{files, sources};

/// Goes before an expression, on its line.
const OVERFLOW: &str = "((volatile char *)__builtin_malloc(1))[1] = 0, ";

/// Plant bugs one at a time, and time `run` and `run --since` to each
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "NAME", default_value = "expat", value_parser = Library::named)]
    library: &'static Library,
    #[arg(long, value_name = "N", default_value_t = 10)]
    bugs: usize,
    /// The campaign that makes the corpus from which both sides start
    #[arg(long, value_name = "SECS", default_value_t = 10)]
    warm_up: u64,
    /// A side that has not found the bug by then counts with this time. The bugs lie where a plain run of that length has got to
    #[arg(long, value_name = "SECS", default_value_t = 30)]
    limit: u64,
    /// For the choice of bugs, and for the fuzzing
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
    #[command(flatten)]
    bench: bench::Options,
}

struct Site {
    function: String,
    file: PathBuf,
    line: u32,
}

#[derive(Serialize)]
struct Timing {
    function: String,
    plain_seconds: f64,
    since_seconds: f64,
}

struct Trial<'a> {
    args: &'a Args,
    bench: &'a Bench,
    root: PathBuf,
    project: Project,
}

pub fn run(args: &Args) -> Result<()> {
    let bench = args.bench.open()?;
    sources::unpack(&bench, args.library)?;
    let tree = bench.dir(args.library).join("since");
    files::copy(&bench.source(args.library), &tree)?;
    let root = tree.join(args.library.root).canonicalize()?;
    let trial =
        Trial { args, bench: &bench, project: Project { dir: root.join("intelligen-fuzz") }, root };
    let mut timings = Vec::new();
    for site in trial.sites()?.iter().take(args.bugs) {
        trial.plant(site)?;
        let [plain_seconds, since_seconds] =
            [&[][..], &["--since=HEAD"]].map(|it| trial.time(site, it));
        let timing = Timing {
            function: site.function.clone(),
            plain_seconds: plain_seconds?,
            since_seconds: since_seconds?,
        };
        console::status(
            "Timed",
            format!(
                "{}: {:.1} s and {:.1} s",
                timing.function, timing.plain_seconds, timing.since_seconds
            ),
        );
        timings.push(timing);
    }
    ensure!(!timings.is_empty(), "the longer run reached no new line; try a shorter --warm-up");
    if args.bench.json {
        println!("{}", serde_json::to_string_pretty(&timings)?);
        return Ok(());
    }
    println!("| Bug in | `run` | `run --since` | Ratio |\n|---|--:|--:|--:|");
    let mut ratios = Vec::from_iter(timings.iter().map(|it| it.plain_seconds / it.since_seconds));
    for (Timing { function, plain_seconds, since_seconds }, ratio) in timings.iter().zip(&ratios) {
        println!("| `{function}` | {plain_seconds:.1} s | {since_seconds:.1} s | {ratio:.1} |");
    }
    ratios.sort_by(f64::total_cmp);
    println!(
        "\nThe median ratio is {:.1}.",
        ratios[ratios.len() / 2].midpoint(ratios[(ratios.len() - 1) / 2])
    );
    Ok(())
}

impl Trial<'_> {
    fn tool(&self, subcommand: &str) -> Command {
        Command::new(self.bench.tool())
            .dir(&self.root)
            .arg(subcommand)
            .arg("--fuzz-dir")
            .arg(&self.project.dir)
    }

    fn fuzz(&self, seconds: u64, seed: u32) -> Command {
        self.tool("run").args([
            "--fail-on=never".into(),
            format!("--time={seconds}"),
            format!("--seed={seed}"),
        ])
    }

    fn git(&self, arguments: &[&str]) -> Result<()> {
        let git = Command::new("git").dir(&self.root).args([
            "-c",
            "user.name=benchmark",
            "-c",
            "user.email=benchmark@example.org",
        ]);
        git.args(arguments).read().map(drop)
    }

    /// One to a function, in a random order: assignments that the committed corpus does not reach, and a plain run does.
    fn sites(&self) -> Result<Vec<Site>> {
        let measure = || {
            let model = Pipeline::open(&self.project, &self.bench.toolchain)?.current()?;
            coverage::measure(&self.project, &model, &self.bench.toolchain, false)
        };
        console::status("Generating", self.args.library.name);
        self.tool("init")
            .args(self.args.library.init_arguments)
            .args(["--exclude", "own_*"])
            .read()?;
        self.fuzz(self.args.warm_up, self.args.seed).read()?;
        Pipeline::open(&self.project, &self.bench.toolchain)?.refresh()?;
        let before = measure()?;
        self.git(&["init"])?;
        self.git(&["add", "--all"])?;
        self.git(&["add", "--force", "intelligen-fuzz/corpus"])?;
        self.git(&["commit", "--message=Fuzzed"])?;
        console::status("Choosing", format!("among {} functions", before.functions.len()));
        // With the seed of the timed runs, the plain one would only repeat itself.
        self.fuzz(self.args.limit, self.args.seed + 1).read()?;
        let after = measure()?;

        let assignment = Regex::new(r"^\s+[\w*][\w.>\[\]+-]* [|&+-]?= .*;\s*$")?;
        let mut sites = Vec::new();
        for (old, new) in
            before.files.iter().zip(&after.files).filter(|(it, _)| it.path.starts_with(&self.root))
        {
            let text = fs::read_to_string(&new.path).unwrap_or_default();
            for (line, _) in (1..).zip(text.lines()).filter(|(_, text)| assignment.is_match(text)) {
                let runs =
                    |file: &coverage::File| file.source.get(&line).map(|it| it.executions > 0);
                let around =
                    after.functions.iter().filter(|it| it.path == new.path && it.line < line);
                let function = around
                    .max_by_key(|it| it.line)
                    .filter(|_| (runs(old), runs(new)) == (Some(false), Some(true)));
                sites.extend(function.map(|it| Site {
                    function: it.name.clone(),
                    file: new.path.clone(),
                    line,
                }));
            }
        }
        fastrand::Rng::with_seed(self.args.seed.into()).shuffle(&mut sites);
        let mut seen = BTreeSet::new();
        sites.retain(|it| seen.insert(it.function.clone()));
        Ok(sites)
    }

    fn plant(&self, site: &Site) -> Result<()> {
        self.git(&["reset", "--hard"])?;
        let text = fs::read_to_string(&site.file)?;
        let planted = |(number, line): (u32, &str)| {
            format!("{}{line}", if number == site.line { OVERFLOW } else { "" })
        };
        Ok(fs::write(
            &site.file,
            String::from_iter((1..).zip(text.split_inclusive('\n')).map(planted)),
        )?)
    }

    /// Seconds from the command's start to its news of the bug. The crate is built beforehand.
    fn time(&self, site: &Site, options: &[&str]) -> Result<f64> {
        self.git(&["checkout", "--", "intelligen-fuzz"])?;
        self.git(&["clean", "--force", "-dx", "--exclude=target", "--exclude=dictionaries"])?;
        files::remove(&self.project.work_dir().join("focused"))?;
        files::remove(&self.project.work_dir().join("incoming"))?;
        Pipeline::open(&self.project, &self.bench.toolchain)?.refresh()?;
        builder::build(&self.project, Variant::Address, &self.bench.toolchain)?;

        let started = Instant::now();
        let tool = self
            .fuzz(self.args.limit, self.args.seed + 2)
            .args(options)
            .expression()
            .stderr_to_stdout()
            .reader()?;
        let news = format!("heap-buffer-overflow in {},", site.function);
        let is_found =
            BufReader::new(&tool).lines().map_while(Result::ok).any(|line| line.contains(&news));
        let seconds =
            if is_found { started.elapsed().as_secs_f64() } else { self.args.limit as f64 };
        tool.kill()?;
        Ok(seconds.min(self.args.limit as f64))
    }
}
