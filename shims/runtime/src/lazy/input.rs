//! Turns the input's bytes into values. They are an [`image`], or else a stream that is taken in
//! the order of the library's reads. What neither gives is zero, null or the value's default.

use super::choices::{Choices, Form};
use super::image::{self, Patch, Place};
use super::tables::{Kind, List, Offer, Value};

#[derive(Default)]
pub struct Input {
    pub bytes: Vec<u8>,
    /// An image counts as a stream that is used up.
    used: usize,
    /// Sorted.
    patches: Vec<Patch>,
    pub choices: Choices,
}

pub enum Target {
    Null,
    Block,
    Function(usize),
}

/// A pointer's choosing byte from here up gives a block, even if the library has functions for it.
const NO_FUNCTION: u8 = 240;
/// A choosing byte from here up takes one of the offers, if there are any.
const OFFERED: u8 = 128;
/// One below this makes a small number, since most integers are lengths, counts or indexes.
const SMALL: u8 = 64;
/// A run this short is taken whole.
const SHORT_RUN: usize = 16;

impl Input {
    pub fn reset(&mut self, bytes: &[u8], is_studied: bool) {
        self.bytes.clear();
        self.bytes.extend_from_slice(bytes);
        self.used = 0;
        self.patches.clear();
        self.choices.reset(is_studied);
        if bytes.starts_with(&image::MAGIC) {
            self.used = bytes.len();
            self.patches.extend(image::patches(bytes));
            self.patches.sort_unstable_by_key(|patch| (patch.start, patch.bytes.start));
        }
    }

    /// The parts that the image has of `length` bytes from `place`, each with its offset among them.
    pub fn patched(&self, place: Place, length: usize) -> impl Iterator<Item = (usize, &[u8])> {
        let block = &self.patches[self.patches.partition_point(|it| it.start.key < place.key)..];
        let block = block.iter().take_while(move |patch| patch.start.key == place.key);
        let parts = block.filter_map(move |patch| patch.overlap(place, length));
        parts.map(|(at, range)| (at, &self.bytes[range]))
    }

    fn patch(&self, place: Place, value: &Value, bytes: &mut [u8]) {
        for place in value.everywhere().into_iter().chain([place]) {
            for (at, part) in self.patched(place, bytes.len()) {
                bytes[at..at + part.len()].copy_from_slice(part);
            }
        }
    }

    pub fn number(&mut self, place: Place, value: &'static Value) -> u64 {
        let (mut bytes, size) = ([0; 8], value.size);
        if self.is_used_up() {
            bytes[..size].copy_from_slice(&value.default.to_le_bytes()[..size]);
            self.patch(place, value, &mut bytes[..size]);
        } else {
            let number = match value.kind {
                Kind::Boolean => self.byte().into(),
                _ => self.integer(size, &value.offers),
            };
            bytes[..size].copy_from_slice(&number.to_le_bytes()[..size]);
            self.choices.copy(place, &bytes[..size]);
        }
        let mask = if value.kind == Kind::Boolean { 1 } else { u64::MAX };
        let number = u64::from_le_bytes(bytes) & mask;
        self.choices.add(place, Form::Number(value, number));
        number
    }

    /// What a pointer leads to, where it could be one of so many `functions`.
    pub fn target(&mut self, place: Place, value: &'static Value, functions: usize) -> Target {
        let is_optional = value.kind == Kind::OptionalPointer;
        if !is_optional && functions == 0 {
            return Target::Block;
        }
        let mut choice = [0];
        if self.is_used_up() {
            self.patch(place, value, &mut choice);
        } else {
            choice[0] = Some(self.byte()).filter(|it| !is_optional || it % 4 != 0).unwrap_or(0);
            self.choices.copy(place, &choice);
        }
        self.choices.add(place, Form::Pointer(value));
        match choice[0] {
            0 if is_optional => Target::Null,
            number if functions > 0 && number < NO_FUNCTION => {
                Target::Function(usize::from(number) % functions)
            }
            _ => Target::Block,
        }
    }

    pub fn is_used_up(&self) -> bool {
        self.used == self.bytes.len()
    }

    pub fn byte(&mut self) -> u8 {
        let byte = self.bytes.get(self.used).copied();
        self.used += usize::from(byte.is_some());
        byte.unwrap_or(0)
    }

    /// Takes as many bytes whichever way it chooses, so that a mutation leaves later values in place.
    fn integer(&mut self, size: usize, offers: &[Offer]) -> u64 {
        if size == 1 && offers.is_empty() {
            return self.byte().into();
        }
        let choice = self.byte();
        let raw = (0..size).fold(0, |raw, at| raw | u64::from(self.byte()) << (8 * at));
        if choice >= OFFERED && !offers.is_empty() {
            let number = usize::from(choice - OFFERED) + usize::from(OFFERED) * (raw & 1) as usize;
            let offer = &offers[number % offers.len()];
            raw & !offer.mask | offer.bits
        } else if choice % OFFERED < SMALL {
            raw & 0xff
        } else {
            raw
        }
    }

    pub fn literal<'l>(&mut self, literals: &'l [List<u8>]) -> Option<&'l [u8]> {
        if literals.is_empty() {
            return None;
        }
        let number = usize::from(self.byte().checked_sub(OFFERED)?);
        Some(&literals[number % literals.len()])
    }

    /// How many of `length` bytes come from the input. The rest are zero, so that one large copy
    /// need not use the input up.
    pub fn run_length(&mut self, length: usize) -> usize {
        if length <= SHORT_RUN {
            return length;
        }
        match self.byte() {
            u8::MAX => length,
            part => length.min(part.into()),
        }
    }
}
