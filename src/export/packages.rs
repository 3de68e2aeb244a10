//! The system packages that the image needs in order to build the library.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::capture::{BuildSystem, Language, Library};
use crate::console;
use crate::process::Command;
use crate::toolchain::Toolchain;

/// Every machine that runs fuzzers has these.
const PARTS_OF_LIBC: [&str; 8] = ["c", "m", "dl", "rt", "pthread", "resolv", "util", "stdc++"];

/// The `z` of each `-lz` that is no part of the C library.
pub fn system_libraries(library: &Library) -> impl Iterator<Item = &str> {
    let names = library.link_flags.iter().filter_map(|flag| flag.strip_prefix("-l"));
    names.filter(|name| !PARTS_OF_LIBC.contains(name))
}

pub fn needed(library: &Library, given: &[String], toolchain: &Toolchain) -> Result<Vec<String>> {
    for package in given {
        ensure!(is_package_name(package), "{package:?} is not a package's name; check --package");
    }
    let mut packages = BTreeSet::new();
    for name in system_libraries(library) {
        let files = match name.strip_prefix(':') {
            Some(file) => vec![file.to_owned()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        let locate = |file| {
            Command::new(&toolchain.clang).arg(format!("-print-file-name={file}")).read().ok()
        };
        match files.iter().filter_map(locate).find_map(|path| owner(path.trim_end().as_ref())) {
            Some(package) => _ = packages.insert(package),
            None if given.is_empty() => console::warn(format!(
                "cannot tell which package has -l{name}; name it with --package"
            )),
            None => {}
        }
    }
    let flags: BTreeSet<&String> = library.units.iter().flat_map(|unit| &unit.flags).collect();
    packages.extend(
        flags
            .iter()
            .filter(|flag| flag.starts_with("/usr/include/"))
            .filter_map(|dir| owner(dir.as_ref())),
    );
    packages.extend(given.iter().cloned());

    let mut tools = match library.build_system {
        BuildSystem::Autotools if uses_autoconf(library) => {
            vec!["autoconf", "automake", "libtool", "pkg-config"]
        }
        BuildSystem::Meson => vec!["ninja-build", "pkg-config"],
        _ if packages.is_empty() => Vec::new(),
        _ => vec!["pkg-config"],
    };
    if library.units.iter().any(|unit| unit.language == Language::Object) {
        tools.extend(["nasm", "yasm"]);
    }
    packages.extend(tools.into_iter().map(String::from));
    Ok(packages.into_iter().collect())
}

pub fn uses_autoconf(library: &Library) -> bool {
    ["configure.ac", "configure.in"].iter().any(|name| library.build_root.join(name).exists())
}

/// The one Debian package that has this path. Ubuntu's, in the image, go by the same names.
fn owner(path: &Path) -> Option<String> {
    let real = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
    // dpkg may know it by either side of the link from /lib to /usr/lib.
    let unmerged = real.strip_prefix("/usr").map(|rest| Path::new("/").join(rest));
    let search = |path: PathBuf| Command::new("dpkg-query").arg("--search").arg(path).read().ok();
    let said = [real].into_iter().chain(unmerged).find_map(search)?;
    let (owners, _) = said.split_once(": ").filter(|(owners, _)| !owners.contains(','))?;
    owners.split(':').next().filter(|name| is_package_name(name)).map(String::from)
}

fn is_package_name(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    name.starts_with(is_plain)
        && name.chars().all(|letter| is_plain(letter) || "+-.".contains(letter))
}
