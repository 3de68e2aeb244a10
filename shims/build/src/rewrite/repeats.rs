//! Finds the accesses that need no hook, because every path to them has just hooked the same bytes.
//!
//! Unoptimised code loads `buffer->offset` for each mention of it, and the optimiser cannot merge
//! the hooks as it merges the loads.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::instruction::Operation;
use super::module::Function;

/// A value of some type at constant offsets from the pointer in a local variable.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Access<'a> {
    variable: &'a str,
    ty: &'a str,
    steps: Vec<&'a str>,
}

/// What holds at one point of a function.
#[derive(Clone, Default)]
struct Known<'a> {
    hooked: BTreeSet<Access<'a>>,
    /// Pointers loaded in this block from variables that still hold them.
    pointers: HashMap<&'a str, &'a str>,
}

/// The numbers of those instructions.
pub fn find(function: &Function) -> HashSet<usize> {
    let mut plain = HashMap::new();
    let mut repeats = HashSet::new();
    // What is hooked at the start of each block only shrinks, so a block's last visit is right.
    let mut at_start = HashMap::from([(0, BTreeSet::new())]);
    let mut waiting = BTreeSet::from([0]);
    while let Some(first) = waiting.pop_first() {
        let mut known = Known { hooked: at_start[&first].clone(), pointers: HashMap::new() };
        for (number, instruction) in function.instructions.iter().enumerate().skip(first) {
            let mut is_plain = |address| {
                *plain.entry(address).or_insert_with(|| function.is_plain_variable(address))
            };
            let mut is_repeat = false;
            match instruction.operation {
                Operation::Load { address, .. } if is_plain(address) => {
                    known.pointers.extend(instruction.result.map(|pointer| (pointer, address)));
                }
                Operation::Store { address, .. } if is_plain(address) => {
                    known.hooked.retain(|access| access.variable != address);
                    known.pointers.retain(|_, variable| *variable != address);
                }
                Operation::Load { ty, address } => is_repeat = known.hook(function, ty, address),
                // Only a store's own hook marks the bytes as fit to be a pointer.
                Operation::Store { stored, address } => {
                    is_repeat = known.hook(function, stored.ty, address) && stored.ty != "ptr"
                }
                // It may free the block or copy over it.
                Operation::Call { .. } => known.hooked.clear(),
                _ => {}
            }
            if is_repeat {
                repeats.insert(number);
            } else {
                repeats.remove(&number);
            }
            if instruction.ends_block {
                for next in function.successors(instruction) {
                    let before = at_start.get(&next);
                    let after = before
                        .map_or_else(|| known.hooked.clone(), |before| before & &known.hooked);
                    if before != Some(&after) {
                        at_start.insert(next, after);
                        waiting.insert(next);
                    }
                }
                break;
            }
        }
    }
    repeats
}

impl<'a> Known<'a> {
    /// Notes an access, and says whether it was known already.
    fn hook(&mut self, function: &Function<'a>, ty: &'a str, mut address: &'a str) -> bool {
        let mut steps = Vec::new();
        while let Some(Operation::Index { ty, base, indices }) = function.definition(address) {
            if steps.len() > 32 || indices.iter().any(|index| index.value.starts_with('%')) {
                return false;
            }
            steps.push(*ty);
            steps.extend(indices.iter().map(|index| index.value));
            address = base;
        }
        self.pointers
            .get(address)
            .is_some_and(|variable| !self.hooked.insert(Access { variable, ty, steps }))
    }
}
