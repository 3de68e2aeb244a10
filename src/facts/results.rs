//! What a function's result says about how it went.

use std::collections::{BTreeSet, HashSet};

use super::ir::*;

/// Longer ways to a `return` than this are no error paths.
const LONGEST_ERROR_PATH: usize = 64;

/// The constants that it can return.
pub fn constant_results(body: &Body) -> BTreeSet<i64> {
    let results = body.instructions.iter().filter_map(|instruction| {
        if let Instruction::Return(result) = instruction { Some(*result) } else { None }
    });
    let (mut pending, mut seen, mut constants) =
        (Vec::from_iter(results), HashSet::new(), BTreeSet::new());
    while let Some(result) = pending.pop() {
        match (result, body.definition(result)) {
            (Operand::Int(constant), _) => _ = constants.insert(constant),
            (Operand::Value(value), Some(Instruction::Merge(choices))) if seen.insert(value) => {
                pending.extend(choices.iter().map(|(choice, _)| *choice))
            }
            _ => {}
        }
    }
    constants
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
