//! `speed`: what the harness frame and the lazy store's hooks cost on cJSON.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use cargo_intelligen::build_support::harnesses::LAZY_PAYLOAD;
use cargo_intelligen::build_support::recipe;
use cargo_intelligen::builder::{self, Variant};
use cargo_intelligen::console;
use cargo_intelligen::process::Command;
use cargo_intelligen::project::Project;
use cargo_intelligen::store::write_atomically;
use serde::Serialize;

use crate::bench::{self, Bench};
use crate::coverage::Counter;
use crate::libraries::Library;
use crate::ours::Ours;
use crate::pinning::Core;
use crate::theirs::CHarness;
use crate::{files, sources};

/// The generated harness that `cjson_entry.c` imitates.
const TARGET: &str = "cJSON_ParseWithLengthOpts";
const C_HARNESS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/c/cjson_entry.c");
const REPLAY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/c/replay.c");
const LENGTH_LIMIT: &str = "-max_len=4096";

/// Time a generated harness against one in C, and the library with hooks against it without
#[derive(clap::Args)]
#[command(after_help = "Example:\n  intelligen-benchmarks speed --rounds 3")]
pub struct Args {
    #[command(flatten)]
    options: bench::Options,
    /// Executions in each round
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The three take turns this often, and the fastest round of each counts
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

#[derive(Serialize)]
struct Speeds {
    inputs: usize,
    /// Executions per second.
    c: f64,
    entry: f64,
    hooked: f64,
    entry_over_c: f64,
    hook_cost: f64,
}

pub fn run(args: &Args) -> Result<()> {
    let bench = args.options.open()?;
    let library = Library::named("cjson").map_err(Error::msg)?;
    let core = Core::available(1)?[0];
    let dir = bench.dir(library).join("speed");
    files::empty(&dir)?;
    let ours = Ours::prepare(&bench, library, &["--entry", TARGET], true)?;

    console::status("Building", "a corpus and three harnesses");
    let plain = CHarness::compile(&bench, &ours, &[C_HARNESS.into()], &dir.join("c"))?;
    let corpus = dir.join("corpus");
    for (index, sample) in sources::samples(&bench, library)?.iter().enumerate() {
        write_atomically(&corpus.join(format!("sample-{index}")), sample)?;
    }
    let fuzzer = plain.link(&ours.project, Variant::Address)?;
    core.command(fuzzer)
        .args(["-seed=1", "-runs=100000", LENGTH_LIMIT, "corpus"])
        .dir(&dir)
        .read()?;
    let whole = plain.link(&ours.project, Variant::Coverage)?;
    let counter = Counter {
        counts_harnesses: false,
        toolchain: &bench.toolchain,
        library: &ours.model.library,
        whole: &whole,
        core,
        dir: &dir,
    };
    let calls = |binary: PathBuf| counter.count(&[(binary, corpus.clone())]).map(|it| it.calls);
    ensure!(
        calls(whole.clone())? == calls(builder::binary(&ours.project, Variant::Coverage, TARGET))?,
        "{TARGET} and {C_HARNESS} no longer make the same calls; update the latter"
    );
    let inputs = pack(&corpus, &dir.join("inputs"))?;

    let copy = Project { dir: ours.project.dir.with_file_name("fuzz-speed") };
    files::copy(&ours.project.dir, &copy.dir)?;
    let [entry, hooked] = replaying_harnesses(&bench, &copy, &dir)?;
    let binaries = [plain.link(&copy, Variant::Address)?, entry, hooked];

    console::status("Measuring", format!("{} rounds of {} executions", args.rounds, args.runs));
    let mut fastest = [0.0_f64; 3];
    for _ in 0..args.rounds {
        for (binary, fastest) in binaries.iter().zip(&mut fastest) {
            let replay =
                core.command(binary).args(["-seed=1", "-len_control=0", LENGTH_LIMIT]).dir(&dir);
            let speed = replay
                .env("REPLAY_INPUTS", "inputs")
                .env("REPLAY_RUNS", args.runs.to_string())
                .read()?;
            *fastest = fastest.max(speed.trim().parse().context("the replay printed no speed")?);
        }
    }
    let [c, entry, hooked] = fastest;
    let speeds =
        Speeds { inputs, c, entry, hooked, entry_over_c: entry / c, hook_cost: entry / hooked };
    println!(
        "{}",
        if args.options.json { serde_json::to_string_pretty(&speeds)? } else { table(&speeds) }
    );
    Ok(())
}

/// Writes the corpus as `replay.c` reads it, and gives the number of inputs.
fn pack(corpus: &Path, packed: &Path) -> Result<usize> {
    let (mut bytes, mut count) = (Vec::new(), 0);
    for path in files::list(corpus)? {
        let input = fs::read(path)?;
        if (1..=4096).contains(&input.len()) {
            bytes.extend((input.len() as u32).to_ne_bytes().into_iter().chain(input));
            count += 1;
        }
    }
    fs::write(packed, bytes)?;
    Ok(count)
}

/// Has the crate link `replay.c`, and builds the unchanged harness without the hooks and with them.
fn replaying_harnesses(bench: &Bench, copy: &Project, dir: &Path) -> Result<[PathBuf; 2]> {
    let object = dir.join("replay.o");
    Command::new(&bench.toolchain.clang)
        .args(["-c", "-O2", "-fPIC", REPLAY, "-o"])
        .arg(&object)
        .read()?;
    let mut recipe = copy.recipe()?;
    recipe.link_flags.push(object.display().to_string());
    recipe
        .link_flags
        .push("-Wl,--wrap=LLVMFuzzerCustomMutator,--wrap=LLVMFuzzerCustomCrossOver".into());
    let text = recipe.render(&copy.dir, Path::new("../source")).map_err(Error::msg)?;
    fs::write(copy.dir.join(recipe::FILE), text)?;
    let source = copy.dir.join(cargo_intelligen::emit::target_file(TARGET));
    let code = fs::read_to_string(&source)?;
    let build = |name: &str, remark: &str| -> Result<PathBuf> {
        fs::write(&source, format!("{code}// {remark}\n"))?;
        builder::build(copy, Variant::Address, &bench.toolchain)?;
        files::copy(&builder::binary(copy, Variant::Address, TARGET), &dir.join(name))?;
        Ok(dir.join(name))
    };
    Ok([build("entry", "")?, build("hooked", LAZY_PAYLOAD)?])
}

fn table(speeds: &Speeds) -> String {
    let Speeds { inputs, c, entry, hooked, entry_over_c, hook_cost } = speeds;
    format!(
        "Replaying {inputs} inputs in libFuzzer's loop, under ASan.\n\n\
         | Harness | Executions/s | |\n|---|--:|---|\n\
         | C | {c:.0} | |\n\
         | `entry` | {entry:.0} | {entry_over_c:.2} of the speed of C |\n\
         | `entry`, with the hooks | {hooked:.0} | {hook_cost:.2} times the time without |"
    )
}
