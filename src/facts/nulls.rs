//! Which parameters cannot be null.

use std::collections::{BTreeSet, HashSet};

use super::calls::CallGraph;
use super::ir::*;
use super::ownership::Ownership;
use super::solver::{reachable, solve};
use super::usage::Use;

/// For each body, the parameters that are dereferenced or asserted on some path that a null takes.
pub fn required(
    program: &Program,
    calls: &CallGraph,
    ownership: &[Ownership],
) -> Vec<BTreeSet<usize>> {
    let mut required = vec![BTreeSet::new(); program.bodies.len()];
    solve(&calls.callers, calls.bottom_up(), |index| {
        let body = &program.bodies[index];
        let may_be_pointer = |parameter: &usize| {
            body.prototype
                .as_ref()
                .is_none_or(|prototype| prototype.parameters[*parameter] == Scalar::Pointer)
        };
        let undecided = (0..body.parameter_names.len())
            .filter(may_be_pointer)
            .filter(|parameter| !required[index].contains(parameter));
        let found: Vec<usize> = undecided
            .filter(|parameter| {
                NullWalk::new(body, *parameter).fails(program, calls, index, &required, ownership)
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
    edges: HashSet<(BlockId, BlockId)>,
    is_reached: Vec<bool>,
    /// Values that may be the null pointer, or an offset from it.
    is_derived: Vec<bool>,
}

impl<'a> NullWalk<'a> {
    fn new(body: &'a Body, parameter: usize) -> Self {
        let (is_reached, is_derived) =
            (vec![false; body.blocks.len()], vec![false; body.instructions.len()]);
        Self {
            body,
            parameter: Operand::Parameter(parameter),
            edges: HashSet::new(),
            is_reached,
            is_derived,
        }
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
        self.is_reached[0] = true;
        // Pointers that are tested themselves, as the cursor of `for (; node; node = node->next)` is.
        let tested: HashSet<ValueId> = body
            .instructions
            .iter()
            .filter_map(|instruction| match instruction {
                Instruction::Compare {
                    left: Operand::Value(value), right: Operand::Null, ..
                } => Some(*value),
                _ => None,
            })
            .collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in 0..body.blocks.len() {
                if !self.is_reached[block] {
                    continue;
                }
                for value in body.blocks[block].clone() {
                    let derives = match &body.instructions[value] {
                        Instruction::Offset { base: inner, .. } | Instruction::Convert(inner) => {
                            self.derives(*inner)
                        }
                        Instruction::Merge(choices) if !tested.contains(&value) => {
                            choices.iter().any(|(choice, from)| {
                                self.derives(*choice)
                                    && from.is_none_or(|from| self.edges.contains(&(from, block)))
                            })
                        }
                        Instruction::Load { address, .. } | Instruction::Store { address, .. }
                            if self.derives(*address) =>
                        {
                            return true;
                        }
                        Instruction::Call { callee, arguments, .. } => {
                            let needs =
                                |target: &SymbolId, position| match program.symbols[*target].body {
                                    Some(callee) => required[callee].contains(&position),
                                    None => {
                                        Use::by_libc(program.symbols[*target].libc_name(), position)
                                            != Use::FREED
                                    }
                                };
                            let targets = calls.targets(index, value, callee);
                            let passes_null = |(position, argument): (usize, &Operand)| {
                                // A pointer just above null gets past the callee's own check.
                                let is_offset = matches!(
                                    body.definition(*argument),
                                    Some(Instruction::Offset { .. })
                                );
                                self.derives(*argument)
                                    && (is_offset
                                        || targets.iter().any(|target| needs(target, position)))
                            };
                            if self.derives(*callee)
                                || arguments.iter().enumerate().any(passes_null)
                            {
                                return true;
                            }
                            // A callee that hands its argument back hands a null back too.
                            let hands_back = |position| {
                                program
                                    .bodies_among(targets)
                                    .any(|callee| ownership[callee].returns.has_parameter(position))
                            };
                            !tested.contains(&value)
                                && arguments.iter().enumerate().any(|(position, argument)| {
                                    self.derives(*argument) && hands_back(position)
                                })
                        }
                        _ => false,
                    };
                    changed |= derives && !std::mem::replace(&mut self.is_derived[value], true);
                }
                if self
                    .decided_successor(block)
                    .is_some_and(|next| body.ends_process(program, next))
                {
                    return true;
                }
                for next in self.successors(block) {
                    changed |= self.edges.insert((block, next));
                    self.is_reached[next] = true;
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
        let Instruction::Branch { condition, if_true, if_false } = self.body.terminator(block)
        else {
            return None;
        };
        Some(if self.truth(*condition)? { *if_true } else { *if_false })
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
            Instruction::Compare {
                relation: relation @ (Relation::Equal | Relation::Unequal),
                left,
                right,
            } => {
                let tested = match (left, right) {
                    (tested, Operand::Null | Operand::Int(0)) | (Operand::Null, tested) => tested,
                    _ => return None,
                };
                self.truth(tested).map(|truth| truth == (relation == Relation::Unequal))
            }
            _ => None,
        }
    }
}
