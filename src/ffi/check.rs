//! Builds one crate, reads both of its sides, and compares them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use super::compare::Comparison;
use super::rust::{self, Bindings, Item, Role};
use super::{Report, Symbol, render};
use crate::api::{self, Api};
use crate::capture::cargo::{Built, Crate};
use crate::capture::{Language, Library, Options};
use crate::console;
use crate::process::Command;
use crate::toolchain::Toolchain;

pub fn check(it: &Crate, toolchain: &Toolchain, report: &mut Report) -> Result<()> {
    let scratch = tempfile::Builder::new().prefix("intelligen-ffi-").tempdir();
    let scratch = scratch.context("cannot make a temporary folder")?;
    let (work, options) = (scratch.path(), Options::default());
    let built = Built::new(it, &options, work, work, toolchain)?;

    console::status("Checking", it.name());
    let bindings = rust::read(&built.expansion, work)
        .with_context(|| format!("cannot read the Rust of {}", it.name()))?;
    // Rust may be the only place where the functions are declared.
    let no_header = work.join("empty.h");
    fs::write(&no_header, "")?;
    let library = built.library(None).or_else(|_| built.library(Some(&no_header)))?;
    let definitions: BTreeMap<String, PathBuf> = built.definitions()?.into_iter().collect();
    let apis = read_c(&library, &bindings, &definitions, toolchain)?;

    let symbols: BTreeSet<&str> = bindings.items.iter().filter_map(Item::symbol).collect();
    let is_elsewhere =
        |symbol: &&str| !definitions.contains_key(*symbol) && !bindings.exports.contains(*symbol);
    let elsewhere: Vec<&str> = symbols.iter().copied().filter(is_elsewhere).collect();
    let links = bindings.links.iter().map(|name| format!("-l{name}"));
    let libraries = built.link_arguments().iter().cloned().chain(links);
    let missing = unresolved(&elsewhere, libraries, work, toolchain)?;

    let package = it.name();
    let listed =
        |name: &str, location| Symbol { package: package.into(), name: name.into(), location };
    let mut comparison = Comparison::new(package, &bindings);
    // Signatures come first, as they tell which way a record's values flow.
    let (linked, others): (Vec<&Item>, Vec<&Item>) =
        bindings.items.iter().partition(|item| item.symbol().is_some());
    for item in linked.into_iter().chain(others) {
        if let Some(symbol) = item.symbol().filter(|symbol| missing.contains(symbol)) {
            let inline = apis.iter().find_map(|api| api.function(symbol)).filter(|it| it.is_inline);
            comparison.missing(item, symbol, inline.map(|it| &it.location));
            continue;
        }
        match (&item.role, apis.iter().any(|api| comparison.item(item, api))) {
            (Role::Function { .. } | Role::Static { .. }, true) => report.checked.symbols += 1,
            (Role::Function { .. } | Role::Static { .. }, false) => {
                report.unchecked.push(listed(&item.name, bindings.sources.locate(&item.name, None)))
            }
            (Role::Constant(_), true) => report.checked.constants += 1,
            _ => {}
        }
    }
    report.checked.records += comparison.records_compared();
    for mut mismatch in comparison.finish() {
        if let Some(location) = &mut mismatch.c_location {
            render::narrow(location, &mismatch.c_word);
        }
        report.mismatches.push(mismatch);
    }
    let defined = apis[0].functions.iter().filter(|it| definitions.contains_key(&it.symbol));
    let unbound = defined.filter(|it| !symbols.contains(&*it.symbol));
    report.unbound.extend(unbound.map(|it| listed(&it.name, Some(it.location.clone()))));
    report.packages.push(package.into());
    Ok(())
}

/// The public headers, then the source file of each bound symbol that they do not declare.
fn read_c(
    library: &Library,
    bindings: &Bindings,
    definitions: &BTreeMap<String, PathBuf>,
    toolchain: &Toolchain,
) -> Result<Vec<Api>> {
    let mut apis = vec![api::read(library, toolchain)?];
    let mut tried = BTreeSet::new();
    let symbols = bindings.items.iter().filter_map(Item::symbol);
    for symbol in symbols.filter(|it| !bindings.exports.contains(*it)) {
        let declares = |api: &Api| {
            api.functions.iter().any(|it| it.symbol == symbol)
                || api.globals.iter().any(|it| it.name == symbol)
        };
        let Some(source) = definitions.get(symbol).filter(|_| !apis.iter().any(declares)) else {
            continue;
        };
        // A generated source has moved since it was compiled.
        let units = || library.units.iter().filter(|unit| unit.language == Language::C);
        let unit = units()
            .find(|unit| unit.source == *source)
            .or_else(|| units().find(|unit| unit.source.file_name() == source.file_name()));
        let Some(unit) = unit.filter(|_| tried.insert(source)) else { continue };
        let alone = Library {
            public_headers: vec![unit.source.clone()],
            header_flags: unit.flags.clone(),
            ..library.clone()
        };
        match api::read(&alone, toolchain) {
            Ok(api) => apis.push(api),
            Err(error) => {
                console::warn(format!("cannot read {}: {error:#}", unit.source.display()))
            }
        }
    }
    Ok(apis)
}

/// Those of `symbols` that the linker finds neither in `libraries` nor in what every Rust program links.
fn unresolved<'a>(
    symbols: &[&'a str],
    libraries: impl Iterator<Item = String>,
    work: &Path,
    toolchain: &Toolchain,
) -> Result<Vec<&'a str>> {
    if symbols.is_empty() {
        return Ok(Vec::new());
    }
    let references: String = symbols.iter().map(|symbol| format!(".dc.a {symbol:?}\n")).collect();
    fs::write(work.join("references.s"), format!(".globl main\n.data\nmain:\n{references}"))?;
    let output = Command::new(&toolchain.clang)
        .args(["-fuse-ld=bfd", "-Wl,--no-demangle", "references.s", "-o", "references"])
        .args(libraries)
        .args(["-lm", "-lpthread", "-ldl", "-lrt", "-lutil", "-lgcc_s"])
        .env("LC_ALL", "C")
        .dir(work)
        .output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success() || said.contains("undefined reference to"),
        "cannot tell which symbols are missing; install what the crate links\n{}",
        crate::process::tail(&said)
    );
    let is_undefined = |symbol: &&str| said.contains(&format!("undefined reference to `{symbol}'"));
    Ok(symbols.iter().copied().filter(is_undefined).collect())
}
