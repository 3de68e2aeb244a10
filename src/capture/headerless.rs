//! Writes headers for a library that has none, from the definitions in its sources.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::record::Compilation;
use super::tree::{stem, text};
use super::{Language, scan};
use crate::pattern::{Pattern, compiled};

/// A directive, a comment, a literal, or any other single character.
static PIECE: Pattern = compiled!(
    r#"(?s)#(?:\\\r?\n|/\*.*?\*/|[^\n])*|/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|."#
);

/// One header in `dir` for each source that defines a public function.
pub fn write(members: &[Compilation], dir: &Path) -> Result<Vec<PathBuf>> {
    let mut headers: Vec<PathBuf> = Vec::new();
    for member in members.iter().filter(|member| member.unit.language == Language::C) {
        let Some(declarations) = declarations(&text(&member.unit.source)) else { continue };
        let mut name = format!("{}_api", stem(&member.unit.source));
        while headers.iter().any(|header| stem(header) == name) {
            name.push('_');
        }
        let header = dir.join(format!("{name}.h"));
        crate::store::write_atomically(&header, declarations.as_bytes())?;
        headers.push(header);
    }
    Ok(headers)
}

/// The directives, types and prototypes of a source; `None` if it has no public function.
fn declarations(source: &str) -> Option<String> {
    let mut header = String::new();
    // The current top-level item, and the part of it that is outside braces.
    let (mut item, mut outline) = (String::new(), String::new());
    let (mut depth, mut has_function) = (0usize, false);
    for piece in PIECE.find_iter(source).map(|found| found.as_str()) {
        if piece.starts_with('#') && outline.trim().is_empty() {
            header += &format!("{piece}\n");
            continue;
        }
        item += piece;
        match piece {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ if depth == 0 && piece.len() == 1 => outline += piece,
            _ => {}
        }
        let words: Vec<&str> = match piece {
            ";" | "}" if depth == 0 => scan::words(&outline).collect(),
            _ => continue,
        };
        let is_type = match words[..] {
            ["struct" | "union" | "enum", "__attribute__", ..] => true,
            ["struct" | "union" | "enum", ..] => words.len() <= 2 || words[2] == "__attribute__",
            _ => words.contains(&"typedef"),
        };
        let is_function = !is_type && !outline.contains('=') && outline.trim_end().ends_with(')');
        match piece {
            ";" if is_type => header += &format!("{}\n", item.trim()),
            "}" if !is_function => continue,
            "}" if !words.contains(&"static") && !words.contains(&"main") => {
                header += &format!("{};\n", outline.trim());
                has_function = true;
            }
            _ => {}
        }
        item.clear();
        outline.clear();
    }
    has_function.then_some(header)
}
