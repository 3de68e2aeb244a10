//! A wrapper with six kinds of unsoundness, each marked `Planted`.

use std::ffi::{c_void, CStr, CString};
use std::io::{self, Read, Write};

use journal_sys as sys;

// Planted: a clone shares the pointer, which is then freed twice.
#[cfg_attr(not(feature = "sound"), derive(Clone))]
pub struct Journal(*mut sys::Journal);

#[derive(Default)]
pub struct Builder {
    heading: Vec<u8>,
    case: Option<Case>,
}

#[derive(Clone, Copy)]
pub enum Case {
    Lower,
    Upper,
}

pub struct Letters<'a>(std::slice::Iter<'a, u8>);

pub struct Filter {
    raw: *mut sys::Filter,
    _copy: Option<CString>,
}

/// No type has it.
pub trait Archive {
    fn store(&mut self, bytes: &[u8]);
}

impl Builder {
    pub fn heading(&mut self, heading: impl Into<Vec<u8>>) -> &mut Self {
        self.heading = heading.into();
        self
    }

    pub fn case(&mut self, case: Option<Case>) -> &mut Self {
        self.case = case;
        self
    }

    pub fn build(&self) -> io::Result<Journal> {
        let mut journal = Journal::new();
        journal.write_all(&match self.case {
            Some(Case::Lower) => self.heading.to_ascii_lowercase(),
            Some(Case::Upper) => self.heading.to_ascii_uppercase(),
            None => self.heading.clone(),
        })?;
        Ok(journal)
    }
}

impl Journal {
    pub fn new() -> Self {
        Self(unsafe { sys::journal_new() })
    }

    pub fn read_from<R: Read>(mut reader: R) -> io::Result<Self> {
        let mut journal = Self::new();
        io::copy(&mut reader, &mut journal)?;
        Ok(journal)
    }

    fn bytes<'a>(&self) -> &'a [u8] {
        let mut size = 0;
        unsafe { std::slice::from_raw_parts(sys::journal_bytes(self.0, &mut size), size) }
    }

    /// Planted: the result does not borrow the journal.
    #[cfg(not(feature = "sound"))]
    pub fn letters<'a>(&self) -> Letters<'a> {
        Letters(self.bytes().iter())
    }

    #[cfg(feature = "sound")]
    pub fn letters(&self) -> Letters<'_> {
        Letters(self.bytes().iter())
    }

    /// Panics past the end, which is no fault.
    pub fn starting_at(&self, start: usize) -> &[u8] {
        &self.bytes()[start..]
    }

    /// Planted: the letters have no terminator.
    pub fn count(&self, letters: &str) -> usize {
        #[cfg(feature = "sound")]
        let letters = format!("{letters}\0");
        unsafe { sys::journal_count(self.0, letters.as_ptr()) }
    }

    /// Planted: a panic in `visit` reaches the C.
    pub fn each<F: FnMut(u8)>(&self, mut visit: F) {
        extern "C" fn call<F: FnMut(u8)>(letter: u8, context: *mut c_void) {
            let visit = std::panic::AssertUnwindSafe(|| unsafe { (*context.cast::<F>())(letter) });
            if cfg!(feature = "sound") {
                let _ = std::panic::catch_unwind(visit);
            } else {
                visit()
            }
        }
        unsafe { sys::journal_each(self.0, Some(call::<F>), std::ptr::from_mut(&mut visit).cast()) }
    }

    pub fn archive<A: Archive>(&self, archive: &mut A) {
        archive.store(self.bytes());
    }
}

impl Filter {
    /// Planted: the C keeps the pointer.
    pub fn new(letters: &CStr) -> Self {
        let copy = cfg!(feature = "sound").then(|| letters.to_owned());
        Self { raw: unsafe { sys::journal_filter_new(copy.as_deref().unwrap_or(letters).as_ptr()) }, _copy: copy }
    }

    pub fn takes(&self, letter: u8) -> bool {
        unsafe { sys::journal_filter_takes(self.raw, letter) != 0 }
    }
}

impl Drop for Filter {
    fn drop(&mut self) {
        unsafe { sys::journal_filter_free(self.raw) }
    }
}

impl Write for Journal {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let result = unsafe { sys::journal_append(self.0, data.as_ptr(), data.len()) };
        Ok(if result == 0 { data.len() } else { 0 })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        unsafe { sys::journal_free(self.0) }
    }
}

impl Iterator for Letters<'_> {
    type Item = u8;

    fn next(&mut self) -> Option<u8> {
        self.0.next().map(|letter| std::hint::black_box(*letter))
    }
}

/// Planted: `length` is taken on trust.
pub fn checksum(data: &[u8], length: u8) -> i32 {
    assert!(!cfg!(feature = "sound") || usize::from(length) <= data.len());
    unsafe { sys::journal_checksum(data.as_ptr(), length.into()) }
}
