//! The layout of the C and Rust that we write.

/// The spelling of a C type, such that a name can follow it.
pub fn specifier(spelling: &str) -> String {
    match spelling {
        spelling if spelling.contains(['(', '[']) => format!("__typeof__({spelling}) "),
        spelling if spelling.ends_with(['*', '&']) => spelling.into(),
        spelling => format!("{spelling} "),
    }
}

/// Indents each line by the braces open before it, which is all the layout that our code needs without rustfmt.
pub fn indented(code: &str) -> String {
    let (mut depth, mut text) = (0usize, String::new());
    for line in code.lines() {
        let is_code = !line.starts_with("//");
        depth = depth.saturating_sub(usize::from(is_code && line.starts_with(['}', ']'])));
        let margin = "    ".repeat(if line.is_empty() { 0 } else { depth });
        text += &format!("{margin}{line}\n");
        depth += usize::from(is_code && line.ends_with(['{', '[']));
    }
    text
}
