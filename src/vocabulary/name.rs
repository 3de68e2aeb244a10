//! A name as lower-case words, and the questions that take more than one hint.

use heck::ToSnakeCase;
use regex::Captures;

use super::{Hint, cxx, hint};
use crate::pattern::pattern;

#[derive(Clone, Debug, Default)]
pub struct Name {
    words: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    In,
    Out,
}

impl Name {
    /// A run of capitals keeps its last letter if an action follows, as in `DBopen`.
    pub fn new(name: &str) -> Self {
        let apart = |parts: &Captures| match hint::ACTION.includes(&parts[2]) {
            true => format!("{}_{}", &parts[1], &parts[2]),
            false => parts[0].to_owned(),
        };
        Self::by_case(&pattern!("([A-Z]{2})([a-z]{3,})").replace_all(name, apart))
    }

    /// Of a C++ name only its own part counts. A constructor says `new`, and a destructor `delete`.
    pub fn by_case(name: &str) -> Self {
        let snake = match cxx::own_name(name) {
            _ if !name.contains("::") => name.to_snake_case(),
            own if own.starts_with('~') => "delete".into(),
            own if own == cxx::own_name(cxx::scope(name)) => format!("new_{own}").to_snake_case(),
            own if own.starts_with("operator ") => String::new(),
            own => own.to_snake_case(),
        };
        let words =
            snake.split('_').map(|word| word.trim_end_matches(|it: char| it.is_ascii_digit()));
        Self { words: words.filter(|word| !word.is_empty()).map(str::to_owned).collect() }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str)
    }

    /// For words that come from another name.
    pub fn has(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| words.contains(&word.as_str()))
    }

    /// Whether one of its words is one of the hint's.
    pub fn says(&self, hint: Hint) -> bool {
        self.words().any(|word| hint.includes(word))
    }

    /// Whether one of its words contains one of the hint's, as `amalloc` does `alloc`.
    pub fn suggests(&self, hint: Hint) -> bool {
        self.words().any(|word| hint.occurs_in(word))
    }

    pub fn is_length(&self) -> bool {
        let is_joined = |word: &str| {
            hint::LENGTH_SUFFIX.any(&|end| word.ends_with(end))
                || (word.starts_with("num") && word != "number")
                || hint::ELEMENT_COUNT.includes(word)
        };
        self.says(hint::LENGTH)
            || self.words().any(is_joined)
            || self.words().take(1).any(|word| hint::NUMBER_OF.includes(word))
    }

    /// Whether it is a length's, or the plural of that.
    pub fn is_of_lengths(&self) -> bool {
        self.is_length() || Self::new(self.words.join("_").trim_end_matches('s')).is_length()
    }

    /// Whether it counts things that may each take several bytes, as `num_chunks` does.
    pub fn counts_records(&self) -> bool {
        let is_plural = |word: &str| word.len() > 3 && word.ends_with('s');
        self.says(hint::COUNT) && self.words().any(is_plural) && !self.suggests(hint::PLAIN_UNIT)
    }

    /// Whether it says what it counts, as `colour_count` does, and that is no byte.
    pub fn counts_a_named_thing(&self) -> bool {
        let is_unit = |word: &str| hint::PLAIN_UNIT.any(&|unit| unit.starts_with(word));
        self.says(hint::COUNT) && !self.stem().is_empty() && !self.words().any(is_unit)
    }

    /// Whether it is a length, in whatever unit, or a dimension.
    pub fn is_size(&self) -> bool {
        self.is_length() || self.is_dimension() || self.is_in_compound_units()
    }

    pub fn is_position(&self) -> bool {
        self.says(hint::POSITION) || self.suggests(hint::OFFSET)
    }

    pub fn is_line_number(&self) -> bool {
        self.words
            .windows(2)
            .any(|pair| pair[0] == "line" && hint::COUNT.includes(&pair[1]) && pair[1] != "count")
    }

    pub fn is_dimension(&self) -> bool {
        // `bytes_per_line` is a stride.
        self.says(hint::DIMENSION) || self.says(hint::BYTES) && self.has(&["per"])
    }

    pub fn is_in_compound_units(&self) -> bool {
        self.says(hint::COMPOUND_UNIT)
    }

    pub fn direction(&self) -> Option<Direction> {
        let stem = self.stem();
        let says = |hint: Hint| self.says(hint) || hint.includes(&stem);
        match (says(hint::SOURCE), says(hint::DESTINATION)) {
            (true, false) => Some(Direction::In),
            (false, true) => Some(Direction::Out),
            _ => None,
        }
    }

    /// Whether one is named as a source and the other as a destination.
    pub fn opposes(&self, other: &Self) -> bool {
        self.direction().zip(other.direction()).is_some_and(|(one, other)| one != other)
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

    /// Whether it could be the length of what a call gives as `output`, and not of its input, as `enclen` is.
    pub fn measures_result(&self, output: &Self) -> bool {
        self.stem().is_empty() || self.says(hint::RESULT) || self.measures(output)
    }

    /// What is left without the words for lengths and buffers.
    fn stem(&self) -> String {
        let joined: String = self.words().filter(|word| !hint::ANY_BUFFER.includes(word)).collect();
        hint::ANY_BUFFER_SUFFIXES
            .iter()
            .fold(joined.as_str(), |stem, end| stem.strip_suffix(end).unwrap_or(stem))
            .to_owned()
    }

    /// Whether one of its words starts a word of `other`, as `OPT` does `options`.
    pub fn abbreviates(&self, other: &Self) -> bool {
        self.words().any(|word| word.len() >= 3 && other.words().any(|long| long.starts_with(word)))
    }

    pub fn shared_words(&self, other: &Self) -> usize {
        self.words.iter().filter(|word| other.words.contains(word)).count()
    }
}

pub fn common_prefix(first: &str, second: &str) -> usize {
    let pairs = first.bytes().zip(second.bytes());
    pairs.take_while(|(one, other)| one.eq_ignore_ascii_case(other)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_acronym_ends_where_an_action_begins() {
        for (name, words) in [
            ("myIOopen", "my io open"),
            ("DBreadLine", "db read line"),
            ("XMLParse", "xml parse"),
            ("XMLSend", "xml send"),
            ("a::DBset::DBset", "new db set"),
        ] {
            assert_eq!(Vec::from_iter(Name::new(name).words()).join(" "), words);
        }
    }
}
