//! Makes the call graph of C++ show what each way in adds. Templates repeat one piece of code many times, and
//! thin functions send every format through one dispatcher.

use std::collections::{BTreeSet, HashMap};

use super::ir::{Body, Instruction, Operand, Program};
use super::{Facts, Function};
use crate::vocabulary::cxx::is_standard;

/// What one case of a dispatcher counts for at least, since it may differ from another only by what it stores.
const CASE_SIZE: u64 = 50;
/// A switch with fewer cases is a setting.
const LEAST_CASES: usize = 3;

impl Facts {
    /// `names` has the readable name of each function.
    pub(super) fn note_templates(&mut self, names: &[String]) {
        let mut firsts = HashMap::new();
        for (at, body) in
            self.program.bodies.iter().enumerate().filter(|it| is_cxx(&self.program, it.1))
        {
            let first = *firsts.entry((&names[at], body.blocks.len())).or_insert(at);
            self.functions[at].original = Some(first);
        }
        let (mut cases, mut first_cases) = (HashMap::new(), HashMap::new());
        for (caller, body) in
            self.program.bodies.iter().enumerate().filter(|it| is_cxx(&self.program, it.1))
        {
            let (mut whole, mut narrowed) = (BTreeSet::new(), Vec::new());
            for (_, callee, arguments) in body.calls() {
                let Operand::Function(symbol) = callee else { continue };
                let Some(callee) = self.program.symbols[symbol].body else { continue };
                match selected(&self.program, &self.program.bodies[callee], arguments) {
                    Some(case) => narrowed.push((callee, case)),
                    None => _ = whole.insert(callee),
                }
            }
            for (callee, (value, callees)) in
                narrowed.into_iter().filter(|it| !whole.contains(&it.0))
            {
                let (Function { name, original, priority, .. }, next) =
                    (&self.functions[callee], self.functions.len());
                let original = Some(*first_cases.entry((*original, value)).or_insert(next));
                let function = Function {
                    name: name.clone(),
                    priority: *priority,
                    size: CASE_SIZE,
                    callees,
                    original,
                    ..Function::default()
                };
                let case = *cases.entry((callee, value)).or_insert(next);
                self.functions.extend((case == next).then_some(function));
                self.functions[caller].callees.retain(|it| *it != callee);
                self.functions[caller].callees.push(case);
            }
        }
    }
}

fn is_cxx(program: &Program, body: &Body) -> bool {
    let name = &program.symbols[body.symbol].name;
    name.starts_with("_Z") && !is_standard(name)
}

/// If `body` starts by switching on a constant among the `arguments`: that constant, and what it then calls.
fn selected(program: &Program, body: &Body, arguments: &[Operand]) -> Option<(i64, Vec<usize>)> {
    let Instruction::Switch { value, cases, targets } = body.terminator(0) else { return None };
    let Operand::Parameter(position) = body.unconverted(*value) else { return None };
    let Operand::Int(constant) = *arguments.get(position).filter(|_| cases.len() >= LEAST_CASES)?
    else {
        return None;
    };
    let target = targets[cases.iter().position(|it| *it == constant)? + 1];
    let instructions =
        [0].into_iter().chain(body.blocks_from(target)).flat_map(|it| body.block(it));
    let callees = Vec::from_iter(instructions.filter_map(Instruction::direct_callee));
    Some((constant, BTreeSet::from_iter(program.bodies_among(&callees)).into_iter().collect()))
}
