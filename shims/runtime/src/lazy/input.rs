//! Turns the input's bytes into values. Past its end, everything is zero or null.

use super::tables::{List, Offer};

#[derive(Default)]
pub struct Input {
    bytes: Vec<u8>,
    used: usize,
}

/// A choosing byte from here up takes one of the offers, if there are any.
const OFFERED: u8 = 128;
/// One below this makes a small number, since most integers are lengths, counts or indexes.
const SMALL: u8 = 64;
/// A run this short is taken whole.
const SHORT_RUN: usize = 16;

impl Input {
    pub fn reset(&mut self, bytes: &[u8]) {
        self.bytes.clear();
        self.bytes.extend_from_slice(bytes);
        self.used = 0;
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
    pub fn integer(&mut self, size: usize, offers: &[Offer]) -> u64 {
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

    /// Whether a pointer that may be null is not.
    pub fn is_present(&mut self) -> bool {
        self.byte() % 4 != 0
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
