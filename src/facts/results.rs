//! What a function's result says about how it went.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;

use super::ir::*;

/// Longer ways to a `return` than this are no error paths.
const LONGEST_ERROR_PATH: usize = 64;

/// The constants that it can return.
pub fn constant_results(body: &Body) -> BTreeSet<i64> {
    constant_sources(body).map(|(constant, _)| constant).collect()
}

/// Whether it only ever returns constants and truth values.
pub fn gives_status(body: &Body) -> bool {
    sources(body).all(|(result, _)| {
        let result = body.unconverted(result);
        matches!(result, Operand::Int(_))
            || matches!(body.definition(result), Some(Instruction::Compare { .. }))
    })
}

fn constant_sources(body: &Body) -> impl Iterator<Item = (i64, Option<BlockId>)> {
    sources(body)
        .filter_map(|(it, block)| if let Operand::Int(it) = it { Some((it, block)) } else { None })
}

/// What it can return, each with the block that chooses it among others.
fn sources(body: &Body) -> impl Iterator<Item = (Operand, Option<BlockId>)> {
    let results = body.instructions.iter().filter_map(|instruction| {
        if let Instruction::Return(result) = instruction { Some((*result, None)) } else { None }
    });
    let (mut pending, mut seen, mut found) = (Vec::from_iter(results), HashSet::new(), Vec::new());
    while let Some((result, source)) = pending.pop() {
        match (result, body.definition(result)) {
            (Operand::Value(value), Some(Instruction::Merge(choices))) => {
                pending.extend(seen.insert(value).then_some(choices).into_iter().flatten())
            }
            _ => found.push((result, source)),
        }
    }
    found.into_iter()
}

/// The constant that it takes most work to return. A way out for errors is reached early from somewhere.
pub fn furthest_result(body: &Body) -> Option<i64> {
    let mut work = vec![usize::MAX; body.blocks.len()];
    let mut pending = BTreeSet::from([(body.blocks.first()?.len(), 0)]);
    while let Some((done, block)) = pending.pop_first() {
        if done < work[block] {
            work[block] = done;
            let onward = body.terminator(block).successors().into_iter();
            pending.extend(onward.map(|next| (done + body.blocks[next].len(), next)));
        }
    }
    let least_work = constant_sources(body).filter_map(|(it, block)| Some((it, work[block?])));
    let results = least_work.into_grouping_map().min().into_iter();
    Some(results.max_set_by_key(|(_, work)| *work).into_iter().exactly_one().ok()?.0)
}

/// The constants that it is bound to return once it has found a null pointer.
pub fn failure_values(body: &Body) -> BTreeSet<i64> {
    let after_null = |block: BlockId| {
        let (condition, if_true, if_false) = body.branch(block)?;
        let (if_null, otherwise) = match body.comparison(condition)? {
            (_, Relation::Equal, Operand::Null) => (if_true, if_false),
            (_, Relation::Unequal, Operand::Null) => (if_false, if_true),
            _ => return None,
        };
        only_result(body, block, if_null)
            .filter(|result| only_result(body, block, otherwise) != Some(*result))
    };
    (0..body.blocks.len()).filter_map(after_null).collect()
}

/// The one constant returned on all ways onward from this edge.
fn only_result(body: &Body, from: BlockId, to: BlockId) -> Option<i64> {
    let (mut pending, mut seen, mut result) = (vec![(from, to)], HashSet::new(), None);
    while let Some((from, block)) = pending.pop() {
        if !seen.insert((from, block)) {
            continue;
        }
        let known = |operand| constant_on_entry(body, from, block, operand);
        match *body.terminator(block) {
            _ if seen.len() > LONGEST_ERROR_PATH => return None,
            Instruction::Return(returned)
                if *result.get_or_insert(known(returned)?) != known(returned)? =>
            {
                return None;
            }
            Instruction::Branch { condition, if_true, if_false } => match known(condition) {
                Some(truth) => pending.push((block, if truth != 0 { if_true } else { if_false })),
                None => pending.extend([(block, if_true), (block, if_false)]),
            },
            ref other => pending.extend(other.successors().into_iter().map(|next| (block, next))),
        }
    }
    result
}

/// The value of `operand` when `block` is entered from `from`, if that decides it.
fn constant_on_entry(body: &Body, from: BlockId, block: BlockId, operand: Operand) -> Option<i64> {
    let value = match body.unconverted(operand) {
        Operand::Int(constant) => return Some(constant),
        Operand::Value(value) if body.blocks[block].contains(&value) => value,
        _ => return None,
    };
    match &body.instructions[value] {
        Instruction::Merge(choices) => {
            match choices.iter().find(|(_, source)| *source == Some(from))?.0 {
                Operand::Int(constant) => Some(constant),
                _ => None,
            }
        }
        Instruction::Compare { relation, left, right: Operand::Int(right) } => {
            let if_equal = relation.holds_if_equal()?;
            Some(i64::from((constant_on_entry(body, from, block, *left)? == *right) == if_equal))
        }
        _ => None,
    }
}
