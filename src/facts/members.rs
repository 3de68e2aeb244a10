//! Which members of structs a function reads, and which it sets to constants or tables, also through its helpers.

use std::collections::BTreeSet;

use super::ir::*;

/// How many calls deep a helper may be.
const DEEPEST_HELPER: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Members {
    pub read: BTreeSet<FieldId>,
    pub constants: BTreeSet<(FieldId, i64)>,
    /// The members that get the address of a table of functions. Its own choice hides those of its helpers.
    pub tables: BTreeSet<(FieldId, SymbolId)>,
    /// The pointers that it takes from the struct behind a parameter.
    pub followed: BTreeSet<(FieldId, usize)>,
    /// The members that get a parameter, which a caller may make a constant.
    parameters: BTreeSet<(FieldId, usize)>,
}

impl Members {
    fn store(&mut self, program: &Program, field: FieldId, value: Operand) {
        match value {
            Operand::Int(constant) => _ = self.constants.insert((field, constant)),
            Operand::Parameter(position) => _ = self.parameters.insert((field, position)),
            Operand::Global(table, _) if has_functions(program, table) => {
                self.tables.insert((field, table));
            }
            _ => {}
        }
    }

    fn follow(&mut self, field: FieldId, holder: Operand) {
        if let Operand::Parameter(position) = holder {
            self.followed.insert((field, position));
        }
    }
}

fn has_functions(program: &Program, table: SymbolId) -> bool {
    program.symbols[table].addresses.iter().any(|(_, it)| program.symbols[*it].body.is_some())
}

/// One for each body.
pub fn members(program: &Program) -> Vec<Members> {
    let own: Vec<Members> = program.bodies.iter().map(|it| own(program, it)).collect();
    (0..DEEPEST_HELPER).fold(own.clone(), |helpers, _| {
        let with_helpers = |(body, mut members): (&Body, Members)| {
            let chosen = Vec::from_iter(members.tables.iter().map(|(field, _)| *field));
            for (_, callee, arguments) in body.calls() {
                let Operand::Function(symbol) = callee else { continue };
                let Some(helper) = program.symbols[symbol].body else { continue };
                let helper = &helpers[helper];
                members.read.extend(&helper.read);
                members.constants.extend(&helper.constants);
                members.tables.extend(helper.tables.iter().filter(|it| !chosen.contains(&it.0)));
                let passed = |at: usize| arguments.get(at).map(|it| body.unconverted(*it));
                for &(field, position) in &helper.parameters {
                    members.store(program, field, passed(position).unwrap_or(Operand::Other));
                }
                for &(field, position) in &helper.followed {
                    members.follow(field, passed(position).unwrap_or(Operand::Other));
                }
            }
            members
        };
        program.bodies.iter().zip(own.clone()).map(with_helpers).collect()
    })
}

fn own(program: &Program, body: &Body) -> Members {
    let mut members = Members::default();
    for instruction in &body.instructions {
        match instruction {
            Instruction::Load { address, is_pointer: false, .. } => {
                members.read.extend(body.field_at(*address))
            }
            Instruction::Load { address, .. } => body
                .field_at(*address)
                .into_iter()
                .for_each(|it| members.follow(it, body.base(*address))),
            Instruction::Store { address, value, .. } => body
                .field_at(*address)
                .into_iter()
                .for_each(|it| members.store(program, it, body.unconverted(*value))),
            _ => {}
        }
    }
    members
}
