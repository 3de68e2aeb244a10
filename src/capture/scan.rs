//! Quick looks at C text, for hints that a compiler then confirms.

use std::collections::BTreeSet;
use std::path::Path;

use super::tree::text;
use crate::pattern::{Pattern, compiled};

/// A string comes first, as it may hold what looks like the start of a comment.
static STRING_OR_COMMENT: Pattern =
    compiled!(r#"(?s)("(?:\\.|[^"\\\n])*"|'"')|/\*.*?\*/|//[^\n]*"#);

pub fn without_comments(file: &Path) -> String {
    STRING_OR_COMMENT.replace_all(&text(file), "$1 ").into_owned()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|it| !it.is_empty())
}

pub fn identifiers(file: &Path) -> BTreeSet<String> {
    words(&without_comments(file)).map(String::from).collect()
}

pub fn is_program(file: &Path) -> bool {
    // It may be the argument of a macro, but not a word in a string or a comment.
    words(&STRING_OR_COMMENT.replace_all(&text(file), " ")).any(|it| it == "main")
}

/// Each preprocessor line, as its keyword and the rest.
pub fn directives(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| {
        let line = line.trim_start().strip_prefix('#')?.trim_start();
        let end = line.find(|it: char| !it.is_ascii_alphabetic()).unwrap_or(line.len());
        Some((&line[..end], line[end..].trim()))
    })
}

/// The `x.h` in the rest of an `#include` line.
pub fn included_name(rest: &str) -> Option<&str> {
    rest.strip_prefix(['"', '<'])?.split(['"', '>']).next()
}

pub fn includes(file: &Path) -> Vec<String> {
    includes_opening(file, &['"', '<'])
}

pub fn quoted_includes(file: &Path) -> Vec<String> {
    includes_opening(file, &['"'])
}

fn includes_opening(file: &Path, marks: &[char]) -> Vec<String> {
    let text = text(file);
    let lines =
        directives(&text).filter(|(word, rest)| *word == "include" && rest.starts_with(marks));
    lines.filter_map(|(_, rest)| included_name(rest)).map(String::from).collect()
}

/// Whether `#include "name"` could mean this file.
pub fn could_name(name: &str, file: &Path) -> bool {
    file.ends_with(name.trim_start_matches(['.', '/']))
}

/// The names that the file tests with `#if` and its kin.
pub fn switches(file: &Path) -> Vec<String> {
    let text = without_comments(file);
    let tests = directives(&text).filter(|(word, _)| word.starts_with("if") || *word == "elif");
    let names = tests.flat_map(|(_, condition)| words(condition)).filter(|word| *word != "defined");
    super::tree::distinct(names.map(String::from))
}

/// The macros that the file defines.
pub fn macros(file: &Path) -> BTreeSet<String> {
    let text = without_comments(file);
    let defines = directives(&text).filter(|(word, _)| *word == "define");
    defines.filter_map(|(_, rest)| words(rest).next()).map(String::from).collect()
}

/// The names that the file tests and leaves to others to define.
pub fn foreign_switches(file: &Path) -> Vec<String> {
    let own = macros(file);
    let is_name = |it: &String| !it.starts_with(|first: char| first.is_ascii_digit());
    switches(file).into_iter().filter(|it| is_name(it) && !own.contains(it)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_starts_no_comment_and_makes_no_program() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "char *all = \"*/*\", *entry = \"main\"; int kept; /* gone */";
        std::fs::write(&file, text).unwrap();
        let names = identifiers(file.path());
        assert!(names.contains("kept") && !names.contains("gone") && !is_program(file.path()));
    }
}
