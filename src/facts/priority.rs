//! The paper's measure of how much a function does with memory.

use super::calls::components;
use super::ir::*;
use super::libc;

/// One for each load or store through a pointer, and for each call of a memory function or into a C++ container.
pub fn own_score(program: &Program, body: &Body) -> u64 {
    let counts = |instruction: &&Instruction| match instruction {
        Instruction::Load { address, .. } | Instruction::Store { address, .. } => {
            !body.is_on_stack(*address) && !matches!(address, Operand::Global(..))
        }
        Instruction::Call { callee: Operand::Function(callee), .. } => {
            match program.body_of(*callee) {
                Some(callee) => callee.is_standard,
                None => libc::is_memory_function(program.libc_name(*callee)),
            }
        }
        _ => false,
    };
    body.instructions.iter().filter(|_| !body.is_standard).filter(counts).count() as u64
}

pub fn branches(body: &Body) -> u64 {
    (0..body.blocks.len())
        .filter(|_| !body.is_standard)
        .map(|block| body.terminator(block).successors().len().saturating_sub(1) as u64)
        .sum()
}

/// A function's own score, plus the callee's whole priority for each of its `call_sites`.
/// Functions that call each other count one another once, and so share a priority.
pub fn priorities(own_scores: &[u64], call_sites: &[Vec<usize>]) -> Vec<u64> {
    let mut priorities = vec![0u64; own_scores.len()];
    for component in components(call_sites) {
        // Members are still at zero, which cuts the recursion.
        let callees = component.iter().flat_map(|member| &call_sites[*member]);
        let own = component.iter().map(|member| own_scores[*member]);
        let total =
            callees.map(|callee| priorities[*callee]).chain(own).fold(0, u64::saturating_add);
        component.iter().for_each(|member| priorities[*member] = total);
    }
    priorities
}
