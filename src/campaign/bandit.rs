//! Shares time among harnesses by what each has found lately. It starts no process and reads no clock.

use super::tuning::{FEATURE_WORTH, GUARANTEED_SHARE, LAZY_SHARE, SLICE};
use crate::project::TargetKind;

/// Finds are forgotten with a half-life of this part of the harness's time so far, since they thin out.
const MEMORY: f64 = 0.15;
const SHORTEST_HALF_LIFE: f64 = 0.1;
/// Finds that the harnesses are credited with over the whole campaign, so that a stray one does not take all the time.
const CREDIT: f64 = 20.0;
/// Added to each harness's reach, as a part of the largest, since a small one may stand before a hard gate.
const LEAST_REACH: f64 = 0.05;
const MOST_HALVINGS: u32 = 5;

pub struct Bandit {
    arms: Vec<Arm>,
}

struct Arm {
    kind: TargetKind,
    seconds: f64,
    /// The most edges that it has reached. Where nobody finds anything, more code hides more.
    reach: u64,
    recent_gain: f64,
    recent_seconds: f64,
    /// Each second used, divided by the share at the time. The lowest goes next.
    pass: f64,
    halvings: u32,
    /// Its share is multiplied by this.
    weight: f64,
    /// It gets this much whatever it finds.
    least_share: f64,
    is_retired: bool,
}

impl Arm {
    fn rate(&self) -> f64 {
        self.recent_gain / self.recent_seconds
    }

    fn is_lazy(&self) -> bool {
        self.kind == TargetKind::Lazy
    }
}

impl Bandit {
    pub fn new(kinds: impl Iterator<Item = TargetKind>) -> Self {
        let arm = |kind| Arm {
            kind,
            seconds: 0.0,
            reach: 0,
            recent_gain: 0.0,
            recent_seconds: SLICE.as_secs_f64(),
            pass: 0.0,
            halvings: 0,
            weight: 1.0,
            least_share: 0.0,
            is_retired: false,
        };
        Self { arms: kinds.map(arm).collect() }
    }

    /// The best of `candidates`, each a harness and how many of its processes are running.
    pub fn choose(&self, candidates: impl Iterator<Item = (usize, usize)>) -> Option<usize> {
        let due = |(index, running): (usize, usize)| {
            let promised = running as f64 * SLICE.as_secs_f64() / self.share(index);
            (self.arms[index].pass + promised, index)
        };
        candidates.map(due).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, index)| index)
    }

    /// Accounts for one turn.
    pub fn record(&mut self, index: usize, seconds: f64, edges: u64, features: u64) {
        let arm = &mut self.arms[index];
        arm.seconds += seconds;
        let kept = 0.5_f64.powf(seconds / (arm.seconds * MEMORY).max(SHORTEST_HALF_LIFE));
        // One input that opens a hundred edges does not promise a hundred times more to come.
        let gain = (edges as f64).powf(0.75) + FEATURE_WORTH * features as f64;
        arm.recent_gain = arm.recent_gain * kept + gain;
        arm.recent_seconds = arm.recent_seconds * kept + seconds;
        self.arms[index].pass += seconds / self.share(index);
    }

    pub fn note_reach(&mut self, index: usize, edges: u64) {
        self.arms[index].reach = self.arms[index].reach.max(edges);
    }

    /// Halves the share of a harness that keeps dying, this many times; 0 restores it.
    pub fn back_off(&mut self, index: usize, halvings: u32) {
        self.arms[index].halvings = halvings.min(MOST_HALVINGS);
    }

    /// One that has not run yet waits for its first turn as if it had had one. None waits longer than that.
    pub fn weigh(&mut self, index: usize, weight: f64) {
        self.arms[index].weight = weight;
        let live = self.arms.iter().filter(|it| !it.is_retired);
        let due = live.map(|it| it.pass).fold(self.arms[index].pass, f64::min)
            + SLICE.as_secs_f64() / self.share(index);
        let arm = &mut self.arms[index];
        arm.pass =
            if arm.seconds == 0.0 { SLICE.as_secs_f64() / weight } else { arm.pass.min(due) };
    }

    pub fn retire(&mut self, index: usize) {
        self.arms[index].is_retired = true;
    }

    pub fn reserve(&mut self, index: usize, share: f64) {
        self.arms[index].least_share = share;
    }

    fn share(&self, index: usize) -> f64 {
        let arm = &self.arms[index];
        self.earned_share(index).max(arm.least_share / f64::from(1 << arm.halvings))
    }

    fn earned_share(&self, index: usize) -> f64 {
        let arm = &self.arms[index];
        let live = || self.arms.iter().filter(|other| !other.is_retired);
        let peers = || live().filter(|other| other.is_lazy() == arm.is_lazy());
        let largest = peers().map(|peer| peer.reach).max().unwrap_or(0);
        let size = |arm: &Arm| arm.reach as f64 + LEAST_REACH * largest as f64 + 1.0;
        let by_size = size(arm) / peers().map(size).sum::<f64>().max(size(arm));
        let credit = CREDIT / (1.0 + peers().map(|peer| peer.seconds).sum::<f64>());
        let by_finds =
            (arm.rate() + credit * by_size) / (peers().map(Arm::rate).sum::<f64>() + credit);
        let group = match live().any(|other| other.is_lazy() != arm.is_lazy()) {
            false => 1.0,
            true if arm.is_lazy() => LAZY_SHARE,
            true => 1.0 - LAZY_SHARE,
        };
        arm.weight * group * (GUARANTEED_SHARE * by_size + (1.0 - GUARANTEED_SHARE) * by_finds)
            / f64::from(1 << arm.halvings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use TargetKind::{Entry, Lazy};

    /// How many of 1000 slices each harness gets, when each slice finds `edges` of them.
    fn slices<const N: usize>(bandit: &mut Bandit, edges: [u64; N]) -> [u32; N] {
        let mut given = [0; N];
        for _ in 0..1000 {
            let index = bandit.choose((0..N).map(|index| (index, 0))).unwrap();
            bandit.record(index, 0.1, edges[index], 0);
            given[index] += 1;
        }
        given
    }

    #[test]
    fn time_follows_new_coverage_and_nobody_starves() {
        let mut bandit = Bandit::new([Entry; 3].into_iter());
        let [finder, second, third] = slices(&mut bandit, [3, 0, 0]);
        assert!(finder > 750 && second > 50 && third > 50, "{finder} {second} {third}");
        let [former, finder, _] = slices(&mut bandit, [0, 3, 0]);
        assert!(finder > 2 * former, "{former} {finder}");
    }

    #[test]
    fn where_nothing_is_found_time_follows_the_amount_of_code() {
        let mut bandit = Bandit::new([Entry; 2].into_iter());
        bandit.note_reach(0, 1000);
        bandit.note_reach(1, 10);
        let [_, small] = slices(&mut bandit, [0, 0]);
        assert!((30..100).contains(&small), "{small}");
    }

    #[test]
    fn lazy_harnesses_get_little_unless_they_are_alone() {
        let [_, lazy] = slices(&mut Bandit::new([Entry, Lazy].into_iter()), [0, 9]);
        assert!((40..=60).contains(&lazy), "{lazy}");
        assert_eq!(slices(&mut Bandit::new([Lazy; 2].into_iter()), [0, 0]), [500, 500]);
    }

    #[test]
    fn a_harness_that_keeps_dying_gets_less() {
        let mut bandit = Bandit::new([Entry; 2].into_iter());
        bandit.back_off(0, 40);
        let [dying, _] = slices(&mut bandit, [1, 1]);
        assert!((10..100).contains(&dying), "{dying}");
    }
}
