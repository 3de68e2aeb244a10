//! Measures generated harnesses against real libraries' own. Not part of the test suite.

mod bench;
mod census;
mod compare;
mod coverage;
mod files;
mod libraries;
mod measurement;
mod ours;
mod pinning;
mod scale;
mod since;
mod sources;
mod speed;
mod summary;
mod theirs;
mod triage;

use std::process::ExitCode;

use cargo_intelligen::console;
use clap::Parser;

#[derive(Parser)]
#[command(about = "Benchmarks of cargo-intelligen on real libraries")]
enum Cli {
    Compare(compare::Args),
    Speed(speed::Args),
    Scale(scale::Args),
    Triage(triage::Args),
    Since(since::Args),
    Census(census::Args),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse() {
        Cli::Compare(args) => compare::run(&args),
        Cli::Speed(args) => speed::run(&args),
        Cli::Scale(args) => scale::run(&args),
        Cli::Since(args) => since::run(&args),
        Cli::Census(args) => census::run(&args),
        Cli::Triage(args) => triage::run(&args),
    };
    outcome.map_or_else(
        |error| {
            console::error(format!("{error:#}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
