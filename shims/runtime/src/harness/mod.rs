//! The frame around a generated harness, and the description of it that the mutator works from.

mod buffers;
mod huge;
mod mutate;
mod nesting;
mod numbers;
mod objects;
mod pool;
mod portions;
mod run;
mod samples;
mod set_up;
mod share;
mod sweep;
mod written;

use std::cell::RefCell;

pub use buffers::{Block, Piece};
pub use intelligen_shared::Need;
pub use numbers::Takes;
pub use objects::Destructor;
pub use pool::ObjectType;
pub use run::{Outcome, Run, Stop};

use crate::call::{Function, Library};
use crate::input::{self, Input};
use crate::{campaign, fence, files, heap, lazy, memory, port, replay};

/// One library call, with the making of its arguments.
pub struct Step {
    pub function: &'static Function,
    /// From [`input::step_id`].
    pub id: u32,
    /// What each field of the input that it reads is for.
    pub fields: &'static [Shape],
    /// The objects that it can give.
    pub makes: &'static [ObjectType],
    /// The steps that the library's own users make next.
    pub followers: &'static [u32],
    /// How much of the library lies behind it, from 1 up; the mutator spends its effort accordingly.
    pub weight: u32,
    /// Safe if the contracts that it was generated from are right.
    pub run: unsafe fn(&mut Run) -> Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// One of a few alternatives.
    Choice,
    Number,
    Flags,
    /// The bytes that a function mainly works on.
    Data,
    /// A name that is looked up in an object.
    Key,
    /// Other bytes.
    Text,
    /// Picks a live object, without which there is no call.
    Object(ObjectType),
    OptionalObject(ObjectType),
}

impl Shape {
    fn is_bytes(self) -> bool {
        matches!(self, Self::Data | Self::Key | Self::Text)
    }
}

pub struct Harness {
    pub library: &'static Library,
    /// The calls that `body` always makes, in order.
    pub fixed: &'static [&'static Step],
    /// The calls that the input may add.
    pub optional: &'static [&'static [&'static Step]],
    pub payload: Payload,
    /// Safe if the contracts that it was generated from are right.
    pub body: unsafe fn(&mut Run) -> Outcome,
}

/// What the bytes before an input's trailer are for.
#[derive(Clone, Copy)]
pub enum Payload {
    Unused,
    /// They stand for this field of this step.
    Field(&'static Step, usize),
    /// They decide what the lazy store invents.
    LazyStore,
}

thread_local! {
    static STORAGE: RefCell<run::Storage> = RefCell::default();
}

impl Harness {
    /// Runs one input.
    ///
    /// # Safety
    /// `body` and the steps must keep the library's contracts.
    pub unsafe fn run(&'static self, data: &[u8]) {
        memory::checking_libc(false, || self.run_unchecked(data))
    }

    #[inline]
    unsafe fn run_unchecked(&'static self, data: &[u8]) {
        fence::arm();
        let is_spared = || campaign::skips(data) || heap::is_needless_rerun(data);
        if !replay::intercept(self.library, data) && !is_spared() && !self.is_doomed(data) {
            if self.reads_payload() {
                samples::offer(Input::parse(data));
            }
            campaign::recall::or_run(data, || {
                self.run_input(data);
                heap::note_run(data);
                // The lazy store learns from each run.
                !heap::has_left_leaks() && !matches!(self.payload, Payload::LazyStore)
            });
        }
        heap::uncover_leaks();
    }

    #[inline(never)]
    unsafe fn run_input(&'static self, data: &[u8]) {
        let mut input = Input::parse(data);
        let is_lazy = matches!(self.payload, Payload::LazyStore);
        let unexpanded = input;
        let nested = nesting::expanded(input.payload, input);
        input.payload = nested.as_deref().unwrap_or(input.payload);
        heap::begin_input();
        port::begin_input();
        if is_lazy {
            lazy::begin_input(input.payload);
        }
        let failing = u64::from(input.call(input::FAIL_ALLOCATION).field(0).choice);
        if failing != 0 {
            memory::fail_allocation(failing);
        }
        STORAGE.with_borrow_mut(|storage| {
            let mut run = Run::new(input, storage);
            let outcome = (self.body)(&mut run);
            let reports_leaks = run.finish(outcome) && !is_lazy && campaign::wants_leaks();
            nesting::note_depth();
            self.note_set_up(&storage.made_calls);
            if is_lazy {
                lazy::end_input();
            }
            files::end_input();
            let was_checked = heap::end_input(if reports_leaks {
                heap::Leftovers::Report
            } else {
                heap::Leftovers::Release
            });
            if outcome != Err(Stop::Abandoned) && !is_lazy && failing == 0 {
                port::compare(|| {
                    let mut run = Run::new(input, storage);
                    let outcome = (self.body)(&mut run);
                    run.finish(outcome);
                    files::end_input();
                });
            }
            campaign::after_input(data, was_checked, |message| {
                // What an entry leaves in a buffer is mostly decoded data, which no reader takes.
                let is_sequence = matches!(self.payload, Payload::Unused);
                let output = if is_sequence { &storage.output[..] } else { &[] };
                written::share(output, input.payload, message);
                self.export(unexpanded, &storage.made_calls, message)
            });
        });
    }

    fn reads_payload(&self) -> bool {
        matches!(self.payload, Payload::Field(..))
    }

    fn optional_steps(&self) -> impl Iterator<Item = &'static Step> {
        self.optional.iter().flat_map(|steps| steps.iter().copied())
    }
}
