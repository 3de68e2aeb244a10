//! Every call into the library passes here, so that it can be guarded and traced.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use intelligen_shared::program::{Statement, Value};

use crate::guard::{self, Abandoned, Thunk};
use crate::{campaign, heap, lazy, memory, trace};

/// One argument or result. Integers are sign- or zero-extended as their type says, every float is the
/// bits of an `f64`, and a struct passed by value is the address of a block that holds it.
pub type Word = u64;

pub struct Function {
    /// Its name in C.
    pub name: &'static str,
    /// That name's [`crate::input::step_id`].
    pub id: u32,
    pub thunk: Thunk,
    /// Does the same through a Rust crate's declaration of the function.
    pub declared: Option<Thunk>,
}

/// A function or global whose address can be an argument.
#[derive(Clone, Copy)]
pub struct Symbol {
    /// A C expression for that address, such as `intelligen_on_start`, `free` or `&default_syntax`.
    pub expression: &'static str,
    /// Stores the address as its result.
    pub thunk: Thunk,
}

/// All that the generated C layer offers.
pub struct Library {
    pub functions: &'static [&'static Function],
    pub symbols: &'static [&'static Symbol],
}

impl Symbol {
    pub fn address(&self) -> Word {
        let mut address = 0;
        // SAFETY: a symbol's thunk reads no argument and stores one word.
        unsafe { (self.thunk)(std::ptr::null(), &mut address) };
        trace::statement(address, || Statement::Symbol { expression: self.expression.into() });
        address
    }
}

static CURRENT: AtomicU32 = AtomicU32::new(0);

/// The id of the function that was called last.
pub(crate) fn current() -> u32 {
    CURRENT.load(Relaxed)
}

/// A function that returns a struct takes one more argument, the block to store it in.
///
/// # Safety
/// The arguments must keep the function's contract.
#[inline]
pub unsafe fn call(function: &'static Function, arguments: &[Word]) -> Result<Word, Abandoned> {
    trace::statement(0, || Statement::Call {
        function: function.name.into(),
        arguments: arguments.iter().copied().map(Value::Number).collect(),
    });
    CURRENT.store(function.id, Relaxed);
    let mut result = 0;
    memory::mark_written(arguments.as_ptr() as usize, size_of_val(arguments));
    // The lazy store abandons calls by a jump, which must not cross Rust.
    let thunk = function
        .declared
        .filter(|_| !lazy::is_active() && !crate::port::is_loaded())
        .unwrap_or(function.thunk);
    let outcome = guard::guarded(thunk, arguments.as_ptr(), &mut result).map(|()| result);
    heap::note_return(std::ptr::from_ref(function) as usize, result as usize);
    campaign::note_result(function.id, outcome.ok());
    trace::returned(outcome);
    outcome
}

/// Defines a [`Function`] for a thunk of the generated C.
#[macro_export]
macro_rules! function {
    ($name:ident, $in_c:literal, $thunk:ident, $declared:expr) => {
        extern "C" {
            fn $thunk(arguments: *const u64, result: *mut u64);
        }
        pub static $name: $crate::call::Function = $crate::call::Function {
            name: $in_c,
            id: $crate::input::step_id($in_c),
            thunk: $thunk,
            declared: $declared,
        };
    };
}

/// Defines a [`Symbol`] likewise.
#[macro_export]
macro_rules! symbol {
    ($name:ident, $in_c:literal, $thunk:ident) => {
        extern "C" {
            fn $thunk(arguments: *const u64, result: *mut u64);
        }
        pub static $name: $crate::call::Symbol =
            $crate::call::Symbol { expression: $in_c, thunk: $thunk };
    };
}
