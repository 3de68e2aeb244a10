//! Finds the system libraries that define what the library leaves undefined.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::objects::{self, Symbols};
use super::record::{Compilation, Log};
use super::relocate::Relocator;
use super::select::Selection;
use super::tree::{distinct, has_extension, is_library, name, normalized, parent};
use super::{Language, Toolchain};
use crate::console;
use crate::process::Command;

/// What the linker and the compiler's own runtime provide.
const ALWAYS_THERE: &str = "_GLOBAL_OFFSET_TABLE_ __* _Unwind_* _end _etext _edata _DYNAMIC";

/// A warning is not worth a second build.
const MAX_RECOMPILED: usize = 4;

pub fn flags(
    selection: &Selection,
    log: &Log,
    relocator: &Relocator,
    toolchain: &Toolchain,
) -> Result<Vec<String>> {
    // The build's own paths will be gone.
    let is_built = |path: &Path| relocator.is_transient(path);
    let system_dirs = system_dirs(toolchain)?;
    let given_dirs = log.links.iter().flat_map(|link| &link.search_dirs).map(|it| normalized(it));
    let dirs = distinct(given_dirs.filter(|dir| !is_built(dir)).chain(system_dirs.clone()));
    let locate = |library: &str| {
        let files = |dir: &PathBuf| ["so", "a"].map(|end| dir.join(format!("lib{library}.{end}")));
        dirs.iter().flat_map(files).find(|file| file.is_file())
    };
    let has_cxx = selection.members.iter().any(|member| member.unit.language == Language::Cxx);
    let usual = ["c", "m", "pthread", "dl", "rt"].into_iter().chain(has_cxx.then_some("stdc++"));
    let named = log.links.iter().flat_map(|link| &link.libraries).map(String::as_str);
    let by_path = log.links.iter().flat_map(|link| &link.inputs).map(|input| normalized(input));
    let by_path = by_path.filter(|input| is_library(input) && !is_built(input));
    let likely = distinct(usual.chain(named).filter_map(locate).chain(by_path));
    // A static library's build never has to say what it needs.
    let mut others: Vec<PathBuf> =
        system_dirs.iter().flat_map(fs::read_dir).flatten().flatten().map(|it| it.path()).collect();
    others.retain(|file| has_extension(file, "so") && name(file).starts_with("lib"));
    others.sort_by_cached_key(|file| (fs::metadata(file).map_or(0, |it| it.len()), file.clone()));

    let mut missing = selection.undefined();
    let is_real = |symbol: &String| !super::arguments::is_among(symbol, ALWAYS_THERE);
    let mut flags = Vec::new();
    for (index, file) in likely.iter().chain(&others).enumerate() {
        if missing.is_empty() || (index >= likely.len() && !missing.iter().any(is_real)) {
            break;
        }
        // An installed copy of the library itself must not fill in what this build left out.
        let is_ours = selection.products.contains(&super::naming::product_name(file));
        let (offered, before) = (definitions(file, 0), missing.len());
        missing.retain(|symbol| is_ours || !offered.contains(symbol));
        if missing.len() < before && name(file) != "libc.so" {
            flags.extend(flags_for(file, &system_dirs));
        }
    }
    missing.retain(is_real);
    let missing: Vec<String> =
        still_used(&missing, selection, toolchain).into_iter().take(5).collect();
    if !missing.is_empty() {
        let missing = missing.join(", ");
        console::warn(format!("the library uses symbols that nothing defines, such as {missing}"));
    }
    Ok(flags)
}

/// Those of `symbols` that are named outside dead code, which the capture's `-O0` keeps.
fn still_used(
    symbols: &BTreeSet<String>,
    selection: &Selection,
    toolchain: &Toolchain,
) -> BTreeSet<String> {
    let users = selection.members.iter().filter(|it| !it.symbols.undefined.is_disjoint(symbols));
    let used = users.enumerate().flat_map(|(index, Compilation { unit, symbols: known, .. })| {
        let command = Command::new(&toolchain.clang).args(&unit.flags).arg(&unit.source);
        let command = command.args(["-Wno-everything", "-O1", "-c", "-o", "-"]);
        let optimised =
            (index < MAX_RECOMPILED).then(|| Symbols::of(&command.output().ok()?.stdout));
        &optimised.flatten().as_ref().unwrap_or(known).undefined & symbols
    });
    used.collect()
}

fn system_dirs(toolchain: &Toolchain) -> Result<Vec<PathBuf>> {
    let said = Command::new(&toolchain.clang).arg("-print-search-dirs").read()?;
    let list = said.lines().find_map(|line| line.strip_prefix("libraries: =")).unwrap_or_default();
    Ok(distinct(list.split(':').flat_map(fs::canonicalize)))
}

fn flags_for(file: &Path, system_dirs: &[PathBuf]) -> Vec<String> {
    let dir = parent(file).canonicalize().unwrap_or_default();
    let name = name(file);
    let short =
        name.strip_prefix("lib").and_then(|it| it.strip_suffix(".so").or(it.strip_suffix(".a")));
    let library = short.map_or_else(|| format!("-l:{name}"), |short| format!("-l{short}"));
    if system_dirs.contains(&dir) {
        return vec![library];
    }
    let dir = dir.to_string_lossy();
    vec!["-L".to_owned(), dir.to_string(), format!("-Wl,-rpath,{dir}"), library]
}

/// What a shared library, an archive or a linker script that names such files defines.
fn definitions(file: &Path, depth: usize) -> BTreeSet<String> {
    let bytes = fs::read(file).unwrap_or_default();
    let defined = |bytes: &[u8]| Some(Symbols::of(bytes)?.defined().cloned().collect());
    if let Some(symbols) = defined(&bytes) {
        return symbols;
    }
    if let Some(members) = objects::members(file, &bytes) {
        return members.iter().filter_map(|(_, member)| defined(member)).flatten().collect();
    }
    let script = String::from_utf8_lossy(&bytes);
    let named = script.split([' ', '\n', '(', ')']).map(|word| parent(file).join(word));
    let named = named.filter(|path| depth < 2 && is_library(path));
    named.flat_map(|path| definitions(&path, depth + 1)).collect()
}
