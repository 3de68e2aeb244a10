//! The one command that builds and runs a reproducer, from the library's folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::build_support::FUZZING_MODE;
use crate::builder::Variant;
use crate::capture::Language;
use crate::process::quoted;
use crate::triage::{Finding, Triage};

/// A longer one is of no use in a bug report.
const LONGEST: usize = 700;

/// clang alone will do if the library is a few files of one language that share their flags. Otherwise the tool builds it.
pub fn for_finding(
    triage: &Triage,
    finding: &Finding,
    language: Language,
    link_flags: Option<String>,
) -> String {
    let library = &triage.model.library;
    let relative = |word: &str| match Path::new(word).starts_with(&library.root)
        || Path::new(word).starts_with(&triage.project.dir)
    {
        true => pathdiff::diff_paths(word, &library.root)
            .map_or(word.into(), |it| if it == Path::new("") { ".".into() } else { quoted(it) }),
        false => quoted(word),
    };
    let dir = relative(&triage.project.dir.to_string_lossy());
    let place = if dir == "fuzz" { String::new() } else { format!(" --fuzz-dir {dir}") };
    let by_tool = format!("cargo intelligen repro {}{place}", finding.id);
    let own_flags = library.units.first().map_or(&[][..], |it| &it.flags);
    if library.units.iter().any(|it| it.language != language || it.flags != own_flags)
        || library.units.is_empty() && language == Language::C
    {
        return by_tool;
    }
    let sources = BTreeSet::from_iter(library.units.iter().map(|it| it.source.clone()));
    let shortest = |source: &PathBuf| {
        let dir = source.parent().unwrap_or(source);
        let files = std::fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
        let neighbours = Vec::from_iter(files.filter(|it| it.extension() == source.extension()));
        match neighbours.len() > 3
            && neighbours.iter().all(|it| sources.contains(it))
            && *dir != library.root
        {
            true => {
                relative(&dir.to_string_lossy())
                    + "/*."
                    + &source.extension().unwrap_or_default().to_string_lossy()
            }
            false => relative(&source.to_string_lossy()),
        }
    };
    let is_moded =
        |it: &PathBuf| crate::store::read_text(it).is_ok_and(|it| it.contains(FUZZING_MODE));
    let check = match finding.sanitizer {
        Variant::Memory => "memory -fsanitize-memory-track-origins",
        other => other.name(),
    };
    let clang = triage.toolchain.clang.file_name().filter(|it| which::which(it).is_ok());
    let mut words = vec![
        quoted(clang.unwrap_or(triage.toolchain.clang.as_ref())),
        format!("-g -Wno-everything -fsanitize={check}"),
    ];
    let mut own_files = sources.iter().chain(&library.public_headers);
    words.extend(own_files.any(is_moded).then(|| format!("-D{FUZZING_MODE}")));
    let options = |flags| crate::build_support::arguments::options(flags).into_iter();
    let mut seen = BTreeSet::new();
    let for_headers = super::compile_flags(library, language);
    let flags = options(own_flags)
        .chain(options(&for_headers))
        .filter(|it| it[0] != "-fno-exceptions")
        .filter(|it| seen.insert(it.clone()));
    words.extend(flags.flatten().map(|it| relative(&it)));
    words.push(format!("{dir}/findings/{}/{}", finding.id, super::file_name(language)));
    words.extend(BTreeSet::from_iter(sources.iter().map(shortest)));
    words.extend(
        library
            .link_flags
            .iter()
            .filter(|it| *it != "-lm" && *it != "-lstdc++")
            .map(|it| relative(it))
            .chain(link_flags),
    );
    words
        .extend((language == Language::Cxx).then(|| "-fsanitize-link-c++-runtime -lstdc++".into()));
    let direct = words.join(" ") + " -lm -o reproducer && ./reproducer";
    let has_stubs = !crate::builder::undefined_functions(triage.project, triage.variant).is_empty();
    if direct.len() > LONGEST || has_stubs || finding.kind.starts_with("port-") {
        by_tool
    } else {
        direct
    }
}
