//! Hands clang's runtimes to whichever linker rustc uses, so that the crate needs no cargo configuration.

use std::path::Path;

use super::clang::{Clang, run};
use super::flags::Flags;
use super::{Result, word, words};

/// Only libFuzzer and the profile runtime may write outside the fence. In our copies of them,
/// these calls lead to the runtime's `fence::gate`, and the clocks to `campaign::recall`.
const GATED: &str =
    "fopen open mkdir rename unlink clock_gettime _ZNSt6chrono3_V212system_clock3nowEv";
const GATE_PREFIX: &str = "intelligen_gate_";

/// Old C defines one variable in many files, and libraries of one tree may share a source.
pub const TOLERANCE: &str = "-Wl,--allow-multiple-definition";

/// What goes before and after the library's objects on the linker's command line.
pub struct Runtimes {
    sanitizers: Vec<String>,
    pub before: Vec<String>,
    pub after: Vec<String>,
}

impl Runtimes {
    /// Asks clang how it would link a fuzzer.
    pub fn find(clang: &Clang, flags: &Flags, out_dir: &Path) -> Result<Self> {
        let said = run(clang
            .command()
            .args(["--driver-mode=g++", "-###", "/dev/null"])
            .args(&flags.link))?
        .stderr;
        let line = String::from_utf8_lossy(&said).lines().last().and_then(shlex::split);
        let line = line.ok_or("clang does not say how it would link a fuzzer")?;

        let mut archives = Vec::new();
        let mut after = Vec::new();
        for argument in line {
            let name = argument.rsplit('/').next().unwrap_or_default();
            if name.starts_with("libclang_rt.")
                && flags.from_rustc.iter().any(|part| name.contains(part))
            {
                continue;
            }
            if argument.starts_with("--dynamic-list=") || argument == "--export-dynamic" {
                after.extend(["-Xlinker".into(), argument]);
            } else if name.ends_with(".a") {
                archives.push(runtime(clang, argument.as_ref(), out_dir)?);
            } else if argument.starts_with("-L") || argument.starts_with("-l") {
                after.push(argument);
            }
        }
        let (sanitizers, archives): (Vec<_>, _) =
            archives.into_iter().partition(|archive| is_sanitizer(archive.as_ref()));
        // Keeping every section gives all harnesses the same coverage counters, in the same order.
        let mut before = [words("-Wl,--no-gc-sections -Wl,--whole-archive"), archives].concat();
        before.extend(words(&format!("-Wl,--no-whole-archive {TOLERANCE}")));
        // The sanitizers look up what they intercept only at run time.
        after.insert(0, "-Wl,--no-as-needed".into());
        Ok(Self { sanitizers, before, after })
    }

    /// As native libraries they precede libc, as GNU ld needs of whatever defines `__tls_get_addr`.
    pub fn link_sanitizers(&self) {
        for (dir, name) in self.sanitizers.iter().filter_map(|archive| archive.rsplit_once('/')) {
            println!("cargo:rustc-link-search=native={dir}");
            println!("cargo:rustc-link-lib=static:-bundle,+whole-archive,+verbatim={name}");
        }
    }
}

fn is_sanitizer(archive: &Path) -> bool {
    let name = archive.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("libclang_rt.") && name.contains("san")
}

fn runtime(clang: &Clang, archive: &Path, out_dir: &Path) -> Result<String> {
    if !archive.exists() {
        return Err(format!(
            "{} is missing; install clang's sanitizer runtimes (libclang-rt-N-dev on Debian, compiler-rt elsewhere)",
            archive.display()
        ));
    }
    if is_sanitizer(archive) {
        return Ok(word(archive));
    }
    let copy = out_dir.join(archive.file_name().unwrap_or_default());
    let gated = GATED.split(' ').map(|name| (name.to_owned(), format!("{GATE_PREFIX}{name}")));
    clang.rename_symbols(archive, &copy, &Vec::from_iter(gated))?;
    Ok(word(&copy))
}

/// The text of a file that gcc and clang read in place of these arguments.
pub fn response_file(arguments: &[String]) -> String {
    let lines = arguments
        .iter()
        .map(|argument| format!("\"{}\"\n", argument.replace('\\', "\\\\").replace('"', "\\\"")));
    lines.collect()
}
