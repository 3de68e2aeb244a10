//! `cargo intelligen doctor`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::{Exit, Global};
use crate::process::Command;
use crate::toolchain::{Toolchain, llvm_major};

const LLVM_TOOLS: [&str; 5] =
    ["clang++", "llvm-ar", "llvm-symbolizer", "llvm-cov", "llvm-profdata"];
const RUNTIMES: [&str; 4] = ["asan", "fuzzer", "ubsan_standalone", "profile"];
/// Programs that only some libraries' builds need, each with its Debian package.
const BUILD_TOOLS: [(&str, &str); 6] = [
    ("make", "make"),
    ("cmake", "cmake"),
    ("meson", "meson"),
    ("ninja", "ninja-build"),
    ("autoreconf", "autoconf automake libtool"),
    ("pkg-config", "pkg-config"),
];
const LANDLOCK_CREATE_RULESET_VERSION: libc::c_uint = 1;

/// Check the toolchain: what is found, what is missing, and how to fix it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo intelligen doctor")]
pub struct Args {}

#[derive(Serialize)]
struct Report {
    /// Whether everything required was found.
    ready: bool,
    llvm: u32,
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    name: String,
    required: bool,
    /// Its path or version.
    found: Option<String>,
    /// What is wrong, and how to fix it.
    problem: Option<String>,
}

pub fn run(_args: Args, global: &Global) -> Result<Exit> {
    let checks = checks();
    let missing = checks.iter().filter(|check| check.required && check.found.is_none());
    let missing: Vec<String> = missing.map(|check| check.name.clone()).collect();
    let report = Report { ready: missing.is_empty(), llvm: llvm_major(), checks };
    global.print(&report, || table(&report))?;
    ensure!(report.ready, "cannot fuzz without {}; fix that as shown", missing.join(", "));
    Ok(Exit::Done)
}

fn checks() -> Vec<Check> {
    let mut checks = Vec::new();
    let mut check = |name: &str, required: bool, outcome: Result<String>| {
        let problem = outcome.as_ref().err().map(|error| format!("{error:#}"));
        checks.push(Check { name: name.to_owned(), required, found: outcome.ok(), problem });
    };
    let shown = |path: PathBuf| path.display().to_string();
    match Toolchain::find() {
        Err(error) => check("clang", true, Err(error)),
        Ok(toolchain) => {
            let Toolchain { clang, version, .. } = &toolchain;
            check("clang", true, Ok(format!("{} ({version})", clang.display())));
            check("libclang", true, toolchain.libclang().map(shown));
            for tool in LLVM_TOOLS {
                check(tool, true, toolchain.tool(tool).map(shown));
            }
            for runtime in RUNTIMES {
                check(&format!("{runtime} runtime"), true, toolchain.runtime(runtime).map(shown));
            }
            check("libstdc++", true, cxx_library(&toolchain));
        }
    }
    let cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into())).arg("-V").read();
    check("cargo", true, cargo.map(|it| it.trim().to_owned()).context("install Rust with rustup"));
    check("Landlock", true, landlock());
    check("seccomp", true, seccomp());
    for (tool, package) in BUILD_TOOLS {
        let remedy = format!("some builds need it (on Debian: `sudo apt install {package}`)");
        check(tool, false, which::which(tool).ok().map(shown).context(remedy));
    }
    checks
}

fn cxx_library(toolchain: &Toolchain) -> Result<String> {
    let said = Command::new(&toolchain.clang).arg("-print-file-name=libstdc++.so").read()?;
    let path = crate::capture::normalized(said.trim().as_ref());
    ensure!(path.is_absolute(), "libFuzzer needs it (on Debian: `sudo apt install g++`)");
    Ok(path.display().to_string())
}

fn landlock() -> Result<String> {
    let (no_rules, flags) = (std::ptr::null::<u8>(), LANDLOCK_CREATE_RULESET_VERSION);
    // SAFETY: with this flag the call only reports a version, and reads no memory.
    match unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, no_rules, 0usize, flags) } {
        version if version > 0 => Ok(format!("version {version}")),
        _ => bail!(
            "the fence cannot protect your files; use Linux 5.13 or later with `landlock` in its lsm= list, or a container that allows it (`run --allow-weak-fence` goes without)"
        ),
    }
}

fn seccomp() -> Result<String> {
    let action = libc::SECCOMP_RET_ERRNO;
    // SAFETY: this operation only reads `action`, which outlives the call.
    match unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_GET_ACTION_AVAIL, 0, &action) } {
        0 => Ok("filters".to_owned()),
        _ => bail!("the fence cannot stop network use; use a kernel with CONFIG_SECCOMP_FILTER"),
    }
}

fn table(report: &Report) -> String {
    let width = report.checks.iter().map(|check| check.name.len()).max().unwrap_or_default();
    let rows = report.checks.iter().map(|check| {
        let state = match (&check.found, check.required) {
            (Some(_), _) => "found",
            (None, true) => "MISSING",
            (None, false) => "absent",
        };
        let detail = check.found.as_deref().or(check.problem.as_deref()).unwrap_or_default();
        format!("{state:<8} {:<width$}  {detail}\n", check.name)
    });
    rows.collect()
}
