//! What the library says about its public functions, as claims. `docs/manual.md` has the rules.
//!
//! A wrong claim hides a real bug or confirms a false one, so a doubtful sentence gives none.

mod attributes;
mod c_file;
mod enums;
mod functions;
mod groups;
mod man_pages;
mod members;
mod parameters;
mod privacy;
mod results;
mod sentences;
mod state;
mod vocabulary;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use itertools::{Itertools, chain};

use crate::api::cxx::{Gives, Passing};
use crate::api::{Api, Function};
use crate::capture::{Language, Library};
use crate::claims::{Claim, Constraint, Subject};
use crate::vocabulary::cxx::scope;
use c_file::CFile;
use sentences::Sentence;
use vocabulary::Vocabulary;

#[derive(Clone, Debug, Default)]
pub struct Manual {
    claims: BTreeMap<String, Vec<Claim>>,
    optional_members: BTreeMap<String, Vec<(u64, Claim)>>,
}

type Headers<'a> = HashMap<&'a Path, CFile>;

impl Manual {
    /// Nothing in `crate_dir` is read. Files that cannot be read are passed over.
    pub fn read(library: &Library, api: &Api, crate_dir: &Path) -> Self {
        let words = Vocabulary::of(api);
        let records = api.records.values().filter(|it| it.is_own).map(|it| &it.location);
        let locations = api.functions.iter().map(|it| &it.location).chain(records);
        let paths = BTreeSet::from_iter(locations.map(|it| it.file.as_path()));
        let headers: Headers = paths.into_iter().map(|it| (it, CFile::read(it, library))).collect();

        let mut said = Vec::new();
        for function in api
            .functions
            .iter()
            .filter(|it| it.cxx.as_ref().is_none_or(|call| call.declaration != it.name))
        {
            let header = &headers[function.location.file.as_path()];
            if let Some(site) = header.declaration(function) {
                said.push((function, header.sentences(&site, function, &words)));
            }
        }
        let shared = groups::claims(&said, &headers, &words);
        for unit in &library.units {
            let is_c = matches!(unit.language, Language::C | Language::Cxx);
            let source = &unit.source;
            if is_c && (!source.starts_with(crate_dir) || source.starts_with(&library.generated)) {
                let file = CFile::read(source, library);
                let defined = file.definitions(&words);
                said.extend(defined.map(|(it, site)| (it, file.sentences(&site, it, &words))));
            }
        }
        said.extend(man_pages::read(library, crate_dir, &words));

        let scopes = api
            .functions
            .iter()
            .filter(|it| it.cxx.is_some())
            .into_group_map_by(|it| scope(&it.name));
        let scopes: HashMap<_, _> =
            scopes.into_iter().map(|(name, all)| (name, Vocabulary::within(all))).collect();
        let mut manual = Self::default();
        for (function, sentences) in &said {
            let words = function.cxx.as_ref().map_or(&words, |_| &scopes[scope(&function.name)]);
            manual.add(function, results::failure(function, sentences, words));
            for sentence in sentences {
                manual.add(function, parameters::claims(function, sentence, words));
                manual.add(function, results::ownership(function, sentence, words));
                for (about, claim) in functions::claims(function, sentence, words) {
                    manual.add(about, [claim]);
                }
            }
        }
        let private = privacy::claims(api, &headers, &said);
        for (function, claim) in chain!(shared, private, enums::claims(api, library)) {
            manual.add(function, [claim]);
        }
        for (name, record) in api.records.iter().filter(|(_, it)| it.is_own && !it.is_union) {
            let header = &headers[record.location.file.as_path()];
            manual.optional_members.insert(name.clone(), members::optional(record, header, &words));
        }
        manual.claims.values_mut().for_each(drop_contradictions);
        for function in &api.functions {
            for claim in attributes::claims(function, api, &headers) {
                let known = manual.claims.entry(function.name.clone()).or_default();
                known.retain(|it| !contradicts(it, &claim));
                manual.add(function, [claim]);
            }
        }
        manual
    }

    pub fn claims(&self, function: &str) -> &[Claim] {
        self.claims.get(function).map_or(&[], Vec::as_slice)
    }

    /// What allows null at this many bytes into the struct.
    pub fn allows_null_member(&self, record: &str, offset: u64) -> Option<&Claim> {
        self.optional_members.get(record)?.iter().find(|it| it.0 == offset).map(|it| &it.1)
    }

    fn add(&mut self, function: &Function, claims: impl IntoIterator<Item = Claim>) {
        // What a C++ type states is beyond a sentence.
        let is_open = |claim: &Claim| match (claim.subject, &function.cxx) {
            (Subject::Parameter(at), _) => {
                function.passing(at) == Passing::Plain || claim.constraint == Constraint::Condition
            }
            (Subject::Result, Some(call)) => call.gives == Gives::Value,
            _ => true,
        };
        for claim in claims.into_iter().filter(is_open) {
            let known = self.claims.entry(function.name.clone()).or_default();
            let is_same =
                |it: &Claim| it.subject == claim.subject && it.constraint == claim.constraint;
            if !known.iter().any(is_same) {
                known.push(claim);
            }
        }
    }
}

/// Where two sentences disagree, one was misread, and nothing tells which.
fn drop_contradictions(claims: &mut Vec<Claim>) {
    let all = claims.clone();
    claims.retain(|claim| !all.iter().any(|other| contradicts(claim, other)));
    let names_release = |subject: Subject| {
        all.iter()
            .any(|it| it.subject == subject && matches!(it.constraint, Constraint::Owned(Some(_))))
    };
    claims.retain(|it| it.constraint != Constraint::Owned(None) || !names_release(it.subject));
}

fn contradicts(one: &Claim, other: &Claim) -> bool {
    use Constraint::*;
    one.subject == other.subject
        && match (&one.constraint, &other.constraint) {
            (NotNull, MayBeNull) | (MayBeNull, NotNull) => true,
            (Owned(_), Borrowed) | (Borrowed, Owned(_)) => true,
            (FailsWith(_), FailsWith(_))
            | (MeasuredBy(_), MeasuredBy(_))
            | (Bytes(_), Bytes(_)) => one.constraint != other.constraint,
            _ => false,
        }
}

/// The file's text, and its path as evidence shows it.
fn load(path: &Path, library: &Library) -> (String, String) {
    let bytes = std::fs::read(path).unwrap_or_default();
    let relative = path.strip_prefix(&library.generated).or(path.strip_prefix(&library.root));
    let shown = relative.ok().or(path.file_name().map(Path::new)).unwrap_or(Path::new(""));
    (String::from_utf8_lossy(&bytes).into_owned(), shown.display().to_string())
}

/// The sentences of one comment or passage, and the function that they are about.
type Passage<'a> = (&'a Function, Vec<Sentence>);
