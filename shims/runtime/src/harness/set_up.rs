//! The search for a set-up that works: which constructors to replace, and whether any input has got past them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Harness, Payload, Step, samples};
use crate::campaign;
use crate::input::Input;

/// The most fixed calls that any input has begun.
static FURTHEST: AtomicUsize = AtomicUsize::new(0);

pub enum Progress {
    /// No input has got as far as the payload, so changing that is of no use.
    BeforePayload,
    /// Some constructor after the payload's has always failed, perhaps for its arguments.
    AfterPayload,
    /// As far as the set-up decides it.
    Through,
}

impl Harness {
    pub(super) fn note_set_up(&self, made_calls: &[(u32, Option<usize>)]) {
        let furthest = FURTHEST.load(Relaxed);
        let is_made = |step: &&Step| made_calls.iter().any(|(id, _)| *id == step.id);
        if let Some(further) = self.fixed[furthest..].iter().rposition(is_made) {
            FURTHEST.store(furthest + further + 1, Relaxed);
        }
    }

    pub(super) fn progress(&self) -> Progress {
        let unmade = &self.fixed[FURTHEST.load(Relaxed)..];
        let is_reader =
            |step: &&Step| matches!(self.payload, Payload::Field(it, _) if it.id == step.id);
        let last_made = self.fixed[..self.fixed.len() - unmade.len()].last();
        match last_made {
            _ if unmade.iter().any(is_reader) => Progress::BeforePayload,
            Some(step) if !unmade.is_empty() && !is_reader(step) => Progress::AfterPayload,
            _ => Progress::Through,
        }
    }

    /// The calls that may stand in for a fixed constructor which keeps crashing.
    pub(super) fn stand_ins(&self) -> &'static [&'static Step] {
        let is_reader =
            |step: &Step| matches!(self.payload, Payload::Field(it, _) if it.id == step.id);
        let makers = self.fixed.iter().filter(|step| !step.makes.is_empty() && !is_reader(step));
        let mut crashing = makers.filter(|step| campaign::is_switched_off(step.function.name));
        let rivals = |step: &&Step| {
            let is_rival = |other: &&Step| other.makes.iter().any(|it| step.makes.contains(it));
            self.optional.iter().copied().find(|list| list.iter().all(is_rival))
        };
        crashing.find_map(rivals).unwrap_or_default()
    }

    /// A sample would crash in such a constructor too, so it waits for the mutator to give it another.
    pub(super) fn is_doomed(&self, data: &[u8]) -> bool {
        let is_loading = campaign::seat().is_some_and(|seat| !seat.is_fuzzing.get());
        let is_bare = || Input::parse(data).calls().next().is_none();
        let is_doomed = is_loading && is_bare() && !self.stand_ins().is_empty();
        if is_doomed {
            samples::offer(Input::parse(data));
        }
        is_doomed
    }
}
