//! One input on its way through a harness.

use super::Step;
use super::huge::Huge;
use super::objects::Destructor;
use super::pool::{ObjectType, Pool};
use super::sweep::Sweep;
use crate::guard::Abandoned;
use crate::heap::{self, Allocation};
use crate::input::{self, Call, Field, Input};
use crate::{bridge, memory, trace};

/// More calls than this in one input are ignored.
pub const MOST_CALLS: usize = 40;
const MOST_ROUNDS: usize = 200;
/// A round takes about as long as the memory that the library holds is large.
const WORK_OF_ALL_ROUNDS: usize = 8 << 20;

/// Why a step or a harness ended early.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// An object that the call needs is not to be had.
    NoObject,
    /// A call was left midway, so the library's objects are in no state to be used or destroyed.
    Abandoned,
}

impl From<Abandoned> for Stop {
    fn from(_: Abandoned) -> Self {
        Self::Abandoned
    }
}

pub type Outcome<T = ()> = Result<T, Stop>;

/// Kept from one input to the next, because allocating is slow under a sanitizer.
#[derive(Default)]
pub struct Storage {
    pub(super) pool: Pool,
    pub(super) blocks: Vec<Allocation>,
    pub(super) teardowns: Vec<&'static Destructor>,
    /// For input and for output.
    pub(super) huge: [Huge; 2],
    /// The bytes that the library last produced.
    pub(super) output: Vec<u8>,
    /// The step of each call made, and its position in the input if it has one.
    pub(super) made_calls: Vec<(u32, Option<usize>)>,
}

/// Makes arguments from the input, and keeps track of the objects and memory of one input.
pub struct Run<'a> {
    pub(super) input: Input<'a>,
    pub(super) storage: &'a mut Storage,
    /// The fields of the current call that are still unread.
    pub(super) arguments: Call<'a>,
    /// The heap's serial number when the current call began.
    pub(super) first_serial: u64,
    /// The bytes that the latest call to have any mainly worked on.
    pub(super) last_data: &'a [u8],
    /// The most bytes of data in any argument so far.
    pub(super) longest_data: usize,
    /// Whether this input is not to be checked for leaks.
    pub(super) has_leftovers: bool,
    /// By position, the input's calls that have stood in for a constructor.
    stand_ins: u64,
    pub(super) sweep: Sweep,
    /// What the latest step of a decoder has returned.
    pub(super) told_size: usize,
}

impl<'a> Run<'a> {
    pub(super) fn new(input: Input<'a>, storage: &'a mut Storage) -> Self {
        bridge::forget_arguments();
        storage.pool.clear();
        storage.teardowns.clear();
        storage.output.clear();
        storage.made_calls.clear();
        Self {
            input,
            storage,
            arguments: Call::default(),
            first_serial: 0,
            last_data: &[],
            longest_data: 0,
            has_leftovers: false,
            stand_ins: 0,
            sweep: Sweep::default(),
            told_size: 0,
        }
    }

    /// Starts on one of the harness's fixed calls: arguments now come from that call's fields.
    pub fn begin(&mut self, step: &Step) {
        let found = self.input.calls().enumerate().find(|(_, call)| call.step == step.id);
        self.storage.made_calls.push((step.id, found.map(|(position, _)| position)));
        self.start(found.map(|(_, call)| call).unwrap_or_default());
    }

    /// Starts the latest fixed call over, with the same fields, to make it once more.
    pub fn again(&mut self, step: &Step) {
        self.start(self.input.call(step.id));
    }

    /// How many times to call a function that takes one item from the payload each time.
    pub fn rounds(&self) -> usize {
        let held = heap::live_size() - self.storage.huge.iter().map(Huge::allocated).sum::<usize>();
        (self.input.payload.len() + 4).min(MOST_ROUNDS).min(2 + WORK_OF_ALL_ROUNDS / (held + 1))
    }

    fn start(&mut self, call: Call<'a>) {
        self.arguments = call;
        self.first_serial = heap::next_serial();
        self.storage.pool.passed.clear();
    }

    /// Makes those of the input's calls that are among `steps`, in the input's order.
    /// A call is passed over if no live object suits it.
    ///
    /// # Safety
    /// The steps must keep the library's contracts.
    pub unsafe fn chosen_calls(&mut self, steps: &'a [&'a Step]) -> Outcome {
        for (position, call, step) in self.calls_among(steps) {
            self.make(position, call, step)?;
            while self.sweep.advance() {
                self.start(call);
                if (step.run)(self) == Err(Stop::Abandoned) {
                    return Err(Stop::Abandoned);
                }
            }
        }
        Ok(())
    }

    /// The object from the first of the input's calls that is among `makers`, if there is one and it succeeds.
    ///
    /// # Safety
    /// The steps must keep the library's contracts.
    pub unsafe fn made_otherwise<T>(
        &mut self,
        kind: ObjectType,
        makers: &'a [&'a Step],
    ) -> Outcome<Option<*mut T>> {
        let Some((position, call, step)) = self.calls_among(makers).next() else { return Ok(None) };
        let known = self.storage.pool.objects.len();
        self.stand_ins |= 1 << position;
        self.make(position, call, step)?;
        let made = self.storage.pool.objects[known..].iter().find(|object| object.kind == kind);
        Ok(made.map(|object| object.address as *mut T))
    }

    fn calls_among(
        &self,
        steps: &'a [&'a Step],
    ) -> impl Iterator<Item = (usize, Call<'a>, &'a Step)> {
        let (calls, stand_ins) = (self.input.calls().take(MOST_CALLS).enumerate(), self.stand_ins);
        calls.filter(move |(position, _)| stand_ins >> position & 1 == 0).filter_map(
            move |(position, call)| {
                Some((position, call, *steps.iter().find(|step| step.id == call.step)?))
            },
        )
    }

    unsafe fn make(&mut self, position: usize, call: Call<'a>, step: &Step) -> Outcome {
        self.sweep = Sweep::default();
        self.start(call);
        match (step.run)(self) {
            Ok(()) => self.storage.made_calls.push((step.id, Some(position))),
            Err(Stop::NoObject) => {}
            Err(Stop::Abandoned) => return Err(Stop::Abandoned),
        }
        Ok(())
    }

    /// Turns the leak check off for this input.
    pub fn expect_leftovers(&mut self) {
        self.has_leftovers = true;
    }

    /// For the check of a property, which frees only what it knows how to, and takes any failure for a wrong result.
    pub fn only_compare(&mut self) {
        self.has_leftovers = true;
        if self.input.call(input::FAIL_ALLOCATION).field(0).choice != 0 {
            memory::fail_allocation(0);
        }
    }

    pub(super) fn field(&mut self) -> Field<'a> {
        self.arguments.take_field()
    }

    /// Destroys the objects, then frees the buffers that they may have kept. Says whether leaks can be told.
    pub(super) unsafe fn finish(mut self, outcome: Outcome) -> bool {
        let is_tidy = outcome != Err(Stop::Abandoned) && self.destroy_all().is_ok();
        if is_tidy {
            bridge::destroy_arguments();
        }
        let can_tell_leaks = is_tidy && !self.has_leftovers;
        // A replay is to hold what the harness holds now.
        trace::end_input();
        if can_tell_leaks {
            heap::spare_held(self.storage.huge.iter().filter_map(Huge::head));
        }
        self.storage.blocks.drain(..).for_each(heap::release);
        self.storage.huge.iter_mut().for_each(Huge::clear);
        can_tell_leaks
    }
}
