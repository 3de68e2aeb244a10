//! A program under repair. Statements keep their numbers whatever is inserted or dropped, so repairs combine.

use std::collections::HashMap;

use crate::triage::program::{Program, Statement, Value};

#[derive(Clone)]
pub struct Draft {
    /// In order, each with the number by which operands refer to it.
    statements: Vec<(usize, Statement)>,
    next_number: usize,
}

impl Draft {
    pub fn of(program: &Program) -> Self {
        let statements = program.statements.iter().cloned().enumerate().collect();
        Self { statements, next_number: program.statements.len() }
    }

    pub fn get(&mut self, number: usize) -> Option<&mut Statement> {
        self.statements.iter_mut().find(|(it, _)| *it == number).map(|(_, statement)| statement)
    }

    /// Puts `statement` before the one with this number, or before the next if that is gone.
    pub fn insert(&mut self, before: usize, statement: Statement) -> Value {
        let position_of = |number| self.statements.iter().position(|(it, _)| *it == number);
        let position = (before..self.next_number).find_map(position_of);
        self.statements
            .insert(position.unwrap_or(self.statements.len()), (self.next_number, statement));
        self.next_number += 1;
        Value::of(self.next_number - 1)
    }

    /// A block of the harness's that the library is told the size of.
    pub fn insert_block(&mut self, before: usize, content: &[u8], size: u64) -> Value {
        self.insert(before, Statement::Block { size, is_guessed: false, content: content.to_vec() })
    }

    /// What depends on it goes too.
    pub fn remove(&mut self, number: usize) {
        self.statements.retain(|(it, _)| *it != number);
    }

    /// Moves the statement to just before a later one.
    pub fn postpone(&mut self, number: usize, before: usize) {
        let position_of = |number| self.statements.iter().position(|(it, _)| *it == number);
        if let Some((from, to)) =
            position_of(number).zip(position_of(before)).filter(|it| it.0 < it.1)
        {
            self.statements[from..to].rotate_left(1);
        }
    }

    pub fn set_argument(&mut self, call: usize, position: usize, value: Value) {
        if let Some(Statement::Call { arguments, .. }) = self.get(call) {
            arguments.iter_mut().skip(position).take(1).for_each(|it| *it = value);
        }
    }

    /// With another allocation failing than the one in the `original`.
    pub fn failing(&self, original: &Program, other: impl Fn(u64) -> u64) -> Self {
        let mut draft = self.clone();
        for index in 0..original.statements.len() {
            if let Some(Statement::FailAllocation { nth: nth @ 1.. }) = draft.get(index) {
                *nth = other(*nth);
            }
        }
        draft
    }

    /// With each allocation failing in turn that is up to `farthest` away from the one in the `original`, the nearest first.
    pub fn failing_nearby(&self, original: &Program, farthest: i64) -> impl Iterator<Item = Self> {
        let shifts = (1..=farthest).flat_map(|it| [it, -it]);
        shifts.map(|shift| self.failing(original, |nth| nth.saturating_add_signed(shift)))
    }

    pub fn resize(&mut self, block: usize, new_size: u64) {
        if let Some(Statement::Block { size, content, .. }) = self.get(block) {
            *size = new_size;
            content.truncate(new_size as usize);
        }
    }

    /// Has whatever used the statement `old` use `new`.
    pub fn redirect(&mut self, old: usize, new: Value) {
        let operands = self.statements.iter_mut().flat_map(|(_, it)| it.operands_mut());
        operands.filter(|it| **it == Value::of(old)).for_each(|it| *it = new);
    }

    /// The program, and where each statement that is still there has gone.
    pub fn finish(&self) -> (Program, HashMap<usize, usize>) {
        let (mut program, mut positions) = (Program::default(), HashMap::new());
        for (number, statement) in &self.statements {
            let mut statement = statement.clone();
            let renumbered = statement.operands_mut().into_iter().try_for_each(|operand| {
                if let Value::Reference { statement, .. } = operand {
                    *statement = *positions.get(statement)?;
                }
                Some(())
            });
            if renumbered.is_some() {
                positions.insert(*number, program.statements.len());
                program.statements.push(statement);
            }
        }
        (program, positions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repairs_combine_and_a_removal_takes_its_dependents_along() {
        let call = |function: &str, arguments: &[Value]| Statement::Call {
            function: function.into(),
            arguments: arguments.into(),
        };
        let statements =
            vec![call("open", &[]), call("child", &[Value::of(0)]), call("parse", &[Value::NULL])];
        let mut draft = Draft::of(&Program { statements });
        let block = draft.insert_block(2, b"a", 2);
        draft.remove(0);
        draft.set_argument(2, 0, block);
        let block = Statement::Block { size: 2, is_guessed: false, content: b"a".into() };
        assert_eq!(draft.finish().0.statements, [block, call("parse", &[Value::of(0)])]);
    }
}
