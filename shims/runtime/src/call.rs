//! Every call into the library passes here, so that it can be guarded and traced.

use crate::guard::{self, Abandoned, Thunk};
use crate::{heap, lazy, trace};

/// One argument or result. Integers are sign- or zero-extended as their type says, every float is the
/// bits of an `f64`, and a struct passed by value is the address of a block that holds it.
pub type Word = u64;

pub struct Function {
    /// Its name in C.
    pub name: &'static str,
    pub thunk: Thunk,
    /// Does the same through a Rust crate's declaration of the function.
    pub declared: Option<Thunk>,
}

/// A function or global whose address can be an argument.
pub struct Symbol {
    /// A C expression for that address, such as `intelligen_on_start`, `free` or `&default_syntax`.
    pub expression: &'static str,
    /// Stores the address as its result.
    pub thunk: Thunk,
}

/// All that the generated C layer offers.
pub struct Library {
    pub functions: &'static [Function],
    pub symbols: &'static [Symbol],
}

impl Symbol {
    pub fn address(&self) -> Word {
        let mut address = 0;
        // SAFETY: a symbol's thunk reads no argument and stores one word.
        unsafe { (self.thunk)(std::ptr::null(), &mut address) };
        trace::symbol(address, self.expression);
        address
    }
}

/// A function that returns a struct takes one more argument, the block to store it in.
///
/// # Safety
/// The arguments must keep the function's contract.
#[inline]
pub unsafe fn call(function: &'static Function, arguments: &[Word]) -> Result<Word, Abandoned> {
    trace::call(function.name, arguments);
    let mut result = 0;
    // The lazy store abandons calls by a jump, which must not cross Rust.
    let thunk = function.declared.filter(|_| !lazy::is_active()).unwrap_or(function.thunk);
    let outcome = guard::guarded(thunk, arguments.as_ptr(), &mut result).map(|()| result);
    heap::note_return(std::ptr::from_ref(function) as usize, result as usize);
    trace::returned(outcome);
    outcome
}
