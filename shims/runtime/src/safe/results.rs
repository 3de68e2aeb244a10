//! What becomes of a call's result. `Option`, `Result` and tuples of these shapes take it apart.

use std::any::{Any, TypeId, type_name};
use std::hash::{Hash, Hasher};
use std::io::Cursor;
use std::marker::PhantomData;

use super::arguments::{Holding, Object, Variable};
use super::script::Script;
use super::values::Sources;

/// A reference to an object, which later calls can use.
pub struct Shared<T>(PhantomData<T>);
pub struct Unique<T>(PhantomData<T>);
/// Text, bytes and the like. They are read now, and again after each later call.
pub struct Read;
/// A writer, whose bytes later calls can take as data.
pub struct Output;
/// It is dropped at once.
pub struct Ignored;

/// A length that is too large shows within this much.
const LONGEST_READ: usize = 1 << 16;

/// All that an input's calls have given so far.
#[derive(Default)]
pub struct Results {
    pub(super) variables: Vec<Variable>,
    pub(super) script: Script,
    pub(super) sources: Sources,
    reader: Reader,
}

/// Copies what it is given, since AddressSanitizer checks a copy even in code that it has not instrumented.
#[derive(Default)]
pub struct Reader {
    limit: usize,
    last: Vec<u8>,
    longest: Vec<u8>,
}

impl Hasher for Reader {
    fn write(&mut self, bytes: &[u8]) {
        self.last.clear();
        self.last.extend_from_slice(&bytes[..bytes.len().min(self.limit)]);
        self.last.extend_from_slice(&bytes[bytes.len().saturating_sub(8)..]);
        self.last.truncate(bytes.len().min(self.limit));
        if self.last.len() >= self.longest.len() {
            std::mem::swap(&mut self.last, &mut self.longest);
        }
    }

    fn finish(&self) -> u64 {
        0
    }
}

impl Results {
    /// Ends a call: notes what it has written to the data that it was lent, and drops that data.
    /// Inlined into the harness, whose frames a sanitizer's stacks have.
    #[inline]
    pub fn release(&mut self, arguments: &mut [Variable]) {
        self.script.end_call();
        for argument in arguments.iter_mut().filter(|it| it.is_data) {
            if let Holding::Owned(value) = std::mem::take(&mut argument.holding) {
                self.script.drop(&argument.name);
                if let Some(writer) = value.downcast_ref::<Cursor<Vec<u8>>>() {
                    self.sources.note_output(writer.get_ref());
                }
            }
        }
    }

    /// Reads the variables from `first_new` on in full, and enough of the others to see that they are still there.
    pub(super) fn read_all(&mut self, first_new: usize) {
        for (at, variable) in self.variables.iter().enumerate() {
            let Some((read, value)) = variable.read.zip(variable.value()) else { continue };
            self.script.read(&variable.name);
            self.reader.limit = if at < first_new { 8 } else { LONGEST_READ };
            self.reader.longest.clear();
            read(value, &mut self.reader);
            if at >= first_new {
                self.sources.note_output(&self.reader.longest);
            }
        }
    }

    fn add(&mut self, type_name: &str, holding: Holding) -> &mut Variable {
        let is_reference = !matches!(holding, Holding::Owned(_));
        let name = self.script.bind(type_name);
        self.variables.push(Variable { name, holding, is_data: false, is_reference, read: None });
        self.variables.last_mut().expect("one was pushed")
    }
}

pub trait Gives {
    fn gives(_types: &mut Vec<TypeId>) {}
}

pub trait Shape<T>: Gives {
    /// Also writes the pattern that takes `value` apart in the script.
    fn store(value: T, results: &mut Results);
}

macro_rules! object {
    ($shape:ident, $value:ty, $holding:expr) => {
        impl<T: 'static> Gives for $shape<T> {
            fn gives(types: &mut Vec<TypeId>) {
                types.push(TypeId::of::<T>());
            }
        }

        impl<T: 'static> Shape<$value> for $shape<T> {
            fn store(value: $value, results: &mut Results) {
                let holding: fn($value) -> Holding = $holding;
                results.add(type_name::<T>(), holding(value));
            }
        }
    };
}

object!(Object, T, |it| Holding::Owned(Box::new(it)));
object!(Shared, &'static T, |it| Holding::Shared(it));
object!(Unique, &'static mut T, |it| Holding::Unique(it));

impl Gives for Read {}

impl<T: Hash + 'static> Shape<T> for Read {
    fn store(value: T, results: &mut Results) {
        results.add("result", Holding::Owned(Box::new(value))).read =
            Some(|value: &dyn Any, reader| value.downcast_ref::<T>().hash(reader));
    }
}

impl Gives for Output {}

impl Shape<Cursor<Vec<u8>>> for Output {
    fn store(value: Cursor<Vec<u8>>, results: &mut Results) {
        results.script.pattern("_");
        results.sources.note_output(value.get_ref());
    }
}

impl Gives for Ignored {}

impl<T> Shape<T> for Ignored {
    fn store(_value: T, results: &mut Results) {
        results.script.pattern("_");
    }
}

fn within<T, S: Shape<T>>(variant: &str, value: T, results: &mut Results) {
    results.script.pattern(variant);
    S::store(value, results);
    results.script.pattern(")");
}

impl<S: Gives> Gives for Option<S> {
    fn gives(types: &mut Vec<TypeId>) {
        S::gives(types);
    }
}

impl<T, S: Shape<T>> Shape<Option<T>> for Option<S> {
    fn store(value: Option<T>, results: &mut Results) {
        match value {
            Some(value) => within::<T, S>("Some(", value, results),
            None => results.script.pattern("_"),
        }
    }
}

impl<A: Gives, B: Gives> Gives for Result<A, B> {
    fn gives(types: &mut Vec<TypeId>) {
        <(A, B)>::gives(types);
    }
}

impl<T, E, A: Shape<T>, B: Shape<E>> Shape<Result<T, E>> for Result<A, B> {
    fn store(value: Result<T, E>, results: &mut Results) {
        match value {
            Ok(value) => within::<T, A>("Ok(", value, results),
            Err(error) => within::<E, B>("Err(", error, results),
        }
    }
}

macro_rules! tuple {
    ($($shape:ident $value:ident $index:tt),*) => {
        impl<$($shape: Gives),*> Gives for ($($shape),*) {
            fn gives(types: &mut Vec<TypeId>) {
                $($shape::gives(types);)*
            }
        }

        impl<$($value, $shape: Shape<$value>),*> Shape<($($value),*)> for ($($shape),*) {
            fn store(value: ($($value),*), results: &mut Results) {
                $(
                    results.script.pattern(if $index == 0 { "(" } else { ", " });
                    $shape::store(value.$index, results);
                )*
                results.script.pattern(")");
            }
        }
    };
}

tuple!(A T 0, B U 1);
tuple!(A T 0, B U 1, C V 2);
