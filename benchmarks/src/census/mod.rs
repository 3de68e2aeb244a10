//! `init` and `run` with no options on libraries that nobody chose.

mod draw;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use cargo_intelligen::process::{Command, tail};
use cargo_intelligen::{console, store};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bench::{self, Bench};
use crate::pinning::{Core, share_out};
use crate::{files, libraries, sources, triage};
use draw::Package;

/// A command that takes longer than this, in seconds, has failed.
const PATIENCE: u32 = 900;

/// Draw Debian's libraries at random, and fuzz each with no options. It installs their build dependencies, so it needs root.
#[derive(clap::Args)]
pub struct Args {
    /// Decides the order in which libraries are drawn
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Pass over this many, which an earlier round has had
    #[arg(long, default_value_t = 0)]
    skip: usize,
    #[arg(long, default_value_t = 30)]
    count: usize,
    /// Seconds of `run` for each
    #[arg(long, default_value_t = 60)]
    time: u32,
    /// Libraries at once, each on a core of its own
    #[arg(long, default_value_t = 2)]
    jobs: usize,
    /// Only draw and download, and install what the libraries need
    #[arg(long)]
    prepare: bool,
    /// Run these again, though they have a result
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    again: Vec<String>,
    #[command(flatten)]
    bench: bench::Options,
}

#[derive(Default, Serialize, Deserialize)]
struct Outcome {
    name: String,
    version: String,
    tool_hash: String,
    /// The command that failed, and what it said.
    failure: Option<String>,
    init_seconds: f64,
    branch_percent: Option<f64>,
    confirmed: usize,
    unconfirmed: usize,
}

pub fn run(args: &Args) -> Result<()> {
    let bench = args.bench.open()?;
    let drawn = drawn(&bench, args)?;
    if args.prepare {
        return Ok(());
    }
    let outcomes = share_out(&Core::available(args.jobs)?, drawn, |core, package| {
        let record = bench.work.join(&package.name).join("outcome.json");
        if let Some(known) = store::load(&record)?.filter(|_| !args.again.contains(&package.name)) {
            return Ok(known);
        }
        let outcome = measure(&bench, core, &package, args.time)?;
        console::status("Measured", row(&outcome));
        store::save(&record, &outcome).map(|()| outcome)
    });
    let mut outcomes = outcomes.into_iter().collect::<Result<Vec<Outcome>>>()?;
    outcomes.sort_by(|one, other| one.name.cmp(&other.name));
    println!(
        "{}",
        if args.bench.json { serde_json::to_string_pretty(&outcomes)? } else { table(&outcomes) }
    );
    Ok(())
}

/// A package gives way to the next if it cannot be downloaded, has no C or C++, or needs what cannot be installed.
fn drawn(bench: &Bench, args: &Args) -> Result<Vec<Package>> {
    let record = bench.work.join(format!("drawn-{}.json", args.seed));
    let (mut passed, mut drawn): (BTreeSet<String>, Vec<Package>) =
        store::load(&record)?.unwrap_or_default();
    if drawn.len() < args.skip + args.count {
        let downloads = bench.work.join("downloads");
        let apt = sources::private_apt(&downloads.join("apt"))?;
        let mut used = BTreeSet::from_iter(libraries::all().map(|it| it.name.to_owned()));
        used.extend(triage::chosen_libraries()?);
        for package in draw::candidates(&sources::index(&apt)?, args.seed, &used)? {
            if drawn.len() == args.skip + args.count {
                break;
            } else if passed.contains(&package.name)
                || drawn.iter().any(|it| it.name == package.name)
            {
                continue;
            }
            match fetch(&apt, &package, &downloads) {
                Ok(()) => drawn.push(package),
                Err(error) => {
                    console::status(
                        "Passed over",
                        format!(
                            "{}: {}",
                            package.name,
                            error.to_string().lines().next().unwrap_or_default()
                        ),
                    );
                    passed.insert(package.name);
                }
            }
            store::save(&record, &(&passed, &drawn))?;
        }
    }
    Ok(drawn.into_iter().skip(args.skip).take(args.count).collect())
}

fn fetch(apt: &Command, package: &Package, downloads: &Path) -> Result<()> {
    console::status("Downloading", &package.name);
    let wanted = format!("{}={}", package.name, package.version);
    // A mirror may lack Debian's patches, which fails the command yet leaves the tarball.
    apt.clone().args(["source", "--only-source", "--tar-only", &wanted]).dir(downloads).output()?;
    let listed = Command::new("tar")
        .arg("-tf")
        .arg(downloads.join(&package.tarball))
        .read()
        .context("its tarball cannot be had")?;
    let is_code =
        |file: &str| [".c", ".cc", ".cpp", ".cxx", ".C"].iter().any(|end| file.ends_with(end));
    anyhow::ensure!(listed.lines().any(is_code), "it has no C or C++");
    let install = Command::new("apt-get").env("DEBIAN_FRONTEND", "noninteractive");
    let install = install.args([
        "satisfy",
        "-y",
        "--no-remove",
        "--no-install-recommends",
        "-Pnocheck,nodoc,nojava,nopython",
    ]);
    install
        .arg([&["make".to_owned()], &package.needs[..]].concat().join(", "))
        .read()
        .context("what it needs cannot be installed")?;
    Ok(())
}

fn measure(bench: &Bench, core: Core, package: &Package, time: u32) -> Result<Outcome> {
    let dir = bench.work.join(&package.name);
    let source = dir.join(&package.name);
    sources::extract(&bench.work.join("downloads").join(&package.tarball), &source)?;
    // What the library needs was installed for Debian's own programs, such as its Python.
    let path = format!("/usr/bin:{}", std::env::var("PATH")?);
    let tool = |arguments: &[&str]| -> Result<Result<Value, String>> {
        let command = core
            .command("timeout")
            .env("PATH", &path)
            .args(["--kill-after=10", &(PATIENCE + time).to_string()])
            .arg(bench.tool());
        let output = command.args(arguments).arg("--json").dir(&source).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        fs::write(dir.join(format!("{}.log", arguments[0])), &*said)?;
        fs::write(dir.join(format!("{}.json", arguments[0])), &output.stdout)?;
        Ok(match output.status.code() {
            Some(0 | 3) => Ok(serde_json::from_slice(&output.stdout)?),
            Some(124 | 137) => Err(format!("`{}` did not end", arguments[0])),
            _ => Err(format!(
                "`{}`: {}",
                arguments[0],
                said.split_once("error: ").map_or(tail(&said), |it| it.1.into())
            )),
        })
    };
    let Package { name, version, .. } = package.clone();
    let (mut outcome, started) = (
        Outcome { name, version, tool_hash: bench.tool_hash.clone(), ..Outcome::default() },
        Instant::now(),
    );
    let mut result = tool(&["init"])?;
    outcome.init_seconds = started.elapsed().as_secs_f64();
    if result.is_ok() {
        result = tool(&["run", "--time", &time.to_string()])?;
    }
    if let Ok(ran) = &result {
        let count = |grade: &str| {
            ran["findings"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|it| it["grade"] == grade)
                .count()
        };
        (outcome.confirmed, outcome.unconfirmed) = (count("confirmed"), count("unconfirmed"));
        result = tool(&["coverage"])?;
    }
    match result {
        Ok(coverage) => {
            let number =
                |key: &str| coverage["totals"]["branches"][key].as_f64().unwrap_or_default();
            // What only invented memory reaches does not count.
            outcome.branch_percent =
                Some(100.0 * (number("covered") - number("invented")) / number("total").max(1.0));
        }
        Err(failure) => outcome.failure = Some(failure),
    }
    ["fuzz", "intelligen-fuzz"].iter().try_for_each(|it| {
        files::remove(&source.join(it).join("target/x86_64-unknown-linux-gnu"))
    })?;
    Ok(outcome)
}

fn row(
    Outcome {
        name, version, failure, init_seconds, branch_percent, confirmed, unconfirmed, ..
    }: &Outcome,
) -> String {
    let share = branch_percent.map_or(String::new(), |it| format!("{it:.0}%"));
    let failure = failure.as_ref().and_then(|it| it.lines().next()).unwrap_or_default();
    format!(
        "| {name} {version} | {init_seconds:.0} s | {share} | {confirmed} | {unconfirmed} | {failure} |"
    )
}

/// A library that has failed counts as 0% of its branches.
fn table(outcomes: &[Outcome]) -> String {
    let mut shares = Vec::from_iter(outcomes.iter().map(|it| it.branch_percent.unwrap_or(0.0)));
    shares.sort_by(f64::total_cmp);
    let middle = [shares.len().saturating_sub(1) / 2, shares.len() / 2]
        .map(|at| shares.get(at).copied().unwrap_or(0.0));
    format!(
        "| Library | `init` | Branches | Confirmed | Unconfirmed | Failure |\n|---|--:|--:|--:|--:|---|\n{}\n{} of {} work. The median share of branches is {:.0}%.",
        String::from_iter(outcomes.iter().map(|it| row(it) + "\n")),
        outcomes.iter().filter(|it| it.failure.is_none()).count(),
        outcomes.len(),
        (middle[0] + middle[1]) / 2.0
    )
}
