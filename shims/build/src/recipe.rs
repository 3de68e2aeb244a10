//! `library.recipe`: the library's files and flags, one line of shell words for each.

use std::path::{Path, PathBuf};

use super::{Result, normalized, read, word};

pub const FILE: &str = "library.recipe";
const FORMAT: &str = "1";
/// At the start of a word, these stand for the two folders, so that either can move.
const LIBRARY: &str = "@library";
const CRATE: &str = "@crate";

/// Its paths are absolute, but `dependent` is to be rendered as a path from the crate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    pub library: PathBuf,
    /// The crate or workspace that `init` was given, where the library is a member or dependency of it.
    pub dependent: Option<PathBuf>,
    /// The libraries taken from its build, such as `foo` for `libfoo.a`.
    pub products: Vec<String>,
    pub units: Vec<Unit>,
    /// The C++ through which the harnesses call a C++ API.
    pub bridge: Option<Unit>,
    /// The files of the library's own harnesses, each with the name of its binary.
    pub own: Vec<(String, Unit)>,
    /// Under these the public headers parse.
    pub header_flags: Vec<String>,
    pub link_flags: Vec<String>,
    /// A dependency has its own copy of the C, which the linker must not meet first.
    pub links_early: bool,
}

/// One compiled file.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(in_tool, derive(serde::Serialize, serde::Deserialize))]
pub struct Unit {
    pub source: PathBuf,
    pub language: Language,
    /// The flags that decide what the code means, valid from any folder. None is about
    /// output, optimisation, warnings, debug information or `NDEBUG`. A path is an
    /// argument of its own: `-I`, then the folder.
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(in_tool, derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum Language {
    C,
    Cxx,
    Assembly,
    /// Made by another tool, such as nasm, and linked as it is.
    Object,
}

impl Language {
    const ALL: [Self; 4] = [Self::C, Self::Cxx, Self::Assembly, Self::Object];

    /// For C and C++.
    pub fn name(self) -> &'static str {
        if self == Self::Cxx { "C++" } else { "C" }
    }

    /// For C and C++.
    pub fn suffix(self) -> &'static str {
        if self == Self::Cxx { ".cpp" } else { ".c" }
    }

    fn keyword(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Cxx => "c++",
            Self::Assembly => "assembly",
            Self::Object => "object",
        }
    }
}

impl Recipe {
    /// `library` overrides where the recipe says that the library is.
    pub fn load(path: &Path, crate_dir: &Path, library: Option<&Path>) -> Result<Self> {
        Self::parse(&read(path)?, crate_dir, library)
            .map_err(|error| format!("{}: {error}", path.display()))
    }

    pub fn parse(text: &str, crate_dir: &Path, library: Option<&Path>) -> Result<Self> {
        let mut recipe = Self::default();
        for (number, line) in (1..).zip(text.lines()) {
            let line = shlex::split(line).ok_or(format!("line {number} has an unclosed quote"))?;
            let folders = [(CRATE, crate_dir), (LIBRARY, &recipe.library)];
            let line: Vec<String> = line.iter().map(|word| expand(word, folders)).collect();
            let (harness, line) = match &line[..] {
                [keyword, name, unit @ ..] if keyword == "own" => (Some(name), unit),
                line => (None, line),
            };
            let Some((keyword, rest)) = line.split_first() else { continue };
            let language = Language::ALL.into_iter().find(|language| language.keyword() == keyword);
            match (keyword.as_str(), language, rest) {
                ("format", _, [format]) if format == FORMAT => {}
                ("library", _, [dir]) => {
                    recipe.library = normalized(&crate_dir.join(library.unwrap_or(dir.as_ref())))
                }
                ("dependent", _, [dir]) => {
                    recipe.dependent = Some(normalized(&crate_dir.join(dir)))
                }
                ("products", _, names) => recipe.products = names.to_vec(),
                ("headers", _, flags) => recipe.header_flags = flags.to_vec(),
                ("link", _, flags) => recipe.link_flags = flags.to_vec(),
                ("bridge", _, [source, flags @ ..]) => {
                    let (source, flags) = (source.into(), flags.to_vec());
                    recipe.bridge = Some(Unit { source, language: Language::Cxx, flags })
                }
                ("link-early", _, []) => recipe.links_early = true,
                (_, Some(language), [source, flags @ ..]) => {
                    let unit = Unit { language, source: source.into(), flags: flags.to_vec() };
                    match harness {
                        Some(name) => recipe.own.push((name.clone(), unit)),
                        None => recipe.units.push(unit),
                    }
                }
                _ => {
                    return Err(format!(
                        "line {number} is not understood; `cargo intelligen init` writes the file anew"
                    ));
                }
            }
        }
        Ok(recipe)
    }

    /// `library_from_crate` is the relative path that leads from `crate_dir` to the library.
    pub fn render(&self, crate_dir: &Path, library_from_crate: &Path) -> Result<String> {
        let mut folders = [(CRATE, crate_dir), (LIBRARY, self.library.as_path())];
        // One folder may hold the other, and the inner one is meant.
        folders.sort_by_key(|(_, dir)| std::cmp::Reverse(dir.as_os_str().len()));
        let mut text = format!("# How build.rs compiles the library.\nformat {FORMAT}\n");
        let mut line = |keyword: &str, words: &[String]| -> Result<()> {
            text += keyword;
            for word in words {
                text += " ";
                text += &quote(&contract(word, folders))?;
            }
            text += "\n";
            Ok(())
        };
        line(
            "library",
            &[word(&Path::new(".").join(library_from_crate)).replacen("./..", "..", 1)],
        )?;
        if let Some(dir) = &self.dependent {
            line("dependent", &[word(dir)])?;
        }
        line("products", &self.products)?;
        line("headers", &self.header_flags)?;
        line("link", &self.link_flags)?;
        if self.links_early {
            line("link-early", &[])?;
        }
        if let Some(Unit { source, flags, .. }) = &self.bridge {
            line("bridge", &[&[word(source)], &flags[..]].concat())?;
        }
        let own = self.own.iter().map(|(name, unit)| (format!("own {name} "), unit));
        for (start, unit) in self.units.iter().map(|unit| (String::new(), unit)).chain(own) {
            line(
                &(start + unit.language.keyword()),
                &[&[word(&unit.source)], &unit.flags[..]].concat(),
            )?;
        }
        Ok(text)
    }
}

fn quote(text: &str) -> Result<String> {
    match shlex::try_quote(text) {
        Ok(quoted) if !text.contains(['\n', '\r']) => Ok(quoted.into_owned()),
        _ => Err(format!("the path or flag {text:?} holds a line break; rename or remove it")),
    }
}

fn contract(text: &str, folders: [(&str, &Path); 2]) -> String {
    let swapped = folders.iter().find_map(|(name, dir)| swap_prefix(text, &word(dir), name));
    swapped.unwrap_or_else(|| text.to_owned())
}

fn expand(text: &str, folders: [(&str, &Path); 2]) -> String {
    let swapped = folders.iter().find_map(|(name, dir)| swap_prefix(text, name, &word(dir)));
    swapped.unwrap_or_else(|| text.to_owned())
}

fn swap_prefix(text: &str, old: &str, new: &str) -> Option<String> {
    let rest = text.strip_prefix(old)?;
    (rest.is_empty() || rest.starts_with('/')).then(|| format!("{new}{rest}"))
}
