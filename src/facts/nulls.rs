//! Which parameters cannot be null.

use std::collections::{BTreeSet, HashSet};

use super::calls::CallGraph;
use super::ir::*;
use super::ownership::Ownership;
use super::solver::reachable;
use super::usage::Use;

/// For each body, the parameters that are dereferenced or asserted on some path that a null takes.
pub fn required(
    program: &Program,
    calls: &CallGraph,
    ownership: &[Ownership],
) -> Vec<BTreeSet<usize>> {
    let mut required = vec![BTreeSet::new(); program.bodies.len()];
    calls.solve(|index| {
        let body = &program.bodies[index];
        let found: Vec<usize> = (0..body.parameter_names.len())
            .filter(|it| body.takes_pointer(*it) != Some(false) && !required[index].contains(it))
            .filter(|it| {
                NullWalk::new(body, *it).fails(program, calls, index, &required, ownership)
            })
            .collect();
        required[index].extend(&found);
        !found.is_empty()
    });
    required
}

/// Whether a null in this parameter leaves most of the function out.
pub fn ends_early(body: &Body, parameter: usize) -> bool {
    let walk = NullWalk::new(body, parameter);
    let blocks = reachable(0, body.blocks.len(), |block| walk.successors(block));
    let reached: usize = blocks.iter().map(|block| body.blocks[*block].len()).sum();
    2 * reached < body.instructions.len()
}

/// Follows the paths that are open when one parameter is null.
struct NullWalk<'a> {
    body: &'a Body,
    parameter: Operand,
    /// Values that may be the null pointer, or an offset from it.
    is_derived: Vec<bool>,
}

impl<'a> NullWalk<'a> {
    fn new(body: &'a Body, parameter: usize) -> Self {
        let is_derived = vec![false; body.instructions.len()];
        Self { body, parameter: Operand::Parameter(parameter), is_derived }
    }

    fn fails(
        mut self,
        program: &Program,
        calls: &CallGraph,
        index: usize,
        required: &[BTreeSet<usize>],
        ownership: &[Ownership],
    ) -> bool {
        let body = self.body;
        let (mut edges, mut is_reached) = (HashSet::new(), vec![false; body.blocks.len()]);
        is_reached[0] = true;
        // Pointers that are tested themselves, as the cursor of `for (; node; node = node->next)` is.
        let compared_with_null = |value| match body.comparison(Operand::Value(value))? {
            (Operand::Value(tested), _, Operand::Null) => Some(tested),
            _ => None,
        };
        let tested: HashSet<ValueId> =
            (0..body.instructions.len()).filter_map(compared_with_null).collect();
        let needs = |target: SymbolId, position| match program.symbols[target].body {
            Some(callee) => required[callee].contains(&position),
            None => Use::by_libc(program.libc_name(target), position) != Use::FREED,
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in 0..body.blocks.len() {
                if !is_reached[block] {
                    continue;
                }
                for value in body.blocks[block].clone() {
                    let derives = match &body.instructions[value] {
                        Instruction::Offset { base: inner, .. } | Instruction::Convert(inner) => {
                            self.derives(*inner)
                        }
                        Instruction::Merge(choices) if !tested.contains(&value) => {
                            let is_open = |from| edges.contains(&(from, block));
                            choices
                                .iter()
                                .any(|(it, from)| self.derives(*it) && from.is_none_or(is_open))
                        }
                        Instruction::Load { address, .. }
                        | Instruction::Store { address, .. }
                        | Instruction::Call { callee: address, .. }
                            if self.derives(*address) =>
                        {
                            return true;
                        }
                        Instruction::Call { callee, arguments, .. } => {
                            let targets = calls.targets(index, value, callee);
                            let mut nulls =
                                (0..arguments.len()).filter(|it| self.derives(arguments[*it]));
                            // A pointer just above null gets past the callee's own check.
                            let is_fatal = |position: usize| {
                                let made_by = body.definition(arguments[position]);
                                matches!(made_by, Some(Instruction::Offset { .. }))
                                    || targets.iter().any(|target| needs(*target, position))
                            };
                            if nulls.clone().any(is_fatal) {
                                return true;
                            }
                            // A callee that hands its argument back hands a null back too.
                            let hands_back = |position| {
                                let mut callees = program.bodies_among(targets);
                                callees.any(|it| ownership[it].returns.has_parameter(position))
                            };
                            !tested.contains(&value) && nulls.any(hands_back)
                        }
                        _ => false,
                    };
                    changed |= derives && !std::mem::replace(&mut self.is_derived[value], true);
                }
                if self.decided_successor(block).is_some_and(|it| body.ends_process(program, it)) {
                    return true;
                }
                for next in self.successors(block) {
                    changed |= edges.insert((block, next));
                    is_reached[next] = true;
                }
            }
        }
        false
    }

    fn derives(&self, operand: Operand) -> bool {
        operand == self.parameter
            || matches!(operand, Operand::Value(value) if self.is_derived[value])
    }

    fn successors(&self, block: BlockId) -> Vec<BlockId> {
        self.decided_successor(block)
            .map_or_else(|| self.body.terminator(block).successors(), |next| vec![next])
    }

    fn decided_successor(&self, block: BlockId) -> Option<BlockId> {
        let (condition, if_true, if_false) = self.body.branch(block)?;
        Some(if self.truth(condition)? { if_true } else { if_false })
    }

    fn truth(&self, operand: Operand) -> Option<bool> {
        if operand == self.parameter {
            return Some(false);
        }
        match *self.body.definition(operand)? {
            Instruction::Convert(inner) => self.truth(inner),
            Instruction::Arithmetic { operator: Operator::Xor, left, right: Operand::Int(1) } => {
                self.truth(left).map(|truth| !truth)
            }
            Instruction::Compare { relation, left, right } => {
                let tested = match (left, right) {
                    (tested, Operand::Null | Operand::Int(0)) | (Operand::Null, tested) => tested,
                    _ => return None,
                };
                Some(self.truth(tested)? != relation.holds_if_equal()?)
            }
            _ => None,
        }
    }
}
