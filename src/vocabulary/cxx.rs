//! The forms of a C++ name. A C name passes through each unchanged.
//!
//! An overloaded function is named with its parameters, as in `image::Reader::open(int) const`.

use crate::pattern::pattern;

const OPERATOR: &str = "operator";

/// Where the name's own part begins, and where its parameters do.
fn bounds(name: &str) -> (usize, usize) {
    let (mut start, mut depth) = (0, 0usize);
    for (at, byte) in name.bytes().enumerate() {
        if at == start && pattern!(r"^operator\b").is_match(&name[at..]) {
            let symbol =
                at + OPERATOR.len() + if name[at..].starts_with("operator()") { 2 } else { 0 };
            return (start, name[symbol..].find('(').map_or(name.len(), |it| symbol + it));
        }
        match byte {
            b'<' => depth += 1,
            b'>' => depth = depth.saturating_sub(1),
            b'(' if depth == 0 => return (start, at),
            b':' if depth == 0 => start = at + 1,
            _ => {}
        }
    }
    (start, name.len())
}

/// The name that all its overloads share.
pub fn overload_set(name: &str) -> &str {
    &name[..bounds(name).1]
}

/// The name without its scopes, template arguments and parameters.
pub fn own_name(name: &str) -> &str {
    let (start, end) = bounds(name);
    let own = &name[start..end];
    if own.starts_with(OPERATOR) { own } else { own.split('<').next().unwrap_or(own) }
}

/// The namespace or class that it is in, or nothing.
pub fn scope(name: &str) -> &str {
    name[..bounds(name).0].trim_end_matches(':')
}

/// Whether `given` is this function's name, or that of all its overloads.
pub fn is_called(function: &str, given: &str) -> bool {
    function == given || overload_set(function) == given
}

/// The name as a C identifier. What that cannot hold is told apart by a hash.
pub fn identifier(name: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || it == '_';
    if !name.contains([':', '(', '<', ' ']) && !pattern!(r"^operator\W").is_match(name) {
        return name.replace(|it| !is_plain(it), "_");
    }
    let stem = overload_set(name).replace('~', "delete_");
    let stem = pattern!(r"[^A-Za-z0-9_]+").replace_all(&stem, "_");
    let stem = stem.trim_matches('_');
    match name.chars().all(|it| is_plain(it) || ":~".contains(it)) {
        true => stem.to_owned(),
        false => format!("{stem}_{:05x}", crate::shared::input::step_id(name) >> 12),
    }
}

/// A demangled name without its result, template arguments and parameters.
pub fn shortened(demangled: &str) -> String {
    let text = pattern!(r"\(anonymous namespace\)::|\[abi:\w+\]").replace_all(demangled, "");
    let (mut short, mut depth, mut rest) = (String::new(), 0usize, &*text);
    let is_in_lambda = |short: &str| short.ends_with(['\'', '}']) || short.contains("{lambda");
    while let Some(next) = rest.chars().next() {
        let operator = pattern!(r"^operator(\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?| [\w ]+|\W)");
        let is_at_word = short.is_empty() || short.ends_with(':') || depth > 0;
        let found = (next == 'o' && is_at_word).then(|| operator.find(rest)).flatten();
        let piece = found.map_or(&rest[..next.len_utf8()], |it| it.as_str());
        rest = &rest[piece.len()..];
        match piece {
            "<" | "(" => depth += 1,
            ">" | ")" => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            " " if pattern!(r"^(const\b|[&<])").is_match(rest) => {
                rest = rest.trim_start_matches("const").trim_start_matches('&');
            }
            // All before was the result's type.
            " " if !is_in_lambda(&short) => short.clear(),
            _ => short += piece,
        }
    }
    short
}

/// The word in the source that a symbol is named by: `open` for `_ZN5image6Reader4openEi`.
pub fn word_of(symbol: &str) -> &str {
    let Some(rest) = symbol.strip_prefix("_Z") else { return symbol };
    let is_nested = rest.starts_with('N');
    let (mut rest, mut word) = (rest.trim_start_matches(['N', 'K', 'R', 'O', 'L']), symbol);
    while let Some(digits) = pattern!(r"^\d+").find(rest) {
        let length = digits.as_str().parse().unwrap_or(usize::MAX);
        let Some(parts) = rest[digits.end()..].split_at_checked(length) else { break };
        (word, rest) = (parts.0, if is_nested { parts.1 } else { "" });
    }
    word
}

/// Whether the symbol is one of the C++ standard library's.
pub fn is_standard(symbol: &str) -> bool {
    symbol.starts_with("_Z")
        && pattern!(r"^_Z(T[VIST]|Z)?N?[KRO]*(S[tabsiod]|9__gnu_cxx|10__cxxabiv1)|^_Z(n[wa]|d[la])")
            .is_match(symbol)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_comes_apart_whatever_its_brackets_hold() {
        for (name, parts) in [
            ("parse", ["parse", "", "parse"]),
            ("a::Ring<a::B>::push(const a::B &)", ["a::Ring<a::B>::push", "a::Ring<a::B>", "push"]),
            ("a::B::operator<(int) const", ["a::B::operator<", "a::B", "operator<"]),
            ("a::B::operator()(int)", ["a::B::operator()", "a::B", "operator()"]),
            ("a::B::operator a::C &", ["a::B::operator a::C &", "a::B", "operator a::C &"]),
            ("a::sum<int>", ["a::sum<int>", "a", "sum"]),
        ] {
            assert_eq!([overload_set(name), scope(name), own_name(name)], parts);
        }
    }

    #[test]
    fn identifiers_keep_overloads_and_operators_apart() {
        assert_eq!([identifier("a::B::~B"), identifier("a$b")], ["a_B_delete_B", "a_b"]);
        assert_ne!(identifier("a::f(B *)"), identifier("a::f(B &)"));
        assert_ne!(identifier("operator=="), identifier("operator!="));
    }

    #[test]
    fn a_demangled_name_keeps_only_its_scopes() {
        for (demangled, short) in [
            ("parse", "parse"),
            ("a::B<std::pair<int, a::C>>::get[abi:cxx11](int) const", "a::B::get"),
            ("bool a::(anonymous namespace)::read<char const*>(char const*&)", "a::read"),
            ("void construct<int>(int)", "construct"),
            ("a::B::operator<<(int)", "a::B::operator<<"),
            ("a::B::operator bool() const", "a::B::operator bool"),
            ("a::f(int) const::$_0::operator()(int) const", "a::f::$_0::operator()"),
        ] {
            assert_eq!(shortened(demangled), short);
        }
    }

    #[test]
    fn a_symbol_has_its_last_word() {
        let symbols = ["open", "_Z4openi", "_ZNK5image6Reader4openEi", "_ZN5image6ReaderC1Ev"];
        assert_eq!(symbols.map(word_of), ["open", "open", "open", "Reader"]);
    }
}
