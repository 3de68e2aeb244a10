//! The libraries to measure on. Paths are relative to the source package.

mod cxx;
mod parsers;
mod stateful;
mod untuned;

use std::path::Path;

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Set {
    Parsers,
    Untuned,
    Stateful,
    Cxx,
}

pub struct Library {
    /// The Debian source package.
    pub name: &'static str,
    pub version: &'static str,
    /// Where a user would run `init`.
    pub root: &'static str,
    pub init_arguments: &'static [&'static str],
    /// Every harness that the maintainers ship: its source, then any further sources and flags.
    pub harnesses: &'static [&'static str],
    /// Compiled into each of them.
    pub helpers: &'static [&'static str],
    pub defines: &'static [&'static str],
    /// Where the maintainers build each harness several times: a macro and its values.
    pub variants: Option<(&'static str, &'static [&'static str])>,
    /// `*` stands for the harness's name, with or without `_fuzzer`.
    pub dictionary: Option<&'static str>,
    pub samples: Samples,
    /// Functions deep inside it, which our harnesses should reach.
    pub landmarks: &'static [&'static str],
}

pub enum Samples {
    /// These files, and those in these folders.
    Files(&'static [&'static str]),
    /// Every tenth one-line pattern of this test script.
    Patterns(&'static str),
    /// Each harness has its own, in the format that it reads.
    Generated {
        /// Writes `seed/HARNESS`, given that name and patterns of files.
        program: &'static str,
        patterns: &'static [(&'static str, &'static [&'static str])],
        /// Has a folder for each of the other harnesses.
        ready: &'static str,
    },
}

pub struct Harness {
    pub name: String,
    /// Sources and flags.
    pub words: Vec<String>,
}

impl Set {
    pub fn libraries(self) -> &'static [Library] {
        match self {
            Self::Parsers => &parsers::LIBRARIES,
            Self::Untuned => &untuned::LIBRARIES,
            Self::Stateful => &stateful::LIBRARIES,
            Self::Cxx => &cxx::LIBRARIES,
        }
    }
}

pub fn all() -> impl Iterator<Item = &'static Library> {
    Set::value_variants().iter().flat_map(|set| set.libraries())
}

impl Library {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let known = || Vec::from_iter(all().map(|library| library.name)).join(", ");
        all().find(|it| it.name == name).ok_or_else(|| format!("the libraries are {}", known()))
    }

    pub fn harness_builds(&self) -> Vec<Harness> {
        let lines = self.harnesses.iter().flat_map(|line| match self.variants {
            Some((name, values)) => {
                values.iter().map(|it| format!("{line} -D{name}={it}")).collect()
            }
            None => vec![line.to_string()],
        });
        let harness = |line: String| {
            let words = Vec::from_iter(line.split(' ').map(String::from));
            let stem = Path::new(&words[0]).file_stem().unwrap_or_default().to_string_lossy();
            let defines = words.iter().filter_map(|it| it.strip_prefix("-D")?.rsplit('=').next());
            Harness { name: Vec::from_iter([&*stem].into_iter().chain(defines)).join("_"), words }
        };
        lines.map(harness).collect()
    }
}

const PLAIN: Library = Library {
    name: "",
    version: "",
    root: "",
    init_arguments: &[],
    harnesses: &[],
    helpers: &[],
    defines: &[],
    landmarks: &[],
    variants: None,
    dictionary: None,
    samples: Samples::Files(&[]),
};
