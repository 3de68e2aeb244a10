//! Asks rustc what a crate declares.
//!
//! The crate's text, with macros and `cfg` expanded, gets one
//! `static` for each declaration and is compiled with debug information, which then holds
//! every type with its aliases resolved and its layout. None of the crate's code is run.

mod debug_info;
mod ir;
mod model;
mod probe;
mod sources;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fs_err as fs;

pub use model::*;
use probe::{Probe, Probes};
pub use sources::Sources;

use crate::capture::cargo::Expansion;
use crate::pattern::{Pattern, compiled};
use crate::process::{Command, tail};

/// How rustc asks for a feature gate.
static FEATURE_GATE: Pattern = compiled!(r"add `#!\[feature\((\w+)\)\]`");

/// How cargo ran rustc on the crate.
struct Invocation {
    dir: PathBuf,
    rustc: String,
    arguments: Vec<String>,
}

/// For after the crate's build. `work` is a folder for us to write in.
pub fn read(expansion: &Expansion, work: &Path) -> Result<Bindings> {
    let invocation = Invocation::parse(&expansion.command_line()?)?;
    let mut file = expansion.syntax()?;
    let Probes { probes, exports, links } = probe::insert(&mut file);
    let module = compile(&invocation, work, &quote::quote!(#file).to_string())?;
    let module = ir::Module::parse(&module);

    let mut reader = debug_info::Reader { module: &module, records: Default::default() };
    let mut items = Vec::new();
    for (index, Probe { name, role, .. }) in probes.iter().enumerate() {
        let item = reader.item(&probe::name(index), name, role);
        items.push(item.with_context(|| format!("cannot read rustc's description of `{name}`"))?);
    }
    let sources = Sources::read(&invocation.source_files()?, &probes);
    Ok(Bindings { items, records: reader.records, exports, links, sources })
}

/// Gives LLVM IR. Expanded macros use internals that differ among releases, so rustc is asked which.
fn compile(invocation: &Invocation, work: &Path, text: &str) -> Result<String> {
    let (source, module) = (work.join("probe.rs"), work.join("probe.ll"));
    // Lines keep rustc's error messages short.
    fs::write(&source, text.replace("} # [", "}\n# [").replace("; # [", ";\n# ["))?;
    let mut rustc = Command::new(&invocation.rustc)
        .env("RUSTC_BOOTSTRAP", "1")
        .dir(&invocation.dir)
        .args(["--crate-type=lib", "--cap-lints=allow", "--emit=llvm-ir"])
        .args(["-g", "-Ccodegen-units=1", "-o"])
        .args([&module, &source]);
    for option in ["--edition", "--extern", "-L", "--target"] {
        rustc = rustc.args(invocation.values(option).flat_map(|value| [option, value]));
    }
    let mut features = std::collections::BTreeSet::new();
    loop {
        let gates = features.iter().map(|feature| format!("-Zcrate-attr=feature({feature})"));
        let output = rustc.clone().args(gates).output()?;
        if output.status.success() {
            return Ok(fs::read_to_string(module)?);
        }
        let (said, known) = (String::from_utf8_lossy(&output.stderr), features.len());
        features.extend(FEATURE_GATE.captures_iter(&said).map(|found| found[1].to_owned()));
        if features.len() == known {
            bail!(
                "the expanded crate does not compile, which is our fault; please report it\n{}",
                tail(&said)
            );
        }
    }
}

impl Invocation {
    fn parse(record: &str) -> Result<Self> {
        let mut words = record.split_terminator('\0').map(String::from);
        let (dir, rustc) =
            words.next().zip(words.next()).context("rustc's arguments were not recorded")?;
        Ok(Self { dir: dir.into(), rustc, arguments: words.collect() })
    }

    /// The values of `option VALUE` and `option=VALUE`.
    fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        self.arguments.iter().enumerate().filter_map(move |(index, word)| {
            match word.strip_prefix(option)? {
                "" => self.arguments.get(index + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        })
    }

    /// The files that rustc read, from the rules for make that it wrote.
    fn source_files(&self) -> Result<Vec<PathBuf>> {
        let [dir, name, suffix] = ["--out-dir", "--crate-name", "extra-filename"]
            .map(|option| self.values(option).next().unwrap_or_default());
        let rules = fs::read_to_string(format!("{dir}/{name}{suffix}.d"))?;
        let files = rules.lines().filter_map(|line| line.strip_suffix(':'));
        Ok(files.map(|file| self.dir.join(file.replace("\\ ", " "))).collect())
    }
}
