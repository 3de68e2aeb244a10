//! Reads the man pages in the tree, and finds which function each sentence is about.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::Passage;
use super::c_file::{parameter_names, parameter_spans};
use super::sentences::{self, Line, words_of};
use super::vocabulary::Vocabulary;
use crate::api::Function;
use crate::capture::Library;
use crate::claims::Subject;
use crate::pattern::pattern;

#[derive(Default)]
struct Paragraph {
    /// The heading, where this is the first paragraph under it.
    heading: Option<String>,
    lines: Vec<Line>,
}

pub fn read<'a>(library: &Library, crate_dir: &Path, words: &Vocabulary<'a>) -> Vec<Passage<'a>> {
    let tree = walkdir::WalkDir::new(&library.root).sort_by_file_name().into_iter();
    let entries = tree.filter_entry(|entry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0 || !(is_hidden || entry.path() == crate_dir)
    });
    let pages = entries.flatten().filter(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_file() && pattern!(r"\.(3[a-z]*|man3?)(\.in)?$").is_match(&name)
    });
    let texts = pages.map(|entry| super::load(entry.path(), library));
    texts.flat_map(|(text, shown)| passages(&text, &shown.into(), words)).collect()
}

fn passages<'a>(roff: &str, file: &Rc<str>, words: &Vocabulary<'a>) -> Vec<Passage<'a>> {
    let mut found: Vec<Passage> = Vec::new();
    let mut names: HashMap<&str, Rc<[String]>> = HashMap::new();
    let (mut heading, mut of_page, mut of_section) = (String::new(), None, None);
    for paragraph in paragraphs(roff) {
        if let Some(title) = paragraph.heading {
            of_section = words.function(title.trim_end_matches("()")).or(of_page);
            heading = title.to_ascii_lowercase();
        }
        let text: String = paragraph.lines.iter().flat_map(|line| [&line.1, " "]).collect();
        if heading == "name" && !text.is_empty() {
            let listed = Vec::from_iter(words_of(text.split(" -").next().unwrap_or("")));
            of_page =
                listed.first().filter(|_| listed.len() == 1).and_then(|it| words.function(it));
            continue;
        }
        if pattern!(r"example|see also|author|history|copyright|bugs").is_match(&heading) {
            continue;
        }
        let mut is_prototype = false;
        for call in pattern!(r"(?:^|;)[\w\s*]*[\s*](\w+) ?\(([^)])").captures_iter(&text) {
            let (Some(function), Some(first)) = (words.function(&call[1]), call.get(2)) else {
                continue;
            };
            let Some(spans) = parameter_spans(&text, first.start()) else { continue };
            let rest = spans.last().map_or("", |last| text[last.end + 1..].trim());
            if heading == "synopsis" || rest.is_empty() || rest.starts_with(';') {
                names.insert(&function.name, parameter_names(&text, &spans, function));
                (is_prototype, of_section) = (true, Some(function));
            }
        }
        if is_prototype || heading == "synopsis" {
            continue;
        }
        // A sentence that opens with functions is about them, and so is the rest of its paragraph.
        let mut owners: Vec<&Function> = Vec::from_iter(of_section);
        let mut readings = HashMap::new();
        let read = |names: &Rc<[String]>| {
            sentences::split(&paragraph.lines, Subject::Function, names, file)
        };
        for sentence in read(&Rc::from([])) {
            let named = words.listed(&sentence.plain, &sentence);
            if !named.is_empty() {
                owners = named;
            }
            for &owner in &owners {
                let own = readings.entry(&owner.name).or_insert_with(|| {
                    read(
                        names.entry(&owner.name).or_insert_with(|| parameter_names("", &[], owner)),
                    )
                });
                let same = own.iter().filter(|it| sentence.text.contains(&it.text)).cloned();
                match found.iter_mut().rfind(|it| it.0.name == owner.name) {
                    Some(passage) => passage.1.extend(same),
                    None => found.push((owner, same.collect())),
                }
            }
        }
    }
    found
}

fn paragraphs(roff: &str) -> Vec<Paragraph> {
    let (mut all, mut current) = (Vec::new(), Paragraph::default());
    let (mut is_heading, mut is_term) = (false, false);
    for (number, line) in (1..).zip(roff.lines()) {
        let (request, rest) = match line.strip_prefix(['.', '\'']) {
            Some(call) => call.split_once([' ', '\t']).unwrap_or((call, "")),
            None => (if line.trim().is_empty() { "PP" } else { "B" }, line),
        };
        let escapes = pattern!(r#"\\f(\[\w*\]|\(..|.)|\\".*|\\[&|^,/c]|\\\(..|["\\]"#);
        let text = escapes.replace_all(rest, "").trim().replace(" ()", "()");
        match request {
            "SH" | "SS" | "Sh" | "Ss" => {
                all.push(std::mem::take(&mut current));
                (is_heading, current.heading) = (text.is_empty(), Some(text));
            }
            "PP" | "P" | "LP" | "Pp" | "sp" | "TP" | "IP" | "It" | "nf" | "fi" => {
                all.push(std::mem::take(&mut current));
                is_term = request == "TP";
            }
            "Fn" => current.lines.push((number, text.replacen(' ', "() ", 1))),
            "B" | "I" | "BR" | "IR" | "BI" | "IB" | "RB" | "RI" | "Fa" | "Dv" | "Ar" | "Nm"
            | "Va" => {
                if std::mem::take(&mut is_heading) {
                    current.heading = Some(text);
                } else {
                    let colon = if std::mem::take(&mut is_term) { ":" } else { "" };
                    current.lines.push((number, text + colon));
                }
            }
            "Nd" => current.lines.push((number, format!("- {text}"))),
            _ => {}
        }
    }
    all.push(current);
    all
}
