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
