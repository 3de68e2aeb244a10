//! Findings as SARIF.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Finding, Frame, Grade};
use crate::capture::Library;
use crate::repository::Repository;
use crate::sarif::{self, location, message, rule};

/// Leaves out misuse, what is fixed, and what is accepted, since GitHub ignores SARIF's suppressions.
pub fn write(path: &Path, findings: &[Finding], library: &Library) -> Result<()> {
    let shown = || findings.iter().filter(|it| it.is_open() && it.grade != Grade::Misuse);
    let kinds: BTreeSet<&str> = shown().map(|it| it.kind.as_str()).collect();
    let sources = Sources { library, top: &Repository::around(library.home()).top };
    let help = "`cargo intelligen repro ID` shows a finding's calls, its report and a program that reproduces it.";
    let rules = kinds.into_iter().map(|it| {
        rule(it, &format!("Fuzzing the library ended in: {}.", it.replace('-', " ")), help)
    });
    sarif::write(path, rules.collect(), shown().map(|it| result(it, &sources)).collect())
}

fn result(finding: &Finding, sources: &Sources) -> Value {
    let level = match finding.grade {
        Grade::Confirmed => "error",
        Grade::Resource => "warning",
        Grade::Unconfirmed | Grade::Misuse => "note",
    };
    let Finding { id, summary, grade, reason, .. } = finding;
    let mut frames = Vec::from_iter(finding.stack.iter().filter_map(|it| sources.location(it)));
    // One result without a location makes GitHub refuse the whole file.
    if frames.is_empty() {
        frames.push(sources.declaration(finding.call.as_ref().unwrap_or(&finding.function)));
    }
    let flow = Vec::from_iter(frames.iter().rev().map(|it| json!({ "location": it })));
    json!({
        "ruleId": finding.kind,
        "level": level,
        "message": message(&format!("{summary} ({}, {id}). {reason}", grade.name())),
        "locations": [frames[0]],
        "codeFlows": [{ "threadFlows": [{ "locations": flow }] }],
        // GitHub reads no other key. Unlike a hash of the line, the id outlasts an edit.
        "partialFingerprints": { "primaryLocationLineHash": id },
        "properties": { "grade": grade, "reach": finding.reach, "severity": finding.severity },
    })
}

struct Sources<'a> {
    library: &'a Library,
    /// Where the paths start.
    top: &'a Path,
}

impl Sources<'_> {
    /// `None` for a frame outside the repository, to which nothing could link.
    fn location(&self, frame: &Frame) -> Option<Value> {
        // GitHub shows nothing in a file that is named through a symbolic link.
        let is_rust = frame.file.extension() == Some("rs".as_ref());
        let file = if is_rust { self.library.home() } else { &self.library.root }
            .join(&frame.file)
            .canonicalize()
            .ok();
        let file = file.filter(|it| it.is_file())?;
        Some(location(file.strip_prefix(self.top).ok()?, frame.line, &frame.function))
    }

    /// The line that declares `function`, or else the start of the library.
    fn declaration(&self, function: &str) -> Value {
        let files =
            || self.library.all_headers().chain(self.library.units.iter().map(|unit| &unit.source));
        let at = |file: &Path, line| {
            self.location(&Frame {
                function: function.into(),
                file: file.into(),
                line,
                is_merged: false,
            })
        };
        let declares = |line: &str| {
            let mut words = line.split(|it: char| !it.is_alphanumeric() && it != '_');
            line.contains('(') && words.any(|word| !word.is_empty() && word == function)
        };
        let declared = files().find_map(|file| {
            let text = crate::store::read_text(file).ok()?;
            at(file, text.lines().position(declares)? as u32 + 1)
        });
        // A crate's C may all lie among its dependencies.
        (declared.or_else(|| files().find_map(|file| at(file, 1))))
            .unwrap_or_else(|| location("Cargo.toml".as_ref(), 1, function))
    }
}
