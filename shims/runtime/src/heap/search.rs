//! Reads memory word by word, red zones included. `c/roots.c` does the reading.

use std::ffi::c_void;
use std::ops::{Range, RangeInclusive};

/// `struct search` of `c/roots.c`.
#[repr(C)]
pub struct Search {
    low: usize,
    high: usize,
    found: unsafe extern "C" fn(*mut c_void, usize),
    context: *mut c_void,
}

extern "C" {
    fn intelligen_search_roots(search: &Search);
    fn intelligen_search_range(search: &Search, start: usize, end: usize);
}

impl Search {
    /// One that gives `found` each word among those `wanted`.
    ///
    /// # Safety
    /// While it searches, nothing else may use `context`.
    pub unsafe fn new<T>(
        wanted: RangeInclusive<usize>,
        found: extern "C" fn(&mut T, usize),
        context: *mut T,
    ) -> Self {
        let found = std::mem::transmute::<
            extern "C" fn(&mut T, usize),
            unsafe extern "C" fn(*mut c_void, usize),
        >(found);
        Self { low: *wanted.start(), high: *wanted.end(), found, context: context.cast() }
    }

    /// Wherever the library can keep a pointer from one input to the next.
    pub fn globals(&self) {
        // SAFETY: it reads the library's own sections.
        unsafe { intelligen_search_roots(self) }
    }

    /// # Safety
    /// The memory must be mapped.
    pub unsafe fn range(&self, memory: Range<usize>) {
        intelligen_search_range(self, memory.start, memory.end);
    }

    pub fn word(&self, word: usize) {
        if (self.low..=self.high).contains(&word) {
            // SAFETY: `new` was given the two together.
            unsafe { (self.found)(self.context, word) }
        }
    }
}
