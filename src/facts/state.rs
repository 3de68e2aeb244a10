//! What a function expects of the objects that it is given.

use std::collections::BTreeSet;

use super::calls::CallGraph;
use super::ir::*;
use super::usage::Use;

/// How many calls deep to look for the first access.
const DEEPEST_CALL: usize = 4;
/// Of a call through a pointer, these stand for all.
const MOST_TARGETS: usize = 4;
/// More than any header in front of a block.
const FAR_BELOW: i64 = 1024;

/// An assertion that a member of a parameter is zero, or is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Precondition {
    pub parameter: usize,
    pub offset: u64,
    pub size: u64,
    pub is_zero: bool,
    field: Option<FieldId>,
}

impl Precondition {
    /// The pointer at `offset` in the first parameter is not null.
    pub fn pointer_set(offset: u64) -> Self {
        Self { parameter: 0, offset, size: 8, is_zero: false, field: None }
    }
}

/// Whether the function starts by working out an address far below the parameter, where the caller must then have memory.
pub fn uses_memory_before(body: &Body, parameter: usize) -> bool {
    body.block(0).iter().any(|instruction| {
        matches!(instruction, Instruction::Offset { base, constant, .. } if *base == Operand::Parameter(parameter) && *constant <= -FAR_BELOW)
    })
}

/// Whether the first thing in the function's text that touches the parameter's memory is a write.
pub fn is_written_first(
    program: &Program,
    calls: &CallGraph,
    body: usize,
    parameter: usize,
) -> bool {
    first_access(program, calls, body, parameter, DEEPEST_CALL) == Some(Use::WRITTEN)
}

fn first_access(
    program: &Program,
    calls: &CallGraph,
    index: usize,
    parameter: usize,
    depth: usize,
) -> Option<Use> {
    let (body, accesses) = (&program.bodies[index], Use::READ | Use::WRITTEN);
    let is_it = |address: Operand| body.base(address) == Operand::Parameter(parameter);
    body.instructions.iter().enumerate().find_map(|(value, instruction)| match instruction {
        Instruction::Load { address, .. } if is_it(*address) => Some(Use::READ),
        Instruction::Store { address, .. } if is_it(*address) => Some(Use::WRITTEN),
        Instruction::Call { callee, arguments, .. } => {
            let position = arguments.iter().position(|argument| is_it(*argument))?;
            let by = |target: &SymbolId| match program.symbols[*target].body {
                Some(callee) => {
                    first_access(program, calls, callee, position, depth.checked_sub(1)?)
                }
                None => Some(Use::by_libc(program.libc_name(*target), position) & accesses),
            };
            let targets = calls.targets(index, value, callee).iter().take(MOST_TARGETS);
            targets.filter_map(by).reduce(|all, one| all | one)
        }
        _ => None,
    })
}

/// For each body, what it asserts before doing anything else, and the callbacks that it or its callees
/// assert to be set. A caller can test those itself, and leave the call out.
pub fn preconditions(program: &Program, calls: &CallGraph) -> Vec<BTreeSet<Precondition>> {
    // A function that never returns is an error's way out, and asserts nothing by aborting.
    let opening = |body: &Body| {
        let all = if body.never_returns() { Vec::new() } else { opening_assertions(program, body) };
        all.into_iter()
            .filter_map(|(test, must_hold)| precondition(body, test, must_hold))
            .collect()
    };
    let own: Vec<BTreeSet<Precondition>> = program.bodies.iter().map(opening).collect();
    let called: BTreeSet<FieldId> = (program.bodies.iter())
        .flat_map(|body| body.calls().filter_map(|(_, callee, _)| loaded_field(body, callee)))
        .collect();
    // A handler must be set, and is a member that the library calls.
    let is_handler =
        |it: &Precondition| !it.is_zero && it.field.is_some_and(|it| called.contains(&it));
    let mut handlers = own.clone();
    handlers.iter_mut().for_each(|asserted| asserted.retain(is_handler));
    calls.solve(|caller| {
        let (body, known) = (&program.bodies[caller], handlers[caller].len());
        for (call, callee, arguments) in body.calls() {
            for callee in program.bodies_among(calls.targets(caller, call, &callee)) {
                for asserted in handlers[callee].clone() {
                    if let Some(&Operand::Parameter(parameter)) = arguments.get(asserted.parameter)
                        && !stores_to(body, parameter, asserted.offset)
                    {
                        handlers[caller].insert(Precondition { parameter, ..asserted });
                    }
                }
            }
        }
        handlers[caller].len() > known
    });
    handlers.iter().zip(&own).map(|(handlers, own)| handlers | own).collect()
}

/// Whether it starts by asserting an order between a member and the parameter, or an element that this indexes.
pub fn is_tied_to_state(program: &Program, body: &Body, parameter: usize) -> bool {
    let is_it = |operand| body.unconverted(operand) == Operand::Parameter(parameter);
    let follows = |operand| {
        is_it(operand)
            || matches!(body.definition(operand), Some(Instruction::Offset { index: Some(index), .. }) if is_it(*index))
    };
    let is_member = |operand| loaded_field(body, body.unconverted(operand)).is_some();
    opening_assertions(program, body).iter().any(|(condition, _)| {
        matches!(body.comparison(*condition), Some((left, Relation::Ordered, right))
            if follows(left) && is_member(right) || follows(right) && is_member(left))
    })
}

/// Each condition that is checked before anything is done, and whether it must be true or false.
fn opening_assertions(program: &Program, body: &Body) -> Vec<(Operand, bool)> {
    let (mut found, mut block) = (Vec::new(), 0);
    let has_effect = |instruction: &Instruction| match instruction {
        Instruction::Store { address, .. } => !body.is_on_stack(*address),
        // This is how a local struct gets its first value.
        Instruction::Call { callee: Operand::Function(callee), arguments, .. }
            if program.symbols[*callee].name.starts_with("llvm.mem") =>
        {
            !body.is_on_stack(arguments[0])
        }
        _ => matches!(instruction, Instruction::Call { .. }),
    };
    for _ in 0..body.blocks.len() {
        block = match *body.terminator(block) {
            _ if body.block(block).iter().any(has_effect) => break,
            Instruction::Jump(ref next) if next.len() == 1 => next[0],
            Instruction::Branch { condition, if_true, if_false } => {
                let must_hold = body.ends_process(program, if_false);
                if !must_hold && !body.ends_process(program, if_true) {
                    break;
                }
                found.push((condition, must_hold));
                if must_hold { if_true } else { if_false }
            }
            _ => break,
        };
    }
    found
}

fn precondition(body: &Body, condition: Operand, must_hold: bool) -> Option<Precondition> {
    let (left, relation, Operand::Null | Operand::Int(0)) = body.comparison(condition)? else {
        return None;
    };
    let Instruction::Load { address, size, .. } = *body.definition(body.unconverted(left))? else {
        return None;
    };
    let (parameter, offset) = member_at(body, address)?;
    let is_zero = relation.holds_if_equal()? == must_hold;
    Some(Precondition { parameter, offset, size, is_zero, field: loaded_field(body, left) })
}

/// The parameter and the offset, if `address` is that of a member of one.
fn member_at(body: &Body, address: Operand) -> Option<(usize, u64)> {
    match (address, body.definition(address)) {
        (Operand::Parameter(parameter), _) => Some((parameter, 0)),
        (_, Some(Instruction::Offset { base, constant, index: None, .. })) => {
            let (parameter, offset) = member_at(body, *base)?;
            Some((parameter, offset.checked_add_signed(*constant)?))
        }
        _ => None,
    }
}

fn loaded_field(body: &Body, value: Operand) -> Option<FieldId> {
    let Instruction::Load { address, .. } = body.definition(value)? else { return None };
    body.field_at(*address)
}

fn stores_to(body: &Body, parameter: usize, offset: u64) -> bool {
    body.instructions.iter().any(|instruction| matches!(instruction, Instruction::Store { address, .. } if member_at(body, *address) == Some((parameter, offset))))
}
