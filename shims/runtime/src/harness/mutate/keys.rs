//! Names from the data, for the calls that look something up in it. A lookup by hash shows libFuzzer no comparison.

use fastrand::Rng;

pub const SHORTEST_DOCUMENT: usize = 16;
const LONGEST_KEY: usize = 80;

/// Makes `key` a word of `document`, or a path of such words, or adds a word to the path that it is.
pub fn name_a_part(key: &mut Vec<u8>, document: &[u8], rng: &mut Rng) {
    let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte);
    let words = || document.split(is_gap).filter(|word| (1..LONGEST_KEY).contains(&word.len()));
    if key.len() > LONGEST_KEY || rng.bool() {
        key.clear();
        // A path is likely to start with the document's own name.
        key.extend(words().next().filter(|_| rng.bool()).unwrap_or_default());
    }
    if !key.is_empty() {
        key.push(b"../"[rng.usize(..3)]);
    }
    key.extend(words().nth(rng.usize(..words().count().max(1))).unwrap_or_default());
}
