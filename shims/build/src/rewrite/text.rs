//! Splits a line of IR into its parts, minding quotes and brackets.

/// The bytes of `text` that are outside quotes, each with its offset and the depth of brackets
/// around it. A bracket counts as outside the group that it opens or closes.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, u8, usize)> + '_ {
    let (mut quoted, mut depth) = (false, 0usize);
    text.bytes().enumerate().filter_map(move |(at, byte)| {
        match byte {
            b'"' => quoted = !quoted,
            _ if quoted => return None,
            b'(' | b'[' | b'{' | b'<' => {
                depth += 1;
                return Some((at, byte, depth - 1));
            }
            b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((at, byte, depth))
    })
}

fn split(text: &str, separator: u8) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let ends = unquoted(text).filter(|&(_, byte, depth)| byte == separator && depth == 0);
    for end in ends.map(|(at, ..)| at).chain([text.len()]) {
        parts.push(text[start..end].trim());
        start = end + 1;
    }
    parts.retain(|part| !part.is_empty());
    parts
}

pub fn items(text: &str) -> Vec<&str> {
    split(text, b',')
}

/// A bracketed group, such as a struct type, is one word.
pub fn words(text: &str) -> Vec<&str> {
    split(text, b' ')
}

/// Splits `@f(a, b)` into `@f` and `a, b`.
pub fn last_group(word: &str) -> Option<(&str, &str)> {
    let word = word.strip_suffix(')')?;
    let (open, ..) =
        unquoted(word).filter(|&(_, byte, depth)| byte == b'(' && depth == 0).last()?;
    Some((&word[..open], &word[open + 1..]))
}

pub fn enclosed<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// Every `%name` in `text`, with its offset.
pub fn locals(text: &str) -> impl Iterator<Item = (usize, &str)> {
    unquoted(text).filter(|&(_, byte, _)| byte == b'%').map(move |(at, ..)| {
        let rest = &text[at + 1..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map(|end| end + 2),
            None => rest.bytes().position(|b| !b.is_ascii_alphanumeric() && !b"-$._".contains(&b)),
        };
        (at, &text[at..at + 1 + length.unwrap_or(rest.len())])
    })
}

/// The linker's name for `@name`, with IR's escapes left in.
pub fn symbol(global: &str) -> &str {
    global.trim_start_matches('@').trim_matches('"').trim_start_matches("\\01")
}

/// The bytes of a `c"..."` constant.
pub fn string(constant: &str) -> Option<Vec<u8>> {
    unescaped(enclosed(constant, "c\"", "\"")?)
}

/// LLVM writes `\\` and `\XX`.
pub fn unescaped(text: &str) -> Option<Vec<u8>> {
    let mut rest = text.bytes();
    let mut bytes = Vec::new();
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    while let Some(byte) = rest.next() {
        bytes.push(match byte {
            b'\\' => match rest.next()? {
                b'\\' => b'\\',
                high => digit(high)? * 16 + digit(rest.next()?)?,
            },
            plain => plain,
        });
    }
    Some(bytes)
}

/// An integer constant, sign-extended.
pub fn integer(value: &str) -> Option<u64> {
    value.parse::<i64>().ok().map(|value| value as u64)
}
