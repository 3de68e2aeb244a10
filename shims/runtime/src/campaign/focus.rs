//! Under `--since`, has libFuzzer keep only the inputs that come nearest to the changed code.

use intelligen_shared::board::{CHANGED, Landmarks, Seat};

use super::counters;

const MOST_SHOWN: usize = 512;

/// Notes how near the last input came, and hides from libFuzzer what it is not to keep.
#[inline]
pub fn apply(landmarks: &Landmarks, seat: &Seat, must_keep: bool) {
    let count = |edge: usize| counters::current().get(edge).copied().unwrap_or(0);
    let mut wanted =
        landmarks.iter().take_while(|it| it.1 >= seat.nearest.get().min(seat.least_nearness.get()));
    let nearness = wanted.find(|it| count(it.0) > 0).map_or(0, |it| it.1);
    if nearness > seat.nearest.get() {
        seat.nearest.set(nearness);
    }
    if nearness == CHANGED {
        seat.change_runs.add(1);
    }
    if must_keep {
        return;
    }
    if nearness < seat.least_nearness.get() {
        counters::clear();
    } else if seat.is_narrow.get() {
        let changed = landmarks.iter().take_while(|it| it.1 == CHANGED);
        let mut shown = [(0, 0); MOST_SHOWN];
        let run = changed.map(|it| (it.0, count(it.0))).filter(|it| it.1 > 0);
        let length = shown.iter_mut().zip(run).map(|(slot, hit)| *slot = hit).count();
        counters::clear();
        shown[..length].iter().for_each(|(edge, count)| counters::set(*edge, *count));
    }
}
