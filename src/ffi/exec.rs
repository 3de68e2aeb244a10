//! Runs a user's own `cargo fuzz` with the C of its dependencies instrumented.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fs_err as fs;
use walkdir::WalkDir;

use crate::builder::{INSTRUMENTED_MARK, with_compilers};
use crate::capture::cargo::{self, Crate, Selection};
use crate::process::Command;
use crate::toolchain::Toolchain;
use crate::{console, store};

/// Cargo does not know that the compiler matters, but it builds anew for other Rust flags.
const REBUILD_FLAG: &str = "--cfg=intelligen_marked_c";

/// Gives the command's exit status.
pub fn run(program: &OsString, arguments: &[OsString], toolchain: &Toolchain) -> Result<u8> {
    let here = std::env::current_dir().context("cannot tell the current folder")?;
    // The fuzz crate may turn on features, and with them dependencies, that its parent does not.
    let fuzz_dir = option(arguments, "--fuzz-dir").unwrap_or("fuzz".into());
    let fuzz_crate =
        here.ancestors().map(|it| it.join(&fuzz_dir)).find(|it| it.join("Cargo.toml").exists());
    let subject = fuzz_crate.and_then(|it| it.canonicalize().ok()).unwrap_or(here.clone());
    let features = option(arguments, "--features").map(|it| it.to_string_lossy().into_owned());
    let selection = Selection { features: features.into_iter().collect(), ..Selection::default() };
    let mut crates = cargo::dependencies(&subject, &selection)
        .context("run `exec` in the crate that you fuzz")?;
    crates.retain(|it| cargo::builds_c(&it.package));
    let target_dir = option(arguments, "--target-dir")
        .map_or_else(|| cargo::target_dir(&subject), |it| Ok(here.join(it)))?;
    let dir = target_dir.join("intelligen-exec");

    let mut command = with_compilers(Command::new(program).args(arguments), &dir, toolchain)?;
    for vendored in crates.iter().filter(|it| it.ships_a_library()) {
        for name in vendored.vendoring_variables()? {
            command = command.env(name, "1");
        }
    }
    let flags = std::env::var("RUSTFLAGS").unwrap_or_default();
    // Other versions or features leave their builds beside this one's, and may have compiled other C.
    let choices = Vec::from_iter(crates.iter().map(|it| (&it.package.id, &it.features)));
    let build = &store::digest(format!("{choices:?}"))[..8];
    command = command.env("RUSTFLAGS", format!("{flags} {REBUILD_FLAG}_{build}").trim());
    command = command.env("INTELLIGEN_BUILD_SUFFIX", build);
    // cargo-fuzz asks for ASan with an unstable flag.
    if std::env::var_os("RUSTC_BOOTSTRAP").is_none() {
        command = command.env("RUSTC_BOOTSTRAP", "1");
    }

    console::status("Running", &command);
    let status =
        command.expression().run().with_context(|| format!("cannot start `{command}`"))?.status;
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
    let names = instrumented_packages(&target_dir);
    let (instrumented, plain): (Vec<_>, Vec<_>) =
        crates.iter().partition(|it| names.contains(&format!("{}{build}", it.name())));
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

/// The value of one of the command's options, as `--name value` or `--name=value`.
fn option(arguments: &[OsString], name: &str) -> Option<PathBuf> {
    let own = arguments.split(|it| it == "--").next()?;
    let apart = own.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1].clone().into());
    apart.or_else(|| {
        own.iter().find_map(|it| Some(it.to_str()?.strip_prefix(name)?.strip_prefix('=')?.into()))
    })
}

/// The marks lie in cargo's own folders, and so last as long as the builds. An archive beside one tells a library from a probe.
fn instrumented_packages(target_dir: &Path) -> BTreeSet<String> {
    let files = |dir: &Path, depth| {
        WalkDir::new(dir).max_depth(depth).into_iter().flatten().map(walkdir::DirEntry::into_path)
    };
    let has_archive = |mark: &PathBuf| {
        files(&mark.with_file_name(""), usize::MAX).any(|it| it.extension() == Some("a".as_ref()))
    };
    let marks =
        files(target_dir, 7).filter(|it| it.ends_with(INSTRUMENTED_MARK)).filter(has_archive);
    marks.flat_map(fs::read_to_string).collect()
}

fn why_plain(it: &Crate) -> String {
    let remedy = match it.vendoring_features().next() {
        Some(feature) => format!("if it links a system copy, turn on its `{feature}` feature"),
        None => "it may link a system copy; its documentation says how to build its own".into(),
    };
    format!("no C of {} was instrumented: only `cargo fuzz` builds are, and {remedy}", it.name())
}
