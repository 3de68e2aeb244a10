//! `scale`: how the time and memory of `init` grow with the library.

mod synthetic;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cargo_intelligen::console;
use cargo_intelligen::process::{Command, tail};
use serde::Serialize;

use crate::bench::{self, Bench};
use crate::libraries::Library;
use crate::{files, sources};

/// Time `init` on generated libraries of two sizes, and on a large real one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  intelligen-benchmarks scale --functions 500,5000")]
pub struct Args {
    #[command(flatten)]
    options: bench::Options,
    /// The sizes of the generated libraries
    #[arg(long, value_delimiter = ',', num_args = 0.., default_value = "2000,20000")]
    functions: Vec<std::num::NonZeroUsize>,
    #[arg(long, value_delimiter = ',', num_args = 0.., default_value = "libxml2", value_parser = Library::named)]
    library: Vec<&'static Library>,
}

#[derive(Serialize)]
struct Row {
    library: String,
    first: Cost,
    second: Cost,
}

#[derive(Default, Serialize)]
struct Cost {
    seconds: f64,
    /// From the end of the capture until the harnesses are written.
    analysis_seconds: f64,
    /// Of the tool's own process.
    peak_mebibytes: u64,
}

pub fn run(args: &Args) -> Result<()> {
    let (bench, mut rows) = (args.options.open()?, Vec::new());
    for functions in &args.functions {
        let dir = bench.work.join(format!("synthetic-{functions}"));
        files::empty(&dir.join("machine"))?;
        synthetic::write(&dir.join("machine"), functions.get())?;
        rows.push(measure(&bench, format!("{functions} functions"), &dir.join("machine"), &dir)?);
    }
    for library in &args.library {
        sources::unpack(&bench, library)?;
        let root = bench.source(library).join(library.root);
        rows.push(measure(&bench, library.name.into(), &root, &bench.dir(library))?);
    }
    if args.options.json {
        println!("{}", serde_json::to_string_pretty(&rows)?);
        return Ok(());
    }
    println!(
        "| Library | Analysis (s) | All of `init` (s) | Memory (MiB) | Unchanged second `init` (s) |"
    );
    println!("|---|--:|--:|--:|--:|");
    for Row { library, first, second } in rows {
        let Cost { seconds, analysis_seconds, peak_mebibytes } = first;
        let again = second.seconds;
        println!(
            "| {library} | {analysis_seconds:.1} | {seconds:.0} | {peak_mebibytes} | {again:.1} |"
        );
    }
    Ok(())
}

fn measure(bench: &Bench, library: String, root: &Path, dir: &Path) -> Result<Row> {
    console::status("Measuring", &library);
    let fuzz_dir = dir.join("fuzz");
    files::remove(&fuzz_dir)?;
    files::remove(&dir.join("init.json"))?;
    let init = Command::new(bench.tool()).arg("init").arg(root).arg("--fuzz-dir").arg(fuzz_dir);
    let init = init.env_remove("CARGO_TARGET_DIR");
    let log = |name: &str| dir.join(name);
    Ok(Row {
        library,
        first: cost(&init, &log("init.log"))?,
        second: cost(&init, &log("again.log"))?,
    })
}

fn cost(init: &Command, log_file: &Path) -> Result<Cost> {
    let (started, mut cost, mut log) = (Instant::now(), Cost::default(), String::new());
    let child = init.expression().stderr_to_stdout().reader()?;
    let (process, mut analysis) = (child.pids()[0], Duration::ZERO);
    for line in BufReader::new(&child).lines() {
        let (line, now) = (line?, started.elapsed());
        // The kernel keeps the highest value, and the last lines come when the work is done.
        cost.peak_mebibytes = cost.peak_mebibytes.max(peak_mebibytes(process).unwrap_or(0));
        match line.split_whitespace().next() {
            Some("Analysing") => analysis = now,
            Some("Generated") if cost.analysis_seconds == 0.0 => {
                cost.analysis_seconds = (now - analysis).as_secs_f64();
            }
            _ => {}
        }
        log += &format!("{:6.1} {line}\n", now.as_secs_f64());
    }
    cost.seconds = started.elapsed().as_secs_f64();
    fs::write(log_file, &log)?;
    ensure!(
        child.try_wait()?.is_some_and(|it| it.status.success()),
        "`{init}` failed\n{}",
        tail(&log)
    );
    Ok(cost)
}

fn peak_mebibytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(kibibytes.trim_end_matches("kB").trim().parse::<u64>().ok()? / 1024)
}
