//! Rations large allocations. Most mutations of a picture's size ask for a huge one, which takes as long as
//! thousands of other inputs and seldom reaches anything that a small one would not.

use super::needs::Needs;

/// Smaller requests are always granted.
pub const LARGE: usize = 4 << 20;
const EARNED_PER_MUTATION: i64 = 64 << 10;
const FIRST_CEILING: i64 = 32 << 20;
/// This lifts the ceiling to the sanitizer's own limit in eight million mutations.
const CEILING_PER_MUTATION: i64 = 64;

#[derive(Default)]
pub struct Ration {
    /// Every input gets what is enough.
    pub needs: Needs<LARGE>,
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

    pub fn grants(&mut self, size: usize) -> bool {
        let size = i64::try_from(size).unwrap_or(i64::MAX);
        let allowance = self.needs.enough() as i64;
        if size <= allowance - self.spent_on_input {
            self.spent_on_input += size;
            return true;
        }
        let is_let_in = self.credit > 0 || self.spent_on_input > allowance;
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
        ration.needs.note(30 << 20, 1100);
        ration.needs.note(5 << 20, 1000);
        ration.needs.note(0, 300);
        assert_eq!(served(&mut ration, 6 << 20), 100);
        assert_eq!(served(&mut ration, 30 << 20), 1);
        ration.needs.note(0, 900);
        assert_eq!(served(&mut ration, 6 << 20), 0);
    }
}
