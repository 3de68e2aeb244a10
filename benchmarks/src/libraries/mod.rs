//! The libraries to measure on. Paths are relative to the source package.

mod parsers;
mod stateful;

use std::path::Path;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Set {
    Parsers,
    Stateful,
}

pub struct Library {
    /// The Debian source package.
    pub name: &'static str,
    pub version: &'static str,
    /// Where a user would run `init`.
    pub root: &'static str,
    pub init_arguments: &'static [&'static str],
    /// Every harness that the maintainers ship.
    pub harnesses: &'static [&'static str],
    /// Compiled into each of them.
    pub helpers: &'static [&'static str],
    pub defines: &'static [&'static str],
    /// Where the maintainers build each harness several times: a macro and its values.
    pub variants: Option<(&'static str, &'static [&'static str])>,
    /// `*` stands for the harness's name.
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
    pub source: &'static str,
    pub define: Option<String>,
}

impl Set {
    pub fn libraries(self) -> &'static [Library] {
        match self {
            Self::Parsers => &parsers::LIBRARIES,
            Self::Stateful => &stateful::LIBRARIES,
        }
    }
}

impl Library {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let all = || parsers::LIBRARIES.iter().chain(&stateful::LIBRARIES);
        let known = || Vec::from_iter(all().map(|library| library.name)).join(", ");
        all().find(|it| it.name == name).ok_or_else(|| format!("the libraries are {}", known()))
    }

    pub fn harness_builds(&self) -> Vec<Harness> {
        let builds = |source: &&'static str| {
            let name = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
            let Some((variable, values)) = self.variants else {
                return vec![Harness { name: name.into(), source, define: None }];
            };
            let variant = |value| Harness {
                name: format!("{name}_{value}"),
                source,
                define: Some(format!("-D{variable}={value}")),
            };
            values.iter().map(variant).collect()
        };
        self.harnesses.iter().flat_map(builds).collect()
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
