//! Decides which headers are meant for the library's users.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::arguments::is_among;
use super::record::Compilation;
use super::relocate::Relocator;
use super::tree::{distinct, has_extension, is_header, name, parent, stem};
use super::{cxx, naming, scan};
use crate::console;
use crate::vocabulary::cxx::word_of;

/// All with lasting paths.
pub struct Evidence<'a> {
    /// Of the project and of its libraries.
    pub names: Vec<String>,
    pub members: &'a [Compilation],
    pub has_cxx: bool,
    pub consumers: &'a [Compilation],
    pub installed: Vec<PathBuf>,
    /// Every header of the tree, and those that the build generated.
    pub headers: Vec<PathBuf>,
    /// What the library defines and does not export.
    pub hidden: &'a BTreeSet<String>,
    /// Whether a header declares its functions with no other of the library's before it.
    pub stands_alone: &'a dyn Fn(&Path) -> bool,
    pub relocator: &'a Relocator<'a>,
}

impl Evidence<'_> {
    pub fn public_headers(&self) -> Vec<PathBuf> {
        let defined = words(self.members);
        let elsewhere = &words(self.consumers) - &defined;
        // The tree may have the headers of a library that was not taken.
        let is_foreign = |header: &Path| {
            let words = scan::identifiers(header);
            words.is_disjoint(&defined) && !words.is_disjoint(&elsewhere)
        };
        let used: BTreeSet<&PathBuf> = self.members.iter().flat_map(|it| &it.includes).collect();
        let is_ours = |header: &&PathBuf| {
            // Settings that users need are included by the headers that need them.
            let is_settings =
                stem(header).ends_with("config") && scan::identifiers(header).is_disjoint(&defined);
            !is_foreign(header)
                && !is_settings
                && (used.contains(header)
                    || !naming::is_auxiliary(&self.relocator.relative(header)))
        };
        let foreign =
            distinct(self.installed.iter().filter(|it| is_foreign(it)).map(|it| name(it)));
        if !foreign.is_empty() {
            console::note(format!(
                "left out headers whose functions are in no library that was taken: {}",
                foreign.join(", ")
            ));
        }
        let installed: Vec<PathBuf> = self.installed.iter().filter(is_ours).cloned().collect();
        if installed.iter().any(|header| used.contains(header)) {
            return installed;
        }
        // Where the headers offer C and none is installed, the C++ is taken for what lies behind that.
        let in_c =
            BTreeSet::from_iter(self.members.iter().flat_map(|it| it.symbols.strong.clone()));
        let offers_c = |it: &PathBuf| {
            self.is_own(it) && !cxx::is_only_cxx(it) && !scan::identifiers(it).is_disjoint(&in_c)
        };
        let is_cxx = self.has_cxx && !self.headers.iter().any(offers_c);
        let guessed = self.guess(&if is_cxx { defined.clone() } else { &defined & &in_c }, is_cxx);
        distinct(installed.iter().chain(guessed.iter().filter(is_ours)).cloned())
    }

    fn is_own(&self, header: &Path) -> bool {
        is_header(header) && !naming::is_auxiliary(&self.relocator.relative(header))
    }

    fn guess(&self, defined: &BTreeSet<String>, is_cxx: bool) -> Vec<PathBuf> {
        let is_namesake =
            |header: &Path| self.names.iter().any(|name| naming::are_similar(name, &stem(header)));
        let relative = |header: &Path| self.relocator.relative(header);
        let is_own = |it: &&PathBuf| self.is_own(it) && (is_cxx || has_extension(it, "h"));
        let mut candidates: Vec<&PathBuf> = self.headers.iter().filter(is_own).collect();
        let offers_code = |header: &Path| {
            let words = scan::identifiers(header);
            let has_inline = words.iter().any(|word| word.to_lowercase().contains("inline"));
            !words.is_disjoint(defined) || has_inline || defined.is_empty() || is_namesake(header)
        };
        // Macros may have made up every name, so that none seems to offer code.
        narrow(&mut candidates, offers_code);
        narrow(&mut candidates, |header| !naming::is_vendored(&relative(header)));
        narrow(&mut candidates, |header| !naming::is_private(&relative(header)));
        let declares = |header: &Path| !scan::identifiers(header).is_disjoint(defined);
        narrow(&mut candidates, |header| !naming::is_test(&relative(header)) || declares(header));
        let in_include_folder = |header: &Path| {
            let file = relative(header);
            parent(&file).iter().any(|it| is_among(&it.to_string_lossy(), "include inc public api"))
        };
        let exported = defined - &self.hidden.iter().map(|it| word_of(it).to_owned()).collect();
        let exports = |header: &Path| !scan::identifiers(header).is_disjoint(&exported);
        let chooses_exports =
            exported.len() < defined.len() && candidates.iter().any(|it| exports(it));
        if chooses_exports {
            narrow(&mut candidates, |header| exports(header) || !declares(header));
        }
        if narrow(&mut candidates, in_include_folder) {
            return candidates.into_iter().cloned().collect();
        }
        let mut shown = self.included_by_programs(defined);
        // One that offers no code has the types for those that do.
        shown.retain(|header| {
            let is_hidden = naming::is_private(&relative(header)) || offers_code(header);
            candidates.contains(header) || (is_own(header) && !is_hidden)
        });
        let has_namesake = candidates.iter().any(|it| is_namesake(it));
        if has_namesake || shown.iter().any(|it| declares(it)) {
            let others = self.consumers.iter().filter(|it| !self.is_user(it));
            let called = self.members.iter().chain(others).flat_map(|it| &it.symbols.undefined);
            let called = BTreeSet::from_iter(called.map(|it| word_of(it)));
            // One that builds on headers which no program sees would make those public too.
            let keeps_to_shown = |header: &Path| {
                let names = scan::includes(header);
                let is_included =
                    |it: &&PathBuf| names.iter().any(|name| scan::could_name(name, it));
                self.headers
                    .iter()
                    .filter(is_included)
                    .all(|it| shown.contains(&it) || !is_own(&it))
            };
            let is_used = |header: &Path| {
                self.members.iter().flat_map(|it| &it.includes).any(|it| it == header)
            };
            // Functions that no library of the tree calls are there for someone else.
            let serves_outsiders = |header: &Path| {
                let words = scan::identifiers(header);
                let declared: Vec<&String> = words.intersection(defined).collect();
                declared.iter().filter(|name| called.contains(name.as_str())).count() * 2
                    < declared.len()
                    && (has_namesake && !is_cxx
                        || is_used(header) && keeps_to_shown(header) && (self.stands_alone)(header))
            };
            candidates.retain(|header| {
                is_namesake(header)
                    || (chooses_exports && exports(header))
                    || serves_outsiders(header)
            });
        }
        distinct(shown.into_iter().chain(candidates).cloned())
    }

    /// Whether it is part of a program or a test, and not of another library of the tree.
    fn is_user(&self, consumer: &Compilation) -> bool {
        let file = self.relocator.relative(&consumer.unit.source);
        consumer.symbols.has_main() || naming::is_auxiliary(&file) || naming::is_test(&file)
    }

    /// The library's headers that the programs which call it name, in their order.
    /// Tests and fuzzers are no guide, as they reach into private headers.
    fn included_by_programs(&self, defined: &BTreeSet<String>) -> Vec<&PathBuf> {
        let used: BTreeSet<&PathBuf> = self.members.iter().flat_map(|it| &it.includes).collect();
        let is_guide = |consumer: &&Compilation| {
            let file = self.relocator.relative(&consumer.unit.source);
            self.is_user(consumer)
                && !file.to_string_lossy().contains("test")
                && !naming::is_fuzzer(&file)
                && consumer.symbols.undefined.iter().any(|it| defined.contains(word_of(it)))
        };
        let mut shown = Vec::new();
        for program in self.consumers.iter().filter(is_guide) {
            let in_tree = program.includes.iter().filter(|file| self.headers.contains(file));
            let (of_library, of_program): (Vec<&PathBuf>, Vec<&PathBuf>) = in_tree
                .partition(|it| used.contains(it) || !scan::identifiers(it).is_disjoint(defined));
            let texts = of_program.into_iter().chain([&program.unit.source]);
            let names: Vec<String> = texts.flat_map(|file| scan::includes(file)).collect();
            let is_named = |it: &&PathBuf| names.iter().any(|name| scan::could_name(name, it));
            shown.extend(of_library.into_iter().filter(is_named));
        }
        distinct(shown)
    }
}

fn words(compilations: &[Compilation]) -> BTreeSet<String> {
    let without_main = compilations.iter().filter(|it| !it.symbols.has_main());
    without_main.flat_map(|compilation| compilation.symbols.words()).collect()
}

/// Keeps those that pass, unless none does; says whether any did.
fn narrow(headers: &mut Vec<&PathBuf>, passes: impl Fn(&Path) -> bool) -> bool {
    let passed: Vec<&PathBuf> = headers.iter().copied().filter(|header| passes(header)).collect();
    let any = !passed.is_empty();
    if any {
        *headers = passed;
    }
    any
}
