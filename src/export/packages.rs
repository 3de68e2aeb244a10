//! The system packages that Ubuntu needs in order to build the library.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::capture::{BuildSystem, Language, Library};
use crate::console;
use crate::process::Command;
use crate::toolchain::Toolchain;

pub struct Needs {
    /// For `apt-get satisfy`.
    pub packages: Vec<String>,
    /// Apart from those, since the image's Ubuntu has too old a one.
    pub meson: bool,
}

impl Needs {
    /// The `given` packages stand for those of the system's libraries that are used.
    pub fn of(library: &Library, given: &[String], toolchain: &Toolchain) -> Result<Self> {
        for package in given {
            ensure!(
                is_package_name(package),
                "{package:?} is not a package's name; check --package"
            );
        }
        let mut packages = match given {
            [] => used_packages(library, toolchain),
            _ => given.iter().cloned().collect(),
        };
        let runs = |programs: &[&str]| match &library.build_system {
            BuildSystem::Command(command) => programs.iter().any(|it| command.contains(it)),
            _ => false,
        };
        let meson = library.build_system == BuildSystem::Meson || runs(&["meson"]);
        let autoconf = uses_autoconf(library)
            && matches!(library.build_system, BuildSystem::Autotools | BuildSystem::Command(_));
        let has_objects = library.units.iter().any(|unit| unit.language == Language::Object);
        let tools = [
            (autoconf, "autoconf automake libtool"),
            (meson || runs(&["ninja", "Ninja"]), "ninja-build"),
            (autoconf || meson || !packages.is_empty() || runs(&["pkg-config"]), "pkg-config"),
            (runs(&["bmake"]), "bmake"),
            (runs(&["mkcmake"]), "mk-configure"),
            (runs(&["scons"]), "scons"),
            (has_objects, "nasm yasm"),
        ];
        let tools = tools.iter().filter(|(is_needed, _)| *is_needed);
        packages.extend(tools.flat_map(|(_, names)| names.split(' ').map(String::from)));
        Ok(Self { packages: packages.into_iter().collect(), meson })
    }
}

fn used_packages(library: &Library, toolchain: &Toolchain) -> BTreeSet<String> {
    let mut packages = BTreeSet::new();
    for name in library.system_libraries() {
        let files = match name.strip_prefix(':') {
            Some(file) => vec![file.to_owned()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        let locate = |file| {
            Command::new(&toolchain.clang).arg(format!("-print-file-name={file}")).read().ok()
        };
        let paths = Vec::from_iter(files.iter().filter_map(locate));
        // The image has its own gcc, of another version.
        if paths.iter().any(|path| path.contains("/gcc/") && !path.contains("/../")) {
            continue;
        }
        match paths.iter().find_map(|path| owner(path.trim_end().as_ref())) {
            Some(package) => _ = packages.insert(package),
            None => console::warn(format!(
                "cannot tell which package has -l{name}; name all that the library needs with --package"
            )),
        }
    }
    let flags: BTreeSet<&String> = library.units.iter().flat_map(|unit| &unit.flags).collect();
    let include_dirs = flags.iter().filter(|flag| flag.starts_with("/usr/include/"));
    packages.extend(include_dirs.filter_map(|dir| owner(dir.as_ref())));
    packages.iter().map(|package| with_aliases(package)).collect()
}

/// Ubuntu may know a package only by one of the general names that it provides, so any of them will do.
fn with_aliases(package: &str) -> String {
    let query = Command::new("dpkg-query").args(["--show", "--showformat=${Provides},", package]);
    let provided = query.read().unwrap_or_default();
    let aliases = provided.split(',').filter_map(|it| it.split_whitespace().next());
    let aliases: BTreeSet<&str> = aliases.filter(|it| is_package_name(it)).collect();
    aliases.iter().fold(package.to_owned(), |names, alias| format!("{names} | {alias}"))
}

pub fn uses_autoconf(library: &Library) -> bool {
    ["configure.ac", "configure.in"].iter().any(|name| library.build_root.join(name).exists())
}

/// The one Debian package that has this path.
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
