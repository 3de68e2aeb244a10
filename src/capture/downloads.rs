//! An empty stand-in for the test frameworks and the test data that a CMake project would download.
//! Its tests are not run, and without a network the project would not even configure.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::naming;
use super::tree::{files_below, has_extension, name, text};
use crate::pattern::pattern;
use crate::store::write_atomically;

/// Writes it in `dir`, and gives the file of settings that makes CMake take it.
pub fn stand_ins(source: &Path, dir: &Path) -> Result<PathBuf> {
    let is_script = |it: &&PathBuf| has_extension(it, "cmake") || name(it) == "CMakeLists.txt";
    let (mut settings, mut wanted, mut defined) = (String::new(), BTreeSet::new(), BTreeSet::new());
    for script in files_below(source).iter().filter(is_script) {
        let is_for_tests = script.strip_prefix(source).is_ok_and(naming::is_test);
        let text = text(script);
        for found in pattern!(r"(?i)FetchContent_Declare\s*\(\s*([\w-]+)").captures_iter(&text) {
            if naming::is_test_name(&found[1]) || is_for_tests && naming::is_data_name(&found[1]) {
                let name = found[1].to_uppercase();
                settings += &format!(
                    "set(FETCHCONTENT_SOURCE_DIR_{name} \"${{CMAKE_CURRENT_LIST_DIR}}\" CACHE PATH \"\")\n"
                );
            }
        }
        // CMake refuses a name with `::` that nothing defines.
        for found in pattern!(r"(?i)(add_library\s*\(\s*)?(\w+::\w+)").captures_iter(&text) {
            let targets = if found.get(1).is_some() { &mut defined } else { &mut wanted };
            targets.insert(found[2].to_owned());
        }
    }
    let missing = wanted.difference(&defined).filter(|it| it.split("::").any(naming::is_test_name));
    let define =
        |it| format!("if(NOT TARGET {it})\nadd_library({it} INTERFACE IMPORTED GLOBAL)\nendif()\n");
    write_atomically(
        &dir.join("CMakeLists.txt"),
        String::from_iter(missing.map(define)).as_bytes(),
    )?;
    let file = dir.join("settings.cmake");
    write_atomically(&file, settings.as_bytes())?;
    Ok(file)
}
