//! What a build told us about the library. All paths are absolute.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use crate::build_support::recipe::{Language, Unit};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Library {
    pub name: String,
    /// The user's source tree.
    pub root: PathBuf,
    /// Holds the headers and sources that the build generated, and nothing else.
    pub generated: PathBuf,
    pub build_system: BuildSystem,
    /// The folder of the build file: `root` or one below it.
    pub build_root: PathBuf,
    /// The arguments that configuring needed here, each to turn a feature off.
    pub turned_off: Vec<String>,
    /// The libraries taken from the build, such as `foo` for `libfoo.a`.
    pub products: Vec<String>,
    /// Their paths lie in `root`, in `generated` or in the system.
    pub units: Vec<Unit>,
    /// Tests, examples and tools: code that uses the library and is no part of it.
    pub consumers: Vec<Unit>,
    /// Those that are C, in an order in which they can be included.
    pub public_headers: Vec<PathBuf>,
    /// Defines and include paths under which the public headers parse.
    pub header_flags: Vec<String>,
    /// Where the library has C++, all the public headers that parse as that.
    pub cxx: Option<CxxHeaders>,
    /// What it needs from the system, such as `-lm`.
    pub link_flags: Vec<String>,
    /// Where `root` is a crate that declares the library's functions.
    pub bindings: Option<Bindings>,
    /// The crate or workspace that was asked for, where `root` is a member or dependency of it.
    pub dependent: Option<PathBuf>,
    pub wrapper: Option<Wrapper>,
    /// The sources of which a change needs a new capture, and not only the compiler.
    #[serde(default)]
    pub ingredients: Vec<PathBuf>,
}

impl Library {
    /// The folder that the user works in.
    pub fn home(&self) -> &Path {
        self.dependent.as_ref().unwrap_or(&self.root)
    }

    /// The `z` of each `-lz` that is no part of the C or C++ library, which every machine has.
    pub fn system_libraries(&self) -> impl Iterator<Item = &str> {
        const PARTS_OF_LIBC: [&str; 8] =
            ["c", "m", "dl", "rt", "pthread", "resolv", "util", "stdc++"];
        let names = self.link_flags.iter().filter_map(|flag| flag.strip_prefix("-l"));
        names.filter(|name| !PARTS_OF_LIBC.contains(name))
    }

    /// Something in it, beside libc, that is not compiled with the sanitizer.
    pub fn uninstrumented(&self) -> Option<String> {
        let has = |language| self.units.iter().any(|it| it.language == language);
        let file = self
            .link_flags
            .iter()
            .filter(|it| !it.starts_with('-'))
            .find_map(|it| Path::new(it).file_name());
        match (self.system_libraries().next(), file) {
            _ if self.cxx.is_some() || has(Language::Cxx) => {
                Some("the C++ standard library".into())
            }
            _ if has(Language::Assembly) || has(Language::Object) => Some("assembly".into()),
            (Some(name), _) => Some(format!("`-l{name}`")),
            (_, file) => file.map(|it| format!("`{}`", it.display())),
        }
    }

    /// The public headers of both languages.
    pub fn all_headers(&self) -> impl Iterator<Item = &PathBuf> {
        self.public_headers.iter().chain(self.cxx.iter().flat_map(|it| &it.headers))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CxxHeaders {
    /// In an order in which they can be included.
    pub headers: Vec<PathBuf>,
    pub flags: Vec<String>,
    /// The functions that are defined for C, though a header may leave `extern "C"` to its includer.
    #[serde(default)]
    pub in_c: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bindings {
    pub package: String,
    pub features: BTreeSet<String>,
    /// By symbol.
    pub functions: BTreeMap<String, Declaration>,
}

/// A crate that may offer a safe API over the library.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wrapper {
    /// With its version, as in `foo@1.0.0`.
    pub package: String,
    /// What Rust code calls it.
    pub name: String,
    pub root: PathBuf,
    pub workspace: PathBuf,
    /// What a manifest needs in order to use it, with the C built from source.
    pub dependencies: toml::Table,
    /// Set to 1, these make the C be built from source.
    pub variables: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    /// From the crate's root.
    pub path: String,
    pub arity: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BuildSystem {
    Cmake,
    Autotools,
    Meson,
    Make,
    CompileCommands,
    Command(String),
    #[default]
    Folder,
    /// The build script of this package.
    Cargo(String),
}

impl std::fmt::Display for BuildSystem {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Cmake => out.write_str("CMake"),
            Self::Autotools => out.write_str("configure and make"),
            Self::Meson => out.write_str("Meson"),
            Self::Make => out.write_str("make"),
            Self::CompileCommands => out.write_str("compile_commands.json"),
            Self::Command(command) => write!(out, "`{command}`"),
            Self::Folder => out.write_str("no build system"),
            Self::Cargo(package) => write!(out, "the build script of {package}"),
        }
    }
}
