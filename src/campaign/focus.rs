//! How a campaign spends its time on changed code.

use super::tuning::{HOPEFUL_WEIGHT, PHASE_RUNS, UNRELATED_WEIGHT};
use crate::project::{Model, Target};
use crate::shared::board::{Board, CHANGED, Seat};
use crate::shared::input::step_id;

pub struct Focus {
    /// Edges with their nearness to the changed code, nearest first.
    pub landmarks: Vec<(usize, u64)>,
    /// The functions that can lead there, nearest first.
    pub callers: Vec<String>,
}

impl Focus {
    pub(super) fn announce(&self, board: &Board, model: &Model) {
        board.landmarks.fill(self.landmarks.iter().copied());
        let public = self.callers.iter().filter(|it| model.contract(it).is_some());
        board.wanted_steps.fill(public.map(|it| step_id(it).into()));
    }

    /// `rate` is how often it has lately run the changed code in a second.
    pub(super) fn weight(&self, target: &Target, nearest: u64, rate: f64) -> f64 {
        match nearest {
            CHANGED => (rate / 100.0).sqrt().clamp(1.0, 20.0),
            0 if !target.calls.iter().any(|it| self.callers.contains(it)) => UNRELATED_WEIGHT,
            _ => HOPEFUL_WEIGHT * (1.0 + nearest as f64) / CHANGED as f64,
        }
    }
}

/// Sets which inputs the process keeps, and says whether that has changed, so that it must load its corpus again.
///
/// Strict phases take turns with loose ones. Where only the changed edges count, libFuzzer shrinks its inputs until
/// nearly every mutation matters there. But a bug may need a state that other code sets up.
pub fn renew(seat: &Seat) -> bool {
    let is_strict = (seat.mutations.get() / PHASE_RUNS).isqrt().is_multiple_of(2);
    let (least, is_narrow) = match seat.nearest.get() {
        CHANGED => (CHANGED, is_strict),
        nearest => (if is_strict { nearest } else { 0 }, false),
    };
    let has_changed = (least, is_narrow) != (seat.least_nearness.get(), seat.is_narrow.get());
    seat.least_nearness.set(least);
    seat.is_narrow.set(is_narrow);
    has_changed
}
