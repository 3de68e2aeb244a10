//! Mutation that respects an input's structure: it changes one argument, or inserts, drops or splices whole calls.

mod arguments;
mod bytes;
mod calls;
mod draft;
mod keys;
mod patch;
mod solve;
mod tour;

use std::cell::RefCell;

use fastrand::Rng;

use super::run::MOST_CALLS;
use super::set_up::Progress;
use super::{Harness, Payload, Shape, Step, samples};
use crate::campaign;
use crate::input::{self, Call, Input};
use bytes::{Growth, mutate_bytes};
use draft::Draft;

const FIRST_SAMPLE_ODDS: usize = 16;
/// One mutation in this many starts from the frontier, and libFuzzer stacks up to four more on it.
const FRONTIER_ODDS: usize = 2;
/// The same after this many mutations without a new edge, when what is left there may be dead code.
const STALE_FRONTIER_ODDS: usize = 8;
const STALE_AFTER: usize = 20_000;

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
            if let Some(size) = mutator.nest(data, size, max_size) {
                return size;
            }
            if !mutator.tour(&data[..size]) && !mutator.solve() {
                mutator.load_or_frontier(&data[..size]);
                mutator.mutate();
            }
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
            if mutator.draft.ladder.is_climbing() {
                return mutator.nest(out, 0, out.len()).unwrap_or(0);
            }
            if mutator.tour(first) || mutator.solve() {
                return mutator.store(out).unwrap_or(0);
            }
            mutator.load_or_frontier(first);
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
                draft.wanted = campaign::wanted_steps().filter_map(|id| draft.step(id)).collect();
                samples::close();
                campaign::recall::close();
            }
            draft.mutations += 1;
            let (growth, rng) = (Growth::after(draft.mutations), Rng::with_seed(u64::from(seed)));
            let mut mutator = Mutator { growth, harness: self, draft, rng };
            // The lazy store has its own way with comparisons, and another's fuzzer may want them all.
            if matches!(self.payload, Payload::LazyStore) || campaign::seat().is_none() {
                return edit(&mut mutator);
            }
            mutator.draft.solver.review(&mutator.draft.output, &mut mutator.rng);
            let size = edit(&mut mutator);
            mutator.draft.solver.plan(&mut mutator.rng);
            size
        })
    }
}

struct Mutator<'a> {
    harness: &'static Harness,
    draft: &'a mut Draft,
    rng: Rng,
    growth: Growth,
}

impl Mutator<'_> {
    /// A campaign that aims at changed code has its own frontier.
    fn load_or_frontier(&mut self, data: &[u8]) {
        let is_stale = self.draft.solver.dry_spell > STALE_AFTER;
        let odds = if is_stale { STALE_FRONTIER_ODDS } else { FRONTIER_ODDS };
        let is_due = self.draft.wanted.is_empty() && self.rng.usize(..odds) == 0;
        let mut rng = self.rng.fork();
        if !is_due || campaign::at_frontier(&mut rng, |input| self.load(input)).is_none() {
            self.load(data);
        }
    }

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
        // The gap tells a new call without fields from the last one that was loaded.
        draft.loaded = draft.arena.len();
        draft.arena.push(0);
    }

    fn store(&mut self, out: &mut [u8]) -> Option<usize> {
        self.replace_crashing_constructor();
        let mut output = std::mem::take(&mut self.draft.output);
        let draft = &*self.draft;
        let is_wanted = |position: &usize| {
            let (id, fields) = &draft.calls[*position];
            match draft.step(*id) {
                Some(step) => self.may_call(step, fields.end <= draft.loaded),
                None => *id == input::FAIL_ALLOCATION && campaign::may_fail_allocations(),
            }
        };
        let calls = (0..draft.calls.len()).filter(is_wanted).map(|position| draft.call(position));
        input::write(&mut output, &draft.payload, calls.take(MOST_CALLS));
        // libFuzzer takes an empty result for a failed mutation.
        if output.is_empty() {
            output.push(self.rng.u8(..));
        }
        let written = out.get_mut(..output.len()).map(|out| out.copy_from_slice(&output));
        self.draft.output = output;
        written.map(|()| self.draft.output.len())
    }

    /// Now and then, writes an input with deep nesting over the `size` bytes of `data`.
    fn nest(&mut self, data: &mut [u8], size: usize, max_size: usize) -> Option<usize> {
        let Draft { ladder, output, .. } = &mut *self.draft;
        let has_data = !matches!(self.harness.payload, Payload::LazyStore);
        (has_data && ladder.climb(&data[..size], &mut self.rng, output)).then_some(())?;
        data[..max_size].get_mut(..output.len())?.copy_from_slice(output);
        Some(output.len())
    }

    fn may_call(&self, step: &Step, is_unchanged: bool) -> bool {
        let name = step.function.name;
        let is_needed =
            || is_unchanged && !step.makes.is_empty() && !campaign::is_strictly_off(name);
        !campaign::is_switched_off(name) || self.is_fixed(step) || is_needed()
    }

    fn is_fixed(&self, step: &Step) -> bool {
        self.harness.fixed.iter().any(|fixed| fixed.id == step.id)
    }

    fn mutate(&mut self) {
        if self.take_shared() || self.take_sample() {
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
        let (to_payload, to_calls) = match (self.harness.payload, self.harness.progress()) {
            (Payload::Unused, _) => (0, 25),
            (Payload::LazyStore, _) => (70, 25),
            (_, Progress::BeforePayload) => (0, 50),
            (_, Progress::AfterPayload) => (30, 50),
            _ if self.has_key() => (50, 40),
            _ if self.has_second_data() => (80, 25),
            _ => (92, 40),
        };
        let is_done = self.rng.u8(..100) >= to_payload
            && (self.rng.u8(..100) < to_calls && self.change_calls()
                || self.change_argument()
                || self.change_calls());
        if is_done {
            return;
        }
        let (payload, growth) = (&mut self.draft.payload, &self.growth);
        let mut change =
            |bytes: &mut Vec<u8>, rng: &mut Rng, longest| mutate_bytes(bytes, rng, growth, longest);
        let is_lazy = matches!(self.harness.payload, Payload::LazyStore);
        if !(is_lazy && crate::lazy::mutate(payload, &mut self.rng, &mut change)) {
            change(payload, &mut self.rng, usize::MAX);
        }
    }

    /// Whether the payload only makes the object in which the entry looks something up.
    fn has_key(&self) -> bool {
        let is_reader =
            |step: &Step| matches!(self.harness.payload, Payload::Field(it, _) if it.id == step.id);
        self.harness
            .fixed
            .last()
            .is_some_and(|it| !is_reader(it) && it.fields.contains(&Shape::Key))
    }

    fn has_second_data(&self) -> bool {
        self.harness.fixed.iter().filter(|step| step.data_field().is_some()).count() > 1
    }

    /// Gives the input's calls a sample to work on. Samples are slow, so this grows rarer.
    fn take_sample(&mut self) -> bool {
        let odds = FIRST_SAMPLE_ODDS + self.draft.mutations / FIRST_SAMPLE_ODDS.pow(2);
        !self.draft.calls.is_empty()
            && self.rng.usize(..odds) == 0
            && samples::pick(&mut self.rng, &mut self.draft.payload, usize::MAX)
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
