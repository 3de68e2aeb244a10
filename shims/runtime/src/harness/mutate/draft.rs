//! An input in a form that can be edited without allocating.

use std::ops::Range;

use super::solve::Solver;
use super::tour::Tour;
use crate::harness::Step;
use crate::harness::nesting::Ladder;
use crate::input::{Call, Field};

/// An input being changed. Calls refer into `arena`, which only grows, so an edit copies one call.
#[derive(Default)]
pub struct Draft {
    pub payload: Vec<u8>,
    pub calls: Vec<(u32, Range<usize>)>,
    pub arena: Vec<u8>,
    /// Fields up to here are as they were in the input that is being mutated.
    pub loaded: usize,
    /// The bytes of the field being changed.
    pub bytes: Vec<u8>,
    /// The fields of the call being written.
    pub fields: Vec<u8>,
    pub output: Vec<u8>,
    pub message: Vec<u8>,
    pub mutations: usize,
    pub ladder: Ladder,
    pub solver: Solver,
    pub tour: Tour,
    /// The harness's steps by id.
    pub steps: Vec<&'static Step>,
    /// Those that can lead to changed code, nearest first.
    pub wanted: Vec<&'static Step>,
}

impl Draft {
    pub fn call(&self, position: usize) -> Call<'_> {
        let (step, fields) = &self.calls[position];
        Call { step: *step, fields: &self.arena[fields.clone()] }
    }

    pub fn step(&self, id: u32) -> Option<&'static Step> {
        self.steps.binary_search_by_key(&id, |step| step.id).ok().map(|index| self.steps[index])
    }

    /// Each field of each call: the call's position, its step, and the field's index.
    pub fn fields(&self) -> impl Iterator<Item = (usize, &'static Step, usize)> + '_ {
        let steps = self
            .calls
            .iter()
            .enumerate()
            .filter_map(|(position, (id, _))| Some((position, self.step(*id)?)));
        steps.flat_map(|(position, step)| {
            (0..step.fields.len()).map(move |index| (position, step, index))
        })
    }

    pub fn insert(&mut self, position: usize, call: Call) {
        let start = self.arena.len();
        self.arena.extend_from_slice(call.fields);
        self.calls.insert(position, (call.step, start..self.arena.len()));
    }

    /// Gives the field at `index` of a call this choice, and `self.bytes`.
    pub fn set_field(&mut self, position: usize, index: usize, choice: u8) {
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
    pub fn get_field(&mut self, position: usize, index: usize) -> u8 {
        let (step, fields) = &self.calls[position];
        let field = Call { step: *step, fields: &self.arena[fields.clone()] }.field(index);
        self.bytes.clear();
        self.bytes.extend_from_slice(field.bytes);
        field.choice
    }
}
