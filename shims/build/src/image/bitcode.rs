//! The library as bitcode, which Fuzz Introspector analyses as it is linked.

use std::path::Path;

use super::super::clang::{Clang, run};
use super::super::flags::Flags;
use super::super::recipe::{Language, Recipe, Unit};
use super::super::{Result, link, word, words, write};

/// In the build's folder: the linker's arguments, for `build.sh`.
const ARGUMENTS: &str = "bitcode.link";

/// Compiles the library and the C layer once more, with the `-flto` that the harnesses do without.
pub fn compile(recipe: &Recipe, crate_dir: &Path, build_dir: &Path, clang: &Clang) -> Result<()> {
    let flags = Flags::from_image().suited_to(&recipe.header_flags);
    let calls = Unit {
        source: crate_dir.join("c/calls.c"),
        language: Language::C,
        flags: recipe.header_flags.clone(),
    };
    let mut arguments = Vec::new();
    for (index, unit) in recipe.units.iter().chain(&recipe.bridge).chain([&calls]).enumerate() {
        if unit.language == Language::Object {
            arguments.push(word(&unit.source));
            continue;
        }
        let object = build_dir.join(format!("bitcode-{index}"));
        let mut command = clang.command();
        command.args(&unit.flags).args(&flags.library).args(["-flto", "-c"]);
        if unit.language == Language::Cxx {
            command.args(&flags.cxx).args(["-x", "c++"]);
        }
        run(command.arg(&unit.source).arg("-o").arg(&object))?;
        arguments.push(word(&object));
    }
    arguments.extend(recipe.link_flags.iter().cloned());
    // The program is never run, so it can do without the Rust.
    arguments.extend(words(&format!("{} -Wl,--unresolved-symbols=ignore-all", link::TOLERANCE)));
    write(&build_dir.join(ARGUMENTS), &link::response_file(&arguments))
}
