//! What names hint at. Hints break ties between facts, and stand in where there are none.

pub mod cxx;
pub mod hint;
mod name;

pub use name::{Direction, Name, common_prefix};

/// One meaning, as the words that have it.
#[derive(Clone, Copy)]
pub struct Hint {
    /// Separated by spaces.
    words: &'static str,
    /// The meanings that are special cases of this one.
    narrower: &'static [Hint],
}

impl Hint {
    pub fn includes(self, word: &str) -> bool {
        self.any(&|it| it == word)
    }

    /// Whether one of its words is anywhere in `text`, in the same case.
    pub fn occurs_in(self, text: &str) -> bool {
        self.any(&|it| text.contains(it))
    }

    fn any(self, test: &impl Fn(&str) -> bool) -> bool {
        self.words.split_whitespace().any(test) || self.narrower.iter().any(|it| it.any(test))
    }
}
