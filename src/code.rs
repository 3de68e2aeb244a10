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

/// `stem`, or else the first of it with 2, 3 and so on that is free.
pub fn free_name(stem: &str, separator: &str, is_free: impl FnMut(&String) -> bool) -> String {
    let numbered =
        (2..).map(|count| format!("{}{separator}{count}", stem.trim_end_matches(separator)));
    std::iter::once(stem.to_owned()).chain(numbered).find(is_free).unwrap_or_default()
}

/// The keywords of C and C++ that the name of a type or a member could suggest.
pub const KEYWORDS: &str = "and auto bool break case catch char class const continue default delete do double else \
    enum export extern false float for friend goto if inline int long namespace new not operator or private public \
    register restrict return short signed sizeof static struct switch template this throw true try typedef union \
    unsigned using void volatile while xor";
