//! Changes to a run of bytes.

use fastrand::Rng;

const FIRST_LIMIT: usize = 20;
const MUTATIONS_PER_BYTE: usize = 2500;
const LEAP_ODDS: usize = 64;

/// Short inputs run faster and are hit more squarely by a mutation, so data may only grow to a length that rises with the mutations made.
pub struct Growth {
    mutations: usize,
}

impl Growth {
    pub fn after(mutations: usize) -> Self {
        Self { mutations }
    }

    /// The most bytes that a mutation of `length` bytes may give.
    fn limit(&self, length: usize, rng: &mut Rng) -> usize {
        // Some code is only reached by long data.
        if rng.usize(..LEAP_ODDS) == 0 {
            2 * length + 64
        } else {
            length.max(FIRST_LIMIT + self.mutations / MUTATIONS_PER_BYTE)
        }
    }
}

/// One of libFuzzer's own mutations, with its dictionaries and the comparisons that it has seen.
pub fn mutate_bytes(bytes: &mut Vec<u8>, rng: &mut Rng, growth: &Growth, longest: usize) {
    let length = bytes.len().min(longest);
    let room = growth.limit(length, rng).min(longest);
    bytes.resize(room, 0);
    let length = libfuzzer_sys::fuzzer_mutate(bytes, length, room);
    bytes.truncate(length);
}

/// Puts a part of `other` into `bytes`, or in place of its end.
pub fn splice_bytes(bytes: &mut Vec<u8>, other: &[u8], rng: &mut Rng, growth: &Growth) {
    let (at, from) = (rng.usize(..=bytes.len()), rng.usize(..=other.len()));
    let (longest, limit) = (other.len() - from, growth.limit(bytes.len().max(other.len()), rng));
    match rng.u8(..3) {
        0 => drop(bytes.splice(at.., other[from..].iter().copied())),
        1 => bytes.extend_from_slice(other),
        _ => drop(bytes.splice(at..at, other[from..from + rng.usize(..=longest)].iter().copied())),
    }
    bytes.truncate(limit);
}
