//! Rations large allocations. Most mutations of a picture's size ask for a huge one, which takes as long as
//! thousands of other inputs and seldom reaches anything that a small one would not.

/// Smaller requests are always granted.
pub const LARGE: usize = 4 << 20;
const EARNED_PER_MUTATION: i64 = 64 << 10;
const FIRST_CEILING: i64 = 32 << 20;
/// This lifts the ceiling to the sanitizer's own limit in eight million mutations.
const CEILING_PER_MUTATION: i64 = 64;

/// Inputs are ranked by how often `LARGE` must be doubled to hold their large blocks. Those with none come first.
const RANKS: usize = 8;

#[derive(Default)]
pub struct Ration {
    /// The most edges that an input of each rank has run.
    depths: [usize; RANKS],
    /// What every input gets, since none that took less has gone nearly as deep.
    allowance: i64,
    /// An input that has been let in may run up a debt, or one that needs several blocks would never get them.
    credit: i64,
    /// The most that one input gets.
    ceiling: i64,
    spent_on_input: i64,
}

impl Ration {
    /// `mutations` is the count so far.
    pub fn begin_input(&mut self, mutations: u64) {
        self.ceiling =
            FIRST_CEILING.saturating_add(CEILING_PER_MUTATION.saturating_mul(mutations as i64));
        self.credit = (self.credit + EARNED_PER_MUTATION).min(self.ceiling);
        self.spent_on_input = 0;
    }

    /// Takes note of an input that ran `edges` with large blocks of `taken` bytes in all.
    pub fn note_depth(&mut self, taken: usize, edges: usize) {
        let bytes = |rank: usize| if rank == 0 { 0 } else { LARGE << rank };
        if let Some(rank) = (0..RANKS).find(|rank| taken <= bytes(*rank)) {
            self.depths[rank] = self.depths[rank].max(edges);
        }
        let deepest = self.depths.into_iter().max().unwrap_or(0);
        let enough = self.depths.iter().position(|depth| 5 * depth >= 4 * deepest);
        self.allowance = bytes(enough.unwrap_or(0)) as i64;
    }

    pub fn grants(&mut self, size: usize) -> bool {
        let size = i64::try_from(size).unwrap_or(i64::MAX);
        if size <= self.allowance - self.spent_on_input {
            self.spent_on_input += size;
            return true;
        }
        let is_let_in = self.credit > 0 || self.spent_on_input > self.allowance;
        let fits = is_let_in && size <= self.ceiling - self.spent_on_input;
        if fits {
            self.credit -= size;
            self.spent_on_input += size;
        }
        fits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_gets_all_of_its_blocks_now_and_then_and_a_huge_one_only_late() {
        let mut ration = Ration::default();
        let served = (0..1024).filter(|mutations| {
            ration.begin_input(*mutations);
            assert!(!ration.grants(100 << 20));
            let blocks = [ration.grants(LARGE), ration.grants(LARGE)];
            assert_eq!(blocks[0], blocks[1]);
            blocks[0]
        });
        assert_eq!(served.count(), 8);
        ration.begin_input(2_000_000);
        assert!(ration.grants(100 << 20));
    }

    #[test]
    fn what_it_takes_to_go_deep_is_not_rationed() {
        let mut ration = Ration::default();
        let served = |ration: &mut Ration, size| {
            let is_served = |_: &u32| {
                ration.begin_input(0);
                ration.grants(size)
            };
            (0..100).filter(is_served).count()
        };
        ration.note_depth(30 << 20, 1100);
        ration.note_depth(5 << 20, 1000);
        ration.note_depth(0, 300);
        assert_eq!(served(&mut ration, 6 << 20), 100);
        assert_eq!(served(&mut ration, 30 << 20), 1);
        ration.note_depth(0, 900);
        assert_eq!(served(&mut ration, 6 << 20), 0);
    }
}
