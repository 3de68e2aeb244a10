//! A libFuzzer dictionary for each harness, from the code that it can reach.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;

use crate::facts::Facts;
use crate::plan::Harness;

/// With more words, each would be tried too seldom.
const MOST_WORDS: usize = 1500;
const MOST_REPEATS: usize = 32;

/// `shipped` are the words of the library's own dictionaries.
pub fn dictionary(harness: &Harness, facts: &Facts, shipped: &BTreeSet<Vec<u8>>) -> String {
    // What the fixed calls look for matters most.
    let fixed = harness.fixed().rev().map(|fixed| &fixed.step);
    let (mut functions, mut seen) = (Vec::new(), HashSet::new());
    for step in fixed.chain(harness.steps()) {
        if !seen.contains(&step.contract.facts) {
            let new = facts.reach(step.contract.facts).into_iter().filter(|it| seen.insert(*it));
            functions.extend(new.map(|it| &facts.functions[it]));
        }
    }
    let words = shipped.iter().chain(functions.iter().flat_map(|it| &it.words));
    let words: BTreeSet<_> = words.unique().take(MOST_WORDS).collect();
    // A signature is a gate to much code, and libFuzzer picks among the lines evenly.
    let signatures: BTreeSet<_> =
        functions.iter().flat_map(|it| &it.signatures).take(MOST_WORDS).collect();
    let repeats = (words.len() / (2 * signatures.len() + 1)).clamp(1, MOST_REPEATS);
    let signatures = signatures.into_iter().flat_map(|word| std::iter::repeat_n(word, repeats));
    let escaped = |byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(*byte)),
        b' '..=b'~' => char::from(*byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    let line = |word: &Vec<u8>| format!("\"{}\"\n", word.iter().map(escaped).join(""));
    let lines: String = words.into_iter().chain(signatures).map(line).collect();
    format!("# Strings and numbers that the library looks for.\n{lines}")
}
