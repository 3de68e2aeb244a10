//! Runs a user's own `cargo fuzz` with the C of its dependencies instrumented.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use fs_err as fs;

use crate::capture::cargo::{self, Crate, Selection};
use crate::console;
use crate::process::Command;
use crate::store::write_atomically;
use crate::toolchain::Toolchain;

const COMPILER: &str = include_str!("compiler.sh");
/// Cargo does not know that the compiler matters, but it builds anew for other Rust flags.
const REBUILD_FLAG: &str = "--cfg=intelligen_instrumented_c";

/// Gives the command's exit status.
pub fn run(program: &OsString, arguments: &[OsString], toolchain: &Toolchain) -> Result<u8> {
    let here = std::env::current_dir().context("cannot tell the current folder")?;
    // The fuzz crate may turn on features, and with them dependencies, that its parent does not.
    let fuzz_crate = Some(here.join("fuzz")).filter(|dir| dir.join("Cargo.toml").exists());
    let mut crates =
        cargo::dependencies(fuzz_crate.as_ref().unwrap_or(&here), &Selection::default())
            .context("run `exec` in the crate that you fuzz")?;
    let workspace = crates.first().map_or(&here, |first| &first.workspace);
    let dir = workspace.join("target/intelligen-exec");
    crates.retain(|it| cargo::builds_c(&it.package));

    let mut command = with_compilers(Command::new(program).args(arguments), &dir, toolchain)?;
    for vendored in crates.iter().filter(|it| it.ships_a_library()) {
        for name in vendored.vendoring_variables()? {
            command = command.env(name, "1");
        }
    }
    let flags = std::env::var("RUSTFLAGS").unwrap_or_default();
    command = command.env("RUSTFLAGS", format!("{flags} {REBUILD_FLAG}").trim());
    // cargo-fuzz asks for ASan with an unstable flag.
    if std::env::var_os("RUSTC_BOOTSTRAP").is_none() {
        command = command.env("RUSTC_BOOTSTRAP", "1");
    }

    console::status("Running", &command);
    let status =
        command.expression().run().with_context(|| format!("cannot start `{command}`"))?.status;
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
    let (instrumented, plain): (Vec<_>, Vec<_>) =
        crates.iter().partition(|it| is_instrumented(it, &dir));
    for it in &instrumented {
        console::status("Instrumented", format!("the C of {}", it.name()));
    }
    if status.success() {
        plain.iter().for_each(|it| console::warn(why_plain(it)));
        let has_fuzzed = arguments.windows(2).any(|pair| pair[0] == "fuzz" && pair[1] == "run");
        if has_fuzzed && instrumented.is_empty() {
            bail!(
                "no C was instrumented, so this run says nothing about it; `cargo tree` shows what the target links"
            );
        }
    }
    Ok(code)
}

fn with_compilers(mut command: Command, dir: &Path, toolchain: &Toolchain) -> Result<Command> {
    let (source, object) = (dir.join("no-leak-check.c"), dir.join("no-leak-check.o"));
    let text = b"__attribute__((weak)) int __lsan_is_turned_off(void) { return 1; }\n";
    write_atomically(&source, text)?;
    Command::new(&toolchain.clang).args(["-c", "-fPIC", "-o"]).args([object, source]).read()?;
    fs::create_dir_all(dir.join("compiled"))?;

    let host = cargo::host(dir)?;
    for (variable, name) in [("CC", "cc"), ("CXX", "c++")] {
        let wrapper = dir.join(name);
        write_atomically(&wrapper, COMPILER.as_bytes())?;
        fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755))?;
        // In the order in which the cc crate reads them.
        let settings = [
            format!("{variable}_{host}"),
            format!("{variable}_{}", host.replace('-', "_")),
            format!("HOST_{variable}"),
            variable.into(),
        ];
        // Inside another `exec`, the setting is our wrapper, which must not call itself.
        let plain = format!("INTELLIGEN_PLAIN_{variable}");
        let users = [&plain].into_iter().chain(&settings).find_map(std::env::var_os);
        command = command.env(plain, users.unwrap_or_else(|| name.into()));
        command = settings.iter().fold(command, |command, setting| command.env(setting, &wrapper));
    }
    Ok(command
        .env("INTELLIGEN_CLANG", &toolchain.clang)
        .env("INTELLIGEN_CLANGXX", toolchain.tool("clang++")?))
}

/// The wrapper notes where each crate's objects went. An archive there tells a library from a probe.
fn is_instrumented(it: &Crate, dir: &Path) -> bool {
    let out_dir = fs::read_to_string(dir.join("compiled").join(it.name()));
    let is_archive = |file: walkdir::DirEntry| file.path().extension().is_some_and(|it| it == "a");
    out_dir.is_ok_and(|dir| walkdir::WalkDir::new(dir).into_iter().flatten().any(is_archive))
}

fn why_plain(it: &Crate) -> String {
    let remedy = match it.vendoring_features().next() {
        Some(feature) => format!("if it links a system copy, turn on its `{feature}` feature"),
        None => "it may link a system copy; its documentation says how to build its own".into(),
    };
    format!("no C of {} was instrumented: only `cargo fuzz` builds are, and {remedy}", it.name())
}
