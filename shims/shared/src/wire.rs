//! Statements and events as lines of words, for the way between the tool and a harness. Nothing is stored so.

use std::fmt::Write;

use super::program::{Access, Event, Rust, Statement, Value};

type Words<'a> = std::str::Split<'a, char>;

pub trait Wire: Sized {
    /// Appends its words, each with a space before it.
    fn put(&self, line: &mut String);
    fn take(words: &mut Words) -> Option<Self>;

    fn to_line(&self) -> String {
        let mut line = String::new();
        self.put(&mut line);
        line.split_off(1) + "\n"
    }

    fn from_line(line: &str) -> Option<Self> {
        Self::take(&mut line.split(' '))
    }
}

/// A variant is its name, then its fields.
macro_rules! variants {
    ($ty:ty: $($variant:ident($($field:ident)*))*) => {
        impl Wire for $ty {
            fn put(&self, line: &mut String) {
                match self {
                    $(Self::$variant { $($field),* } => {
                        line.push_str(concat!(" ", stringify!($variant)));
                        $($field.put(line);)*
                    })*
                }
            }

            fn take(words: &mut Words) -> Option<Self> {
                match words.next()? {
                    $(stringify!($variant) => Some(Self::$variant { $($field: Wire::take(words)?),* }),)*
                    _ => None,
                }
            }
        }
    };
}

variants!(Access: Stream() Descriptor() Path() Socket());
variants!(Statement: Block(size is_guessed content) Release(block) Write(at bytes) Store(at pointer) Load(at)
    File(access content) Source(content) Replies(content) Symbol(expression) Invented(origin)
    FailAllocation(nth) Call(function arguments));
variants!(Event: Did(value statement) Returned(result) Abandoned() Taken(address) Refused() Cycled() UnknownName()
    Inventions(text) Rust(line) Restarted());
variants!(Rust: Let(variable value) Call(step code) Result(pattern) Keep(variable) Read(variable) Drop(variable));

impl Wire for u64 {
    fn put(&self, line: &mut String) {
        let _ = write!(line, " {self:x}");
    }

    fn take(words: &mut Words) -> Option<Self> {
        Self::from_str_radix(words.next()?, 16).ok()
    }
}

impl Wire for bool {
    fn put(&self, line: &mut String) {
        u64::from(*self).put(line);
    }

    fn take(words: &mut Words) -> Option<Self> {
        Some(u64::take(words)? != 0)
    }
}

impl Wire for Vec<u8> {
    fn put(&self, line: &mut String) {
        line.push(' ');
        self.iter().for_each(|byte| _ = write!(line, "{byte:02x}"));
    }

    fn take(words: &mut Words) -> Option<Self> {
        let word = words.next()?;
        let pairs = (0..word.len()).step_by(2);
        pairs.map(|at| u8::from_str_radix(word.get(at..at + 2)?, 16).ok()).collect()
    }
}

impl Wire for String {
    fn put(&self, line: &mut String) {
        self.as_bytes().to_vec().put(line);
    }

    fn take(words: &mut Words) -> Option<Self> {
        Self::from_utf8(Wire::take(words)?).ok()
    }
}

impl Wire for Value {
    fn put(&self, line: &mut String) {
        let (Self::Number(number) | Self::Reference { offset: number, .. }) = self;
        self.statement().map_or(0, |statement| statement as u64 + 1).put(line);
        number.put(line);
    }

    fn take(words: &mut Words) -> Option<Self> {
        let (statement, number) = ((u64::take(words)? as usize).checked_sub(1), u64::take(words)?);
        Some(statement.map_or(Self::Number(number), |statement| Self::Reference {
            statement,
            offset: number,
        }))
    }
}

/// It takes the rest of the line.
impl Wire for Vec<Value> {
    fn put(&self, line: &mut String) {
        self.iter().for_each(|value| value.put(line));
    }

    fn take(words: &mut Words) -> Option<Self> {
        Some(std::iter::from_fn(|| Value::take(words)).collect())
    }
}
