//! Invented words that have left invented memory with no known type.
//!
//! The library may yet use one as a pointer, which must not count as its crash. While there are
//! any, every access is watched.

use super::blocks::Spot;

/// An access this far from a loose word is taken to go through it.
const REACH: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Copied {
    pub source: Spot,
    pub value: usize,
}

/// Both lists are sorted, and no longer than the input allows: most words beyond its end are zero.
#[derive(Default)]
pub struct LooseWords {
    values: Vec<usize>,
    /// By the address that they were copied to.
    copies: Vec<(usize, Copied)>,
}

impl LooseWords {
    pub fn clear(&mut self) {
        self.values.clear();
        self.copies.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Small numbers are too common to blame for a null pointer.
    pub fn add_number(&mut self, value: usize) {
        if value.wrapping_add(REACH) > 2 * REACH {
            self.add(value);
        }
    }

    pub fn add_copy(&mut self, address: usize, copied: Copied) {
        self.add(copied.value);
        // Zero stays null: it cannot be told from a null that the library stores there later.
        if copied.value != 0 {
            match self.copies.binary_search_by_key(&address, |&(address, _)| address) {
                Ok(at) => self.copies[at].1 = copied,
                Err(at) => self.copies.insert(at, (address, copied)),
            }
        }
    }

    fn add(&mut self, value: usize) {
        if let Err(at) = self.values.binary_search(&value) {
            self.values.insert(at, value);
        }
    }

    pub fn take_copy(&mut self, address: usize) -> Option<Copied> {
        let at = self.copies.binary_search_by_key(&address, |&(address, _)| address).ok()?;
        Some(self.copies.remove(at).1)
    }

    pub fn points_near(&self, address: usize) -> bool {
        // The words on either side, wrapping round as an offset does.
        let above = self.values.partition_point(|&value| value <= address);
        let before = self.values[..above].last().or(self.values.last());
        let after = self.values.get(above).or(self.values.first());
        before.is_some_and(|&value| address.wrapping_sub(value) < REACH)
            || after.is_some_and(|&value| value.wrapping_sub(address) < REACH)
    }
}
