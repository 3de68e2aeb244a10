//! A call that is made once for each value of a long list, such as the tags that a file may hold.
//! Otherwise a mutation of the data would show only if the same input happened to ask for that part.

use crate::input::Field;

/// A field with these bytes stands for every value.
pub const EVERY_VALUE: &[u8] = b"\xffall";
/// The mutator soon tries all of a shorter list.
const SHORTEST_LIST: usize = 12;
const LONGEST_SWEEP: usize = 100;

#[derive(Default)]
pub struct Sweep {
    turn: usize,
    turns: usize,
}

impl Sweep {
    /// Which of `count` values this turn gets, if the field asks for them all.
    pub fn position(&mut self, field: Field, count: usize) -> Option<usize> {
        // Comparing the slices would feed them to libFuzzer's `memcmp` hook.
        let is_asked = count >= SHORTEST_LIST && field.bytes.iter().eq(EVERY_VALUE);
        (is_asked && count <= LONGEST_SWEEP).then(|| {
            self.turns = self.turns.max(count);
            self.turn % count
        })
    }

    /// Whether the call is to be made again.
    pub fn advance(&mut self) -> bool {
        self.turn += 1;
        self.turn < self.turns
    }
}
