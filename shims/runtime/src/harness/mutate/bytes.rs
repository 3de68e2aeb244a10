//! Changes to a run of bytes.

use fastrand::Rng;

/// How much longer than `length` one mutation may make some bytes. Short inputs run faster, so growth is gradual.
fn growth(length: usize, rng: &mut Rng) -> usize {
    if rng.u8(..32) == 0 { 64 + length } else { 24 }
}

/// One of libFuzzer's own mutations, with its dictionaries and the comparisons that it has seen.
pub fn mutate_bytes(bytes: &mut Vec<u8>, rng: &mut Rng, longest: usize) {
    let length = bytes.len().min(longest);
    let room = (length + growth(length, rng)).min(longest);
    bytes.resize(room, 0);
    let length = libfuzzer_sys::fuzzer_mutate(bytes, length, room);
    bytes.truncate(length);
}

/// Puts a part of `other` into `bytes`, or in place of its end.
pub fn splice_bytes(bytes: &mut Vec<u8>, other: &[u8], rng: &mut Rng) {
    let (at, from) = (rng.usize(..=bytes.len()), rng.usize(..=other.len()));
    let longest = (other.len() - from).min(4 * growth(bytes.len(), rng));
    match rng.u8(..3) {
        0 => drop(bytes.splice(at.., other[from..].iter().copied())),
        1 => bytes.extend_from_slice(other),
        _ => drop(bytes.splice(at..at, other[from..from + rng.usize(..=longest)].iter().copied())),
    }
}
