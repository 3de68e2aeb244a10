//! Goes through the functions that the campaign has hardly called, and adds each in turn to an input.
//! Chance would take long to get round an API of a thousand functions.

use fastrand::Rng;

use super::Mutator;
use super::calls::DEEPEST_SETUP;
use crate::campaign;
use crate::harness::Payload;

/// The mutator soon tries all of fewer functions.
const FEWEST_STEPS: usize = 100;
/// A function that all harnesses together have called this often is passed over.
const FAMILIAR_CALLS: u64 = 32;
const LONGEST_LEAD: usize = 8;
const ROUNDS: usize = 12;
/// Most of an entry's other functions take objects that it cannot make.
const ROUNDS_OF_AN_ENTRY: usize = 2;

#[derive(Default)]
pub struct Tour {
    /// A restart begins elsewhere, so that a function that crashes does not hide those after it.
    start: Option<usize>,
    passed: usize,
}

impl Tour {
    /// The next of `count` positions that is wanted, until it has been round them all `rounds` times.
    fn next(
        &mut self,
        (count, rounds): (usize, usize),
        rng: &mut Rng,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        while self.passed < count * rounds {
            self.passed += 1;
            let position =
                (*self.start.get_or_insert_with(|| rng.usize(..count)) + self.passed) % count;
            if is_wanted(position) {
                return Some(position);
            }
        }
        None
    }
}

impl Mutator<'_> {
    /// Leaves `data` in the draft with the tour's next call added, if it has one and it is its turn.
    pub(super) fn tour(&mut self, data: &[u8]) -> bool {
        let (harness, draft) = (self.harness, &mut *self.draft);
        if draft.steps.len() < FEWEST_STEPS || !draft.wanted.is_empty() || draft.mutations % 4 == 0
        {
            return false;
        }
        let rounds =
            if matches!(harness.payload, Payload::Unused) { ROUNDS } else { ROUNDS_OF_AN_ENTRY };
        let steps = &draft.steps;
        let is_wanted = |at: usize| {
            campaign::calls_of(steps[at].id).is_some_and(|calls| calls < FAMILIAR_CALLS)
                && harness.fixed.iter().all(|it| it.id != steps[at].id)
        };
        let Some(at) = draft.tour.next((steps.len(), rounds), &mut self.rng, is_wanted) else {
            return false;
        };
        let step = steps[at];
        self.load(data);
        // libFuzzer stacks its mutations, and the input would only grow.
        let kept = self.rng.usize(..=self.draft.calls.len().min(LONGEST_LEAD));
        self.draft.calls.truncate(kept);
        self.insert_with_setup(kept, step, DEEPEST_SETUP);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wanted_function_gets_one_turn_in_each_round_and_then_the_tour_ends() {
        let (mut tour, mut rng, mut turns) = (Tour::default(), Rng::with_seed(1), [0; 9]);
        while let Some(position) = tour.next((9, 4), &mut rng, |it| it % 3 != 0) {
            turns[position] += 1;
        }
        assert_eq!(turns, [0, 4, 4, 0, 4, 4, 0, 4, 4]);
    }
}
