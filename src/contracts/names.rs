//! What names hint at. Hints break ties between facts, and stand in where there are none.

use heck::ToSnakeCase;

use crate::api::Api;

const LENGTHS: &[&str] = &[
    "len", "length", "size", "sz", "count", "cnt", "capacity", "cap", "bytes", "num", "nmemb",
    "avail", "items",
];
const POSITIONS: &[&str] = &["offset", "index", "idx", "pos", "position", "start", "off"];
const DIMENSIONS: &[&str] = &[
    "width", "height", "stride", "strides", "pitch", "pitches", "channels", "rows", "cols",
    "columns",
];
/// Lengths in these units say nothing of the bytes needed.
const COMPOUND_UNITS: &[&str] =
    &["frame", "frames", "samples", "pixels", "rows", "lines", "scanlines", "blocks"];
const SOURCES: &[&str] = &["src", "source", "in", "input"];
const DESTINATIONS: &[&str] = &["dst", "dest", "destination", "out", "output"];
const FILLERS: &[&str] = &["buf", "buff", "buffer", "ptr", "p", "max", "data", "n"];
pub const ENDINGS: &[&str] = &[
    "free", "delete", "destroy", "close", "release", "end", "fini", "deinit", "cleanup", "dispose",
    "unref", "clear", "done", "term",
];

/// A name as lower-case words.
#[derive(Clone, Debug, Default)]
pub struct Name {
    words: Vec<String>,
}

impl Name {
    pub fn new(name: &str) -> Self {
        let snake = name.to_snake_case();
        let words = snake
            .split('_')
            .map(|word| word.trim_end_matches(|character: char| character.is_ascii_digit()));
        Self { words: words.filter(|word| !word.is_empty()).map(str::to_owned).collect() }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str)
    }

    pub fn has(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| words.contains(&word.as_str()))
    }

    /// Whether a word contains one of `parts`, as `amalloc` does `alloc`.
    pub fn mentions(&self, parts: &[&str]) -> bool {
        self.words.iter().any(|word| parts.iter().any(|part| word.contains(part)))
    }

    pub fn is_length(&self) -> bool {
        let is_joined = |word: &String| {
            ["len", "length", "size", "count", "bytes", "lenp", "lenptr", "sizep", "sizeptr"]
                .iter()
                .any(|end| word.ends_with(end))
                || (word.starts_with("num") && word != "number")
                || matches!(word.as_str(), "nitems" | "nelem" | "nelems" | "nobj")
        };
        self.has(LENGTHS)
            || self.words.iter().any(is_joined)
            || self.words.first().is_some_and(|word| word == "n" || word == "nb")
    }

    /// Whether it counts things that may each take several bytes, as `num_chunks` does.
    pub fn counts_records(&self) -> bool {
        let is_plural = |word: &str| word.len() > 3 && word.ends_with('s');
        self.has(&["num", "count", "n"])
            && self.words().any(is_plural)
            && !self.mentions(&["bytes", "chars", "octets", "items", "elem"])
    }

    pub fn is_position(&self) -> bool {
        self.has(POSITIONS) || self.mentions(&["offset"])
    }

    pub fn is_dimension(&self) -> bool {
        self.has(DIMENSIONS)
    }

    pub fn is_in_compound_units(&self) -> bool {
        self.has(COMPOUND_UNITS)
    }

    /// `Some(true)` for a source, `Some(false)` for a destination.
    pub fn direction(&self) -> Option<bool> {
        let stem = self.stem();
        let says = |words: &[&str]| self.has(words) || words.contains(&stem.as_str());
        (says(SOURCES) != says(DESTINATIONS)).then(|| says(SOURCES))
    }

    /// Whether this could be the length of `buffer`, as `keylen` of `key`, or `nitems` of `items`.
    pub fn measures(&self, buffer: &Self) -> bool {
        let (own, other) = (self.stem(), buffer.stem());
        let is_counted = ["n", "num"]
            .iter()
            .any(|prefix| self.words.concat().strip_prefix(prefix) == Some(&buffer.words.concat()));
        let is_shortened = own.len() >= 3
            && other.len() >= 3
            && (own.starts_with(&other) || other.starts_with(&own));
        is_counted
            || is_shortened
            || (!own.is_empty() && own == other)
            || (self.direction().is_some() && self.direction() == buffer.direction())
    }

    /// What is left without the words for lengths and buffers.
    fn stem(&self) -> String {
        let telling = self
            .words
            .iter()
            .filter(|word| !LENGTHS.contains(&word.as_str()) && !FILLERS.contains(&word.as_str()));
        let joined: String = telling.map(String::as_str).collect();
        let ends = ["length", "len", "size", "count", "buffer", "buf"];
        ends.iter()
            .fold(joined.as_str(), |stem, end| stem.strip_suffix(end).unwrap_or(stem))
            .to_owned()
    }

    /// Whether one of its words starts a word of `other`, as `OPT` does `options`.
    pub fn abbreviates(&self, other: &Self) -> bool {
        self.words
            .iter()
            .any(|word| word.len() >= 3 && other.words.iter().any(|long| long.starts_with(word)))
    }

    pub fn shared_words(&self, other: &Self) -> usize {
        self.words.iter().filter(|word| other.words.contains(word)).count()
    }
}

/// The function that begins, on an object that exists already, what this one is named as ending.
pub fn opener_of(function: &str, api: &Api) -> Option<String> {
    const PAIRS: [(&str, &str); 5] = [
        ("close", "open"),
        ("end", "begin"),
        ("end", "start"),
        ("leave", "enter"),
        ("unlock", "lock"),
    ];
    let first = |function: &crate::api::Function| {
        function.signature.parameters.first().map(|it| it.ty.kind.clone())
    };
    let (name, object) = (Name::new(function), first(api.function(function)?)?);
    PAIRS.iter().filter(|(close, _)| name.has(&[close])).find_map(|(close, open)| {
        let wanted = || name.words().map(|word| if word == *close { open } else { word });
        let mut alike = api.functions.iter().filter(|it| first(it).as_ref() == Some(&object));
        Some(alike.find(|it| Name::new(&it.name).words().eq(wanted()))?.name.clone())
    })
}

pub fn common_prefix(first: &str, second: &str) -> usize {
    first
        .bytes()
        .zip(second.bytes())
        .take_while(|(one, other)| one.eq_ignore_ascii_case(other))
        .count()
}
