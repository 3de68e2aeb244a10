//! Writes the result as rustc writes its diagnostics.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use super::Report;
use super::mismatch::{Mismatch, Severity};
use crate::api::Location;
use crate::pattern::pattern;

/// How many unbound functions are named before the rest are left to `--json`.
const NAMES_SHOWN: usize = 200;

pub fn report(report: &Report) -> String {
    let mut blocks: Vec<String> = report.mismatches.iter().map(diagnostic).collect();
    for allowed in &report.allowed {
        blocks.push(format!("allowed: {}: {}", allowed.mismatch.message, allowed.reason));
    }
    let lists = [
        ("C functions with no binding", &report.unbound),
        ("Not checked, for want of a C declaration", &report.unchecked),
    ];
    for (title, symbols) in lists.into_iter().filter(|(_, symbols)| !symbols.is_empty()) {
        let names: Vec<_> = symbols.iter().take(NAMES_SHOWN).map(|symbol| &*symbol.name).collect();
        let more = if symbols.len() > NAMES_SHOWN { ", and more in --json" } else { "" };
        blocks.push(format!("{title} ({}): {}{more}", symbols.len(), names.join(", ")));
    }
    let count = |severity| report.mismatches.iter().filter(|it| it.severity == severity).count();
    blocks.push(format!(
        "Checked {}: functions and statics {}, records {}, constants {}\nUndefined behaviour {}, warnings {}, notes {}, allowed {}",
        report.packages.join(", "),
        report.checked.symbols,
        report.checked.records,
        report.checked.constants,
        count(Severity::Error),
        count(Severity::Warning),
        count(Severity::Note),
        report.allowed.len(),
    ));
    blocks.join("\n\n")
}

fn diagnostic(mismatch: &Mismatch) -> String {
    let level = match mismatch.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group =
        Group::with_title(level.primary_title(&*mismatch.message).id(mismatch.kind.name()));
    let Mismatch { rust, rust_location, rust_word, c, c_location, c_word, .. } = mismatch;
    let sides = [
        (AnnotationKind::Primary, rust_location, rust_word, format!("Rust: {rust}")),
        (AnnotationKind::Context, c_location, c_word, format!("C: {c}")),
    ];
    let mut notes = Vec::new();
    for (kind, location, word, label) in sides {
        match location.as_ref().and_then(|location| excerpt(location, word)) {
            Some((snippet, span)) => {
                group = group.element(snippet.annotation(kind.span(span).label(label)))
            }
            None => notes.push(label),
        }
    }
    notes.extend(
        (mismatch.severity == Severity::Error).then(|| "this is undefined behaviour".into()),
    );
    let group = group.elements(notes.into_iter().map(|note| Level::NOTE.message(note)));
    Renderer::plain().render(&[group.element(Level::HELP.message(&*mismatch.fix))])
}

/// The line at `location`, and where `word` is in it. Without the word, the whole line is marked.
fn excerpt<'a>(
    location: &Location,
    word: &str,
) -> Option<(Snippet<'a, Annotation<'a>>, Range<usize>)> {
    let (text, index) = (std::fs::read(&location.file).ok()?, location.line.checked_sub(1)?);
    let line = String::from_utf8_lossy(&text).lines().nth(index as usize)?.to_owned();
    let span = find_word(&line, word).unwrap_or(line.len() - line.trim_start().len()..line.len());
    let here = std::env::current_dir().unwrap_or_default();
    let path = location.file.strip_prefix(here).unwrap_or(&location.file).display().to_string();
    Some((Snippet::source(line).line_start(location.line as usize).path(path), span))
}

fn find_word(line: &str, word: &str) -> Option<Range<usize>> {
    Some(regex::Regex::new(&format!(r"\b{}\b", regex::escape(word))).ok()?.find(line)?.range())
}

/// The API model places only whole declarations, so this moves on to the line that has `word`.
pub fn narrow(location: &mut Location, word: &str) {
    const LONGEST_DECLARATION: usize = 400;
    let text = std::fs::read(&location.file).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let code = pattern!(r"(?s)/\*.*?\*/|//[^\n]*")
        .replace_all(&text, |found: &regex::Captures| "\n".repeat(found[0].matches('\n').count()));
    let mut lines =
        code.lines().skip((location.line as usize).saturating_sub(1)).take(LONGEST_DECLARATION);
    let found = lines.position(|line| line.contains(word) && find_word(line, word).is_some());
    location.line += found.unwrap_or(0) as u32;
}
