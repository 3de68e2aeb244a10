//! Some libraries' fuzzing mode works only with their own harnesses, which define variables for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::objects::Symbols;
use super::record::Compilation;
use super::select::{Selection, is_in_libc};
use super::tree::text;
use crate::build_support::FUZZING_MODE;
use crate::console;
use crate::process::Command;
use crate::toolchain::Toolchain;

const MOST_COMPILED: usize = 6;

/// The flag that turns the mode off, if the library would lack a symbol in it. Its files are in `dirs`.
pub fn flag_if_unusable(
    selection: &Selection,
    dirs: &[&Path],
    toolchain: &Toolchain,
) -> Option<String> {
    let files = |member: &Compilation| {
        [&member.includes[..], std::slice::from_ref(&member.unit.source)].concat()
    };
    let mut moded: BTreeSet<PathBuf> = selection.members.iter().flat_map(files).collect();
    moded.retain(|file| {
        let is_own = dirs.iter().any(|dir| file.starts_with(dir));
        is_own && text(file).split(FUZZING_MODE).skip(1).any(declares_a_symbol)
    });
    let mut suspects = Vec::from_iter(
        selection.members.iter().filter(|it| files(it).iter().any(|file| moded.contains(file))),
    );
    // A large file is likelier to use what a header offers.
    suspects.sort_by_key(|it| std::cmp::Reverse(it.symbols.undefined.len()));
    let symbols = selection.members.iter().map(|it| &it.symbols);
    let known = BTreeSet::from_iter(symbols.flat_map(|it| it.defined().chain(&it.undefined)));
    let lacking =
        suspects.into_iter().take(MOST_COMPILED).find_map(|Compilation { unit, .. }| {
            let clang = Command::new(&toolchain.clang).args(&unit.flags).arg(&unit.source);
            let clang =
                clang.args([&format!("-D{FUZZING_MODE}"), "-Wno-everything", "-c", "-o", "-"]);
            let used = Symbols::of(&clang.output().ok()?.stdout)?.undefined;
            used.into_iter()
                .find(|it| !known.contains(it) && !it.starts_with('_') && !is_in_libc(it))
        })?;
    console::note(format!(
        "{FUZZING_MODE} is left off, as the library would then lack `{lacking}`"
    ));
    Some(format!("-U{FUZZING_MODE}"))
}

/// Whether the conditional code at the start of `rest` may bring in a symbol.
fn declares_a_symbol(rest: &str) -> bool {
    rest.split("endif").next().is_some_and(|code| code.contains("extern") || code.contains(");"))
}
