//! Which functions are in the public headers, but not for the library's users.

use std::collections::{HashMap, HashSet};

use heck::ToSnakeCase;

use super::c_file::CFile;
use super::sentences::{quote, words_of};
use super::{Headers, Passage};
use crate::api::{Api, Function};
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::pattern::{Pattern, compiled, pattern};

static SAYS_PRIVATE: Pattern = compiled!(
    r"(?x) ^\\?(internal|private)( \x20(function|api|helper|routine|use(\x20only)?))?($|\x20?[:,;-]\x20)
    | \b(this|it)(\x20function|\x20routine)?\x20is\x20(an?\x20)?(private|internal)($|,|\x20(function|routine|api|to\x20the\x20library))
    | (^|\b(this|it|function|routine)\x20is\x20)((only\x20)?(intended|meant)\x20)?(only\x20)?for\x20internal\x20use
    | (^|\b(this|it|function|routine)\x20is\x20)not\x20(a\x20)?part\x20of\x20the\x20(public\x20)?(api|interface)
    | ^(do\x20not|don't|never)\x20(use|call)(\x20this(\x20function)?|\x20it)?(\x20directly)?$"
);
static HEADER_IS_PRIVATE: Pattern = compiled!(
    r"(?i)\b(private|internal) (header|definitions|declarations)\b|\bthis (header|file) is (private|internal|not part of the (public )?api)"
);
static OPENS_PRIVATE_SECTION: Pattern = compiled!(
    r"(?i)^((semi-)?private|internal)( \w+)? (functions|routines|api|definitions|declarations|section)\b"
);

pub fn claims<'a>(
    api: &'a Api,
    headers: &Headers,
    said: &[Passage<'a>],
) -> Vec<(&'a Function, Claim)> {
    let mut found = Vec::new();
    for (function, sentences) in said {
        let mut general = sentences.iter().filter(|it| it.topic == Subject::Function);
        let telling = general.find(|it| {
            SAYS_PRIVATE.is_match(&it.plain)
                || pattern!(r"^[@\\](internal|private)\b").is_match(&it.text)
        });
        found.extend(telling.map(|it| {
            (*function, it.claim(Subject::Function, Constraint::Private, "says-private"))
        }));
    }
    let parts: HashMap<_, _> =
        headers.iter().map(|(path, it)| (*path, private_parts(it))).collect();
    let mut by_rule: [Vec<(&Function, Claim)>; 4] = Default::default();
    for function in &api.functions {
        let (path, line) = (function.location.file.as_path(), function.location.line as usize);
        let file = &headers[path].shown;
        let guess = |rule, name: &str| private(Source::Guess, rule, quote(name, file, line));
        let part = parts[path].iter().find(|(lines, _)| lines.contains(&line));
        let verdicts = [
            part.map(|it| it.1.clone()),
            has_private_path(file).then(|| guess("private-header-name", file)),
            has_private_name(&function.name).then(|| guess("private-name", &function.name)),
            function.name.starts_with('_').then(|| guess("leading-underscore", &function.name)),
        ];
        for (list, verdict) in by_rule.iter_mut().zip(verdicts) {
            list.extend(verdict.map(|claim| (function, claim)));
        }
    }
    // What holds for most of the API is the library's habit, and sets nothing apart.
    found.extend(by_rule.into_iter().filter(|it| it.len() * 2 <= api.functions.len()).flatten());
    let private_names = found.iter().map(|it| it.0.name.as_str()).collect();
    let reached = reached_by_users(api, headers, &private_names);
    found.retain(|(function, _)| !reached.contains(function.name.as_str()));
    found.extend(slow_paths(api, headers, said));
    found
}

/// What an inline function calls only after a test, if that is named after it and has no comment.
fn slow_paths<'a>(api: &'a Api, headers: &Headers, said: &[Passage]) -> Vec<(&'a Function, Claim)> {
    let slow_path = |inline: &Function| {
        let branch = pattern!(r"(?s)\bif\b.*").find(inline_body(inline, headers)?)?.as_str();
        let mut named = words_of(branch).filter(|it| it.starts_with(&format!("{}_", inline.name)));
        let callee = named.find_map(|it| api.function(it))?;
        let is_described = said.iter().any(|it| it.0.name == callee.name && !it.1.is_empty());
        let evidence = format!("it is the slow path of `{}`", inline.name);
        (!is_described).then(|| (callee, private(Source::Guess, "slow-path", evidence)))
    };
    api.functions.iter().filter(|it| it.is_inline).filter_map(slow_path).collect()
}

fn inline_body<'a>(function: &Function, headers: &'a Headers) -> Option<&'a str> {
    let header = &headers[function.location.file.as_path()];
    Some(&header.code[header.braced(header.declaration(function)?.extent.end)?])
}

fn private(source: Source, rule: &str, evidence: String) -> Claim {
    Claim::new(Subject::Function, Constraint::Private, source, rule, evidence)
}

fn has_private_path(file: &str) -> bool {
    let words = ["private", "priv", "internal", "internals", "impl"];
    file.to_snake_case().split('_').any(|word| words.contains(&word))
}

/// In `get_private`, `private_key` or the middle of a name, the word is about something else.
fn has_private_name(name: &str) -> bool {
    let name = name.to_snake_case();
    pattern!(r"^([a-z0-9]+_)?(private|priv|internal)_|_(private|priv|internal)$").is_match(&name)
        && !pattern!(r"(^|_)(get|set|is|has|key|data)(_|$)").is_match(&name)
}

/// The lines that the header's opening comment or a section's heading calls private.
fn private_parts(header: &CFile) -> Vec<(std::ops::Range<usize>, Claim)> {
    let first_code = header.code.len() - header.code.trim_start().len();
    let mut parts: Vec<(std::ops::Range<usize>, Claim)> = Vec::new();
    let mut is_in_section = false;
    for comment in header.comments.spans() {
        let lines = header.lines(comment);
        let Some((line, title)) = lines.iter().find(|it| it.1.contains(char::is_alphabetic)) else {
            continue;
        };
        let claim =
            |rule, line, text| private(Source::Manual, rule, quote(text, &header.shown, line));
        // A header that is not to be included directly is still reached through a public one.
        if comment.end <= first_code && !lines.iter().any(|it| it.1.contains("directly")) {
            let telling = lines.iter().find(|it| HEADER_IS_PRIVATE.is_match(&it.1));
            parts.extend(telling.map(|it| (0..usize::MAX, claim("private-header", it.0, &it.1))));
        }
        let is_heading = pattern!(r"^[ \t\r]*\n[ \t\r]*\n").is_match(&header.text[comment.end..])
            || pattern!(r"(?i)\b(public|end|functions|api)\b").is_match(title);
        if let Some((section, _)) = parts.last_mut().filter(|_| is_in_section && is_heading) {
            (section.end, is_in_section) = (section.end.min(*line), false);
        }
        let is_at_margin = comment.start == header.start_of(header.line_of(comment.start));
        if is_at_margin && OPENS_PRIVATE_SECTION.is_match(title) {
            let length = header.code[comment.end..].find("#endif");
            let end = length.map_or(usize::MAX, |length| header.line_of(comment.end + length));
            parts.push((*line..end, claim("private-section", *line, title)));
            is_in_section = true;
        }
    }
    parts
}

/// The names that public macros and inline functions expand to.
fn reached_by_users<'a>(
    api: &'a Api,
    headers: &'a Headers,
    private: &HashSet<&str>,
) -> HashSet<&'a str> {
    let macros = api.macros.iter().filter(|it| !it.name.starts_with('_'));
    // The API has the bodies of function-like macros only.
    let object_like = pattern!(r"#[ \t]*define[ \t]+([A-Za-z]\w*)[ \t]((?:.*\\\r?\n)*.*)");
    let defines = headers.values().flat_map(|it| object_like.captures_iter(&it.code));
    // One that lends a private function a foreign name, such as libc's, is for the library's own use.
    let first_word = |name: &str| name.to_snake_case().split('_').next().map(str::to_owned);
    let is_stand_in = |name: &str, value: &str| {
        value.trim().ends_with(&format!("_{name}")) && first_word(name) != first_word(value)
    };
    let defines = defines.filter(|it| !is_stand_in(&it[1], &it[2]));
    let values = defines.filter_map(|it| Some(it.get(2)?.as_str()));
    let inline = api.functions.iter().filter(|it| it.is_inline && !private.contains(&*it.name));
    let bodies = inline.filter_map(|it| inline_body(it, headers));
    let expanded = macros.flat_map(|it| &it.body).map(String::as_str);
    expanded.chain(bodies.chain(values).flat_map(words_of)).collect()
}
