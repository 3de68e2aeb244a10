//! The data that calls are given: how each type is read from a field of the input, and written as Rust.

use std::ffi::CString;
use std::io::Cursor;
use std::path::PathBuf;
use std::time::Duration;

use arbitrary::{Arbitrary, Unstructured};

use crate::input::Field;

/// A field's choice, for a number. With any other, it is what its bytes say.
pub const NEGATED: u8 = 1;
pub const PAST_LAST_LENGTH: u8 = 2;
/// The same for bytes, in the choice's last three bits. For the last two, the other bits give a size.
pub const PAYLOAD: u8 = 1;
pub const LAST_OUTPUT: u8 = 2;
pub const REPEATED: u8 = 3;
pub const ONLY_CAPACITY: u8 = 4;

const LONGEST_OUTPUT: usize = 1 << 16;
const MOST_ELEMENTS: usize = 64;

/// What the mutator should put in a field.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Number,
    Bytes,
}

/// What a field can stand for besides its own bytes.
#[derive(Default)]
pub struct Sources {
    pub(super) payload: Vec<u8>,
    output: Vec<u8>,
    last_length: std::cell::Cell<usize>,
}

impl Sources {
    pub(super) fn note_output(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            bytes[..bytes.len().min(LONGEST_OUTPUT)].clone_into(&mut self.output);
        }
    }
}

/// Text and bytes have allocations of exactly their size, so that a read past their end shows.
pub trait Value: Sized + 'static {
    const FORM: Form = Form::Bytes;

    fn decode(field: Field, sources: &Sources) -> Self;
    fn literal(&self) -> String;

    fn decode_many(field: Field, sources: &Sources) -> Vec<Self> {
        let parts = parts(field).into_iter().take(MOST_ELEMENTS);
        Vec::from_iter(parts.map(|it| Self::decode(it, sources))).into_boxed_slice().into_vec()
    }

    #[allow(clippy::ptr_arg)] // Its capacity matters.
    fn literal_of_many(all: &Vec<Self>) -> String {
        let name = std::any::type_name::<Self>();
        match all.is_empty() && !name.contains("::") {
            true => format!("Vec::<{name}>::new()"),
            false => format!("vec![{}]", listed(all)),
        }
    }
}

fn parts(field: Field) -> Vec<Field> {
    let parts = Vec::<(u8, &[u8])>::arbitrary_take_rest(Unstructured::new(field.bytes));
    Vec::from_iter(parts.into_iter().flatten().map(|(choice, bytes)| Field { choice, bytes }))
}

fn listed<T: Value>(all: &[T]) -> String {
    Vec::from_iter(all.iter().map(T::literal)).join(", ")
}

fn arbitrary<'a, T: Arbitrary<'a> + Default>(field: Field<'a>) -> T {
    Unstructured::new(field.bytes).arbitrary().unwrap_or_default()
}

macro_rules! integers {
    ($($name:ident $({ $($more:item)* })?),*) => {$(
        impl Value for $name {
            const FORM: Form = Form::Number;

            fn decode(field: Field, sources: &Sources) -> Self {
                let number: Self = arbitrary(field);
                match field.choice {
                    NEGATED => number.wrapping_neg(),
                    PAST_LAST_LENGTH => number.wrapping_add(sources.last_length.get() as Self),
                    _ => number,
                }
            }

            fn literal(&self) -> String {
                format!("{self}_{}", stringify!($name))
            }

            $($($more)*)?
        }
    )*};
}

integers!(i8, i16, i32, i64, i128, isize, u16, u32, u64, u128, usize, u8 {
    fn decode_many(field: Field, sources: &Sources) -> Vec<u8> {
        let size = 16 * usize::from(field.choice >> 3).pow(2);
        let bytes = match field.choice & 7 {
            PAYLOAD => sources.payload.clone(),
            LAST_OUTPUT => sources.output.clone(),
            REPEATED if field.bytes.is_empty() => vec![0; size],
            REPEATED => field.bytes.repeat(size.div_ceil(field.bytes.len()))[..size].to_vec(),
            ONLY_CAPACITY => Vec::with_capacity(size),
            _ => field.bytes.to_vec(),
        };
        sources.last_length.set(bytes.len());
        bytes
    }

    fn literal_of_many(all: &Vec<u8>) -> String {
        match all.first() {
            None if all.capacity() > 0 => format!("Vec::<u8>::with_capacity({})", all.capacity()),
            Some(first) if all.len() > 8 && all.iter().all(|it| it == first) => format!("vec![{first}_u8; {}]", all.len()),
            _ => format!("b\"{}\".to_vec()", all.escape_ascii()),
        }
    }
});

macro_rules! floats {
    ($($name:ident),*) => {$(
        impl Value for $name {
            const FORM: Form = Form::Number;

            fn decode(field: Field, sources: &Sources) -> Self {
                if field.bytes.len() < size_of::<Self>() { i32::decode(field, sources) as Self } else { arbitrary(field) }
            }

            fn literal(&self) -> String {
                match self.is_finite() {
                    true => format!("{self:?}_{}", stringify!($name)),
                    false => format!("{}::from_bits({:#x})", stringify!($name), self.to_bits()),
                }
            }
        }
    )*};
}

floats!(f32, f64);

macro_rules! value {
    ($name:ty, $form:ident, |$field:ident, $sources:pat_param| $decode:expr, |$it:ident| $literal:expr) => {
        impl Value for $name {
            const FORM: Form = Form::$form;

            fn decode($field: Field, $sources: &Sources) -> Self {
                $decode
            }

            fn literal(&self) -> String {
                let $it = self;
                $literal
            }
        }
    };
}

value!(bool, Number, |field, _| arbitrary(field), |it| it.to_string());
value!(char, Number, |field, _| arbitrary(field), |it| format!("{it:?}"));
value!(Duration, Number, |field, _| Duration::from_micros(arbitrary::<u8>(field).into()), |it| {
    format!("std::time::Duration::from_micros({})", it.as_micros())
});
value!(Cursor<Vec<u8>>, Bytes, |field, sources| Cursor::new(Value::decode(field, sources)), |it| {
    format!("std::io::Cursor::new({})", it.get_ref().literal())
});
value!(String, Bytes, |field, sources| text(field, sources), |it| format!("String::from({it:?})"));
value!(CString, Bytes, |field, sources| c_string(field, sources), |it| {
    format!("c\"{}\".to_owned()", it.as_bytes().escape_ascii())
});
value!(PathBuf, Bytes, |field, sources| file(field, sources), |it| {
    let content = std::fs::read(it).unwrap_or_default().literal();
    format!("{{ std::fs::write({it:?}, {content}).unwrap(); std::path::PathBuf::from({it:?}) }}")
});

fn text(field: Field, sources: &Sources) -> String {
    let bytes = u8::decode_many(field, sources);
    String::from_iter(bytes.utf8_chunks().map(|it| it.valid())).as_str().to_owned()
}

fn c_string(field: Field, sources: &Sources) -> CString {
    let mut bytes = u8::decode_many(field, sources);
    bytes.retain(|it| *it != 0);
    CString::new(bytes).unwrap_or_default()
}

/// In the current folder, which is the scratch folder.
fn file(field: Field, sources: &Sources) -> PathBuf {
    let path = PathBuf::from(format!("input{}", field.choice >> 7));
    // A call may have put a folder there. Where the file cannot be written, the call meets that.
    let _ = std::fs::remove_dir_all(&path);
    let _ = std::fs::write(&path, u8::decode_many(field, sources));
    path
}

impl<T: Value> Value for Vec<T> {
    fn decode(field: Field, sources: &Sources) -> Self {
        T::decode_many(field, sources)
    }

    fn literal(&self) -> String {
        T::literal_of_many(self)
    }
}

impl<T: Value, const N: usize> Value for [T; N] {
    fn decode(field: Field, sources: &Sources) -> Self {
        let mut given = T::decode_many(field, sources).into_iter();
        std::array::from_fn(|_| {
            given.next().unwrap_or_else(|| T::decode(Field::default(), sources))
        })
    }

    fn literal(&self) -> String {
        format!("[{}]", listed(self))
    }
}

impl<A: Value, B: Value> Value for (A, B) {
    fn decode(field: Field, sources: &Sources) -> Self {
        let (first, second) = field.bytes.split_at(field.bytes.len() / 2);
        (
            A::decode(Field { bytes: first, ..field }, sources),
            B::decode(Field { bytes: second, ..field }, sources),
        )
    }

    fn literal(&self) -> String {
        format!("({}, {})", self.0.literal(), self.1.literal())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn literal<T: Value>(choice: u8, bytes: &[u8]) -> String {
        let mut sources = Sources { payload: b"whole".into(), ..Sources::default() };
        sources.note_output(b"out");
        T::decode(Field { choice, bytes }, &sources).literal()
    }

    #[test]
    fn each_value_is_written_as_the_rust_that_makes_it() {
        assert_eq!(literal::<i32>(NEGATED, &[5]), "-5_i32");
        assert_eq!(literal::<f32>(0, &[0xff; 4]), "f32::from_bits(0xffffffff)");
        assert_eq!(literal::<String>(0, b"a\xff\"\n"), r#"String::from("a\"\n")"#);
        assert_eq!(literal::<Vec<u8>>(PAYLOAD, b""), r#"b"whole".to_vec()"#);
        assert_eq!(literal::<CString>(LAST_OUTPUT, b""), r#"c"out".to_owned()"#);
        assert_eq!(literal::<Vec<u8>>(REPEATED | 1 << 3, b"a"), "vec![97_u8; 16]");
        assert_eq!(literal::<[u8; 2]>(0, b"a"), "[97_u8, 0_u8]");
    }
}
