//! The library's public interface, read from its headers.

mod attributes;
mod bindings;
pub(crate) mod comments;
pub mod cxx;
mod declarations;
mod libclang;
mod macros;
mod members;
mod model;
mod types;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

pub use model::*;

use crate::capture::{self, Language, Library};
use crate::toolchain::Toolchain;

/// The harnesses for more would take hours to compile.
const MOST_FUNCTIONS: usize = 20_000;

/// Parses the public headers with the build's own flags and runs bindgen over them.
pub fn read(library: &Library, toolchain: &Toolchain) -> Result<Api> {
    let flags = &library.header_flags;
    let (prelude, own_files) =
        prelude(&library.public_headers, flags, Language::C, library, toolchain)?;

    libclang::with(toolchain, flags, |parser| {
        let unit = parser.parse(&prelude)?;
        let mut api = declarations::read(&unit, &own_files, library, parser);
        check_size(api.functions.len())?;
        api.prelude = prelude;
        macros::read(&unit, &own_files, parser, &mut api)?;
        bindings::generate(&mut api, &own_files, parser.arguments())?;
        Ok(api)
    })
}

/// The text that makes the headers' declarations visible, and the library's own files among those that it reads.
fn prelude(
    headers: &[PathBuf],
    flags: &[String],
    language: Language,
    library: &Library,
    toolchain: &Toolchain,
) -> Result<(String, BTreeSet<PathBuf>)> {
    let parsed = match capture::parse_headers(headers, flags, language, toolchain)? {
        Ok(parsed) => parsed,
        Err(complaint) => bail!(
            "the public headers do not parse as {}; fix them, or name the right ones with --header\n{complaint}",
            language.name()
        ),
    };
    let forced =
        flags.iter().map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
    let own_files = parsed.reached.into_iter().chain(forced).filter(|file| is_own(file, library));
    let own_files: BTreeSet<PathBuf> = own_files.collect();
    Ok((format!("{}{}", defines(flags, &own_files), parsed.includes), own_files))
}

fn check_size(functions: usize) -> Result<()> {
    ensure!(
        functions <= MOST_FUNCTIONS,
        "the public headers declare {functions} functions, and the limit is {MOST_FUNCTIONS}; name fewer headers with --header"
    );
    Ok(())
}

fn is_own(file: &Path, library: &Library) -> bool {
    let is_beside = |header: &PathBuf| {
        // A header outside the tree brings its neighbours, unless those are the whole system's.
        let dir = header.parent().filter(|dir| !dir.ends_with("usr/include"));
        file == header || dir.is_some_and(|dir| file.starts_with(dir))
    };
    file.starts_with(&library.root)
        || file.starts_with(&library.generated)
        || library.all_headers().any(is_beside)
}

/// The build's defines that the headers look at, so that the prelude means the same on its own.
fn defines(flags: &[String], files: &BTreeSet<PathBuf>) -> String {
    let texts = files.iter().flat_map(std::fs::read);
    let text: String = texts.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
    let words: BTreeSet<&str> = text.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let lines = flags.iter().filter_map(|flag| {
        let define = flag.strip_prefix("-D")?;
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        let is_portable = !value.contains(['/', '\n']) && !flags.contains(&format!("-U{name}"));
        (is_portable && words.contains(name))
            .then(|| format!("#ifndef {name}\n#define {name} {value}\n#endif\n"))
    });
    lines.collect()
}
