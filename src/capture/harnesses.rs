//! The libFuzzer harnesses that a library ships, with what each needs in order to build.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::tree::{Tree, distinct, name, parent, stem, text};
use super::{Language, Library, Unit, naming, scan};
use crate::build_support::arguments::{language_of, options};
use crate::pattern::pattern;
use crate::process::Command;
use crate::toolchain::Toolchain;
use crate::vocabulary::cxx::word_of;

/// Before the name of a harness's binary, and before the symbols that would clash with the Rust side's.
pub const OWN_PREFIX: &str = "own_";
const RENAMED: [&str; 5] = [
    "LLVMFuzzerTestOneInput",
    "LLVMFuzzerInitialize",
    "LLVMFuzzerCustomMutator",
    "LLVMFuzzerCustomCrossOver",
    "main",
];
/// How many builds of one source there may be, each with another value of a macro.
const MOST_VARIANTS: usize = 8;

pub struct OwnHarness {
    pub name: String,
    pub source: PathBuf,
    /// That file and its helpers, or why it cannot be built.
    pub units: Result<Vec<Unit>, String>,
}

struct Finder<'a> {
    library: &'a Library,
    tree: Tree,
    /// Whether the library has this symbol.
    defines: &'a (dyn Fn(&str) -> bool + Sync),
    toolchain: &'a Toolchain,
}

pub fn own_harnesses(
    library: &Library,
    crate_dir: &Path,
    defines: &(dyn Fn(&str) -> bool + Sync),
    toolchain: &Toolchain,
) -> Result<Vec<OwnHarness>> {
    let finder =
        Finder { library, tree: Tree::read(&library.root, &[crate_dir])?, defines, toolchain };
    let sources = Vec::from_iter(finder.sources().filter(|it| is_harness(it)));
    let mut all: Vec<OwnHarness> =
        sources.par_iter().flat_map_iter(|it| finder.variants(it)).collect();
    let mut taken = BTreeSet::new();
    for harness in &mut all {
        while !taken.insert(harness.name.clone()) {
            harness.name.push('_');
        }
    }
    Ok(all)
}

fn is_harness(file: &Path) -> bool {
    text(file).contains(RENAMED[0])
        && pattern!(r"LLVMFuzzerTestOneInput\s*\([^;{]*\)\s*(try\s*)?\{")
            .is_match(&scan::without_comments(file))
}

impl Finder<'_> {
    /// The tree's C and C++ that is no part of the library.
    fn sources(&self) -> impl Iterator<Item = &Path> {
        self.tree.files().filter(|file| {
            matches!(language_of(file), Some(Language::C | Language::Cxx))
                && !naming::is_vendored(self.tree.relative(file))
                && self.library.units.iter().all(|unit| unit.source != *file)
        })
    }

    fn variants(&self, source: &Path) -> Vec<OwnHarness> {
        let code = scan::without_comments(source);
        let demanded =
            pattern!(r"#\s*if(?:ndef\s+|\s*!\s*defined\W*)(\w+)\W*#\s*error").captures(&code);
        let values = demanded.iter().flat_map(|found| self.values_of(&found[1]));
        let mut variants = Vec::from_iter(values.take(MOST_VARIANTS).map(Some));
        variants.resize(variants.len().max(1), None);
        let harness = |value: Option<String>| {
            let suffix = value.as_ref().map_or(String::new(), |it| format!("_{it}"));
            let name = format!("{OWN_PREFIX}{}{suffix}", stem(source)).to_lowercase();
            let define = demanded
                .as_ref()
                .zip(value)
                .map(|(found, value)| format!("-D{}={value}", &found[1]));
            let units = self.units(source, define).map_err(|error| format!("{error:#}"));
            OwnHarness {
                name: name.replace(|it: char| !it.is_ascii_alphanumeric(), "_"),
                source: source.into(),
                units,
            }
        };
        variants.into_iter().map(harness).collect()
    }

    /// What the build files define this macro as.
    fn values_of(&self, macro_name: &str) -> Vec<String> {
        let is_build_file = |it: &&Path| {
            pattern!(r"(?i)^(cmakelists|makefile|meson)|\.(cmake|mk|sh)$").is_match(&name(it))
        };
        let mut values = Vec::new();
        for script in self.tree.files().filter(is_build_file).map(text) {
            let settings = pattern!(r"\b(?:D)?(\w+)=([\w.${}-]+)").captures_iter(&script);
            values.extend(
                settings
                    .filter(|it| it[1] == *macro_name)
                    .flat_map(|it| expanded(&it[2], &script, 3)),
            );
        }
        distinct(values)
    }

    fn unit(&self, source: &Path, define: Option<String>) -> Unit {
        let Library { units, consumers, header_flags, cxx, root, .. } = self.library;
        let built = consumers.iter().find(|it| it.source == source).or(units.first());
        let language = language_of(source).unwrap_or(Language::C);
        let cxx = cxx.as_ref().filter(|_| language == Language::Cxx);
        let is_for_text = |option: &Vec<String>| {
            ["-I", "-D", "-U", "-i"].iter().any(|it| option[0].starts_with(it))
        };
        let inherited = built.iter().flat_map(|it| options(&it.flags)).chain(options(header_flags));
        let mut flags = distinct(
            inherited.filter(is_for_text).chain(cxx.iter().flat_map(|it| options(&it.flags))),
        )
        .concat();
        let dirs = self
            .library
            .all_headers()
            .chain(units.iter().map(|it| &it.source))
            .map(|it| parent(it));
        for dir in distinct(dirs.chain([root.as_path()])) {
            flags.extend(["-idirafter".into(), dir.to_string_lossy().into_owned()]);
        }
        flags
            .extend(RENAMED.map(|it| format!("-D{it}={OWN_PREFIX}{it}")).into_iter().chain(define));
        Unit { source: source.into(), language, flags }
    }

    /// The harness, and those of the files beside it that define what it lacks.
    fn units(&self, source: &Path, define: Option<String>) -> Result<Vec<Unit>> {
        let dir = tempfile::tempdir()?;
        let (mut units, mut objects) = (vec![self.unit(source, define.clone())], Vec::new());
        objects.push(self.compile(&units[0], dir.path().join("0.o"))?);
        let mut missing = self.missing(&objects)?;
        let mut siblings = Vec::from_iter(
            self.sources().filter(|it| parent(it) == parent(source) && !is_harness(it)),
        );
        while let Some(at) = siblings.iter().position(|it| {
            let words = scan::identifiers(it);
            missing.iter().any(|it| words.contains(word_of(it)))
        }) {
            let unit = self.unit(siblings.remove(at), define.clone());
            let Ok(object) = self.compile(&unit, dir.path().join(format!("{}.o", units.len())))
            else {
                continue;
            };
            let left = self.missing(&[&objects[..], std::slice::from_ref(&object)].concat())?;
            if !missing.is_subset(&left) {
                missing = left;
                units.push(unit);
                objects.push(object);
            }
        }
        match missing.first() {
            Some(symbol) => {
                bail!("nothing in the library or beside it defines `{}`", word_of(symbol))
            }
            None => Ok(units),
        }
    }

    fn compile(&self, unit: &Unit, object: PathBuf) -> Result<PathBuf> {
        let clang = Command::new(&self.toolchain.clang).args(&unit.flags);
        let clang = clang.args([
            "-c",
            "-fPIC",
            "-Wno-everything",
            &format!("-D{}", crate::build_support::FUZZING_MODE),
        ]);
        let output = clang.arg(&unit.source).arg("-o").arg(&object).output()?;
        match pattern!(r"error: (.*)").captures(&String::from_utf8_lossy(&output.stderr)) {
            Some(error) => bail!("it does not compile: {}", &error[1]),
            None => Ok(object),
        }
    }

    /// The names that `objects` use, and that neither they, the library, libFuzzer nor the system define.
    fn missing(&self, objects: &[PathBuf]) -> Result<BTreeSet<String>> {
        let link = Command::new(&self.toolchain.clang)
            .env("LC_ALL", "C")
            .args(objects)
            .args(&self.library.link_flags);
        let link = link.args([
            "--driver-mode=g++",
            "-shared",
            "-Wl,-z,defs,--warn-unresolved-symbols,--no-demangle",
            "-o",
        ]);
        let said = link.arg(objects[0].with_extension("so")).output()?.stderr;
        let said = String::from_utf8_lossy(&said);
        let names = pattern!(r"undefined (?:reference to `|symbol: )(\w+)").captures_iter(&said);
        let is_known =
            |it: &String| (self.defines)(it) || it == "LLVMFuzzerMutate" || it.starts_with("__");
        Ok(names.map(|it| it[1].to_owned()).filter(|it| !is_known(it)).collect())
    }
}

/// The words that `word` stands for in a CMake or shell `script`, through `depth` variables.
fn expanded(word: &str, script: &str, depth: usize) -> Vec<String> {
    let Some(variable) = word.strip_prefix('$').map(|it| it.trim_matches(['{', '}'])) else {
        return vec![word.to_owned()];
    };
    let lists = pattern!(
        r"(?i)\b(?:(?:set|foreach)\s*\(\s*|for\s+)(\w+)\s+(?:in\s+(?:items\s+)?)?([^);\n]*)"
    );
    let list = lists.captures_iter(script).find(|it| it[1] == *variable && depth > 0);
    let words = list.iter().flat_map(|it| it[2].split_whitespace());
    words.flat_map(|it| expanded(it.trim_matches('"'), script, depth - 1)).collect()
}
