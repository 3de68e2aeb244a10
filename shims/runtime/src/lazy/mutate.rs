//! Changes one value of an image at a time, knowing what the library read and compared it with.

use fastrand::Rng;

use super::choices::{Choice, Choices, Form};
use super::image::{self, Place};
use super::studies::Studies;
use super::tables::{Kind, Value};

/// A larger image loses the patches that were not read.
const ROOMY_IMAGE: usize = 2048;
const LONGEST_BUFFER: usize = 1024;

/// Changes a run of bytes as the fuzzer would, up to a length.
pub type MutateBytes<'a> = &'a mut dyn FnMut(&mut Vec<u8>, &mut Rng, usize);

pub struct Editor<'a> {
    pub image: &'a mut Vec<u8>,
    /// There is at least one.
    pub choices: &'a Choices,
    pub studies: &'a Studies,
    pub rng: &'a mut Rng,
    pub mutate_bytes: MutateBytes<'a>,
}

impl Editor<'_> {
    pub fn mutate(&mut self) {
        if self.image.len() > ROOMY_IMAGE {
            self.drop_unread();
        }
        let Choices { made, hints, .. } = self.choices;
        let mut first = self.pick(made.len());
        // A loop's many reads would crowd out the few that steer.
        for _ in 0..self.rng.u8(..6) {
            if self.is_in_loop(first) {
                first = self.pick(made.len());
            }
        }
        match self.rng.u8(..20) {
            0..=2 if !hints.is_empty() => {
                let (position, wanted) = hints[self.pick(hints.len())];
                if let Choice { place, form: Form::Number(value, _) } = made[position] {
                    self.set(place, value, &wanted.to_le_bytes()[..value.size]);
                }
            }
            3 => self.borrow(),
            7 => self.fill_buffer(first),
            4..=6 => {
                let count = 2 << self.rng.u8(..4);
                let near = first.saturating_sub(count)..made.len().min(first + count);
                for _ in 0..self.rng.usize(2..=count) {
                    let position = self.rng.usize(near.clone());
                    self.change(position);
                }
            }
            _ => self.change(first),
        }
    }

    /// Half the time a late one, as what was read last is what stopped the input.
    fn pick(&mut self, count: usize) -> usize {
        let reach = if self.rng.bool() { count } else { count.min(2 << self.rng.u8(..5)) };
        count - 1 - self.rng.usize(..reach)
    }

    fn is_in_loop(&self, position: usize) -> bool {
        let made = &self.choices.made;
        let before = made[position.saturating_sub(16)..position].iter();
        before.filter(|other| other.kind() == made[position].kind()).count() > 3
    }

    fn change(&mut self, position: usize) {
        let Choice { place, form } = self.choices.made[position];
        match form {
            Form::Pointer(value) => {
                let choice = if self.rng.u8(..4) == 0 { 0 } else { self.rng.u8(1..) };
                self.set(place, value, &[choice]);
            }
            Form::Number(value, _) if self.is_element(position, value) && self.rng.bool() => {
                self.change_buffer(place, 4 * value.size)
            }
            Form::Number(value, number) => {
                let number = self.number(value, number);
                self.set(place, value, &number.to_le_bytes()[..value.size]);
            }
            Form::Bytes(_, literals) if !literals.is_empty() && self.rng.bool() => {
                image::set(self.image, place, &literals[self.rng.usize(..literals.len())]);
            }
            Form::Bytes(length, _) => self.change_buffer(place, length.min(16)),
        }
    }

    fn number(&mut self, value: &Value, old: u64) -> u64 {
        let rng = &mut *self.rng;
        match rng.u8(..10) {
            _ if value.kind == Kind::Boolean => old ^ 1,
            0..=3 if !value.offers.is_empty() => {
                let offer = &value.offers[rng.usize(..value.offers.len())];
                old & !offer.mask | offer.bits
            }
            0 | 4 => rng.u64(..4),
            1 | 5 => rng.u64(..256),
            2 | 6 => 1 << rng.usize(..8 * value.size.min(2)),
            7 => old.wrapping_add(rng.i64(-4..=4) as u64),
            8 => old ^ 1 << rng.usize(..8 * value.size),
            _ => rng.u64(..),
        }
    }

    /// Now and then for the same member of every struct, which takes a loop over many in one step.
    fn set(&mut self, place: Place, value: &Value, bytes: &[u8]) {
        if let Some(everywhere) = value.everywhere().filter(|_| self.rng.u8(..4) == 0) {
            image::set(self.image, everywhere, bytes);
            if !image::patches(self.image).any(|it| it.overlap(place, bytes.len()).is_some()) {
                return;
            }
        }
        image::set(self.image, place, bytes);
    }

    /// Whether it seems to be part of a text or an array.
    fn is_element(&self, position: usize, value: &Value) -> bool {
        let made = &self.choices.made;
        let place = made[position].place;
        made[position.saturating_sub(4)..made.len().min(position + 5)].iter().any(|other| {
            other.place.key == place.key
                && other.place.offset.abs_diff(place.offset) == value.size
                && matches!(other.form, Form::Number(its, _) if its.member == value.member)
        })
    }

    /// Changes the patch that holds `place`, or a new one of this length.
    fn change_buffer(&mut self, place: Place, length: usize) {
        let near = Place { offset: place.offset.saturating_sub(1), ..place };
        let patch = image::patches(self.image).find(|it| it.overlap(near, 2).is_some());
        let start = patch.as_ref().map_or(place, |patch| patch.start);
        let mut bytes = patch.map_or(Vec::new(), |patch| self.image[patch.bytes].to_vec());
        bytes.resize(bytes.len().max(place.offset - start.offset.min(place.offset) + length), 0);
        (self.mutate_bytes)(&mut bytes, self.rng, LONGEST_BUFFER);
        image::retain(self.image, |patch| patch.start != start);
        image::set(self.image, start, &bytes);
    }

    /// Gives noise to a run of bytes, as zeros take a decoder along only one path.
    fn fill_buffer(&mut self, position: usize) {
        let noise = Vec::from_iter((0..4 << self.rng.u8(..6)).map(|_| self.rng.u8(..)));
        match self.choices.made[position] {
            Choice { place, form: Form::Bytes(..) } => image::set(self.image, place, &noise),
            Choice { place, form: Form::Number(value, _) } if self.is_element(position, value) => {
                image::set(self.image, place, &noise)
            }
            _ => self.change(position),
        }
    }

    /// Takes what another input has in some of the blocks.
    fn borrow(&mut self) {
        let known = &self.studies.known;
        let other = known.get(self.rng.usize(..known.len().max(1)));
        let Some(other) = other.and_then(|it| it.image.as_ref()) else { return };
        let salt = self.rng.u64(..);
        for patch in image::patches(other).filter(|it| image::key(it.start.key, salt) % 2 == 0) {
            image::set(self.image, patch.start, &other[patch.bytes]);
        }
    }

    fn drop_unread(&mut self) {
        let read = self.choices.made.iter().flat_map(|choice| match choice.form {
            Form::Number(value, _) | Form::Pointer(value) => {
                [Some(choice.place), value.everywhere()]
            }
            Form::Bytes(..) => [Some(choice.place), None],
        });
        let mut read = Vec::from_iter(read.flatten());
        read.sort_unstable();
        let buffers = self.choices.made.iter().filter(|it| matches!(it.form, Form::Bytes(..)));
        let buffers = Vec::from_iter(buffers.map(|it| it.place.key));
        image::retain(self.image, |patch| {
            let from = Place { offset: patch.start.offset.saturating_sub(7), ..patch.start };
            let next = read.get(read.partition_point(|place| *place < from));
            next.is_some_and(|place| patch.overlap(*place, 8).is_some())
                || buffers.contains(&patch.start.key)
        });
    }
}
