//! Empty stand-ins for the C++ test frameworks and the test data that a CMake project would download.
//! Such tests are not run, and without a network the project would not even configure.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::naming;
use super::tree::{files_below, has_extension, name, text};
use crate::pattern::pattern;
use crate::store::write_atomically;

/// The names under which each is fetched, its namespace and its targets.
const FRAMEWORKS: [(&[&str], &str, &str); 2] = [
    (&["GOOGLETEST", "GTEST"], "GTest", "gtest gtest_main gmock gmock_main"),
    (&["GOOGLEBENCHMARK", "BENCHMARK"], "benchmark", "benchmark benchmark_main"),
];

/// Writes them below `dir`, and gives the file of settings that makes CMake take them.
pub fn stand_ins(source: &Path, dir: &Path) -> Result<PathBuf> {
    let setting = |name: &str, folder: &str| {
        let variable = format!("FETCHCONTENT_SOURCE_DIR_{}", name.to_uppercase());
        format!("set({variable} \"${{CMAKE_CURRENT_LIST_DIR}}/{folder}\" CACHE PATH \"\")\n")
    };
    fs_err::create_dir_all(dir.join("data"))?;
    let mut settings = String::from_iter(test_data(source).iter().map(|it| setting(it, "data")));
    for (names, namespace, targets) in FRAMEWORKS {
        let folder = dir.join(namespace);
        let lists = format!(
            "enable_language(C)
            foreach(target {targets})
              add_library(${{target}} STATIC EXCLUDE_FROM_ALL empty.c)
              add_library({namespace}::${{target}} ALIAS ${{target}})
            endforeach()\n"
        );
        write_atomically(&folder.join("CMakeLists.txt"), lists.as_bytes())?;
        write_atomically(&folder.join("empty.c"), b"typedef int nothing;\n")?;
        settings.extend(names.iter().map(|name| setting(name, namespace)));
    }
    let file = dir.join("settings.cmake");
    write_atomically(&file, settings.as_bytes())?;
    Ok(file)
}

/// The names under which the project fetches data for its tests.
fn test_data(source: &Path) -> Vec<String> {
    let is_script = |it: &&PathBuf| has_extension(it, "cmake") || name(it) == "CMakeLists.txt";
    let mut names = Vec::new();
    for script in files_below(source).iter().filter(is_script) {
        let is_for_tests = script.strip_prefix(source).is_ok_and(naming::is_test);
        let text = text(script);
        let declared = pattern!(r"(?i)FetchContent_Declare\s*\(\s*([\w-]+)").captures_iter(&text);
        names.extend(declared.map(|found| found[1].to_owned()).filter(|name| {
            naming::is_data_name(name) && (is_for_tests || naming::is_test_name(name))
        }));
    }
    names
}
