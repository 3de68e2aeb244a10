//! Findings as text for the terminal.

use super::Finding;

/// A table with a line for each finding.
pub fn listing(findings: &[Finding]) -> String {
    if findings.is_empty() {
        return "No findings.".to_owned();
    }
    let width = findings.iter().map(|it| it.status().len()).max().unwrap_or_default();
    let line = |it: &Finding| format!("{}  {:width$}  {}\n", it.id, it.status(), it.summary);
    findings.iter().map(line).collect()
}

/// All about one finding, with this report of it.
pub fn details(finding: &Finding, report: &str) -> String {
    let mut text = format!("{}\n{}\n", listing(std::slice::from_ref(finding)), finding.reason);
    if let Some(reason) = &finding.accepted {
        text += &format!("Accepted: {reason}\n");
    }
    text += "\nCalls:\n";
    text.extend(finding.calls.iter().map(|line| format!("    {line}\n")));
    text += &format!("\n{}\n\nInput:      {}\n", report.trim_end(), finding.input.display());
    if let Some(reproducer) = &finding.reproducer {
        text += &format!("Reproducer: {}\n", reproducer.display());
    }
    text
}
