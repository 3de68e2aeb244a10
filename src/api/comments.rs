//! Finds the comment that goes with a declaration, whether it is a doc comment or not.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// Strings are matched only so that what looks like a comment inside one is passed over.
static STRING_OR_COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)"(?:\\.|[^"\\\n])*"|/\*.*?\*/|//[^\n]*(?:\n[ \t]*//[^\n]*)*"#)
        .expect("a valid pattern")
});

/// A header in whatever encoding, and where its comments are.
pub struct Comments {
    text: Vec<u8>,
    spans: Vec<Range<usize>>,
}

impl Comments {
    pub fn of(text: Vec<u8>) -> Self {
        let mut comments = Self { text, spans: Vec::new() };
        let mut spans: Vec<Range<usize>> = Vec::new();
        for found in STRING_OR_COMMENT.find_iter(&comments.text) {
            let (span, bytes) = (found.range(), found.as_bytes());
            if bytes[0] == b'"' {
                continue;
            }
            // A remark at the end of a line does not run on into the next declaration's comment.
            let line_end = bytes.iter().position(|&byte| byte == b'\n').map(|at| span.start + at);
            match (line_end, spans.last_mut()) {
                (Some(end), _) if bytes[1] == b'/' && comments.follows_code(&span) => {
                    spans.extend([span.start..end, end + 1..span.end]);
                }
                (_, Some(last)) if comments.are_one(last, &span) => last.end = span.end,
                _ => spans.push(span),
            }
        }
        comments.spans = spans;
        comments
    }

    /// The comments above, inside and after the declaration at `extent`.
    pub fn about(&self, extent: Range<usize>) -> String {
        let texts = self.spans_about(extent).map(|span| without_marks(&self.text[span.clone()]));
        texts.collect::<Vec<_>>().join("\n").trim().to_owned()
    }

    pub fn spans(&self) -> &[Range<usize>] {
        &self.spans
    }

    /// Where the comments of [`Self::about`] are.
    pub fn spans_about(&self, extent: Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let rest = self.text.get(extent.end..).unwrap_or_default();
        // Only attributes may come before the semicolon; a definition or a macro may have none.
        let stop = rest.iter().position(|byte| b";\n/".contains(byte));
        let to_semicolon = stop.filter(|&at| rest[at] == b';');
        let end = extent.end + to_semicolon.map_or(0, |at| at + 1);
        let first_inside = self.spans.partition_point(|span| span.start < extent.start);
        let first_after = self.spans.partition_point(|span| span.start < end);
        let above = self.spans[..first_inside].last().filter(|span| {
            // An export macro may stand between, but no other declaration.
            let gap = self.text.get(span.end..extent.start).unwrap_or_default();
            !gap.iter().any(|byte| b";}#".contains(byte))
                && lines(gap) <= 3
                && !self.looks_back(span)
        });
        let after = self.spans.get(first_after).filter(|span| {
            self.text[end..span.start].trim_ascii().is_empty() && self.looks_back(span)
        });
        above.into_iter().chain(&self.spans[first_inside..first_after]).chain(after)
    }

    fn follows_code(&self, span: &Range<usize>) -> bool {
        let line = self.text[..span.start].rsplit(|&byte| byte == b'\n').next();
        !line.unwrap_or_default().trim_ascii().is_empty()
    }

    fn are_one(&self, first: &Range<usize>, second: &Range<usize>) -> bool {
        let gap = &self.text[first.end..second.start];
        gap.trim_ascii().is_empty() && lines(gap) <= 1 && !self.follows_code(first)
    }

    /// Whether a comment is about what precedes it: it is on that line, or hangs under it.
    fn looks_back(&self, span: &Range<usize>) -> bool {
        let (before, after) = (&self.text[..span.start], &self.text[span.end..]);
        let code = before.trim_ascii_end();
        let space_after = &after[..after.len() - after.trim_ascii_start().len()];
        let hangs = code.ends_with(b";") && lines(&before[code.len()..]) == 1;
        self.follows_code(span) || (hangs && (lines(space_after) > 1 || space_after == after))
    }
}

fn lines(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count()
}

fn without_marks(comment: &[u8]) -> String {
    let text = String::from_utf8_lossy(comment);
    text.lines().map(line_without_marks).collect::<Vec<_>>().join("\n").trim().to_owned()
}

pub fn line_without_marks(line: &str) -> &str {
    let line = line.trim();
    let line = line.strip_suffix("*/").map_or(line, |rest| rest.trim_end_matches('*'));
    let opened = line.strip_prefix("/*").or_else(|| line.strip_prefix("//"));
    let line = opened.map_or(line, |rest| rest.trim_start_matches(['/', '*', '!', '<']));
    line.trim_start_matches('*').trim()
}
