//! Cuts comments into sentences, and tells from their tags what each is about.

use std::rc::Rc;

use crate::claims::{Claim, Constraint, Source, Subject};
use crate::pattern::{Pattern, compiled, pattern};

const LONGEST_QUOTE: usize = 200;

static CONDITION: Pattern = compiled!(
    r"\b(if|when|whenever|unless|except|otherwise|only|provided|depending|in (case|which|that case|this case))\b"
);
static NEGATION: Pattern = compiled!(r"\b(not|no|never|without|cannot|nor|neither|non)\b|n't");

/// A line's number, and its text without marks.
pub type Line = (usize, String);

#[derive(Clone)]
pub struct Sentence {
    pub text: String,
    /// In lower case, without its tag, markup, quotes or `()`. Rules match this.
    pub plain: String,
    /// What the tag that it stands under is about.
    pub topic: Subject,
    /// It follows the tag at once, so it describes the topic without naming it.
    pub is_first: bool,
    /// The parameters, as this text names them.
    pub names: Rc<[String]>,
    file: Rc<str>,
    line: usize,
}

impl Sentence {
    pub fn claim(&self, subject: Subject, constraint: Constraint, rule: &str) -> Claim {
        let evidence = quote(&self.text, &self.file, self.line);
        Claim::new(subject, constraint, Source::Manual, rule, evidence)
    }

    pub fn parameter(&self, word: &str) -> Option<usize> {
        position(&self.names, word)
    }

    pub fn is_conditional(&self) -> bool {
        CONDITION.is_match(&self.plain)
    }
}

pub fn is_negated(text: &str) -> bool {
    NEGATION.is_match(text)
}

pub fn words_of(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|it| !it.is_empty())
}

pub fn quote(text: &str, file: &str, line: usize) -> String {
    let text = squeezed(text);
    let cut: String = text.chars().take(LONGEST_QUOTE).collect();
    format!("\"{cut}{}\" ({file}:{line})", if cut.len() < text.len() { "..." } else { "" })
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn position(names: &[String], word: &str) -> Option<usize> {
    names.iter().position(|name| !name.is_empty() && name.eq_ignore_ascii_case(word))
}

/// The lines from one tag or blank line to the next.
struct Block<'a> {
    /// `None` for what no rule should see: examples, and parameters that do not exist.
    topic: Option<Subject>,
    tag_length: usize,
    lines: Vec<&'a Line>,
}

/// The sentences of `lines`, which are about `topic` until a tag says otherwise.
pub fn split(
    lines: &[Line],
    topic: Subject,
    names: &Rc<[String]>,
    file: &Rc<str>,
) -> Vec<Sentence> {
    let mut blocks = vec![Block { topic: Some(topic), tag_length: 0, lines: Vec::new() }];
    let mut is_example = false;
    for line in lines {
        let is_fence =
            pattern!(r"^([@\\](end)?(code|verbatim)(\{.*)?$|```|\|\[|\]\|)").is_match(&line.1);
        is_example ^= is_fence;
        if is_example || is_fence || !line.1.contains(char::is_alphanumeric) {
            blocks.push(Block { topic: Some(topic), tag_length: 0, lines: Vec::new() });
        } else if let Some((topic, tag_length)) = tag(&line.1, names) {
            blocks.push(Block { topic, tag_length, lines: vec![line] });
        } else if let Some(block) = blocks.last_mut() {
            block.lines.push(line);
        }
    }
    let mut sentences = Vec::new();
    for block in blocks {
        let Some(topic) = block.topic else { continue };
        let text: String = block.lines.iter().flat_map(|line| [&line.1, "\n"]).collect();
        let stops = pattern!(r"\b(?:e\.g|i\.e|eg|ie|etc|cf|vs)\.\s|\.\.\.\s|([.!]\)?\s+)");
        let stops = stops.captures_iter(&text).filter_map(|it| Some(it.get(1)?.end()));
        let (mut start, mut row) = (0, 0);
        for end in stops.chain([text.len()]) {
            let (whole, is_first) = (&text[start..end], start == 0);
            let body = whole.get(if is_first { block.tag_length } else { 0 }..).unwrap_or("");
            if let Some(&&(line, _)) = block.lines.get(row) {
                let (text, names, file) = (squeezed(whole), names.clone(), file.clone());
                let plain = plain(body);
                sentences.push(Sentence { text, plain, topic, is_first, names, file, line });
            }
            (start, row) = (end, row + whole.matches('\n').count());
        }
    }
    sentences
}

/// The topic that `line` opens, and the length of its tag.
fn tag(line: &str, names: &[String]) -> Option<(Option<Subject>, usize)> {
    let named = |name: &str| position(names, name).map(Subject::Parameter);
    if let Some(it) = pattern!(r"^[@\\]param\s*(?:\[[a-z, ]*\])?\s*(\w*)\s*[:-]?").captures(line) {
        return Some((named(&it[1]), it[0].len()));
    }
    if let Some(it) =
        pattern!(r"^(?:[@\\](?:returns?|retval|result)\b\s*:?|(?i:returns?|return values?)\s*:)")
            .find(line)
    {
        return Some((Some(Subject::Result), it.end()));
    }
    if let Some(it) = pattern!(r"^(?:- )?(@)?['`]?(\w+)['`]?\s*(?::|--? )").captures(line) {
        let is_remark = pattern!(r"^(?i:note|warning|important)$").is_match(&it[2]);
        if named(&it[2]).is_some() || (it.get(1).is_some() && !is_remark) {
            return Some((named(&it[2]), it[0].len()));
        }
    }
    let other = pattern!(
        r"^(?:[@\\](?:brief|details|note|warning|attention|pre|post|remarks?|see|sa|since|deprecated|todo)\b|(?i:note|warning)\s*\d?\s*:)"
    );
    let is_opening = pattern!(r"^(?:Returns?\s|[@\\](?:internal|private)\b|[-*] )").is_match(line);
    let length = other.find(line).map(|it| it.end()).or(is_opening.then_some(0))?;
    Some((Some(Subject::Function), length))
}

fn plain(text: &str) -> String {
    let text = pattern!(r"'?\\0'?").replace_all(text, "nul");
    let markup = pattern!(
        r#"[@\\](?:p|a|c|e|b|em|ref|code|link)\s|</?(?:b|i|em|tt|code)>|\(\)|\*\*|[@%#`"]|\B'|'\B"#
    );
    let text = squeezed(&markup.replace_all(&text, "")).to_ascii_lowercase();
    let text = text.trim_end_matches(['.', '!']);
    // A line may have been broken at a hyphen.
    pattern!(r"\b(nul|null|zero|non)- ").replace_all(text, "$1-").into_owned()
}
