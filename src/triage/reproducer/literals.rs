//! Values as C text. Whatever the bytes, a string stays a string and a comment a comment.

use crate::api::{Api, Kind, Type};
use crate::project::Term;

const LINE_BYTES: usize = 80;
/// How much data a sketch shows.
const BYTES_SHOWN: usize = 160;

/// Cut short in a sketch, and else folded over lines.
pub fn string(bytes: &[u8], is_sketch: bool) -> String {
    let shown = &bytes[..bytes.len().min(if is_sketch { BYTES_SHOWN } else { usize::MAX })];
    let mut text = String::from('"');
    let mut line_start = 0;
    for (index, &byte) in shown.iter().enumerate() {
        if !is_sketch && text.len() - line_start > LINE_BYTES {
            text += "\"\n        \"";
            line_start = text.len();
        }
        match byte {
            b'"' | b'\\' => text.extend(['\\', char::from(byte)]),
            // Two question marks could start a trigraph.
            b'?' if text.ends_with('?') => text += "\\?",
            b'\n' => text += "\\n",
            b'\t' => text += "\\t",
            b' '..=b'~' => text.push(char::from(byte)),
            // A hexadecimal escape would swallow the digits after it; an octal one ends after three.
            _ if shown.get(index + 1).is_some_and(u8::is_ascii_digit) => {
                text += &format!("\\{byte:03o}")
            }
            _ => text += &format!("\\{byte:o}"),
        }
    }
    text + if shown.len() < bytes.len() { "\"..." } else { "\"" }
}

/// Bytes that stand some times in a row.
pub struct Run<'a> {
    pub start: usize,
    pub bytes: &'a [u8],
    pub times: usize,
}

/// All of `bytes` as runs, if they hold a long repetition, as deep nesting does.
pub fn runs(bytes: &[u8]) -> Vec<Run<'_>> {
    const LONGEST_PERIOD: usize = 16;
    const LEAST_TIMES: usize = 200;
    let (mut runs, mut plain_start, mut at) = (Vec::new(), 0, 0);
    let once = |start: usize, end| {
        (start < end).then(|| Run { start, bytes: &bytes[start..end], times: 1 })
    };
    while at < bytes.len() {
        let run = |period: usize| {
            let unit = bytes.get(at..at + period)?;
            let times = bytes[at..].chunks(period).take_while(|it| *it == unit).count();
            (times >= LEAST_TIMES).then_some(Run { start: at, bytes: unit, times })
        };
        match (1..=LONGEST_PERIOD).find_map(run) {
            Some(run) => {
                runs.extend(once(plain_start, at));
                at += run.bytes.len() * run.times;
                plain_start = at;
                runs.push(run);
            }
            None => at += 1,
        }
    }
    runs.extend(once(plain_start, at).filter(|_| plain_start > 0));
    runs
}

/// An initializer for the members at these paths.
pub fn designated(members: &[(String, String)], is_sketch: bool) -> String {
    let members = Vec::from_iter(members.iter().map(|(path, value)| format!("{path} = {value}")));
    match members.join(", ") {
        line if is_sketch || line.len() <= LINE_BYTES => format!("{{{line}}}"),
        _ => format!("{{\n        {},\n    }}", members.join(",\n        ")),
    }
}

pub fn comment(text: &str) -> String {
    format!("// {}\n", text.replace(char::is_control, " ").trim_end_matches(['\\', ' ', '/']))
}

/// `word` as an argument of this type, or of none that the header states.
pub fn number(word: u64, ty: Option<&Type>, term: Option<&Term>, api: &Api) -> String {
    if let Some(names) = term.and_then(|it| by_name(word as i64, it)) {
        return names;
    }
    let Some(ty) = ty else { return format!("{}L", signed(word)) };
    match &ty.kind {
        Kind::Pointer(_) if word == 0 => "NULL".to_owned(),
        Kind::Pointer(_) => format!("({}){word:#x}", ty.spelling),
        Kind::Float => float(f64::from_bits(word)),
        Kind::Enum(name) => {
            let mut variants = api.enums.get(name).into_iter().flat_map(|it| &it.variants);
            variants
                .find(|(_, value)| *value == word as i64)
                .map_or_else(|| signed(word), |(name, _)| name.clone())
        }
        _ if ty.is_signed() => signed(word),
        _ if word > i32::MAX as u64 => format!("{word:#x}"),
        _ => word.to_string(),
    }
}

fn by_name(value: i64, Term { constants, is_flags, .. }: &Term) -> Option<String> {
    let exact = constants.iter().find(|it| it.1 == value).map(|it| it.0.clone());
    let parts =
        constants.iter().filter(|(_, bits)| *is_flags && *bits != 0 && value & bits == *bits);
    let is_whole = value != 0 && parts.clone().fold(0, |all, it| all | it.1) == value;
    exact.or(is_whole.then(|| Vec::from_iter(parts.map(|it| it.0.as_str())).join(" | ")))
}

fn signed(word: u64) -> String {
    match word as i64 {
        // Its magnitude fits no signed type.
        i64::MIN => format!("{word:#x}"),
        value => value.to_string(),
    }
}

fn float(value: f64) -> String {
    match value {
        f64::INFINITY => "(1.0 / 0.0)".to_owned(),
        f64::NEG_INFINITY => "(-1.0 / 0.0)".to_owned(),
        _ if value.is_nan() => "(0.0 / 0.0)".to_owned(),
        _ => format!("{value:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Command;

    #[test]
    fn clang_reads_back_any_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        let awkward = b"\0\x01\xff01789af?/\\\"\n*=";
        let bytes: Vec<u8> =
            (0..=255).chain((0..4000).map(|_| awkward[random.usize(..awkward.len())])).collect();
        let dir = tempfile::tempdir().unwrap();
        let source = format!(
            "#include <stdio.h>\n{}static const char data[] = {};\n\
             int main(void) {{ fwrite(data, 1, sizeof data - 1, stdout); }}",
            comment(&String::from_utf8_lossy(&bytes)),
            string(&bytes, false)
        );
        std::fs::write(dir.path().join("a.c"), source).unwrap();
        let clang = crate::toolchain::Toolchain::find().unwrap().clang;
        Command::new(clang).args(["-trigraphs", "a.c"]).dir(dir.path()).read().unwrap();
        assert_eq!(Command::new(dir.path().join("a.out")).output().unwrap().stdout, bytes);
    }
}
