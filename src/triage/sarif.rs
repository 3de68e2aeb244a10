//! Findings in SARIF 2.1.0, which code-scanning services read.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Finding, Frame, Grade};

/// Leaves out what is fixed, and misuse, which says nothing about the library.
pub fn render(findings: &[Finding]) -> Value {
    let shown = || findings.iter().filter(|it| !it.is_fixed && it.grade != Grade::Misuse);
    let kinds: BTreeSet<&str> = shown().map(|it| it.kind.as_str()).collect();
    let rule =
        |kind: &&str| json!({ "id": kind, "shortDescription": { "text": kind.replace('-', " ") } });
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": env!("CARGO_PKG_NAME"),
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.iter().map(rule).collect::<Vec<_>>(),
            } },
            "results": shown().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let level = match finding.grade {
        Grade::Confirmed => "error",
        Grade::Resource => "warning",
        Grade::Unconfirmed | Grade::Misuse => "note",
    };
    let message = format!("{} ({}). {}", finding.summary, finding.grade.name(), finding.reason);
    let frames: Vec<Value> =
        finding.stack.iter().map(|it| json!({ "location": location(it) })).collect();
    let suppression = |reason| json!({ "kind": "external", "justification": reason });
    json!({
        "ruleId": finding.kind,
        "level": level,
        // Brackets would be read as a link.
        "message": { "text": message.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") },
        "locations": finding.stack.iter().take(1).map(location).collect::<Vec<_>>(),
        "stacks": [{ "frames": frames }],
        "partialFingerprints": { "intelligenFinding/v1": finding.id },
        "suppressions": finding.accepted.iter().map(suppression).collect::<Vec<_>>(),
        "properties": { "grade": finding.grade, "reach": finding.reach, "severity": finding.severity },
    })
}

fn location(frame: &Frame) -> Value {
    let escape = |&byte: &u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    let path: String = frame.file.as_os_str().as_encoded_bytes().iter().map(escape).collect();
    let uri = if frame.file.is_absolute() { format!("file://{path}") } else { path };
    json!({
        "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": frame.line.max(1) } },
        "logicalLocations": [{ "name": frame.function, "kind": "function" }],
    })
}
