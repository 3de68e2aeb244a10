//! Converts arguments and results to and from the words that the C layer takes.

use crate::call::Word;

pub trait AsWord: Copy {
    fn to_word(self) -> Word;
    fn from_word(word: Word) -> Self;
}

macro_rules! by_cast {
    ($($ty:ty $(where $pointee:ident)?),*) => {$(
        impl$(<$pointee>)? AsWord for $ty {
            fn to_word(self) -> Word {
                self as Word
            }

            fn from_word(word: Word) -> Self {
                word as Self
            }
        }
    )*};
}

by_cast!(i8, u8, i16, u16, i32, u32, i64, u64, isize, usize, *const T where T, *mut T where T);

impl AsWord for f64 {
    fn to_word(self) -> Word {
        self.to_bits()
    }

    fn from_word(word: Word) -> Self {
        Self::from_bits(word)
    }
}

impl AsWord for () {
    fn to_word(self) -> Word {
        0
    }

    fn from_word(_: Word) -> Self {}
}

/// The word's low bytes as whatever type a declaration has, as a C caller's register would give them.
///
/// # Safety
/// They must be a valid `T`, as they are if the declaration is right.
pub unsafe fn to_declared<T>(word: Word) -> T {
    let mut value = std::mem::MaybeUninit::<T>::zeroed();
    let size = size_of::<T>().min(size_of::<Word>());
    value.as_mut_ptr().cast::<u8>().copy_from(word.to_le_bytes().as_ptr(), size);
    value.assume_init()
}

/// # Safety
/// `T` must have no padding.
pub unsafe fn from_declared<T>(value: T) -> Word {
    let (mut bytes, size) = ([0; size_of::<Word>()], size_of::<T>().min(size_of::<Word>()));
    bytes.as_mut_ptr().copy_from(std::ptr::from_ref(&value).cast(), size);
    Word::from_le_bytes(bytes)
}
