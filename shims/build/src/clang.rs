//! Finds and runs clang and the LLVM tools beside it.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use super::{Result, default_version};

/// Names the clang to use, in place of the newest one on the `PATH`.
pub const CLANG_VARIABLE: &str = "INTELLIGEN_CLANG";
/// Older ones write typed pointers, which the hooks' rewriter does not read.
const VERSIONS: std::ops::RangeInclusive<u32> = 16..=40;
const MOST_LINES: usize = 40;

pub struct Clang {
    path: PathBuf,
    /// Differs between compilers.
    pub identity: String,
    objcopy: PathBuf,
    ar: PathBuf,
    nm: PathBuf,
}

/// The global symbols of some objects.
#[derive(Default)]
pub struct Symbols {
    pub defined: BTreeSet<String>,
    pub used: BTreeSet<String>,
    pub thread_local: BTreeSet<String>,
}

impl Clang {
    /// The one that `variable` names, or else the newest.
    pub fn find(variable: &str) -> Result<Self> {
        let path = match env::var_os(variable) {
            Some(chosen) => PathBuf::from(chosen),
            None => newest_on_path().ok_or(format!(
                "no clang on the PATH; install clang and its sanitizer runtimes, or set {variable}"
            ))?,
        };
        let ask = |question: &str| -> Result<String> {
            let answer = run(Command::new(&path).arg(question))?.stdout;
            Ok(String::from_utf8_lossy(&answer).trim().to_owned())
        };
        let tool = |name: &str| -> Result<PathBuf> {
            let beside = PathBuf::from(ask(&format!("-print-prog-name=llvm-{name}"))?);
            let found = if beside.is_absolute() { Some(beside) } else { on_path(name) };
            found.ok_or(format!("no llvm-{name} beside {}; install its LLVM tools", path.display()))
        };
        let identity = ask("--version")?.lines().next().unwrap_or_default().to_owned();
        let (objcopy, ar, nm) = (tool("objcopy")?, tool("ar")?, tool("nm")?);
        Ok(Self { path, identity, objcopy, ar, nm })
    }

    pub fn command(&self) -> Command {
        Command::new(&self.path)
    }

    /// Copies an object or archive. Each of `names` is an old one and its new one.
    pub fn rename_symbols(&self, from: &Path, to: &Path, names: &[(String, String)]) -> Result<()> {
        let renamings = names.iter().map(|(old, new)| format!("--redefine-sym={old}={new}"));
        run(Command::new(&self.objcopy).args(renamings).arg(from).arg(to)).map(drop)
    }

    pub fn symbols(&self, objects: &[PathBuf]) -> Result<Symbols> {
        let listing =
            run(Command::new(&self.nm).args(["-g", "--format=sysv"]).args(objects))?.stdout;
        let listing = String::from_utf8_lossy(&listing);
        let mut symbols = Symbols::default();
        for line in listing.lines() {
            let [name, _, class, kind, ..] = Vec::from_iter(line.split('|').map(str::trim))[..]
            else {
                continue;
            };
            if kind == "TLS" {
                symbols.thread_local.insert(name.to_owned());
            }
            match class {
                "U" => symbols.used.insert(name.to_owned()),
                // A weak reference needs no definition.
                "w" | "v" => continue,
                _ => symbols.defined.insert(default_version(name).to_owned()),
            };
        }
        Ok(symbols)
    }

    pub fn archive(&self, archive: &Path, objects: &[PathBuf]) -> Result<()> {
        // `ar` would add to an old one.
        let _ = std::fs::remove_file(archive);
        run(Command::new(&self.ar).arg("qcs").arg(archive).args(objects)).map(drop)
    }
}

fn newest_on_path() -> Option<PathBuf> {
    VERSIONS.rev().find_map(|it| on_path(&format!("clang-{it}"))).or_else(|| on_path("clang"))
}

fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(name)).find(|path| path.is_file())
}

/// A failure shows what the program said, then the command.
pub fn run(command: &mut Command) -> Result<Output> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|error| format!("cannot start `{program}`: {error}"))?;
    if output.status.success() {
        return Ok(output);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let said: Vec<&str> = said.lines().take(MOST_LINES).collect();
    let arguments: Vec<_> = command.get_args().map(|argument| argument.to_string_lossy()).collect();
    let arguments = shlex::try_join(arguments.iter().map(AsRef::as_ref)).unwrap_or_default();
    Err(format!("{}\nthe command was: {program} {arguments}", said.join("\n")))
}
