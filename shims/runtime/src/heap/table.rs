//! Blocks by their address, kept so that LeakSanitizer does not take the record for a reference.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// An emptied table keeps room for this many blocks. More would slow each walk over it.
const KEPT_CAPACITY: usize = 4096;

#[derive(Clone, Copy, Default)]
pub struct Record {
    pub size: usize,
    pub serial: u64,
    /// A hash of the calls that allocated it, or 0 for the harness.
    pub site: usize,
    /// It is no leak of the library's, so it is freed once the library cannot reach it.
    pub is_spared: bool,
    /// It is from `new` or from a system library. Those may free it unseen, and it may lead to their blocks, so we never free it.
    pub is_foreign: bool,
}

/// The keys are the addresses with every bit flipped.
#[derive(Default)]
pub struct Table(HashMap<usize, Record, BuildHasherDefault<AddressHasher>>);

impl Table {
    pub fn insert(&mut self, start: usize, record: Record) {
        self.0.insert(!start, record);
    }

    pub fn remove(&mut self, start: usize) -> Option<Record> {
        self.0.remove(&!start)
    }

    pub fn get(&self, start: usize) -> Option<Record> {
        self.0.get(&!start).copied()
    }

    /// The block that `address` lies in. Fastest for its first byte.
    pub fn holding(&self, address: usize) -> Option<(usize, Record)> {
        let at_start = self.get(address).map(|record| (address, record));
        at_start.or_else(|| self.iter().find(|(start, it)| address.wrapping_sub(*start) < it.size))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, Record)> + '_ {
        self.0.iter().map(|(key, record)| (!key, *record))
    }

    pub fn retain(&mut self, is_kept: impl Fn(usize) -> bool) {
        self.0.retain(|key, _| is_kept(!key));
    }

    pub fn spare_all(&mut self) {
        self.0.values_mut().for_each(|record| record.is_spared = true);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn move_into(&mut self, other: &mut Self) {
        if !self.is_empty() {
            other.0.extend(self.0.drain());
        }
        if self.0.capacity() > 4 * KEPT_CAPACITY {
            self.0.shrink_to(KEPT_CAPACITY);
        }
    }
}

/// Empties a list of addresses, leaving none in its spare capacity for LeakSanitizer to find.
pub fn wipe<T: Clone + Default>(list: &mut Vec<T>) {
    list.fill(T::default());
    list.clear();
}

#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_usize(self.0 as usize ^ usize::from(*byte)));
    }

    fn write_usize(&mut self, address: usize) {
        // A product's high bits are its best, and the table picks a slot by the low ones.
        self.0 = (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
