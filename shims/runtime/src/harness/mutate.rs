//! Mutation that respects an input's structure: it changes one argument, or inserts, drops or splices whole calls.

use std::cell::RefCell;
use std::ops::Range;

use fastrand::Rng;

use super::buffers::ECHO;
use super::run::MOST_CALLS;
use super::{Harness, ObjectType, Payload, Shape, Step};
use crate::campaign;
use crate::input::{self, Call, Field, Input};

/// How many constructors deep the mutator goes to get a call its objects.
const DEEPEST_SETUP: usize = 3;
/// Inputs with more calls than this tend to shrink.
const USUAL_CALLS: usize = 10;

/// An input being changed. Calls refer into `arena`, which only grows, so an edit copies one call.
#[derive(Default)]
struct Draft {
    payload: Vec<u8>,
    calls: Vec<(u32, Range<usize>)>,
    arena: Vec<u8>,
    /// The bytes of the field being changed.
    bytes: Vec<u8>,
    /// The fields of the call being written.
    fields: Vec<u8>,
    output: Vec<u8>,
    message: Vec<u8>,
    /// The harness's steps by id.
    steps: Vec<&'static Step>,
}

thread_local! {
    static DRAFT: RefCell<Draft> = RefCell::default();
}

impl Harness {
    /// For `fuzz_mutator!`.
    pub fn mutate(
        &'static self,
        data: &mut [u8],
        size: usize,
        max_size: usize,
        seed: u32,
    ) -> usize {
        self.edit(seed, |mutator| {
            mutator.load(&data[..size]);
            mutator.mutate();
            mutator.store(&mut data[..max_size]).unwrap_or(size.min(max_size))
        })
    }

    /// For `fuzz_crossover!`. libFuzzer calls it for half of all mutations, which is far more than pays.
    pub fn cross_over(
        &'static self,
        first: &[u8],
        second: &[u8],
        out: &mut [u8],
        seed: u32,
    ) -> usize {
        self.edit(seed, |mutator| {
            mutator.load(first);
            if mutator.rng.u8(..5) == 0 {
                mutator.splice(Input::parse(second));
            } else {
                mutator.mutate();
            }
            mutator.store(out).unwrap_or(0)
        })
    }

    fn edit(&'static self, seed: u32, edit: impl FnOnce(&mut Mutator) -> usize) -> usize {
        campaign::between_inputs();
        DRAFT.with_borrow_mut(|draft| {
            if draft.steps.is_empty() {
                draft.steps.extend(self.fixed.iter().copied().chain(self.optional_steps()));
                draft.steps.sort_by_key(|step| step.id);
            }
            edit(&mut Mutator { harness: self, draft, rng: Rng::with_seed(u64::from(seed)) })
        })
    }
}

struct Mutator<'a> {
    harness: &'static Harness,
    draft: &'a mut Draft,
    rng: Rng,
}

impl Draft {
    fn call(&self, position: usize) -> Call<'_> {
        let (step, fields) = &self.calls[position];
        Call { step: *step, fields: &self.arena[fields.clone()] }
    }

    fn step(&self, id: u32) -> Option<&'static Step> {
        self.steps.binary_search_by_key(&id, |step| step.id).ok().map(|index| self.steps[index])
    }

    fn insert(&mut self, position: usize, call: Call) {
        let start = self.arena.len();
        self.arena.extend_from_slice(call.fields);
        self.calls.insert(position, (call.step, start..self.arena.len()));
    }

    /// Gives the field at `index` of a call this choice, and `self.bytes`.
    fn set_field(&mut self, position: usize, index: usize, choice: u8) {
        let mut fields = std::mem::take(&mut self.fields);
        fields.clear();
        self.call(position).write_replacing(
            index,
            Field { choice, bytes: &self.bytes },
            &mut fields,
        );
        let (step, _) = self.calls.remove(position);
        self.insert(position, Call { step, fields: &fields });
        self.fields = fields;
    }

    /// Copies a field's bytes to `self.bytes`, and gives its choice.
    fn get_field(&mut self, position: usize, index: usize) -> u8 {
        let (step, fields) = &self.calls[position];
        let field = Call { step: *step, fields: &self.arena[fields.clone()] }.field(index);
        self.bytes.clear();
        self.bytes.extend_from_slice(field.bytes);
        field.choice
    }
}

impl Mutator<'_> {
    fn load(&mut self, data: &[u8]) {
        let (input, draft) = (Input::parse(data), &mut *self.draft);
        draft.payload.clear();
        draft.payload.extend_from_slice(input.payload);
        draft.calls.clear();
        draft.arena.clear();
        for call in input.calls() {
            if draft.step(call.step).is_some() || call.step == input::FAIL_ALLOCATION {
                draft.insert(draft.calls.len(), call);
            }
        }
    }

    fn store(&mut self, out: &mut [u8]) -> Option<usize> {
        let mut output = std::mem::take(&mut self.draft.output);
        let draft = &*self.draft;
        let is_wanted = |call: &Call| match draft.step(call.step) {
            Some(step) => self.is_fixed(step) || !campaign::is_switched_off(step.function.name),
            None => call.step == input::FAIL_ALLOCATION && campaign::may_fail_allocations(),
        };
        let calls = (0..draft.calls.len()).map(|position| draft.call(position)).filter(is_wanted);
        input::write(&mut output, &draft.payload, calls.take(MOST_CALLS));
        let written = out.get_mut(..output.len()).map(|out| out.copy_from_slice(&output));
        self.draft.output = output;
        written.map(|()| self.draft.output.len())
    }

    fn is_fixed(&self, step: &Step) -> bool {
        self.harness.fixed.iter().any(|fixed| fixed.id == step.id)
    }

    fn mutate(&mut self) {
        if self.take_shared() {
            return;
        }
        if campaign::may_fail_allocations() && self.rng.u8(..8) == 0 {
            self.draft.calls.retain(|(step, _)| *step != input::FAIL_ALLOCATION);
            let most = 1 << self.rng.u8(1..8);
            let nth = self.rng.u8(..=most);
            return self
                .draft
                .insert(0, Call { step: input::FAIL_ALLOCATION, fields: &[nth, 0, 0] });
        }
        // Of a hundred mutations, how many go to the payload, and how many of the rest to the choice of calls.
        let (to_payload, to_calls) = match self.harness.payload {
            Payload::Unused => (0, 25),
            Payload::LazyStore => (70, 25),
            Payload::Field(..) if self.has_second_data() => (35, 12),
            Payload::Field(..) => (80, 40),
        };
        let is_done = self.rng.u8(..100) >= to_payload
            && (self.rng.u8(..100) < to_calls && self.change_calls()
                || self.change_argument()
                || self.change_calls());
        if !is_done {
            mutate_bytes(&mut self.draft.payload, &mut self.rng, usize::MAX);
        }
    }

    fn has_second_data(&self) -> bool {
        self.harness.fixed.iter().filter(|step| step.data_field().is_some()).count() > 1
    }

    /// Starts from an input with which another harness reached new code.
    fn take_shared(&mut self) -> bool {
        let (mut message, mut output) =
            (std::mem::take(&mut self.draft.message), std::mem::take(&mut self.draft.output));
        let is_taken =
            campaign::receive(&mut message) && self.harness.import(&message, &mut output);
        if is_taken {
            self.load(&output);
        }
        (self.draft.message, self.draft.output) = (message, output);
        is_taken
    }

    fn change_argument(&mut self) -> bool {
        for step in self.harness.fixed.iter().filter(|step| !step.fields.is_empty()) {
            if !self.draft.calls.iter().any(|(id, _)| *id == step.id) {
                self.draft.insert(0, Call { step: step.id, fields: &[] });
            }
        }
        let (harness, draft) = (self.harness, &*self.draft);
        let fields = draft
            .calls
            .iter()
            .enumerate()
            .filter_map(|(position, (id, _))| Some((position, draft.step(*id)?)))
            .flat_map(|(position, step)| {
                step.fields.iter().enumerate().map(move |(index, shape)| {
                    let shape = match harness.payload {
                        // The payload has the bytes; the field only says how to cut them.
                        Payload::Field(main, field) if (main.id, field) == (step.id, index) => {
                            Shape::Choice
                        }
                        _ => *shape,
                    };
                    let share = match shape {
                        Shape::Data => 12 * step.weight,
                        Shape::Text | Shape::Flags => 3,
                        Shape::Number => 2,
                        _ => 1,
                    };
                    ((position, index, shape), share * step.weight)
                })
            });
        let Some((position, index, shape)) = weighted(&mut self.rng, fields) else { return false };
        self.change_field(position, index, shape);
        true
    }

    fn change_field(&mut self, position: usize, index: usize, shape: Shape) {
        let mut choice = self.draft.get_field(position, index);
        let (rng, bytes) = (&mut self.rng, &mut self.draft.bytes);
        match shape {
            Shape::Object(_) | Shape::OptionalObject(_) | Shape::Choice => {
                choice = if rng.u8(..4) == 0 { 0 } else { rng.u8(..) };
                bytes.clear();
            }
            Shape::Flags => {
                let mut word = [0; 8];
                word.iter_mut().zip(bytes.iter()).for_each(|(to, from)| *to = *from);
                let width = 4 << rng.u32(..=4);
                let flags = match rng.u8(..8) {
                    0 => rng.u64(..) & rng.u64(..),
                    1 => 1 << rng.u32(..width),
                    _ => u64::from_le_bytes(word) ^ 1 << rng.u32(..width),
                };
                bytes.clear();
                bytes.extend_from_slice(&flags.to_le_bytes());
            }
            Shape::Number if rng.u8(..3) == 0 => {
                // libFuzzer knows what the library compared it with.
                choice = 0;
                bytes.resize(8, 0);
                mutate_bytes(bytes, rng, 8);
            }
            Shape::Number => {
                choice = rng.u8(..);
                bytes.clear();
                (0..1 << rng.u8(..4)).for_each(|_| bytes.push(rng.u8(..)));
            }
            Shape::Data | Shape::Text => match rng.u8(..if shape == Shape::Data { 40 } else { 10 })
            {
                0 => choice = if rng.bool() { rng.u8(ECHO..) } else { rng.u8(..ECHO) },
                1 => self.borrow_bytes(),
                2 if shape == Shape::Text => {
                    // From nothing, libFuzzer often makes exactly one word of the dictionary.
                    bytes.clear();
                    mutate_bytes(bytes, rng, input::LONGEST_FIELD);
                }
                _ => mutate_bytes(bytes, rng, input::LONGEST_FIELD),
            },
        }
        self.draft.set_field(position, index, choice);
    }

    /// Takes the bytes of another argument, as a key that is stored and then looked up needs.
    fn borrow_bytes(&mut self) {
        let draft = &*self.draft;
        let fields = draft
            .calls
            .iter()
            .enumerate()
            .filter_map(|(position, (id, _))| Some((position, draft.step(*id)?)))
            .flat_map(|(position, step)| {
                step.fields.iter().enumerate().map(move |(index, shape)| {
                    ((position, index), u32::from(matches!(shape, Shape::Data | Shape::Text)))
                })
            });
        if let Some((position, index)) = weighted(&mut self.rng, fields) {
            self.draft.get_field(position, index);
        }
    }

    fn change_calls(&mut self) -> bool {
        let count = self.draft.calls.len();
        if self.harness.optional.iter().all(|steps| steps.is_empty()) {
            return false;
        }
        if count == 0 {
            return self.add_call(0);
        }
        let (position, other) = (self.rng.usize(..count), self.rng.usize(..count));
        match if self.rng.usize(..4 * USUAL_CALLS) + USUAL_CALLS < count {
            0
        } else {
            self.rng.u8(..20)
        } {
            0..=2 => drop(self.draft.calls.remove(position)),
            3 => self.draft.calls.truncate(position + 1),
            4 => drop(self.draft.calls.drain(..position)),
            5 => self.draft.calls.swap(position, other),
            6 | 7 => {
                self.draft.calls.insert(position.max(other), self.draft.calls[position].clone())
            }
            8 => return self.redirect_data(position),
            9..=13 => return self.add_call(position),
            _ => return self.add_call(count),
        }
        true
    }

    /// Inserts a call, more likely one that uses the objects at hand.
    fn add_call(&mut self, position: usize) -> bool {
        for tries_left in (0..4).rev() {
            let Some(step) = self.any_optional_step() else { return false };
            let mut needed = step.fields.iter().filter_map(|shape| match shape {
                Shape::Object(kind) | Shape::OptionalObject(kind) => Some(*kind),
                _ => None,
            });
            if tries_left == 0
                || self.rng.u8(..4) == 0
                || needed.any(|kind| self.makers_before(position, kind) > 0)
            {
                self.insert_with_setup(position, step, DEEPEST_SETUP);
                break;
            }
        }
        true
    }

    /// The better of two, by weight.
    fn any_optional_step(&mut self) -> Option<&'static Step> {
        let steps = self.rng.choice(self.harness.optional)?;
        let (first, second) = (*self.rng.choice(*steps)?, *self.rng.choice(*steps)?);
        Some(if self.rng.u32(..first.weight + second.weight) < first.weight {
            first
        } else {
            second
        })
    }

    fn makers_before(&self, position: usize, kind: ObjectType) -> usize {
        let added = self.draft.calls[..position].iter().filter_map(|(id, _)| self.draft.step(*id));
        added
            .chain(self.harness.fixed.iter().copied())
            .filter(|step| step.makes.contains(&kind))
            .count()
    }

    /// Inserts `step` after calls that make the objects it lacks, and gives its position.
    fn insert_with_setup(
        &mut self,
        mut position: usize,
        step: &'static Step,
        depth: usize,
    ) -> usize {
        for (index, shape) in step.fields.iter().enumerate() {
            let kind = match shape {
                Shape::Object(kind) => *kind,
                Shape::OptionalObject(kind)
                    if self.rng.u8(..8) < if index == 0 { 7 } else { 4 } =>
                {
                    *kind
                }
                _ => continue,
            };
            let wanted = step.fields[..=index].iter().filter(|earlier| matches!(earlier, Shape::Object(other) | Shape::OptionalObject(other) if *other == kind)).count();
            if depth > 0 && self.makers_before(position, kind) < wanted {
                let makers = self.harness.optional_steps().filter(|maker| {
                    maker.makes.contains(&kind) && !maker.fields.contains(&Shape::Object(kind))
                });
                if let Some(maker) =
                    weighted(&mut self.rng, makers.map(|maker| (maker, maker.weight)))
                {
                    position = self.insert_with_setup(position, maker, depth - 1) + 1;
                }
            }
        }
        self.draft.insert(position, Call { step: step.id, fields: &[] });
        for (index, shape) in step.fields.iter().enumerate() {
            let is_bytes = matches!(shape, Shape::Data | Shape::Text);
            if is_bytes && self.rng.bool() {
                self.draft.bytes.clear();
                self.borrow_bytes();
                let choice = if self.rng.u8(..3) == 0 { ECHO } else { 0 };
                self.draft.set_field(position, index, choice);
            } else if self.rng.u8(..3) < if is_bytes { 3 } else { 1 } {
                self.change_field(position, index, *shape);
            }
        }
        position
    }

    /// Gives a call's data to another function in its place.
    fn redirect_data(&mut self, position: usize) -> bool {
        let Some(from) = self.draft.step(self.draft.calls[position].0).and_then(Step::data_field)
        else {
            return false;
        };
        let readers = self
            .harness
            .optional_steps()
            .filter_map(|step| Some(((step, step.data_field()?), step.weight)));
        let Some((step, to)) = weighted(&mut self.rng, readers) else { return false };
        let inserted = self.insert_with_setup(position, step, DEEPEST_SETUP);
        let choice = self.draft.get_field(inserted + 1, from);
        self.draft.set_field(inserted, to, choice);
        self.draft.calls.remove(inserted + 1);
        true
    }

    fn splice(&mut self, other: Input) {
        let count = other.calls().count();
        if !matches!(self.harness.payload, Payload::Unused)
            && (count == 0 || self.rng.u8(..4) != 0 && !self.has_second_data())
        {
            return splice_bytes(&mut self.draft.payload, other.payload, &mut self.rng);
        }
        let Some(donor) = other.calls().nth(self.rng.usize(..count.max(1))) else { return };
        let data = other.calls().filter_map(|call| {
            self.draft
                .step(call.step)
                .and_then(|step| Some(((call, step.data_field()?), step.weight)))
        });
        if let Some((donor, index)) =
            weighted(&mut self.rng, data).filter(|_| self.rng.u8(..3) != 0)
        {
            if let Some(position) =
                self.draft.calls.iter().position(|(step, _)| *step == donor.step)
            {
                let choice = self.draft.get_field(position, index);
                splice_bytes(&mut self.draft.bytes, donor.field(index).bytes, &mut self.rng);
                return self.draft.set_field(position, index, choice);
            }
        }
        let position = self.rng.usize(..=self.draft.calls.len());
        let run = other.calls().skip_while(|call| *call != donor).take(self.rng.usize(1..=count));
        run.enumerate().for_each(|(offset, call)| self.draft.insert(position + offset, call));
    }
}

/// Picks one item, with a chance in proportion to its weight.
fn weighted<T>(rng: &mut Rng, items: impl Iterator<Item = (T, u32)>) -> Option<T> {
    let (mut total, mut chosen) = (0, None);
    for (item, weight) in items.filter(|(_, weight)| *weight > 0) {
        total += weight;
        if rng.u32(..total) < weight {
            chosen = Some(item);
        }
    }
    chosen
}

/// How much longer than `length` one mutation may make some bytes. Short inputs run faster, so growth is gradual.
fn growth(length: usize, rng: &mut Rng) -> usize {
    if rng.u8(..32) == 0 { 64 + length } else { 24 }
}

/// One of libFuzzer's own mutations, with its dictionaries and the comparisons that it has seen.
fn mutate_bytes(bytes: &mut Vec<u8>, rng: &mut Rng, longest: usize) {
    let length = bytes.len().min(longest);
    let room = (length + growth(length, rng)).min(longest);
    bytes.resize(room, 0);
    let length = libfuzzer_sys::fuzzer_mutate(bytes, length, room);
    bytes.truncate(length);
}

/// Puts a part of `other` into `bytes`, or in place of its end.
fn splice_bytes(bytes: &mut Vec<u8>, other: &[u8], rng: &mut Rng) {
    let (at, from) = (rng.usize(..=bytes.len()), rng.usize(..=other.len()));
    let longest = (other.len() - from).min(4 * growth(bytes.len(), rng));
    match rng.u8(..3) {
        0 => drop(bytes.splice(at.., other[from..].iter().copied())),
        1 => bytes.extend_from_slice(other),
        _ => drop(bytes.splice(at..at, other[from..from + rng.usize(..=longest)].iter().copied())),
    }
}
