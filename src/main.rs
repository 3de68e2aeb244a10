use std::process::ExitCode;

use cargo_intelligen::{capture, cli};

fn main() -> ExitCode {
    capture::run_as_wrapper().unwrap_or_else(cli::main)
}
