//! C for the functions that a crate's C calls and its Rust defines, since harnesses link only the C.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use regex::Regex;

use super::Crate;
use crate::capture::record::Recorder;
use crate::capture::tree::{files_below, has_extension, text};
use crate::process::Command;

const PRELUDE: &str = "/* Stands in for the functions that the crate defines in Rust. */
void abort(void);
__attribute__((weak)) void intelligen_abandon(void);
";

/// Compiles the stand-ins under `recorder`, so that the library takes them like anything else it needs.
/// A function that only panics becomes a crash. The others, which are returned, end the input.
pub fn add(it: &Crate, out_dir: &Path, recorder: &Recorder) -> Result<Vec<String>> {
    let log = recorder.log()?;
    let is_needed = |name: &str| {
        let symbols = || log.compilations.iter().map(|compilation| &compilation.symbols);
        symbols().any(|it| it.undefined.contains(name))
            && !symbols().flat_map(|it| it.defined()).any(|it| it == name)
    };
    let export = Regex::new(
        r"no_mangle\)?\][^;{]*?\bfn\s+(\w+)[^{]*\{\s*((?:\w+::)*(?:panic!|unreachable!|abort\())?",
    )?;
    let mut always_panics = BTreeMap::new();
    for file in files_below(it.dir()).iter().filter(|file| has_extension(file, "rs")) {
        for found in export.captures_iter(&text(file)).filter(|found| is_needed(&found[1])) {
            always_panics.insert(found[1].to_owned(), found.get(2).is_some());
        }
    }
    if always_panics.is_empty() {
        return Ok(Vec::new());
    }
    let mut source = String::from(PRELUDE);
    for (name, panics) in &always_panics {
        let leave = if *panics { "" } else { "if (intelligen_abandon) intelligen_abandon(); " };
        source += &format!("void {name}(void) {{ {leave}abort(); }}\n");
    }
    fs::write(out_dir.join("defined_in_rust.c"), source)?;
    let compiler = recorder.watch(Command::new(recorder.compiler("cc")));
    compiler.args(["-c", "defined_in_rust.c"]).dir(out_dir).read()?;
    Ok(always_panics.into_iter().filter(|(_, panics)| !panics).map(|(name, _)| name).collect())
}
