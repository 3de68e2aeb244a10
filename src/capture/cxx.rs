//! Which headers are C++, and the flags under which they parse.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::arguments::is_among;
use super::headers::{self, Arranger};
use super::record::Compilation;
use super::tree::{has_extension, is_header};
use super::{CxxHeaders, Job, Language, direct, naming, scan};
use crate::pattern::pattern;

/// The calls that we write need C++11.
const TOO_OLD: &str = "-std=c++98 -std=gnu++98 -std=c++03 -std=gnu++03";
/// For a library with no compilation to say which it needs. Clang's default comes first.
const NEWER_STANDARDS: [&str; 2] = ["-std=gnu++20", "-std=gnu++23"];

/// Whether a C compiler could make nothing of it.
pub fn is_only_cxx(header: &Path) -> bool {
    let code = scan::without_comments(header);
    let has_cxx = pattern!(
        r"(?m)^\s*(namespace\s+[\w:]+\s*\{|template\s*<|class\s+\w[^;()]*\{|#\s*include\s*<\w+>)"
    );
    let tells_them_apart = pattern!(r"(ifn?def|defined)\W*__cplusplus").is_match(&code);
    !has_extension(header, "h") || has_cxx.is_match(&code) && !tells_them_apart
}

/// The headers of a library that is C++ and has no source to compile; else none.
pub fn whole_library(job: &Job, installed: &[PathBuf]) -> Vec<PathBuf> {
    let is_own = |it: &&Path| is_header(it) && !naming::is_outside_library(job.tree.relative(it));
    let own = Vec::from_iter(job.tree.visible_files().filter(is_own).map(Path::to_owned));
    let all = [&job.headers[..], installed, &own].into_iter().find(|it| !it.is_empty());
    let all = all.unwrap_or_default();
    let is_mostly_cxx = 2 * all.iter().filter(|it| is_only_cxx(it)).count() > all.len();
    if is_mostly_cxx && direct::library_sources(&job.tree).is_empty() {
        all.to_vec()
    } else {
        Vec::new()
    }
}

/// Those of `candidates` that parse as C++. `in_c` are read as C, so they need not.
pub fn arrange(
    job: &Job,
    candidates: &[PathBuf],
    in_c: &[PathBuf],
    (members, leading): (&[Compilation], &[Compilation]),
    defines: &[String],
) -> Result<Option<CxxHeaders>> {
    // An installed folder of details is reached through the headers that need it.
    let is_private = |it: &PathBuf| naming::is_private(job.tree.relative(it));
    let keeps_all = !job.headers.is_empty() || candidates.iter().all(is_private);
    let mut candidates = candidates.to_vec();
    candidates.retain(|it| keeps_all || !is_private(it));
    let mut flags = headers::flags(members, leading, &candidates, defines, Language::Cxx);
    flags.iter_mut().filter(|it| is_among(it, TOO_OLD)).for_each(|it| *it = "-std=gnu++11".into());
    if members.is_empty() {
        let parses = |standard: &[&str]| {
            let flags =
                [flags.clone(), standard.iter().map(ToString::to_string).collect()].concat();
            let tops = headers::umbrellas(&candidates);
            matches!(headers::parse(&tops, &flags, Language::Cxx, job.toolchain), Ok(Ok(_)))
        };
        let needed = (!parses(&[])).then(|| NEWER_STANDARDS.into_iter().find(|it| parses(&[it])));
        flags.extend(needed.flatten().map(String::from));
    }
    let arranger = Arranger {
        flags,
        language: Language::Cxx,
        examples: members.iter().collect(),
        is_explicit: !job.headers.is_empty(),
        has_others: !in_c.is_empty(),
        optional: in_c,
        toolchain: job.toolchain,
    };
    let (headers, flags) = arranger.arrange(&candidates)?;
    let declared = candidates.iter().chain(in_c).flat_map(|it| scan::identifiers(it));
    let in_c = declared.filter(|word| members.iter().any(|it| it.symbols.strong.contains(word)));
    Ok((!headers.is_empty()).then(|| CxxHeaders { headers, flags, in_c: in_c.collect() }))
}
