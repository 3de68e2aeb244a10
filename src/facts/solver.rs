//! The worklist and the search that the analyses share.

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

/// The items, numbered below `count`, that `start` leads to: itself first, then the nearest.
pub fn reachable<I: IntoIterator<Item = usize>>(
    start: usize,
    count: usize,
    successors: impl Fn(usize) -> I,
) -> Vec<usize> {
    let (mut reached, mut is_seen, mut next) = (vec![start], vec![false; count], 0);
    is_seen[start] = true;
    while let Some(item) = reached.get(next) {
        let onward = successors(*item).into_iter();
        reached.extend(onward.filter(|it| !std::mem::replace(&mut is_seen[*it], true)));
        next += 1;
    }
    reached
}
