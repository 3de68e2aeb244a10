//! The worklist that the analyses share.

use std::collections::VecDeque;

/// Calls `update` on each of `first`, and again on an item's dependents whenever it
/// reports a change. Monotone updates need no special case for recursion.
pub fn solve(
    dependents: &[Vec<usize>],
    first: impl IntoIterator<Item = usize>,
    mut update: impl FnMut(usize) -> bool,
) {
    let mut queue: VecDeque<usize> = first.into_iter().collect();
    let mut is_queued = vec![false; dependents.len()];
    queue.iter().for_each(|item| is_queued[*item] = true);
    while let Some(item) = queue.pop_front() {
        is_queued[item] = false;
        if update(item) {
            for &dependent in &dependents[item] {
                if !std::mem::replace(&mut is_queued[dependent], true) {
                    queue.push_back(dependent);
                }
            }
        }
    }
}
