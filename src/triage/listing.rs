//! Findings as text for the terminal.

use super::judge::NO_PROPERTY;
use super::{Finding, Grade};
use crate::console;

/// A table with a line for each finding. Misuse is our own fault, so it is only counted unless it is asked for.
pub fn listing(findings: &[Finding], with_misuse: bool) -> String {
    let (shown, hidden): (Vec<_>, Vec<_>) =
        findings.iter().partition(|it| with_misuse || it.grade != Grade::Misuse);
    let width = shown.iter().map(|it| it.status().len()).max().unwrap_or_default();
    let line = |it: &&Finding| {
        let (status, severity) = (it.status(), it.severity.name());
        let reach = it.reach.map_or("", |it| it.name());
        format!("{}  {status:width$}  {reach:5}  {severity:5}  {}\n", it.id, it.summary)
    };
    let mut text: String = shown.iter().map(line).collect();
    if shown.is_empty() {
        text += "No findings.\n";
    }
    if let count @ 1.. = hidden.iter().filter(|it| !it.is_fixed && it.rule != NO_PROPERTY).count() {
        text += &format!(
            "The harnesses misused the library in {}; `cargo intelligen findings --misuse` has the list.\n",
            console::count(count, "way")
        );
    }
    text
}

/// All about one finding, with this report of it.
pub fn details(finding: &Finding, report: &str) -> String {
    let mut text =
        format!("{}\n{}\n", listing(std::slice::from_ref(finding), true), finding.reason);
    if let Some(reason) = &finding.accepted {
        text += &format!("Accepted: {reason}\n");
    }
    if let Some(reason) = &finding.marked_real {
        text += &format!("Marked as real: {reason}\n");
    }
    text += "\nCalls:\n";
    text.extend(finding.calls.iter().map(|line| format!("    {line}\n")));
    text += &format!("\n{}\n\nInput:      {}\n", report.trim_end(), finding.input.display());
    if let Some(reproducer) = &finding.reproducer {
        text += &format!("Reproducer: {}\n", reproducer.display());
    }
    text
}
