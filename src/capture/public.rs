//! Decides which headers are meant for the library's users.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::arguments::is_among;
use super::record::Compilation;
use super::relocate::Relocator;
use super::tree::{distinct, has_extension, parent, stem};
use super::{naming, scan};

/// All with lasting paths.
pub struct Evidence<'a> {
    /// Of the project and of its libraries.
    pub names: Vec<String>,
    pub members: &'a [Compilation],
    pub consumers: &'a [Compilation],
    pub installed: Vec<PathBuf>,
    /// Every header of the tree, and those that the build generated.
    pub headers: Vec<PathBuf>,
    pub relocator: &'a Relocator<'a>,
}

impl Evidence<'_> {
    pub fn public_headers(&self) -> Vec<PathBuf> {
        let defined = symbols(self.members);
        let elsewhere = &symbols(self.consumers) - &defined;
        // The tree may have the headers of a library that was not taken.
        let is_ours = |header: &&PathBuf| {
            let words = scan::identifiers(header);
            let is_foreign = words.is_disjoint(&defined) && !words.is_disjoint(&elsewhere);
            // Settings that users need are included by the headers that need them.
            let is_settings = words.is_disjoint(&defined) && stem(header).ends_with("config");
            !is_foreign && !is_settings && !naming::is_auxiliary(&self.relocator.relative(header))
        };
        let installed: Vec<PathBuf> = self.installed.iter().filter(is_ours).cloned().collect();
        let used: BTreeSet<&PathBuf> = self.members.iter().flat_map(|it| &it.includes).collect();
        if installed.iter().any(|header| used.contains(header)) {
            return installed;
        }
        distinct(installed.iter().chain(self.guess(&defined).iter().filter(is_ours)).cloned())
    }

    fn guess(&self, defined: &BTreeSet<String>) -> Vec<PathBuf> {
        let is_namesake =
            |header: &Path| self.names.iter().any(|name| naming::are_similar(name, &stem(header)));
        let relative = |header: &Path| self.relocator.relative(header);
        let is_own = |it: &&PathBuf| has_extension(it, "h") && !naming::is_auxiliary(&relative(it));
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
        if !narrow(&mut candidates, in_include_folder)
            && candidates.iter().any(|it| is_namesake(it))
        {
            let included = self.included_by_programs();
            let called: BTreeSet<&String> =
                self.members.iter().flat_map(|member| &member.symbols.undefined).collect();
            // Functions that the library never calls are there for someone else.
            let serves_outsiders = |header: &Path| {
                let words = scan::identifiers(header);
                let declared: Vec<&String> = words.intersection(defined).collect();
                declared.iter().filter(|name| called.contains(*name)).count() * 2 < declared.len()
            };
            narrow(&mut candidates, |header| {
                is_namesake(header)
                    || included.iter().any(|name| scan::could_name(name, header))
                    || serves_outsiders(header)
            });
        }
        candidates.into_iter().cloned().collect()
    }

    /// Tests are no guide, as they reach into private headers.
    fn included_by_programs(&self) -> Vec<String> {
        let sources = self.consumers.iter().map(|consumer| &consumer.unit.source);
        let programs =
            sources.filter(|it| !self.relocator.relative(it).to_string_lossy().contains("test"));
        programs.flat_map(|source| scan::includes(source)).collect()
    }
}

fn symbols(compilations: &[Compilation]) -> BTreeSet<String> {
    let without_main = compilations.iter().filter(|it| !it.symbols.has_main());
    without_main.flat_map(|compilation| compilation.symbols.strong.clone()).collect()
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
