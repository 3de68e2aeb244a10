//! Empty stand-ins for the C++ test frameworks that a CMake project would download.
//! Their tests are not compiled, and without a network the project would not even configure.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::store::write_atomically;

/// The names under which each is fetched, its namespace and its targets.
const FRAMEWORKS: [(&[&str], &str, &str); 2] = [
    (&["GOOGLETEST", "GTEST"], "GTest", "gtest gtest_main gmock gmock_main"),
    (&["GOOGLEBENCHMARK", "BENCHMARK"], "benchmark", "benchmark benchmark_main"),
];

/// Writes them below `dir`, and gives the file of settings that makes CMake take them.
pub fn stand_ins(dir: &Path) -> Result<PathBuf> {
    let mut settings = String::new();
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
        for name in names {
            let folder = format!("${{CMAKE_CURRENT_LIST_DIR}}/{namespace}");
            settings +=
                &format!("set(FETCHCONTENT_SOURCE_DIR_{name} \"{folder}\" CACHE PATH \"\")\n");
        }
    }
    let file = dir.join("settings.cmake");
    write_atomically(&file, settings.as_bytes())?;
    Ok(file)
}
