//! Runs sequences of calls of a crate's safe API, which its harness lists with [`step!`](crate::step).
//!
//! Every result is stored as `'static`. An argument that is only `Lent` is free again after the call, to be changed or
//! dropped while the result lives. Where rustc refuses that, the step has it `Kept` until the input ends.

mod arguments;
mod mutate;
mod results;
mod run;
mod script;
mod values;

use std::any::TypeId;
use std::sync::Once;

pub use arguments::{Argument, Data, Kept, KeptMut, Lent, LentMut, Object, Parameter, Variable};
pub use mutate::mutate;
pub use results::{Gives, Ignored, Output, Read, Results, Shape, Shared, Unique};

use crate::input::Input;
use crate::{campaign, fence, trace};

/// What the standard library says before it aborts. Any other panic only ends the input.
const FATAL_PANICS: [&str; 3] = ["cannot unwind", "unsafe precondition", "during cleanup"];

/// One call, with where its arguments come from and what becomes of its result.
pub struct Step {
    pub name: &'static str,
    /// From [`crate::input::step_id`].
    pub id: u32,
    /// The call as Rust, in terms of the parameters' names.
    pub code: &'static str,
    pub parameters: &'static [(&'static str, Parameter)],
    /// Adds the types of the objects that it can give.
    pub gives: fn(&mut Vec<TypeId>),
    pub call: fn(&mut [Variable], &mut Results),
}

/// Runs one input.
pub fn run(steps: &'static [&'static Step], data: &[u8]) {
    static QUIET: Once = Once::new();
    fence::arm();
    QUIET.call_once(|| {
        std::panic::set_hook(Box::new(|panic| {
            let text = panic.to_string();
            if FATAL_PANICS.iter().any(|it| text.contains(it)) {
                fence::report(&text);
            }
        }))
    });
    if campaign::skips(data) {
        return;
    }
    match run::run(steps, Input::parse(data)) {
        Ok(()) => campaign::after_input(data, false, |_| {}),
        Err(run::SwitchedOff) => campaign::discard_input(),
    }
    trace::end_input();
}

/// `step!(name(parameter: Argument, ...) -> Shape = call)`.
#[macro_export]
macro_rules! step {
    ($name:ident($($parameter:ident: $argument:ty),*) -> $shape:ty = $call:expr) => {
        mod $name {
            use super::*;
            use $crate::safe::{Argument, Results, Shape, Step, Variable};

            pub static STEP: Step = Step {
                name: stringify!($name),
                id: $crate::input::step_id(stringify!($name)),
                code: stringify!($call),
                parameters: &[$((stringify!($parameter), <$argument as Argument>::PARAMETER)),*],
                gives: <$shape as $crate::safe::Gives>::gives,
                call,
            };

            fn call(arguments: &mut [Variable], results: &mut Results) {
                if let [$($parameter),*] = &mut *arguments {
                    $(let $parameter = <$argument as Argument>::pass($parameter);)*
                    <$shape as Shape<_>>::store($call, results);
                }
                // Here, so that a report on the freed data names this step.
                results.release(arguments);
                std::hint::black_box(());
            }
        }
    };
}

/// Makes a fuzz target of these steps.
#[macro_export]
macro_rules! steps {
    ($($name:ident),* $(,)?) => {
        static STEPS: &[&$crate::safe::Step] = &[$(&$name::STEP),*];

        libfuzzer_sys::fuzz_target!(|data: &[u8]| $crate::safe::run(STEPS, data));
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::safe::mutate(STEPS, &mut data[..max_size.max(size)], size, max_size, seed)
        });
    };
}
