//! Finds an order and flags under which the public headers parse together.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::arguments::{is_among, options};
use super::record::Compilation;
use super::tree::{distinct, name, normalized, unescaped};
use super::{Language, Toolchain, scan};
use crate::console;
use crate::process::{Command, tail};

/// What headers most often take for granted.
const STANDARD_PRELUDE: &str = "#include <stdarg.h>\n#include <stddef.h>\n#include <stdint.h>\n\
    #include <stdio.h>\n#include <sys/types.h>\n";
const WIDER_PRELUDE: &str = "#include <setjmp.h>\n#include <stdbool.h>\n#include <stdlib.h>\n\
    #include <string.h>\n#include <time.h>\n#include <sys/stat.h>\n#include <sys/time.h>\n\
    #include <netinet/in.h>\n";
const STANDARD_HEADERS: &str = "assert.h ctype.h dirent.h endian.h errno.h fcntl.h features.h \
    float.h inttypes.h limits.h locale.h math.h pthread.h setjmp.h signal.h stdarg.h stdbool.h \
    stddef.h stdint.h stdio.h stdlib.h string.h strings.h time.h unistd.h wchar.h";
const SEARCH_OPTIONS: &str = "-I -isystem -idirafter";
/// Options that change what a header declares or how its types are laid out.
const HEADER_OPTIONS: &str = "-D* -U* -include -imacros -pthread -fshort-* -fpack-struct* \
    -funsigned-char -fsigned-char -fms-extensions -mms-bitfields";
const C_OPTIONS: &str = "-fgnu89-inline -std=c2* -std=gnu2*";
const CXX_OPTIONS: &str = "-std=c++* -std=gnu++* -fno-rtti -fno-char8_t";

pub fn is_standard(include: &str) -> bool {
    is_among(include, STANDARD_HEADERS)
}

pub fn shadows_standard(dir: &Path) -> bool {
    STANDARD_HEADERS.split_whitespace().any(|header| dir.join(header).exists())
}

/// Headers that parse together.
pub struct Parsed {
    /// The `#include` lines, after those of the system that they need.
    pub includes: String,
    /// Every file that was read.
    pub reached: BTreeSet<PathBuf>,
}

/// The inner error is what clang said.
pub fn parse(
    headers: &[PathBuf],
    flags: &[String],
    language: Language,
    toolchain: &Toolchain,
) -> Result<Result<Parsed, String>> {
    let lines = headers.iter().map(|header| match spelling(header, flags) {
        Some(spelling) => format!("#include <{spelling}>\n"),
        None => format!("#include \"{}\"\n", header.display()),
    });
    let lines: String = lines.collect();
    let file = tempfile::Builder::new().suffix(language.suffix()).tempfile()?;
    let mut complaint = String::new();
    for prelude in ["", STANDARD_PRELUDE, &[STANDARD_PRELUDE, WIDER_PRELUDE].concat()] {
        let includes = format!("{prelude}{lines}");
        std::fs::write(&file, &includes)?;
        let quiet = ["-fsyntax-only", "-H", "-Wno-everything", "-ferror-limit=3"];
        let command = Command::new(&toolchain.clang).args(flags).args(quiet);
        let output = command.arg(file.path()).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let (listed, mut other): (Vec<&str>, Vec<&str>) =
            said.lines().partition(|it| it.starts_with('.'));
        if output.status.success() {
            let files = listed.iter().filter_map(|line| line.split_once(' '));
            let reached = files.map(|(_, file)| normalized(unescaped(file).as_ref())).collect();
            return Ok(Ok(Parsed { includes, reached }));
        }
        let ours = file.path().to_string_lossy();
        other.retain(|line| !line.contains(&*ours) || line.contains("error:"));
        complaint = other.join("\n");
        if complaint.contains("file not found") {
            break;
        }
    }
    Ok(Err(tail(&complaint)))
}

/// The shortest name by which `#include <...>` finds this header and no other.
fn spelling(header: &Path, flags: &[String]) -> Option<String> {
    let searched = options(flags).into_iter().filter(|it| is_among(&it[0], SEARCH_OPTIONS));
    let dirs: Vec<PathBuf> = searched.filter_map(|it| Some(it.get(1)?.into())).collect();
    let finds_it = |name: &&Path| {
        let first = dirs.iter().map(|dir| dir.join(name)).find(|file| file.is_file());
        first.is_some_and(|file| file == header) && !is_standard(&name.to_string_lossy())
    };
    let names = dirs.iter().filter_map(|dir| header.strip_prefix(dir).ok()).filter(finds_it);
    names.min_by_key(|name| name.iter().count()).map(|name| name.to_string_lossy().into_owned())
}

/// The search paths of all `members`, the settings that most `leading` ones share, and a path to each header.
pub fn flags(
    members: &[Compilation],
    leading: &[Compilation],
    headers: &[PathBuf],
    extra: &[String],
    language: Language,
) -> Vec<String> {
    // A C interface may be written in C++.
    let has_c = members.iter().any(|it| it.unit.language == Language::C);
    let written_in = if has_c { language } else { Language::Cxx };
    let own = if language == Language::C { C_OPTIONS } else { CXX_OPTIONS };
    let options_of = |members: &[Compilation]| -> Vec<Vec<Vec<String>>> {
        let units = members.iter().filter(|member| member.unit.language == written_in);
        units.map(|member| options(&member.unit.flags)).collect()
    };
    let (units, leading) = (options_of(members), options_of(leading));
    let is_shared =
        |option| leading.iter().filter(|unit| unit.contains(option)).count() * 2 > leading.len();
    let all = distinct(units.iter().flatten());
    let kept = all.into_iter().filter(|option| {
        let is_setting = [HEADER_OPTIONS, own].iter().any(|it| is_among(&option[0], it))
            && !option[0].starts_with("-Dmain=");
        is_among(&option[0], SEARCH_OPTIONS)
            || option[0] == "-iquote"
            || option[0] == super::wrapper::LATE_TEMPLATES && language == Language::Cxx
            || (is_setting && is_shared(*option))
    });
    let mut flags: Vec<String> = kept.flatten().chain(extra).cloned().collect();
    for header in headers {
        let include_folder = header.ancestors().take(4).find(|dir| name(dir) == "include");
        let dirs = include_folder.into_iter().chain(header.ancestors().skip(1).take(2));
        for dir in dirs.filter(|dir| !shadows_standard(dir)) {
            if spelling(header, &flags).is_none() {
                flags.extend(["-I".to_owned(), dir.to_string_lossy().into_owned()]);
            }
        }
    }
    flags
}

pub struct Arranger<'a> {
    pub flags: Vec<String>,
    pub language: Language,
    /// The sources that show how the headers are meant to be included.
    pub examples: Vec<&'a Compilation>,
    /// The user named the headers, so none may be left out.
    pub is_explicit: bool,
    /// The library has headers in the other language, so it can do without any in this one.
    pub has_others: bool,
    /// These are left to the other language if they do not parse.
    pub optional: &'a [PathBuf],
    pub toolchain: &'a Toolchain,
}

impl Arranger<'_> {
    /// Gives the headers to include, umbrellas in place of their parts, and the flags for them.
    pub fn arrange(mut self, candidates: &[PathBuf]) -> Result<(Vec<PathBuf>, Vec<String>)> {
        let tops = umbrellas(candidates);
        let parts = candidates.iter().filter(|it| !tops.contains(it)).cloned().collect();
        let language = self.language.name();
        let (mut taken, mut reached) =
            match parse(&tops, &self.flags, self.language, self.toolchain)? {
                Ok(parsed) => (tops.clone(), parsed.reached),
                Err(_) => Default::default(),
            };
        let mut waiting = [tops, parts].concat();
        let mut refused = Vec::new();
        // A header may need one that comes later, or else what the library's own sources put before it.
        for may_adapt in [false, false, true] {
            refused.clear();
            let bar = console::bar("Parsing", waiting.len() as u64);
            for header in &waiting {
                bar.set_message(name(header));
                bar.inc(1);
                if reached.contains(header) {
                    continue;
                }
                let trial = [&taken[..], std::slice::from_ref(header)].concat();
                match self.attempt(&trial, header, may_adapt)? {
                    Ok(parsed) => (taken, reached) = (trial, parsed.reached),
                    Err(complaint) => refused.push((header.clone(), complaint)),
                }
            }
            refused.retain(|(header, _)| !reached.contains(header));
            waiting = refused.iter().map(|(header, _)| header.clone()).collect();
        }
        refused.retain(|(header, _)| !self.optional.contains(header));
        if let Some((header, complaint)) = refused.first() {
            if self.is_explicit || taken.is_empty() && !self.has_others {
                bail!(
                    "{} does not parse as {language}; fix it, name the header that users include with --header, or give what it needs with --define\n{complaint}",
                    header.display()
                );
            }
            let reasons = refused.iter().map(|(header, complaint)| {
                let first = complaint.lines().find_map(|line| line.split_once("error: "));
                format!("\n  {}: {}", name(header), first.map_or("", |(_, reason)| reason))
            });
            let reasons: String = reasons.collect();
            console::warn(format!(
                "left out headers that do not parse as {language} here:{reasons}"
            ));
        }
        Ok((taken, self.flags))
    }

    fn attempt(
        &mut self,
        headers: &[PathBuf],
        newest: &Path,
        may_adapt: bool,
    ) -> Result<Result<Parsed, String>> {
        let plain = parse(headers, &self.flags, self.language, self.toolchain)?;
        if plain.is_ok() || !may_adapt {
            return Ok(plain);
        }
        let users = self.examples.iter().filter(|it| it.includes.iter().any(|file| file == newest));
        let settings = distinct(users.take(20).flat_map(|user| settings_before(user, newest)));
        for setting in settings.into_iter().filter(|setting| !setting.is_empty()).take(6) {
            let flags = distinct(options(&[self.flags.clone(), setting].concat())).concat();
            if let Ok(parsed) = parse(headers, &flags, self.language, self.toolchain)? {
                self.flags = flags;
                return Ok(Ok(parsed));
            }
        }
        Ok(plain)
    }
}

/// The headers that no other includes.
pub fn umbrellas(candidates: &[PathBuf]) -> Vec<PathBuf> {
    let included: Vec<Vec<String>> = candidates.iter().map(|it| scan::includes(it)).collect();
    let is_part = |header: &PathBuf| {
        let others = candidates.iter().zip(&included).filter(|(other, _)| *other != header);
        others.flat_map(|(_, names)| names).any(|name| scan::could_name(name, header))
    };
    after_siblings(&Vec::from_iter(candidates.iter().filter(|it| !is_part(it)).cloned()))
}

/// The same order, except that a header follows those whose macros it tests.
fn after_siblings(headers: &[PathBuf]) -> Vec<PathBuf> {
    let macros: Vec<BTreeSet<String>> = headers.iter().map(|it| scan::macros(it)).collect();
    let tested: Vec<Vec<String>> = headers.iter().map(|it| scan::foreign_switches(it)).collect();
    let needs =
        |header: usize, other: usize| tested[header].iter().any(|it| macros[other].contains(it));
    let (mut waiting, mut ordered) = (Vec::from_iter(0..headers.len()), Vec::new());
    while !waiting.is_empty() {
        let is_ready = |header: &usize| !waiting.iter().any(|other| needs(*header, *other));
        let next = waiting.iter().position(is_ready).unwrap_or(0);
        ordered.push(headers[waiting.remove(next)].clone());
    }
    ordered
}

/// What a source has in place when it includes `header`: first its macros alone, then its includes too.
fn settings_before(user: &Compilation, header: &Path) -> [Vec<String>; 2] {
    let switches = scan::identifiers(header);
    let is_relevant =
        |define: &str| scan::words(define).next().is_some_and(|it| switches.contains(it));
    let given = options(&user.unit.flags).into_iter().filter(|option| {
        is_among(&option[0], SEARCH_OPTIONS)
            || option[0].strip_prefix("-D").is_some_and(is_relevant)
    });
    let mut defines: Vec<String> = given.flatten().collect();
    let mut includes = Vec::new();
    let text = scan::without_comments(&user.unit.source);
    for (keyword, rest) in scan::directives(&text) {
        match (keyword, scan::included_name(rest)) {
            ("include", Some(name)) if scan::could_name(name, header) => break,
            ("include", Some(name)) => {
                let file = user.includes.iter().find(|file| scan::could_name(name, file));
                let file = file.map(|it| {
                    if it.starts_with("/usr") { name.into() } else { it.to_string_lossy() }
                });
                includes.extend(file.into_iter().flat_map(|it| ["-include".to_owned(), it.into()]));
            }
            ("define", _) if is_relevant(rest) && !rest.contains("IMPLEMENTATION") => {
                let (name, value) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
                defines.push(format!("-D{name}={}", value.trim()));
            }
            _ => {}
        }
    }
    [defines.clone(), [defines, includes].concat()]
}
