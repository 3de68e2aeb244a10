//! The constants that hooked code passes in. `rewrite/tables.rs` in the build support writes them.

use super::image::Place;

#[repr(C)]
pub struct List<T> {
    items: *const T,
    count: usize,
}

// SAFETY: lists are constants.
unsafe impl<T: Sync> Sync for List<T> {}

impl<T> std::ops::Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: lists come only from the rewriter, as constant arrays with their lengths.
        unsafe { std::slice::from_raw_parts(self.items, self.count) }
    }
}

#[repr(u64)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)] // Only hooked code makes them.
pub enum Kind {
    Integer,
    Boolean,
    Pointer,
    /// The code checks it for null before any use.
    OptionalPointer,
    /// A float, a vector or an array of characters.
    Bytes,
}

/// A setting of some of an integer's bits that the code tests for.
#[repr(C)]
pub struct Offer {
    pub mask: u64,
    pub bits: u64,
}

/// What a load expects.
#[repr(C)]
pub struct Value {
    pub kind: Kind,
    pub size: usize,
    pub offers: List<Offer>,
    /// What it is where the input says nothing.
    pub default: u64,
    /// The key of the struct's member that it is read from, or 0.
    pub member: u32,
}

impl Value {
    /// Where an image has the value for every instance of the member.
    pub fn everywhere(&self) -> Option<Place> {
        (self.member != 0).then_some(Place { key: self.member, offset: 0 })
    }
}

#[repr(C)]
pub struct Field {
    pub offset: usize,
    pub value: &'static Value,
}

/// What a copy is known to hold.
#[repr(C)]
pub struct Shape {
    /// The fields repeat at this distance, unless it is 0.
    pub stride: usize,
    pub fields: List<Field>,
}

/// The strings that a buffer is compared with.
pub type Literals = List<List<u8>>;
