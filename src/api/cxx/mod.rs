//! A C++ API as functions of C. Each is a small `extern "C"` function of ours, in which the compiler does the overloads,
//! the conversions and the destructors, so the later stages see objects, buffers and numbers as in any library.

mod arguments;
mod bridge;
mod calls;
mod catalog;
mod entities;
mod model;
mod scope;
mod stand_ins;
mod templates;
mod types;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use calls::{SYMBOL_PREFIX, variable_for};
pub use model::*;
pub use types::nothing;

use super::{Api, Record, libclang};
use crate::capture::{Language, Library, Unit};
use crate::toolchain::Toolchain;
use scope::Scope;
use templates::{Mentions, Probes};

/// How often the instances of templates may bring in further ones.
const MOST_ROUNDS: usize = 3;
/// A probe derives from any class, and names members of any access.
const PROBING: [&str; 3] = ["-xc++", "-fno-access-control", "-Dfinal="];

/// Adds the library's C++ API to `api`, and writes the bridge to it at `path`. `None` if there is nothing to call.
pub fn add(
    api: &mut Api,
    library: &Library,
    consumers: &[PathBuf],
    path: &Path,
    toolchain: &Toolchain,
) -> Result<Option<Unit>> {
    let Some(unit) = unit(library, path) else { return Ok(None) };
    let headers = library.cxx.as_ref().map_or(&[][..], |it| &it.headers);
    let (prelude, own_files) =
        super::prelude(headers, &unit.flags, Language::Cxx, library, toolchain)?;
    let sources =
        library.units.iter().filter(|it| it.language == Language::Cxx).map(|it| &it.source);
    let mentions = Mentions::among(&texts(consumers), &texts(sources.chain(&own_files)));
    let flags = [unit.flags.clone(), PROBING.map(String::from).into()].concat();
    let mut catalog = libclang::with(toolchain, &flags, |parser| {
        let mut probes = Probes::default();
        for round in 0.. {
            let parsed = parser.parse(&format!("{prelude}{}", probes.text()))?;
            let mut scope = Scope::read(&parsed, &own_files, api);
            probes.show(&parsed, &mut scope);
            if round == MOST_ROUNDS || !probes.extend(&scope, &mentions) {
                return Ok(catalog::of(&scope));
            }
        }
        unreachable!("the last round returns")
    })?;
    let is_defined_for_c = |name| library.cxx.iter().any(|it| it.in_c.contains(name));
    let in_c = api.functions.iter().map(|it| &it.name).filter(|it| is_defined_for_c(*it));
    let in_c = BTreeSet::from_iter(in_c);
    catalog.functions.retain(|it| !in_c.contains(&it.name));
    super::check_size(catalog.functions.len())?;
    catalog.skipped.extend(bridge::sift(&prelude, &mut catalog.functions, &unit, toolchain)?);
    // Beside an API in C, classes with no function of their own are its structs.
    let is_declared =
        |it: &super::Function| it.cxx.as_ref().is_some_and(|call| call.declaration != it.name);
    if !catalog.functions.iter().any(is_declared) && !api.functions.is_empty() {
        return Ok(None);
    }
    let bridged = BTreeSet::from_iter(catalog.functions.iter().map(|it| it.name.clone()));
    api.functions.retain(|it| !bridged.contains(&it.name));
    api.functions.extend(catalog.functions);
    api.enums.extend(catalog.enums);
    let mut cxx = Cxx { prelude, skipped: catalog.skipped, ..Cxx::default() };
    for (name, (class, location)) in catalog.classes {
        api.records.insert(name.clone(), Record::opaque(&name, location));
        cxx.classes.insert(name, class);
    }
    api.prelude.insert_str(0, "#include <stdbool.h>\n");
    api.cxx = Some(cxx);
    fs_err::write(path, source(api).unwrap_or_default())?;
    Ok(Some(unit))
}

/// The text of the bridge, if there is a C++ API.
pub fn source(api: &Api) -> Option<String> {
    Some(bridge::source(&api.cxx.as_ref()?.prelude, &api.functions))
}

/// How the bridge is compiled, were it at `path`.
pub fn unit(library: &Library, path: &Path) -> Option<Unit> {
    Some(Unit {
        source: path.into(),
        language: Language::Cxx,
        flags: library.cxx.as_ref()?.flags.clone(),
    })
}

fn texts<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    let contents = files.into_iter().flat_map(std::fs::read);
    contents.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
}
