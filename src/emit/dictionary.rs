//! A libFuzzer dictionary for each harness, from the code that it can reach.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use crate::facts::Facts;
use crate::plan::{Harness, Stage};

/// With more words, each would be tried too seldom.
const MOST_WORDS: usize = 1500;
const MOST_REPEATS: usize = 32;

/// `shipped` are the words of the library's own dictionaries.
pub fn dictionary(harness: &Harness, facts: &Facts, shipped: &BTreeSet<Vec<u8>>) -> String {
    // What the fixed calls look for matters most.
    let fixed =
        harness.stages.iter().rev().filter_map(|stage| {
            if let Stage::Fixed(fixed) = stage { Some(&fixed.step) } else { None }
        });
    let mut seen = HashSet::new();
    let mut functions = Vec::new();
    for step in fixed.chain(harness.steps()) {
        if !seen.contains(&step.contract.facts) {
            functions.extend(
                facts
                    .reach(step.contract.facts)
                    .into_iter()
                    .filter(|function| seen.insert(*function)),
            );
        }
    }
    let mut words = BTreeSet::new();
    for word in shipped
        .iter()
        .chain(functions.iter().flat_map(|function| &facts.functions[*function].words))
    {
        if words.len() < MOST_WORDS {
            words.insert(word);
        }
    }
    // A signature is a gate to much code, and libFuzzer picks among the lines evenly.
    let signatures: BTreeSet<_> =
        functions.iter().flat_map(|it| &facts.functions[*it].signatures).take(MOST_WORDS).collect();
    let repeats = (words.len() / (2 * signatures.len() + 1)).clamp(1, MOST_REPEATS);
    let signatures = signatures.into_iter().flat_map(|word| std::iter::repeat_n(word, repeats));
    words.into_iter().chain(signatures).fold(
        String::from("# Strings and numbers that the library looks for.\n"),
        |mut text, word| {
            let escaped = |byte: &u8| match byte {
                b'"' | b'\\' => format!("\\{}", char::from(*byte)),
                b' '..=b'~' => char::from(*byte).to_string(),
                _ => format!("\\x{byte:02x}"),
            };
            let _ = writeln!(text, "\"{}\"", word.iter().map(escaped).collect::<String>());
            text
        },
    )
}
