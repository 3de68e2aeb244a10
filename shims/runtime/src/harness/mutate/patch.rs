//! Puts a wanted value where the input has the one that it was compared with, in whichever form that is.

use std::io::Write;

use fastrand::Rng;

use super::{Mutator, weighted};
use crate::comparisons::{Operands, Text};
use crate::harness::Shape;

/// In a long input, more would only be more chance matches.
const MOST_MATCHES: usize = 64;

pub struct Patch {
    found: Text,
    wanted: Text,
    /// The library may have changed the case, or compared more than the input gave it.
    is_text: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    /// The call's position and the field's index; `None` for the payload.
    field: Option<(usize, usize)>,
    offset: usize,
}

impl Patch {
    /// In the order in which to try them.
    pub fn all_for(operands: Operands, rng: &mut Rng) -> [Option<Self>; 4] {
        let (wanted, found, width) = match operands {
            Operands::Numbers(wanted, found, width) => (wanted, found, width),
            Operands::Texts(wanted, found) => {
                return [Some(Self { found, wanted, is_text: true }), None, None, None];
            }
            Operands::Switch(..) => return Default::default(),
        };
        // The comparison may be for more or less, not for equality.
        let wanted = wanted.wrapping_add_signed([1, -1, 0, 0, 0, 0, 0, 0][rng.usize(..8)]);
        let length = needed_bytes(wanted, width).max(needed_bytes(found, width));
        let patch = |encode: &dyn Fn(u64) -> Option<Text>| {
            Some(Self { found: encode(found)?, wanted: encode(wanted)?, is_text: false })
        };
        let bytes = |number: u64| number.to_le_bytes().into_iter().take(length);
        let mut patches = [
            patch(&|it| Some(Text::new(bytes(it)))),
            patch(&|it| (length > 1).then(|| Text::new(bytes(it).rev()))),
            patch(&|it| utf8(it).filter(|_| width > 1 && wanted.max(found) > 0x7f)),
            patch(&|it| (width > 1).then(|| decimal(it))),
        ];
        rng.shuffle(&mut patches);
        patches
    }

    /// Where `bytes` may hold the compared value, and how long it is there.
    fn matches<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = (usize, usize)> + 'a {
        let found = self.found.bytes();
        let length_at = move |offset: usize| {
            let pairs = bytes[offset..].iter().zip(found);
            let same = pairs
                .take_while(|(one, other)| {
                    one == other || self.is_text && one.eq_ignore_ascii_case(other)
                })
                .count();
            // Past its end, data reads as zeros.
            let is_cut =
                offset + same == bytes.len() && found[same..].iter().all(|byte| *byte == 0);
            let is_enough = same == found.len() && same > 0 || self.is_text && same >= 4;
            (is_cut && (same > 0 || self.is_text || found.len() == 1) || is_enough)
                .then_some((offset, same))
        };
        let may_start = move |offset: &usize| match (bytes.get(*offset), found.first()) {
            (Some(byte), Some(first)) => byte | 0x20 == first | 0x20,
            _ => true,
        };
        (0..=bytes.len()).filter(may_start).filter_map(length_at).take(MOST_MATCHES)
    }
}

/// How many low bytes give the number, if they are extended with or without a sign.
fn needed_bytes(number: u64, width: u8) -> usize {
    let unused = 64 - 8 * u32::from(width);
    let signed = ((number << unused) as i64) >> unused;
    let bits = if signed < 0 { 65 - signed.leading_ones() } else { 64 - signed.leading_zeros() };
    bits.div_ceil(8).max(1) as usize
}

fn utf8(number: u64) -> Option<Text> {
    let letter = char::from_u32(number.try_into().ok()?)?;
    Some(Text::new(letter.encode_utf8(&mut [0; 4]).bytes()))
}

fn decimal(number: u64) -> Text {
    let mut digits = [0; 20];
    // Every number fits.
    let _ = write!(&mut digits[..], "{number}");
    Text::new(digits.into_iter().take_while(|digit| *digit != 0))
}

impl Mutator<'_> {
    /// Changes one place that matches, likeliest the `hint` or one in a call of `step`.
    pub(super) fn apply(&mut self, patch: &Patch, step: u32, hint: Option<Place>) -> Option<Place> {
        let draft = &*self.draft;
        let fields = draft.fields().filter_map(|(position, owner, index)| {
            let (shape, bytes) = (owner.fields[index], draft.call(position).field(index).bytes);
            let weight =
                if shape == Shape::Data { 4 } else { 1 } * if owner.id == step { 8 } else { 1 };
            let is_searched = (shape.is_bytes() || shape == Shape::Number) && !bytes.is_empty();
            is_searched.then_some((Some((position, index)), bytes, weight))
        });
        let payload = self.harness.reads_payload().then_some((None, &draft.payload[..], 32));
        let matches = fields.chain(payload).flat_map(|(field, bytes, weight)| {
            patch.matches(bytes).map(move |(offset, length)| {
                let place = Place { field, offset };
                ((place, length), if hint == Some(place) { 1 << 20 } else { weight })
            })
        });
        let (place, length) = weighted(&mut self.rng, matches)?;
        // In text, what was there may still be needed after it.
        let kept = patch.found.bytes().iter().all(u8::is_ascii_graphic) && self.rng.u8(..4) == 0;
        let range = place.offset..place.offset + if kept { 0 } else { length };
        let wanted = patch.wanted.bytes().iter().copied();
        match place.field {
            None => drop(self.draft.payload.splice(range, wanted)),
            Some((position, index)) => {
                let choice = self.draft.get_field(position, index);
                self.draft.bytes.splice(range, wanted);
                self.draft.set_field(position, index, choice);
            }
        }
        Some(place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the patches that match `input` would put there, whatever the chance.
    fn replacements(input: &[u8], wanted: u64, found: u64, width: u8) -> Vec<(usize, Vec<u8>)> {
        let operands = Operands::Numbers(wanted, found, width);
        let patches = (0..8).flat_map(|seed| Patch::all_for(operands, &mut Rng::with_seed(seed)));
        let put = |patch: Patch| {
            Vec::from_iter(patch.matches(input).map(|(at, _)| (at, patch.wanted.bytes().to_vec())))
        };
        patches.flatten().flat_map(put).collect()
    }

    #[test]
    fn a_value_is_found_at_another_width_in_either_order_and_as_text() {
        let has = |input: &[u8], wanted, found, width, at, bytes: &[u8]| {
            replacements(input, wanted, found, width).contains(&(at, bytes.to_vec()))
        };
        assert!(has(b"..\x34\x12", 0xbeef, 0x1234, 8, 2, b"\xef\xbe"));
        assert!(has(b".\x12\x34\x56", 0x00c0_ffee, 0x0012_3456, 4, 1, b"\xc0\xff\xee"));
        assert!(has(b".\x9d", 0xffff_fffe, 0xffff_ff9d, 4, 1, b"\xfe"));
        assert!(has(b"n=17;", 65000, 17, 4, 2, b"65000"));
        assert!(has(b"<a>", 0x2028, u64::from(b'a'), 4, 1, "\u{2028}".as_bytes()));
        assert!(has(b"key", u64::from(b'='), 0, 1, 3, b"="));
        assert_eq!(replacements(b"key", 7, 0x5555, 4), []);
    }
}
