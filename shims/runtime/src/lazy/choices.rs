//! What one input decided, and what the library would have liked instead, for the mutator.

use super::image::{self, Place};
use super::tables::{List, Value};

const MOST_CHOICES: usize = 2048;
const MOST_COMPARISONS: usize = 4096;
const MOST_HINTS: usize = 256;
/// Small numbers are common, so several may be the one that was compared.
const SUSPECTS: usize = 3;

#[derive(Clone, Copy)]
pub enum Form {
    Number(&'static Value, u64),
    /// It may be null, or one of several functions.
    Pointer(&'static Value),
    /// Their length, and the strings that they are compared with.
    Bytes(usize, &'static [List<u8>]),
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub place: Place,
    pub form: Form,
}

impl Choice {
    /// The same for all reads of one member or variable.
    pub fn kind(&self) -> usize {
        match self.form {
            Form::Number(value, _) | Form::Pointer(value) => std::ptr::from_ref(value) as usize,
            Form::Bytes(..) => 0,
        }
    }
}

#[derive(Clone, Default)]
pub struct Choices {
    pub made: Vec<Choice>,
    /// The position of a number in `made`, and a value that would have made a comparison true.
    pub hints: Vec<(usize, u64)>,
    /// While the input is studied: an image that invents the same.
    pub image: Option<Vec<u8>>,
    comparisons: usize,
}

impl Choices {
    pub fn reset(&mut self, is_studied: bool) {
        self.made.clear();
        self.hints.clear();
        self.image = is_studied.then(|| image::MAGIC.to_vec());
        self.comparisons = 0;
    }

    pub fn add(&mut self, place: Place, form: Form) {
        if self.made.len() < MOST_CHOICES {
            self.made.push(Choice { place, form });
        }
    }

    /// Notes bytes that came from a stream.
    pub fn copy(&mut self, place: Place, bytes: &[u8]) {
        if let Some(image) = &mut self.image {
            image::set(image, place, bytes);
        }
    }

    /// The library has found that `seen` is not `wanted`.
    pub fn compare(&mut self, seen: u64, wanted: u64) {
        self.comparisons += 1;
        if seen == wanted || self.comparisons > MOST_COMPARISONS {
            return;
        }
        let numbers = self.made.iter().enumerate().rev().filter_map(|(at, it)| match it.form {
            Form::Number(value, number) => Some((at, number, 8 * value.size as u32)),
            _ => None,
        });
        let is_seen = |&(_, number, bits): &(usize, u64, u32)| {
            number == seen || ((number << (64 - bits)) as i64 >> (64 - bits)) as u64 == seen
        };
        // The latest may have had something added on its way.
        let suspects =
            numbers.clone().filter(is_seen).take(SUSPECTS).chain(numbers.clone().take(1));
        let sums =
            suspects.map(|(at, number, _)| (at, number.wrapping_add(wanted.wrapping_sub(seen))));
        // A reader of bits takes the first bytes of a big-endian word.
        let swapped =
            numbers.filter(|it| it.2 > 8).take(SUSPECTS).flat_map(|(at, number, bits)| {
                let swap = move |number: u64| number.swap_bytes() >> (64 - bits);
                let (word, all) = (swap(number), u64::MAX >> (64 - bits));
                let fits =
                    move |shift: &u32| word >> shift == seen & all && wanted & all <= all >> shift;
                let shifts = (0..bits).step_by(8).filter(fits);
                shifts.map(move |shift| (at, swap(word ^ ((seen ^ wanted) & all) << shift)))
            });
        for hint in sums.chain(swapped) {
            if !self.hints.contains(&hint) {
                // The last comparisons are the likeliest to have stopped the input.
                if self.hints.len() == MOST_HINTS {
                    self.hints.remove(self.comparisons % (MOST_HINTS / 2));
                }
                self.hints.push(hint);
            }
        }
    }
}
