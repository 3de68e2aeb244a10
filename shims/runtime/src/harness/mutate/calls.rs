//! Changes to which calls are made.

use super::bytes::splice_bytes;
use super::{Mutator, weighted};
use crate::campaign;
use crate::harness::buffers::ECHO;
use crate::harness::run::MOST_CALLS;
use crate::harness::{ObjectType, Payload, Shape, Step};
use crate::input::{Call, Input};

/// How many constructors deep the mutator goes to get a call its objects.
pub const DEEPEST_SETUP: usize = 3;
/// Inputs with more calls than this tend to shrink.
const USUAL_CALLS: usize = 10;
const LONGEST_WALK: usize = 4;
const MOST_REPEATS: usize = 18;

impl Mutator<'_> {
    pub(super) fn change_calls(&mut self) -> bool {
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
            7 if self.rng.bool() => self.repeat(position),
            6 | 7 => {
                self.draft.calls.insert(position.max(other), self.draft.calls[position].clone())
            }
            8 => return self.redirect_data(position),
            9..=13 => return self.add_call(position),
            _ => return self.add_call(count),
        }
        true
    }

    /// Repeats a call or two many times, perhaps with one argument varied, so that a container grows, fills up or wraps around.
    fn repeat(&mut self, start: usize) {
        let length = self.rng.usize(1..=2).min(self.draft.calls.len() - start);
        let fields = self.draft.step(self.draft.calls[start].0).map_or(&[][..], |it| it.fields);
        let varied = self.rng.usize(..=fields.len());
        let is_value = |it: &&Shape| !matches!(it, Shape::Object(_) | Shape::OptionalObject(_));
        let room = MOST_CALLS.saturating_sub(self.draft.calls.len()) / length;
        for _ in 0..self.rng.usize(2..=MOST_REPEATS).min(room) {
            for _ in 0..length {
                self.draft.calls.insert(start, self.draft.calls[start + length - 1].clone());
            }
            if let Some(shape) = fields.get(varied).filter(is_value) {
                self.change_field(start, varied, *shape);
            }
        }
    }

    pub(super) fn replace_crashing_constructor(&mut self) {
        let others = self.harness.stand_ins().iter();
        let others = others.filter(|step| !campaign::is_switched_off(step.function.name));
        if others.clone().any(|step| self.draft.calls.iter().any(|(id, _)| *id == step.id)) {
            return;
        }
        if let Some(other) = weighted(&mut self.rng, others.map(|step| (*step, 1))) {
            self.insert_with_setup(0, other, 0);
        }
    }

    /// Inserts a call, more likely one that uses the objects at hand.
    fn add_call(&mut self, position: usize) -> bool {
        if self.rng.u8(..4) == 0 && self.add_followers(position) {
            return true;
        }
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

    /// Goes on from the call before `position` as the library's own users do.
    fn add_followers(&mut self, mut position: usize) -> bool {
        let before = self.draft.calls[..position].last().and_then(|(id, _)| self.draft.step(*id));
        let Some(mut last) = before.or(self.harness.fixed.last().copied()) else { return false };
        let start = position;
        for _ in 0..self.rng.usize(1..=LONGEST_WALK) {
            let next = self.rng.choice(last.followers).and_then(|id| self.draft.step(*id));
            let Some(next) = next.filter(|next| !self.is_fixed(next)) else { break };
            position = self.insert_with_setup(position, next, DEEPEST_SETUP) + 1;
            last = next;
        }
        position > start
    }

    /// One that leads to changed code, or else the better of two, by weight.
    fn any_optional_step(&mut self) -> Option<&'static Step> {
        if !self.draft.wanted.is_empty() && self.rng.bool() {
            let farthest = self.rng.usize(..self.draft.wanted.len());
            let step = self.draft.wanted[self.rng.usize(..=farthest)];
            if !self.is_fixed(step) {
                return Some(step);
            }
        }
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
    pub(super) fn insert_with_setup(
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
            let is_bytes = shape.is_bytes();
            if *shape == Shape::Data && self.rng.u8(..3) == 0 {
                continue;
            }
            if is_bytes && self.rng.u8(..if *shape == Shape::Key { 4 } else { 2 }) == 0 {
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

    pub(super) fn splice(&mut self, other: Input) {
        let count = other.calls().count();
        if !matches!(self.harness.payload, Payload::Unused) && (count == 0 || self.rng.u8(..4) != 0)
        {
            return splice_bytes(
                &mut self.draft.payload,
                other.payload,
                &mut self.rng,
                &self.growth,
            );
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
                splice_bytes(
                    &mut self.draft.bytes,
                    donor.field(index).bytes,
                    &mut self.rng,
                    &self.growth,
                );
                return self.draft.set_field(position, index, choice);
            }
        }
        let position = self.rng.usize(..=self.draft.calls.len());
        let run = other.calls().skip_while(|call| *call != donor).take(self.rng.usize(1..=count));
        run.enumerate().for_each(|(offset, call)| self.draft.insert(position + offset, call));
    }
}
