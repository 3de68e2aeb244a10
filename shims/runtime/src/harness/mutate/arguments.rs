//! Changes to one argument of one call.

use super::bytes::mutate_bytes;
use super::draft::Draft;
use super::keys::{SHORTEST_DOCUMENT, name_a_part};
use super::{Mutator, weighted};
use crate::harness::buffers::ECHO;
use crate::harness::sweep::EVERY_VALUE;
use crate::harness::{Payload, Shape, samples};
use crate::input::{self, Call};

/// How much more often an argument is changed if its call can lead to changed code.
const WANTED_FACTOR: u32 = 16;
const MANY_SETTINGS: usize = 6;

fn is_setting(shape: Shape) -> bool {
    matches!(shape, Shape::Choice | Shape::Number)
}

impl Mutator<'_> {
    pub(super) fn change_argument(&mut self) -> bool {
        for step in self.harness.fixed.iter().filter(|step| !step.fields.is_empty()) {
            if !self.draft.calls.iter().any(|(id, _)| *id == step.id) {
                self.draft.insert(0, Call { step: step.id, fields: &[] });
            }
        }
        let payload = self.harness.payload;
        let fields = self.draft.fields().map(|(position, step, index)| {
            let shape = match payload {
                // The payload has the bytes; the field only says how to cut them.
                Payload::Field(main, field) if (main.id, field) == (step.id, index) => {
                    Shape::Choice
                }
                _ => step.fields[index],
            };
            let share = match shape {
                Shape::Data => 12 * step.weight,
                // A name may be all that stands between a call and its work.
                Shape::Key => 6 * step.weight,
                Shape::Text | Shape::Flags => 3,
                Shape::Number => 2,
                _ => 1,
            };
            let is_wanted = self.draft.wanted.iter().any(|it| it.id == step.id);
            (
                (position, index, shape),
                share * step.weight * if is_wanted { WANTED_FACTOR } else { 1 },
            )
        });
        let Some((position, index, shape)) = weighted(&mut self.rng, fields) else { return false };
        if !is_setting(shape) || self.rng.u8(..3) != 0 || !self.change_all_settings(position) {
            self.change_field(position, index, shape);
        }
        true
    }

    /// Draws all the settings of a call that has many. Where only some combinations are valid, one change at a time seldom finds any.
    fn change_all_settings(&mut self, position: usize) -> bool {
        let step = self.draft.step(self.draft.calls[position].0);
        let shapes = step.map_or(&[][..], |it| it.fields).iter().copied().enumerate();
        let settings = shapes.filter(|(_, shape)| is_setting(*shape));
        if settings.clone().count() < MANY_SETTINGS {
            return false;
        }
        for (index, shape) in settings {
            if shape == Shape::Number && self.rng.u8(..4) != 0 {
                // Counts of 1 and 2 suit nearly everything.
                self.draft.bytes.clear();
                self.draft.bytes.push(1 + u8::from(self.rng.u8(..3) == 0));
                self.draft.set_field(position, index, 0);
            } else {
                self.change_field(position, index, shape);
            }
        }
        true
    }

    pub(super) fn change_field(&mut self, position: usize, index: usize, shape: Shape) {
        let mut choice = self.draft.get_field(position, index);
        if shape == Shape::Data && choice == 0 && self.draft.bytes.is_empty() && self.rng.bool() {
            // It stood for the payload, so that is where a change starts from.
            self.draft.bytes.extend_from_slice(&self.draft.payload);
        }
        if shape == Shape::Key && self.rng.bool() && self.name_a_part() {
            return self.draft.set_field(position, index, 0);
        }
        let (rng, bytes) = (&mut self.rng, &mut self.draft.bytes);
        match shape {
            Shape::Object(_) | Shape::OptionalObject(_) | Shape::Choice => {
                choice = if rng.u8(..4) == 0 { 0 } else { rng.u8(..) };
                bytes.clear();
                if shape == Shape::Choice && rng.u8(..8) == 0 {
                    bytes.extend_from_slice(EVERY_VALUE);
                }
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
                mutate_bytes(bytes, rng, &self.growth, 8);
            }
            Shape::Number => {
                choice = rng.u8(..);
                bytes.clear();
                (0..1 << rng.u8(..4)).for_each(|_| bytes.push(rng.u8(..)));
            }
            Shape::Data | Shape::Key | Shape::Text => choice = self.change_bytes(shape, choice),
        }
        self.draft.set_field(position, index, choice);
    }

    /// Gives the field's new choice.
    fn change_bytes(&mut self, shape: Shape, choice: u8) -> u8 {
        let (rng, bytes) = (&mut self.rng, &mut self.draft.bytes);
        match rng.u8(..if shape == Shape::Data { 40 } else { 10 }) {
            0 => return if rng.bool() { rng.u8(ECHO..) } else { rng.u8(..ECHO) },
            1 => self.borrow_bytes(),
            2 if shape == Shape::Data => {
                bytes.clear();
                return 0;
            }
            2 => {
                // From nothing, libFuzzer often makes exactly one word of the dictionary.
                bytes.clear();
                mutate_bytes(bytes, rng, &self.growth, input::LONGEST_FIELD);
            }
            3 => return if self.name_a_part() { 0 } else { choice },
            // The payload's samples may be in a second format, which this call reads.
            4 if shape == Shape::Data && samples::pick(rng, bytes, input::LONGEST_FIELD) => {
                return 0;
            }
            _ => mutate_bytes(bytes, rng, &self.growth, input::LONGEST_FIELD),
        }
        choice
    }

    /// Makes the field's bytes a name from the input's longest data, if it has any.
    fn name_a_part(&mut self) -> bool {
        let Draft { calls, arena, payload, bytes, .. } = &mut *self.draft;
        let fields = calls.iter().flat_map(|(step, fields)| {
            Call { step: *step, fields: &arena[fields.clone()] }.each_field()
        });
        let all = fields.map(|field| field.bytes).chain([&payload[..]]);
        let document = all.max_by_key(|it| it.len()).filter(|it| it.len() > SHORTEST_DOCUMENT);
        document.map(|it| name_a_part(bytes, it, &mut self.rng)).is_some()
    }

    /// Takes the bytes of another argument, as a key that is stored and then looked up needs.
    pub(super) fn borrow_bytes(&mut self) {
        let fields = self.draft.fields().map(|(position, step, index)| {
            ((position, index), u32::from(step.fields[index].is_bytes()))
        });
        if let Some((position, index)) = weighted(&mut self.rng, fields) {
            self.draft.get_field(position, index);
        }
    }
}
