//! The library's source around a frame, read as text.

use std::path::Path;

use super::symbols::Frame;
use crate::pattern::pattern;
use crate::vocabulary::cxx::own_name;

/// The lines that open and close the function, told by their starting at the margin.
pub fn function_around(source: &[String], at: usize) -> (usize, usize) {
    let opens = |line: &String| {
        line.starts_with(|first: char| first == '{' || first == '_' || first.is_alphabetic())
            && !line.trim_end().ends_with(':')
    };
    let start = source[..=at].iter().rposition(opens).unwrap_or(0);
    if start == at && source[at].trim_end().ends_with('}') {
        return (at, at);
    }
    let length = source[at..].iter().position(|line| line.starts_with('}'));
    (start, length.map_or(source.len(), |length| at + length))
}

/// The same for a C++ function, which may be indented in its class.
pub fn method_around(source: &[String], at: usize, function: &str) -> Option<(usize, usize)> {
    let head = format!("{}(", own_name(function));
    let start = source[..=at].iter().rposition(|line| line.contains(&head))?;
    let close =
        format!("{}}}", &source[start][..source[start].len() - source[start].trim_start().len()]);
    let is_one_line = start == at && source[at].trim_end().ends_with('}');
    let length = source[at..].iter().position(|line| is_one_line || line.starts_with(&close))?;
    Some((start, at + length))
}

pub fn source_lines(frame: &Frame, root: &Path) -> Vec<String> {
    let text = crate::store::read_text(&root.join(&frame.file)).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

/// The text of the frame's line.
pub fn source_line(frame: &Frame, root: &Path) -> Option<String> {
    let at = (frame.line as usize).checked_sub(1).filter(|_| !frame.is_merged)?;
    let line = source_lines(frame, root).into_iter().nth(at)?;
    Some(line.trim().to_owned())
}

fn source_up_to(frame: &Frame, root: &Path) -> String {
    let mut lines = source_lines(frame, root);
    lines.truncate(frame.line as usize);
    lines.join("\n")
}

/// What the definition of the frame's function calls its parameters, which the header need not.
pub fn parameter_names(frame: &Frame, root: &Path) -> Vec<String> {
    let text = source_up_to(frame, root);
    let heads =
        pattern!(r"(\w+)\s*\(((?:[^()]|\([^()]*\))*)\)\s*(?:const\s*|noexcept\s*|override\s*)*\{")
            .captures_iter(&text);
    let Some(head) = heads.filter(|it| it[1] == *own_name(&frame.function)).last() else {
        return Vec::new();
    };
    let name = |declaration| {
        pattern!(r"\w+").find_iter(declaration).last().map_or("", |it| it.as_str()).to_owned()
    };
    pattern!(r"\([^()]*\)").replace_all(&head[2], "").split(',').map(name).collect()
}

/// Whether the frame's line has a word that its function has had before, as it does a parameter's or a local variable's name.
pub fn names_a_local(frame: &Frame, root: &Path) -> bool {
    let source = source_lines(frame, root);
    let Some(at) = (frame.line as usize).checked_sub(1).filter(|it| *it < source.len()) else {
        return false;
    };
    let earlier = source[function_around(&source, at).0..at].iter();
    let earlier = Vec::from_iter(earlier.filter(|it| !it.contains("assert")).cloned());
    let known = [earlier, parameter_names(frame, root)].concat().join(" ");
    let words = |text| pattern!(r"\b[a-z_]\w*").find_iter(text).map(|it| it.as_str());
    words(&source[at]).any(|word| words(&known).any(|it| it == word))
}

/// Whether the frame's function is defined to return `void *` or `char *`.
pub fn returns_bare_memory(frame: &Frame, root: &Path) -> bool {
    let text = source_up_to(frame, root);
    let mut heads =
        pattern!(r"\b(?:void|char)\s*\*\s*(?:/\*.*\*/\s*)?(\w+)\s*\(").captures_iter(&text);
    heads.any(|it| it[1] == frame.function)
}
