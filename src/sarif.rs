//! SARIF 2.1.0, in the part of it that GitHub's code scanning reads.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::store;

pub fn write(path: &Path, rules: Vec<Value>, results: Vec<Value>) -> Result<()> {
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "results": results,
        }],
    });
    store::write_atomically(&std::path::absolute(path)?, format!("{log:#}\n").as_bytes())
}

pub fn rule(id: &str, description: &str, help: &str) -> Value {
    json!({
        "id": id,
        "shortDescription": message(&id.replace(['-', '_'], " ")),
        "fullDescription": message(description),
        "help": message(help),
    })
}

/// Brackets would be read as a link.
pub fn message(text: &str) -> Value {
    json!({ "text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") })
}

/// `file` is from the top of the repository.
pub fn location(file: &Path, line: u32, function: &str) -> Value {
    let escape = |&byte: &u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    let uri: String = file.as_os_str().as_encoded_bytes().iter().map(escape).collect();
    json!({
        "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line.max(1) } },
        "message": message(if function.is_empty() { "the library" } else { function }),
    })
}
