//! Which members of structs a function reads, and which it sets to constants, also through its helpers.

use std::collections::BTreeSet;

use super::ir::*;

/// How many calls deep a helper may be.
const DEEPEST_HELPER: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Members {
    pub read: BTreeSet<FieldId>,
    pub constants: BTreeSet<(FieldId, i64)>,
    /// The members that get a parameter, which a caller may make a constant.
    parameters: BTreeSet<(FieldId, usize)>,
}

impl Members {
    fn store(&mut self, field: FieldId, value: Operand) {
        match value {
            Operand::Int(constant) => _ = self.constants.insert((field, constant)),
            Operand::Parameter(position) => _ = self.parameters.insert((field, position)),
            _ => {}
        }
    }
}

/// One for each body.
pub fn members(program: &Program) -> Vec<Members> {
    let own: Vec<Members> = program.bodies.iter().map(own).collect();
    (0..DEEPEST_HELPER).fold(own.clone(), |helpers, _| {
        let with_helpers = |(body, mut members): (&Body, Members)| {
            for (_, callee, arguments) in body.calls() {
                let Operand::Function(symbol) = callee else { continue };
                let Some(helper) = program.symbols[symbol].body else { continue };
                let helper = &helpers[helper];
                members.read.extend(&helper.read);
                members.constants.extend(&helper.constants);
                for (field, position) in &helper.parameters {
                    let argument = arguments.get(*position).copied().unwrap_or(Operand::Other);
                    members.store(*field, body.unconverted(argument));
                }
            }
            members
        };
        program.bodies.iter().zip(own.clone()).map(with_helpers).collect()
    })
}

fn own(body: &Body) -> Members {
    let mut members = Members::default();
    for instruction in &body.instructions {
        match instruction {
            Instruction::Load { address, is_pointer: false, .. } => {
                members.read.extend(body.field_at(*address))
            }
            Instruction::Store { address, value, .. } => body
                .field_at(*address)
                .into_iter()
                .for_each(|it| members.store(it, body.unconverted(*value))),
            _ => {}
        }
    }
    members
}
