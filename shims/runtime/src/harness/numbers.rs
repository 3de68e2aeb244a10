//! Scalar arguments. An empty field gives the plainest value.

use std::ops::RangeInclusive;

use arbitrary::{Arbitrary, Unstructured};

use super::{Outcome, Run, Stop};
use crate::input::Field;

const SPECIAL_FLOATS: [f64; 12] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.1,
    1e-300,
    1e300,
    3e9,
    -3e9,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

/// What a variadic function takes for one of its options.
pub enum Takes<'a> {
    /// The least, the most, and some likely values.
    Number(i64, i64, &'a [i64]),
    Text,
    /// Room for the option's present value.
    Room,
}

fn raw<'a, T: Arbitrary<'a> + Default>(field: Field<'a>) -> T {
    Unstructured::new(field.bytes).arbitrary().unwrap_or_default()
}

/// `value` if it is in the range; else some value that is.
fn fold(value: i64, range: RangeInclusive<i64>) -> i64 {
    let (start, end) = (i128::from(*range.start()), i128::from(*range.end()));
    match value {
        _ if range.contains(&value) => value,
        _ if value == 0 || end <= start => *range.start(),
        _ => (start + i128::from(value).rem_euclid(end - start + 1)) as i64,
    }
}

impl Run<'_> {
    /// Any number, with a liking for small ones and for those `offered`.
    pub fn number(&mut self, offered: &[i64]) -> i64 {
        self.number_in(i64::MIN..=i64::MAX, offered)
    }

    /// A number in the range, or one of those `offered`.
    pub fn number_in(&mut self, range: RangeInclusive<i64>, offered: &[i64]) -> i64 {
        let field = self.field();
        match field.choice % 4 {
            0 => fold(raw(field), range),
            2 | 3 if !offered.is_empty() => offered[usize::from(raw::<u16>(field)) % offered.len()],
            2 => fold(i64::from(raw::<u8>(field)), range),
            _ => fold(i64::from(field.choice / 4 % 20) - 2, range),
        }
    }

    /// `usual` by default, or else what `choose` makes of the field.
    pub fn usually(&mut self, usual: i64, choose: impl FnOnce(&mut Self) -> i64) -> i64 {
        let is_default = self.arguments.field(0) == Field::default();
        let chosen = choose(self);
        if is_default { usual } else { chosen }
    }

    /// The argument that follows `option`. It reads two fields, one for a number and one for text.
    pub fn setting<T>(&mut self, option: i64, cases: &[(i64, Takes)]) -> *mut T {
        let takes = cases.iter().find(|(case, _)| *case == option).map(|(_, takes)| takes);
        let number = match takes {
            Some(Takes::Number(min, max, offered)) => self.number_in(*min..=*max, offered),
            _ => self.number_in(0..=0, &[]),
        };
        let text = self.data();
        match takes {
            Some(Takes::Text) => self.string(text, 1).start(),
            Some(Takes::Room) => self.user_data().cast(),
            _ => number as *mut T,
        }
    }

    /// A position among `count` elements; 0 if there are none.
    pub fn index(&mut self, count: usize) -> i64 {
        self.number_in(0..=count.saturating_sub(1) as i64, &[])
    }

    /// The same for a `count` that the library gave, but ends the step if there are none.
    pub fn below(&mut self, count: i64) -> Outcome<i64> {
        let position = self.index(count.max(0) as usize);
        if count > 0 { Ok(position) } else { Err(Stop::NoObject) }
    }

    /// `length` by default, or else the value that tells the library to look for the terminator.
    pub fn length_or(&mut self, length: usize, sentinel: i64) -> i64 {
        self.one_of(&[length as i64, length as i64, length as i64, sentinel])
    }

    /// One of the values; the first by default.
    pub fn one_of<T: Copy>(&mut self, values: &[T]) -> T {
        let field = self.field();
        let chosen =
            (usize::from(field.choice) + 256 * usize::from(raw::<u8>(field))) % values.len();
        values[self.sweep.position(field, values.len()).unwrap_or(chosen)]
    }

    /// Any combination of the flags; none by default.
    pub fn flags(&mut self, flags: &[i64]) -> i64 {
        let chosen: u64 = raw(self.field());
        let set = flags.iter().zip(0..u64::BITS).filter(|(_, bit)| chosen >> bit & 1 == 1);
        set.fold(0, |all, (flag, _)| all | flag)
    }

    pub fn float(&mut self) -> f64 {
        let field = self.field();
        match field.choice % 4 {
            0 => f64::from_bits(raw(field)),
            1 => f64::from(raw::<i16>(field)),
            2 => f64::from(raw::<i32>(field)) / 1000.0,
            _ => SPECIAL_FLOATS[usize::from(field.choice / 4) % SPECIAL_FLOATS.len()],
        }
    }

    /// Null by default, but mostly `pointer`: for settings that the library has defaults for.
    pub fn or_null<T>(&mut self, pointer: *mut T) -> *mut T {
        if self.field().choice % 4 == 0 { std::ptr::null_mut() } else { pointer }
    }

    /// `pointer` by default, and now and then null.
    pub fn rarely_null<T>(&mut self, pointer: *mut T) -> *mut T {
        if self.field().choice % 8 == 7 { std::ptr::null_mut() } else { pointer }
    }
}
