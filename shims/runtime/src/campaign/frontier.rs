//! Chooses the inputs that border on most unreached code. libFuzzer gives a new way into the library no more
//! time than each of the thousand variations on what is known.
//!
//! Edges are numbered in the order of the code, so a stretch of numbers stands for a part of it.

use std::ops::Range;

use fastrand::Rng;

const STRETCH: usize = 32;
/// Each stretch keeps the inputs that last found an edge in it.
const KEPT: usize = 8;
const MOST_BYTES: usize = 16 << 20;
const LONGEST_INPUT: usize = 64 << 10;
/// A stretch's chance is halved by this much effort in vain, and falls in step from there.
const PATIENCE: f32 = 50.0;
/// An input with this many comparisons is twice the effort of one with none.
const USUAL_WORK: f32 = 2000.0;
const PICKS_PER_WEIGHING: usize = 128;

#[derive(Clone, Default)]
struct Stretch {
    /// Where each is in `bytes`, and its effort. The newest is first.
    inputs: [(Range<usize>, f32); KEPT],
    count: usize,
    spent: f32,
}

/// Nothing here allocates during an input, which would look like a leak to libFuzzer. Growing is no allocation to it.
pub struct Frontier {
    stretches: Vec<Stretch>,
    bytes: Vec<u8>,
    /// The stretches in which the current input has found an edge.
    fresh: Vec<usize>,
    /// The sum of the chances, up to each stretch.
    sums: Vec<f32>,
    picks_left: usize,
}

impl Frontier {
    pub fn new(edges: usize) -> Self {
        let count = edges.div_ceil(STRETCH);
        Self {
            stretches: vec![Stretch::default(); count],
            bytes: Vec::with_capacity(LONGEST_INPUT),
            fresh: Vec::with_capacity(count),
            sums: Vec::with_capacity(count),
            picks_left: 0,
        }
    }

    /// The current input has run `edge`, as none before it in this process. Edges come in order.
    pub fn mark(&mut self, edge: usize) {
        if self.fresh.last() != Some(&(edge / STRETCH)) {
            self.fresh.push(edge / STRETCH);
        }
    }

    /// Ends the current input, which made `work` comparisons.
    pub fn keep_if_marked(&mut self, input: &[u8], work: usize) {
        if self.fresh.is_empty() || input.len() > LONGEST_INPUT {
            return self.fresh.clear();
        }
        if self.bytes.len() > MOST_BYTES {
            self.bytes.clear();
            self.stretches.fill(Stretch::default());
        }
        let place = self.bytes.len()..self.bytes.len() + input.len();
        self.bytes.extend_from_slice(input);
        for index in self.fresh.drain(..) {
            let stretch = &mut self.stretches[index];
            stretch.inputs.rotate_right(1);
            stretch.inputs[0] = (place.clone(), 1.0 + work as f32 / USUAL_WORK);
            (stretch.count, stretch.spent) = (KEPT.min(stretch.count + 1), 0.0);
        }
        self.picks_left = 0;
    }

    pub fn pick(&mut self, rng: &mut Rng, is_unreached: impl Fn(usize) -> bool) -> Option<&[u8]> {
        if self.picks_left == 0 {
            self.weigh(is_unreached);
        }
        self.picks_left -= 1;
        let lot = rng.f32() * self.sums.last()?;
        let stretch = self.stretches.get_mut(self.sums.partition_point(|sum| *sum <= lot))?;
        let oldest = rng.usize(..stretch.count);
        let (place, effort) = stretch.inputs[rng.usize(..=oldest)].clone();
        stretch.spent += effort;
        Some(&self.bytes[place])
    }

    fn weigh(&mut self, is_unreached: impl Fn(usize) -> bool) {
        let mut sum = 0.0;
        self.sums.clear();
        for (index, stretch) in self.stretches.iter().enumerate() {
            if stretch.count > 0 {
                let ahead = (index * STRETCH..(index + 2) * STRETCH).filter(|it| is_unreached(*it));
                sum += ahead.count() as f32 / (PATIENCE + stretch.spent);
            }
            self.sums.push(sum);
        }
        self.picks_left = PICKS_PER_WEIGHING;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_input_before_unreached_code_goes_first_and_one_before_none_never() {
        let (mut frontier, mut rng) = (Frontier::new(1000), Rng::with_seed(1));
        let mut picks = |frontier: &mut Frontier, input: &[u8], edge, count| {
            frontier.mark(edge);
            frontier.keep_if_marked(input, 0);
            (0..count).filter(|_| frontier.pick(&mut rng, |it| it > 300) == Some(input)).count()
        };
        assert_eq!(picks(&mut frontier, b"known", 10, 100), 0);
        assert_eq!(picks(&mut frontier, b"old", 400, 5000), 5000);
        assert!(picks(&mut frontier, b"new", 800, 100) > 90);
    }
}
