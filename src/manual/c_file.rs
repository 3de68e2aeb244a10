//! Finds functions in the text of a header or a source file, and the comments that go with them.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use super::sentences::{self, Line, Sentence, words_of};
use super::vocabulary::Vocabulary;
use crate::api::Function;
use crate::api::comments::{Comments, line_without_marks};
use crate::capture::Library;
use crate::claims::Subject;
use crate::pattern::pattern;
use crate::vocabulary::cxx::own_name;

pub struct CFile {
    pub shown: Rc<str>,
    pub text: String,
    /// `text` with spaces for its comments.
    pub code: String,
    pub comments: Comments,
    line_starts: Vec<usize>,
}

/// A declaration, or the head of a definition.
pub struct Site {
    pub extent: Range<usize>,
    name: usize,
    parameters: Vec<Range<usize>>,
}

impl CFile {
    pub fn read(path: &Path, library: &Library) -> Self {
        let (text, shown) = super::load(path, library);
        let comments = Comments::of(text.clone().into_bytes());
        let mut code = text.clone().into_bytes();
        for span in comments.spans() {
            code[span.clone()].iter_mut().filter(|it| **it != b'\n').for_each(|it| *it = b' ');
        }
        let line_starts =
            [0].into_iter().chain(text.match_indices('\n').map(|it| it.0 + 1)).collect();
        let code = String::from_utf8_lossy(&code).into_owned();
        Self { shown: shown.into(), text, code, comments, line_starts }
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    pub fn start_of(&self, line: usize) -> usize {
        self.line_starts.get(line.saturating_sub(1)).copied().unwrap_or(self.code.len())
    }

    pub fn declaration(&self, function: &Function) -> Option<Site> {
        let line = function.location.line as usize;
        let start = self.start_of(line);
        let words = pattern!(r"\w+").find_iter(&self.code[start..self.start_of(line + 1)]);
        // A macro may have added a prefix or a suffix to the name.
        let names = words.filter(|word| own_name(&function.name).contains(word.as_str()));
        let name = names.max_by_key(|word| word.len())?;
        self.site(start + name.start()..start + name.end())
    }

    /// Whether the second is declared on the line after the first, with no comment between them.
    pub fn are_adjacent(&self, first: &Function, second: &Function) -> bool {
        let sites = self.declaration(first).zip(self.declaration(second));
        let gap = sites.and_then(|(one, other)| self.text.get(one.extent.end..other.extent.start));
        gap.is_some_and(|it| pattern!(r"^[^;/\n]*;[ \t]*\r?\n[ \t]*$").is_match(it))
    }

    pub fn definitions<'a>(
        &self,
        words: &Vocabulary<'a>,
    ) -> impl Iterator<Item = (&'a Function, Site)> {
        self.code.match_indices('(').filter_map(|(bracket, _)| {
            let before = self.code[..bracket].trim_end();
            let before = before.strip_suffix(')').unwrap_or(before);
            let start = before.trim_end_matches(|it: char| it.is_alphanumeric() || it == '_').len();
            let function = words.function(&before[start..])?;
            let site = self.site(start..before.len())?;
            // An old-style definition declares its parameters before the brace.
            let has_body =
                pattern!(r"^\s*(\w[^;{}()=]*;\s*)*\{").is_match(&self.code[site.extent.end..]);
            let is_static = words_of(&self.code[site.extent.start..start]).any(|it| it == "static");
            (has_body && !is_static).then_some((function, site))
        })
    }

    fn site(&self, name: Range<usize>) -> Option<Site> {
        let opening = pattern!(r"^\)?\s*(\w+\s*\(\s*)?\(").find(&self.code[name.end..])?;
        let parameters = parameter_spans(&self.code, name.end + opening.end())?;
        let mut line = self.line_of(name.start);
        // The result type may have lines of its own.
        let is_type = pattern!(r"^[ \t]*\w[\w \t*()]*\r?\n$");
        while line > 1 && is_type.is_match(&self.code[self.start_of(line - 1)..self.start_of(line)])
        {
            line -= 1;
        }
        let lead = self.code[self.start_of(line)..name.start].rsplit([';', '}']).next()?;
        let extent = name.start - lead.trim_start().len()..parameters.last()?.end + 1;
        Some(Site { extent, name: name.start, parameters })
    }

    /// The code between the first braces after `offset`.
    pub fn braced(&self, offset: usize) -> Option<Range<usize>> {
        let start = offset + self.code[offset..].find('{')?;
        let mut depth = 0;
        let length = self.code[start..].bytes().position(|byte| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            depth == 0
        })?;
        Some(start..start + length)
    }

    pub fn lines(&self, comment: &Range<usize>) -> Vec<Line> {
        let texts = self.text[comment.clone()].lines().map(|it| line_without_marks(it).to_owned());
        (self.line_of(comment.start)..).zip(texts).collect()
    }

    pub fn sentences(&self, site: &Site, function: &Function, words: &Vocabulary) -> Vec<Sentence> {
        let names = parameter_names(&self.code, &site.parameters, function);
        let mut found = Vec::new();
        for comment in self.comments.spans_about(site.extent.clone()) {
            let lines = self.lines(comment);
            let title = lines.iter().find_map(|line| words_of(&line.1).next());
            let is_anothers =
                title.and_then(|it| words.function(it)).is_some_and(|it| it.name != function.name);
            // The bridge to C++ has other parameters than the header.
            let is_in_place =
                |it: &Subject| function.cxx.is_none() || !matches!(it, Subject::Parameter(_));
            if let Some(topic) =
                self.topic(comment, site).filter(|it| !is_anothers && is_in_place(it))
            {
                found.extend(sentences::split(&lines, topic, &names, &self.shown));
            }
        }
        found
    }

    /// The last comment before the declaration that stands alone, if it speaks of the functions below it.
    pub fn heading(&self, function: &Function) -> Vec<Sentence> {
        let Some(site) = self.declaration(function) else { return Vec::new() };
        let spans = self.comments.spans();
        let earlier = &spans[..spans.partition_point(|it| it.end <= site.extent.start)];
        let stands_alone = |comment: &&Range<usize>| {
            self.text[..comment.start].ends_with('\n')
                && pattern!(r"^[ \t\r]*\n[ \t\r]*\n").is_match(&self.text[comment.end..])
        };
        let lines = earlier.iter().rfind(stands_alone).map(|it| self.lines(it)).unwrap_or_default();
        let names = parameter_names(&self.code, &site.parameters, function);
        let said = sentences::split(&lines, Subject::Function, &names, &self.shown);
        let is_of_those = pattern!(r"^(?:all (?:of )?)?(?:these|the following|the \w+ below) ");
        if said.iter().any(|it| is_of_those.is_match(&it.plain)) { said } else { Vec::new() }
    }

    /// What a comment is about, from where it stands.
    fn topic(&self, comment: &Range<usize>, site: &Site) -> Option<Subject> {
        let line = self.line_of(comment.start);
        let is_after_name = line > self.line_of(site.name);
        if comment.start < site.extent.start || (comment.start >= site.extent.end && !is_after_name)
        {
            return Some(Subject::Function);
        }
        if comment.start < site.name {
            return Some(Subject::Result);
        }
        let ends_on_line = |span: &Range<usize>| {
            self.line_of(span.start + self.code[span.clone()].trim_end().len()) == line
        };
        let beside = site.parameters.iter().enumerate().filter(|it| ends_on_line(it.1));
        match beside.collect::<Vec<_>>()[..] {
            [(index, _)] => Some(Subject::Parameter(index)),
            [] if comment.start >= site.extent.end => Some(Subject::Function),
            _ => None,
        }
    }
}

/// The parameters of the list whose opening bracket is just before `start`.
pub fn parameter_spans(code: &str, mut start: usize) -> Option<Vec<Range<usize>>> {
    let (mut spans, mut depth) = (Vec::new(), 0);
    for (at, byte) in (start..).zip(code[start..].bytes()) {
        match byte {
            b',' | b')' if depth == 0 => {
                spans.push(start..at);
                start = at + 1;
                if byte == b')' {
                    return Some(spans);
                }
            }
            b'(' => depth += 1,
            b')' => depth -= 1,
            b';' | b'{' => break,
            _ => {}
        }
    }
    None
}

/// The names in this list, which need not be the header's.
pub fn parameter_names(code: &str, spans: &[Range<usize>], function: &Function) -> Rc<[String]> {
    let declared = &function.signature.parameters;
    let is_alike = function.cxx.is_none()
        && spans.len() == declared.len() + usize::from(function.signature.is_variadic);
    let names = declared.iter().enumerate().map(|(index, parameter)| {
        let text = spans.get(index).filter(|_| is_alike).map_or("", |span| &code[span.clone()]);
        let declarator = text.split(['[', ')']).next().unwrap_or("");
        let is_type = |word: &str| words_of(&parameter.ty.spelling).any(|it| it == word);
        let written = words_of(declarator).next_back().filter(|word| !is_type(word));
        let is_same = words_of(text).any(|word| word == parameter.name);
        written.filter(|_| !is_same).unwrap_or(&parameter.name).to_owned()
    });
    names.collect()
}
