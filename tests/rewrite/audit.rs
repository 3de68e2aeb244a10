//! Checks hooked IR with LLVM's own parser, sharing no code with the rewriter.

use std::collections::HashSet;

use inkwell::basic_block::BasicBlock;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::values::{
    AnyValue, AsValueRef, BasicValue, BasicValueEnum, InstructionOpcode as Opcode, InstructionValue,
};

/// Panics unless `ir` is valid and every access that could be to invented memory is hooked.
/// Gives the number of those accesses.
pub fn audit(ir: &str) -> usize {
    let context = Context::create();
    let buffer =
        MemoryBuffer::create_from_memory_range_copy(format!("{ir}\0").as_bytes(), "hooked");
    let module = context.create_module_from_ir(buffer).unwrap();
    module.verify().unwrap();
    let mut accesses = 0;
    for function in module
        .get_functions()
        .filter(|function| !function.get_name().to_bytes().starts_with(b"intelligen."))
    {
        let text = function.print_to_string().to_string();
        let header = text.lines().find(|line| line.starts_with("define")).unwrap_or_default();
        let parameters = function.get_params().into_iter().zip(header.split(", "));
        let own: Vec<_> = parameters
            .filter(|(_, text)| text.contains("byval("))
            .map(|(value, _)| value)
            .collect();
        for instruction in
            function.get_basic_block_iter().flat_map(|block| block.get_instructions())
        {
            for address in
                addresses(instruction).into_iter().filter(|&address| !is_own(address, &own))
            {
                accesses += 1;
                let is_covered = has_hook(instruction, address) || is_repeat(instruction, address);
                assert!(is_covered, "{header}: no hook for {}", instruction.print_to_string());
            }
        }
    }
    accesses
}

fn operand(instruction: InstructionValue<'_>, position: u32) -> BasicValueEnum<'_> {
    instruction.get_operand(position).unwrap().value().unwrap()
}

fn callee(instruction: InstructionValue) -> Option<String> {
    let is_call = matches!(instruction.get_opcode(), Opcode::Call | Opcode::Invoke);
    is_call.then(|| {
        operand(instruction, instruction.get_num_operands() - 1)
            .get_name()
            .to_string_lossy()
            .into_owned()
    })
}

fn addresses(instruction: InstructionValue<'_>) -> Vec<BasicValueEnum<'_>> {
    let positions: &[u32] = match (instruction.get_opcode(), callee(instruction)) {
        (Opcode::Load | Opcode::AtomicRMW | Opcode::AtomicCmpXchg, _) => &[0],
        (Opcode::Store, _) => &[1],
        (_, Some(name)) if name.starts_with("llvm.memset") => &[0],
        (_, Some(name)) if name.starts_with("llvm.mem") => &[0, 1],
        _ => &[],
    };
    positions.iter().map(|&position| operand(instruction, position)).collect()
}

fn is_own(address: BasicValueEnum, parameters: &[BasicValueEnum]) -> bool {
    match address.as_instruction_value() {
        Some(step) if step.get_opcode() == Opcode::GetElementPtr => {
            is_own(operand(step, 0), parameters)
        }
        Some(source) => {
            source.get_opcode() == Opcode::Alloca
                || callee(source).is_some_and(|name| name.starts_with("llvm.threadlocal"))
        }
        None => address.into_pointer_value().is_const() || parameters.contains(&address),
    }
}

fn has_hook(access: InstructionValue, address: BasicValueEnum) -> bool {
    access.get_previous_instruction().is_some_and(|call| {
        let is_gate = |name: String| {
            ["intelligen.load", "intelligen.store", "intelligen.copy"].contains(&name.as_str())
        };
        callee(call).is_some_and(is_gate) && [operand(call, 0), operand(call, 1)].contains(&address)
    })
}

/// The variable that an address is loaded from, then the indices on the way.
fn route(address: BasicValueEnum) -> Vec<usize> {
    let identity = |value: BasicValueEnum| value.as_value_ref() as usize;
    match address.as_instruction_value().map(|source| (source.get_opcode(), source)) {
        Some((Opcode::Load, load)) => vec![identity(operand(load, 0))],
        Some((Opcode::GetElementPtr, step)) => {
            let indices =
                (1..step.get_num_operands()).map(|position| identity(operand(step, position)));
            route(operand(step, 0)).into_iter().chain(indices).collect()
        }
        _ => vec![identity(address)],
    }
}

/// Whether every path back from `access` meets the same access before a call or a new pointer.
fn is_repeat(access: InstructionValue, address: BasicValueEnum) -> bool {
    let wanted = route(address);
    let (mut waiting, mut seen) = (vec![access], HashSet::new());
    while let Some(later) = waiting.pop() {
        let earlier = match later.get_previous_instruction() {
            Some(previous) => vec![previous],
            None => branches_to(later.get_parent().unwrap()),
        };
        if earlier.is_empty() {
            return false;
        }
        for instruction in earlier.into_iter().filter(|&instruction| seen.insert(instruction)) {
            let is_inert = |name: &str| {
                ["intelligen.", "llvm.lifetime", "llvm.dbg"]
                    .iter()
                    .any(|start| name.starts_with(start))
            };
            let touched = addresses(instruction);
            if callee(instruction).is_some_and(|name| !is_inert(&name))
                || (instruction.get_opcode() == Opcode::Store
                    && touched[0].as_value_ref() as usize == wanted[0])
            {
                return false;
            } else if !touched
                .iter()
                .any(|&other| route(other) == wanted && has_hook(instruction, other))
            {
                waiting.push(instruction);
            }
        }
    }
    true
}

fn branches_to(block: BasicBlock<'_>) -> Vec<InstructionValue<'_>> {
    let ends = block
        .get_parent()
        .unwrap()
        .get_basic_block_iter()
        .filter_map(|other| other.get_terminator());
    ends.filter(|end| end.get_operands().flatten().any(|target| target.block() == Some(block)))
        .collect()
}
