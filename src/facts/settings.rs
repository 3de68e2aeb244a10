//! What a variadic option setter takes after each value of its selector.

use std::collections::HashMap;

use super::ir::*;
use super::origins::Place;
use super::usage::Usage;

/// How many functions may lie between the variadic one and the `switch`.
const DEEPEST_FORWARD: usize = 2;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The position of the parameter that selects.
    pub selector: usize,
    /// Only those that take at most one argument.
    pub cases: Vec<Setting>,
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub selected_by: i64,
    pub argument: Option<(Scalar, Usage)>,
}

pub fn settings(
    program: &Program,
    body: &Body,
    usages: &HashMap<Place, Usage>,
) -> Option<Settings> {
    let list = body.calls().find_map(|(_, callee, arguments)| {
        is_intrinsic(program, callee, "llvm.va_start").then(|| body.base(arguments[0]))
    })?;
    Reader { program, usages }.read(body, list, DEEPEST_FORWARD)
}

fn is_intrinsic(program: &Program, callee: Operand, name: &str) -> bool {
    matches!(callee, Operand::Function(symbol) if program.symbols[symbol].name.starts_with(name))
}

struct Reader<'a> {
    program: &'a Program,
    usages: &'a HashMap<Place, Usage>,
}

impl Reader<'_> {
    /// `list` is the `va_list`.
    fn read(&self, body: &Body, list: Operand, depth: usize) -> Option<Settings> {
        let own = (0..body.blocks.len()).find_map(|block| self.switch(body, block, list));
        own.or_else(|| {
            body.calls().find_map(|(_, callee, arguments)| {
                let Operand::Function(callee) = callee else { return None };
                let position = arguments.iter().position(|it| body.base(*it) == list)?;
                let (callee, depth) = (self.program.body_of(callee)?, depth.checked_sub(1)?);
                let inner = self.read(callee, Operand::Parameter(position), depth)?;
                match body.unconverted(*arguments.get(inner.selector)?) {
                    Operand::Parameter(selector) => Some(Settings { selector, ..inner }),
                    _ => None,
                }
            })
        })
    }

    fn switch(&self, body: &Body, block: BlockId, list: Operand) -> Option<Settings> {
        let Instruction::Switch { value, cases, targets } = body.terminator(block) else {
            return None;
        };
        let Operand::Parameter(selector) = body.unconverted(*value) else { return None };
        let case = |(selected_by, target): (&i64, &BlockId)| {
            let blocks = (0..=block).chain(body.blocks_from(*target));
            let mut taken = Vec::new();
            for value in blocks.flat_map(|block| body.blocks[block].clone()) {
                match &body.instructions[value] {
                    Instruction::Variadic(scalar) => taken.push(((*scalar)?, value)),
                    // Whoever is given the list may take anything from it.
                    Instruction::Call { callee, arguments, .. }
                        if arguments.iter().any(|it| body.base(*it) == list)
                            && !is_intrinsic(self.program, *callee, "llvm.") =>
                    {
                        return None;
                    }
                    _ => {}
                }
            }
            let usage = |value| self.usages.get(&Place::Variadic(body.symbol, value)).cloned();
            let argument =
                taken.first().map(|(scalar, it)| (*scalar, usage(*it).unwrap_or_default()));
            (taken.len() <= 1).then_some(Setting { selected_by: *selected_by, argument })
        };
        let cases: Vec<Setting> = cases.iter().zip(&targets[1..]).filter_map(case).collect();
        cases.iter().any(|case| case.argument.is_some()).then_some(Settings { selector, cases })
    }
}
