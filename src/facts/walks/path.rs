//! The path through each function that calls the most of the library. It goes round each loop once.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

use crate::facts::calls::components;
use crate::facts::ir::*;

#[derive(Clone, Default)]
pub struct Path {
    pub blocks: Vec<BlockId>,
    /// Clang lays a loop's blocks out in a row.
    pub loops: Vec<RangeInclusive<BlockId>>,
    /// For each block, how many calls of the library it makes, also through helpers.
    pub weights: Vec<u64>,
    /// The blocks that one of the program's own options turns on.
    pub optional: HashSet<BlockId>,
    /// For each block, where it leads other than back.
    onward: Vec<Vec<BlockId>>,
}

/// By body.
pub fn paths(program: &Program, public: &HashSet<&str>) -> Vec<Path> {
    let helpers = program.call_sites();
    let mut paths = vec![Path::default(); helpers.len()];
    for index in components(&helpers).concat() {
        let weight = |callee: SymbolId| match &program.symbols[callee] {
            symbol if public.contains(&*symbol.name) => 1,
            symbol => symbol.body.map_or(0, |body| paths[body].weight()),
        };
        let body = &program.bodies[index];
        let of_block = |block| {
            let callees = body.block(block).iter().filter_map(Instruction::direct_callee);
            callees.map(weight).fold(0, u64::saturating_add)
        };
        paths[index] = Path::through(body, (0..body.blocks.len()).map(of_block).collect());
    }
    paths
}

impl Path {
    fn through(body: &Body, weights: Vec<u64>) -> Self {
        let successors = |block| body.terminator(block).successors();
        let (count, mut loops, mut onward) = (body.blocks.len(), Vec::new(), Vec::new());
        for block in 0..count {
            let (mut ahead, back): (Vec<_>, Vec<_>) =
                successors(block).into_iter().partition(|next| *next > block);
            for header in back {
                // Instead of going round again, leave by any of the loop's exits.
                ahead.extend((header..block).flat_map(successors).filter(|next| *next > block));
                loops.push(header..=block);
            }
            onward.push(ahead);
        }
        // `continue` in a `while` jumps back from the middle.
        loops.sort_by_key(|it| (*it.start(), std::cmp::Reverse(*it.end())));
        loops.dedup_by_key(|it| *it.start());

        // A path that returns beats any that ends the process.
        let (mut best, mut next) = (vec![(false, 0u64); count], vec![None; count]);
        for block in (0..count).rev() {
            next[block] = onward[block].iter().rev().copied().max_by_key(|it| best[*it]);
            let is_end = matches!(body.terminator(block), Instruction::Return(_));
            let (returns, weight) = next[block].map_or((is_end, 0), |it| best[it]);
            best[block] = (returns, weight.saturating_add(weights[block]));
        }
        let blocks = std::iter::successors(Some(0), |block| next[*block]).collect();
        let mut path = Self { blocks, loops, weights, onward, optional: HashSet::new() };
        path.optional = path.blocks_behind_options(body);
        path
    }

    fn blocks_behind_options(&self, body: &Body) -> HashSet<BlockId> {
        let is_option = |value| {
            let definition = body.definition(body.unconverted(value));
            matches!(definition, Some(Instruction::Load { address: Operand::Global(..), .. }))
        };
        let mut optional = HashSet::new();
        for (position, step) in self.blocks.windows(2).enumerate() {
            if let Some((condition, if_true, if_false)) = body.branch(step[0])
                && body.comparison(condition).is_some_and(|(left, ..)| is_option(left))
            {
                let other = if step[1] == if_true { if_false } else { if_true };
                let rest = &self.blocks[position + 1..];
                let rejoins = rest.iter().position(|block| self.leads_to(other, *block));
                optional.extend(&rest[..rejoins.unwrap_or(0)]);
            }
        }
        optional
    }

    pub fn weight(&self) -> u64 {
        self.blocks.iter().map(|block| self.weights[*block]).fold(0, u64::saturating_add)
    }

    pub fn leads_to(&self, from: BlockId, to: BlockId) -> bool {
        let mut pending = BTreeSet::from([from]);
        while let Some(block) = pending.pop_first().filter(|block| *block <= to) {
            if block == to {
                return true;
            }
            pending.extend(&self.onward[block]);
        }
        false
    }
}
