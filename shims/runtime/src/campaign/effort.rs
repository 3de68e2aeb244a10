//! Rations slow inputs. A few mutations take as long as thousands of others, and seldom reach anything that those do not.
//! Work is counted in comparisons, so nothing depends on the clock.

use super::needs::Needs;

/// Every input may make this many.
const FREE: usize = 1 << 16;
/// An input that makes none costs about as much as this many.
const OVERHEAD: i64 = 1000;
/// Slow inputs may take one part in this many of what the others do.
const SHARE: i64 = 4;
const MOST_CREDIT: i64 = 1 << 24;

#[derive(Default)]
pub struct Effort {
    pub needs: Needs<FREE>,
    /// A slow input that has been let in runs to its end, so that a hang is still seen.
    debt: i64,
}

impl Effort {
    pub fn owing(debt: u64) -> Self {
        Self { debt: debt as i64, ..Self::default() }
    }

    pub fn debt(&self) -> u64 {
        self.debt.max(0) as u64
    }

    /// How many comparisons the next input may make.
    pub fn allowance(&self) -> usize {
        if self.debt <= 0 { usize::MAX } else { self.usual() }
    }

    pub fn charge(&mut self, work: usize) {
        let usual = work.min(self.usual());
        let earned = if work < self.usual() { (work as i64 + OVERHEAD) / SHARE } else { 0 };
        self.debt = (self.debt + (work - usual) as i64 - earned).max(-MOST_CREDIT);
    }

    fn usual(&self) -> usize {
        self.needs.enough().max(FREE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_hang_the_next_slow_input_waits_until_others_have_paid_for_it() {
        let mut effort = Effort::owing(1 << 20);
        let waits = |_: &usize| {
            effort.charge(3000);
            effort.allowance() == FREE
        };
        assert_eq!((0..).take_while(waits).count(), 1048);
        assert_eq!(effort.debt(), 0);
    }

    #[test]
    fn a_rare_slow_input_runs_to_its_end_and_frequent_ones_get_their_share() {
        let finished = |period: usize| {
            let mut effort = Effort::default();
            let finishes = |run: &usize| {
                let work = if run % period == 0 { 1 << 22 } else { 3000 };
                let done = work.min(effort.allowance());
                effort.charge(done);
                done == 1 << 22
            };
            (0..100_000).filter(finishes).count()
        };
        assert_eq!(finished(10_000), 10);
        assert!((20..30).contains(&finished(100)), "{}", finished(100));
    }
}
