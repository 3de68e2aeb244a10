//! What the harnesses that the user has edited refer to. They must go on compiling, whatever today's plan leaves out.

use std::collections::BTreeSet;

use crate::pattern::pattern;
use crate::vocabulary::cxx::identifier;

#[derive(Default)]
pub struct Edited {
    words: BTreeSet<String>,
    pub lists: BTreeSet<String>,
}

impl Edited {
    pub fn new(text: &str) -> Self {
        let words = pattern!(r"\w+").find_iter(text).map(|it| stem(it.as_str()).to_owned());
        let lists = pattern!(r"\blists::(\w+)").captures_iter(text).map(|it| it[1].to_owned());
        Self { words: words.collect(), lists: lists.collect() }
    }

    /// Only the functions whose arguments the text reads itself.
    pub fn begun_in(text: &str) -> Self {
        let steps = pattern!(r"\bbegin\(\s*&(?:\w+::)*(\w+)").captures_iter(text);
        Self { words: steps.map(|it| stem(&it[1]).to_owned()).collect(), ..Self::default() }
    }

    /// Any mention counts, since a `use` may hide the module.
    pub fn names(&self, function: &str) -> bool {
        self.words.contains(stem(&identifier(function)))
    }
}

/// A name that Rust reserves has had an underscore added.
fn stem(word: &str) -> &str {
    word.trim_end_matches('_')
}
