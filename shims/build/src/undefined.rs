//! Functions that the library leaves to the application, which a harness does not have.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::clang::Clang;
use super::{Result, write};

/// In `OUT_DIR`: their names, one to a line.
pub const UNDEFINED_LIST: &str = "undefined.txt";

/// What `objects` use, and neither they nor the system's libraries define.
pub fn find(
    clang: &Clang,
    objects: &[PathBuf],
    link_flags: &[String],
    out_dir: &Path,
) -> Result<BTreeSet<String>> {
    let symbols = clang.symbols(objects)?;
    // Other names that start with an underscore are the toolchain's.
    let is_plain = |name: &&String| {
        (name.starts_with(|first: char| first.is_ascii_alphabetic()) || name.starts_with("_Z"))
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
            && !name.starts_with("intelligen_")
            // The linker would give up at a plain reference to one.
            && !symbols.thread_local.contains(*name)
    };
    let foreign: Vec<&String> =
        symbols.used.difference(&symbols.defined).filter(is_plain).collect();

    // Only the linker knows all that the system has.
    let probe = out_dir.join("probe.s");
    let references: String = foreign.iter().map(|name| format!(".dc.a {name}\n")).collect();
    write(&probe, &format!(".data\n{references}"))?;
    let mut link = clang.command();
    link.env("LC_ALL", "C")
        .args(["-shared", "-Wl,-z,defs,--warn-unresolved-symbols,--no-demangle"])
        .arg(&probe);
    link.args(link_flags).args(["-lm", "-lpthread", "-ldl", "-lrt", "-lresolv", "-lstdc++"]);
    link.arg("-o").arg(out_dir.join("probe.so"));
    let said = link.output().map_err(|error| format!("cannot start clang: {error}"))?.stderr;
    let said = String::from_utf8_lossy(&said);
    let is_missing = |name: &&String| {
        said.contains(&format!("undefined reference to `{name}'"))
            || said.contains(&format!("undefined symbol: {name}\n"))
    };
    Ok(foreign.into_iter().filter(is_missing).cloned().collect())
}

/// C that defines each of them to end the input, so that the rest of the library can be fuzzed.
pub fn stubs(names: &BTreeSet<String>) -> String {
    let head = "void intelligen_abandon(void) __attribute__((weak));\n\
        static void stop(void) { intelligen_abandon ? intelligen_abandon() : __builtin_trap(); }\n";
    names.iter().fold(head.to_owned(), |text, name| {
        text + &format!("__attribute__((weak)) void {name}(void) {{ stop(); }}\n")
    })
}
