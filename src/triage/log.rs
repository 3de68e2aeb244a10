//! Reads the report of a sanitizer or of libFuzzer, as it is printed without symbols.

use std::ops::Range;

use super::symbols::CodeAddress;
use crate::pattern::pattern;

/// Words of a report's first line, and the kind that they mean. The first match counts.
const KINDS: [(&str, &str); 30] = [
    ("detected memory leaks", "memory-leak"),
    ("libFuzzer: timeout", "timeout"),
    ("libFuzzer: fuzz target exited", "exit"),
    ("libFuzzer: deadly signal", "abort"),
    ("libFuzzer: file size exceeded", "file-too-large"),
    ("Sanitizer: ABRT", "abort"),
    ("Sanitizer: ILL", "abort"),
    ("Sanitizer: TRAP", "abort"),
    ("Sanitizer: FPE", "division-by-zero"),
    ("out-of-memory", "out-of-memory"),
    ("out of memory", "out-of-memory"),
    ("requested allocation size", "out-of-memory"),
    ("parameters overflow", "out-of-memory"),
    ("attempting double-free", "double-free"),
    ("attempting free on address", "bad-free"),
    ("with insufficient space for an object", "insufficient-object-size"),
    ("signed integer overflow", "signed-integer-overflow"),
    ("runtime error: negation of", "signed-integer-overflow"),
    ("runtime error: division of", "signed-integer-overflow"),
    ("division by zero", "division-by-zero"),
    ("shift exponent", "invalid-shift"),
    ("left shift of", "invalid-shift"),
    ("offset to null pointer", "pointer-overflow"),
    ("null pointer", "null-pointer-use"),
    ("misaligned address", "misaligned-pointer-use"),
    ("out of bounds for type", "out-of-bounds-index"),
    ("outside the range of representable", "float-cast-overflow"),
    ("overflowed to", "pointer-overflow"),
    ("not a valid value for type", "invalid-value"),
    ("reached an unreachable program point", "assertion-failure"),
];

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub kind: String,
    /// It comes from a check of UndefinedBehaviorSanitizer.
    pub is_undefined: bool,
    /// The address accessed or freed, or that of the first leaked object.
    pub address: Option<u64>,
    pub is_write: bool,
    /// The heap block in or next to which `address` lies.
    pub region: Option<Range<u64>>,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug)]
pub enum Line {
    Text(String),
    Frame(CodeAddress),
}

impl Report {
    /// The first report in `log`.
    pub fn parse(log: &str) -> Option<Self> {
        let start = pattern!(
            r"==\d+== ?(ERROR: \w+|WARNING: MemorySanitizer): |(?m)^\S.*: runtime error: "
        )
        .find(log)?
        .start();
        let text = &log[start..];
        let second_leak = pattern!(r"(?m)^(Direct|Indirect) leak").find_iter(text).nth(1);
        let registers =
            pattern!(r"(?m)^(==\d+==)?Register values:").find(text).map(|it| it.start());
        let end = [second_leak.map(|it| it.start()), text.find("\nSUMMARY: "), registers];
        let text = &text[..end.into_iter().flatten().min().unwrap_or(text.len())];
        let headline = text.lines().next()?;
        let region = pattern!(r"-byte region \[0x(\w+),0x(\w+)\)").captures(text);
        let address = pattern!(r"(?:on (?:unknown )?address|double-free on|malloc\(\)-ed:) 0x(\w+)|(?m)^0x(\w+) \(\d+ bytes\)")
            .captures(text)
            .and_then(|found| number(found.get(1).or(found.get(2))?.as_str()));
        let kind = kind(headline);
        Some(Self {
            is_undefined: headline.contains(": runtime error: "),
            address: if kind == "null-pointer-use" { Some(0) } else { address },
            is_write: text.contains("WRITE of size") || text.contains("a WRITE memory access"),
            region: region.and_then(|found| Some(number(&found[1])?..number(&found[2])?)),
            lines: text.lines().filter_map(line).collect(),
            kind,
        })
    }
}

/// A report for each leak that is not merely lost with another.
pub fn direct_leaks(log: &str) -> Vec<String> {
    let Some(headline) = pattern!(r"==\d+== ?ERROR: LeakSanitizer: .*").find(log) else {
        return Vec::new();
    };
    let leaks = log[headline.end()..].split("\nDirect leak").skip(1);
    leaks.map(|leak| format!("{}\n\nDirect leak{leak}", headline.as_str())).collect()
}

fn kind(headline: &str) -> String {
    // A file's name must not decide the kind.
    let message = headline.find("runtime error: ").map_or(headline, |at| &headline[at..]);
    let known = KINDS.iter().find(|(words, _)| message.contains(words));
    if let Some((_, kind)) = known.filter(|_| !message.contains("ERROR: Property: ")) {
        return (*kind).to_owned();
    }
    match pattern!(r"(?:ERROR|WARNING): \w+: ([\w-]+)").captures(message) {
        Some(found) => found[1].to_lowercase(),
        None => "undefined-behavior".to_owned(),
    }
}

fn line(text: &str) -> Option<Line> {
    if !pattern!(r"^\s+#\d+ 0x").is_match(text) {
        return Some(Line::Text(text.to_owned()));
    }
    let found = pattern!(r"\((/.*)\+0x(\w+)\)").captures(text)?;
    Some(Line::Frame(CodeAddress { module: found[1].into(), offset: number(&found[2])? }))
}

fn number(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_log_panics_the_parser() {
        let log = "==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x5020a4 at pc 0x1\n\
            \x20   #0 0x55aa  (/é/fuzzer+0x1f)\n0x5020a4 is 0 bytes after 4-byte region [0x5020a0,0x5020a4)\n\
            é.c:3:9: runtime error: null pointer\nDirect leak\n0x10 (4 bytes)\nIndirect leak\n\
            ==7==Register values:\nSUMMARY: 0xfffffffffffffffff 0xé";
        let pieces: Vec<&str> = log.split_inclusive([' ', '\n', 'x', ',', '+']).collect();
        let (mut random, mut parsed) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            let mut damaged = pieces.clone();
            for _ in 0..random.usize(1..12) {
                let (at, other) = (random.usize(..damaged.len()), random.usize(..pieces.len()));
                match random.u8(..3) {
                    0 => _ = damaged.remove(at),
                    1 => damaged.insert(at, pieces[other]),
                    _ => damaged[at] = pieces[other],
                }
            }
            let Some(report) = Report::parse(&damaged.concat()) else { continue };
            assert!(!report.kind.is_empty() && !report.lines.is_empty());
            parsed += 1;
        }
        assert!((2500..5000).contains(&parsed), "{parsed}");
    }

    #[test]
    fn an_overflow_gives_its_address_direction_region_and_frames() {
        let log = "#12 NEW cov: 3\n==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x5020a4 at pc 0x1\n\
                   WRITE of size 1 at 0x5020a4 thread T0\n    #0 0x55aa  (/a (b)/fuzzer+0x1f) (BuildId: 00)\n\n\
                   0x5020a4 is located 0 bytes after 4-byte region [0x5020a0,0x5020a4)\nSUMMARY: more";
        let report = Report::parse(log).unwrap();
        assert_eq!((report.kind.as_str(), report.is_write), ("heap-buffer-overflow", true));
        assert_eq!((report.address, report.region), (Some(0x5020a4), Some(0x5020a0..0x5020a4)));
        let place = CodeAddress { module: "/a (b)/fuzzer".into(), offset: 0x1f };
        assert!(matches!(&report.lines[2], Line::Frame(frame) if *frame == place));
    }

    #[test]
    fn each_headline_has_its_kind() {
        for (headline, kind) in [
            ("==1== ERROR: libFuzzer: timeout after 3 seconds", "timeout"),
            ("==1== ERROR: libFuzzer: out-of-memory (malloc(4294967296))", "out-of-memory"),
            ("==1==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000008", "segv"),
            (
                "==1==ERROR: AddressSanitizer: attempting double-free on 0x50 in thread T0:",
                "double-free",
            ),
            (
                "shift.c:3:9: runtime error: index 9 out of bounds for type 'int[4]'",
                "out-of-bounds-index",
            ),
            (
                "a.c:3:9: runtime error: execution reached an unreachable program point",
                "assertion-failure",
            ),
            ("a.c:3:9: runtime error: something new", "undefined-behavior"),
        ] {
            assert_eq!(Report::parse(headline).unwrap().kind, kind);
        }
        assert!(Report::parse("Done 100 runs in 1 second(s)").is_none());
    }
}
