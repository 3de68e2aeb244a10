//! Questions about a program, and simpler forms of it.

use super::judge::Draft;
pub use crate::shared::program::{Access, Program, Statement, Value};

/// A view of one call statement.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub index: usize,
    pub function: &'a str,
    pub arguments: &'a [Value],
}

impl Statement {
    /// The data that the library fetches for itself: from a file, a read callback or a socket.
    pub fn fetched(&self) -> Option<&[u8]> {
        match self {
            Self::File { content, .. } | Self::Source { content } | Self::Replies { content } => {
                Some(content)
            }
            _ => None,
        }
    }

    pub fn operands(&self) -> Vec<Value> {
        match self {
            Self::Release { block: at } | Self::Write { at, .. } | Self::Load { at } => vec![*at],
            Self::Store { at, pointer } => vec![*at, *pointer],
            Self::Call { arguments, .. } => arguments.clone(),
            _ => Vec::new(),
        }
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Self::Release { block: at } | Self::Write { at, .. } | Self::Load { at } => vec![at],
            Self::Store { at, pointer } => vec![at, pointer],
            Self::Call { arguments, .. } => arguments.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    /// The statements that its operands come from.
    fn used(&self) -> impl Iterator<Item = usize> {
        self.operands().into_iter().filter_map(Value::statement)
    }

    pub fn uses(&self, statement: usize) -> bool {
        self.used().any(|it| it == statement)
    }
}

impl Program {
    /// Whether every reference is to an earlier statement.
    pub fn is_well_formed(&self) -> bool {
        self.statements.iter().enumerate().all(|(index, it)| it.used().all(|used| used < index))
    }

    pub fn call(&self, index: usize) -> Option<Call<'_>> {
        match self.statements.get(index)? {
            Statement::Call { function, arguments } => Some(Call { index, function, arguments }),
            _ => None,
        }
    }

    pub fn calls(&self) -> impl DoubleEndedIterator<Item = Call<'_>> {
        (0..self.statements.len()).filter_map(|index| self.call(index))
    }

    /// The calls that are given what `statement` gave, each with the position of that argument.
    pub fn receivers(
        &self,
        statement: usize,
    ) -> impl DoubleEndedIterator<Item = (Call<'_>, usize)> {
        self.calls().filter_map(move |call| {
            Some((call, call.arguments.iter().position(|it| it.statement() == Some(statement))?))
        })
    }

    pub fn block_size(&self, statement: usize) -> Option<u64> {
        match self.statements[statement] {
            Statement::Block { size, .. } => Some(size),
            _ => None,
        }
    }

    /// What a block starts with. Any other statement has none.
    pub fn content(&self, statement: usize) -> &[u8] {
        match &self.statements[statement] {
            Statement::Block { content, .. } => content,
            _ => &[],
        }
    }

    pub fn fails_an_allocation(&self) -> bool {
        self.statements.iter().any(|it| matches!(it, Statement::FailAllocation { nth: 1.. }))
    }

    pub fn invents_memory(&self) -> bool {
        self.statements.iter().any(|it| matches!(it, Statement::Invented { .. }))
    }

    /// Without these statements, nor any that depend on them.
    pub fn without(&self, dropped: impl IntoIterator<Item = usize>) -> Self {
        let mut draft = Draft::of(self);
        dropped.into_iter().for_each(|it| draft.remove(it));
        draft.finish().0
    }

    /// Without the blocks, files and symbols that no call can see.
    pub fn tidied(&self) -> Self {
        use Statement::{Call, FailAllocation, Release, Replies, Source, Store, Write};
        let mut needed = vec![false; self.statements.len()];
        // A store into a needed block needs what it stores, which may come earlier or later than the call.
        loop {
            let before = needed.clone();
            for (index, statement) in self.statements.iter().enumerate().rev() {
                needed[index] |= match statement {
                    Call { .. } | FailAllocation { .. } | Source { .. } | Replies { .. } => true,
                    Release { block: at } | Store { at, .. } | Write { at, .. } => {
                        at.statement().is_none_or(|it| needed[it])
                    }
                    _ => false,
                };
                if needed[index] {
                    statement.used().for_each(|used| needed[used] = true);
                }
            }
            if needed == before {
                return self.without((0..needed.len()).filter(|&index| !needed[index]));
            }
        }
    }

    /// The program with one of the last bytes of some data changed, in each way that moves an index far or by one.
    pub fn variations(&self) -> impl Iterator<Item = Self> {
        const LAST_BYTES: usize = 4;
        let blocks = (0..self.statements.len()).rev().flat_map(|index| {
            let last = self.content(index).iter().enumerate().rev().take(LAST_BYTES);
            last.map(move |(at, byte)| (index, at, *byte))
        });
        let changes = blocks.flat_map(|(index, at, byte)| {
            [0xff, 0x7f, byte.wrapping_add(1), byte.wrapping_sub(1)].map(|byte| (index, at, byte))
        });
        changes.map(|(index, at, byte)| {
            let mut other = self.clone();
            if let Statement::Block { content, .. } = &mut other.statements[index] {
                content[at] = byte;
            }
            other
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(function: &str, arguments: &[Value]) -> Statement {
        Statement::Call { function: function.to_owned(), arguments: arguments.to_vec() }
    }

    fn block() -> Statement {
        Statement::Block { size: 2, is_guessed: false, content: vec![1] }
    }

    #[test]
    fn dropping_a_call_drops_what_uses_its_result_and_renumbers_the_rest() {
        let statements = vec![
            call("open", &[]),
            call("child", &[Value::of(0)]),
            block(),
            call("use", &[Value::of(1)]),
            call("parse", &[Value::of(2), Value::Number(2)]),
        ];
        let rest = Program { statements }.without([0]);
        assert_eq!(rest.statements, [block(), call("parse", &[Value::of(0), Value::Number(2)])]);
    }

    #[test]
    fn tidying_keeps_only_what_a_call_can_see() {
        let release = |block| Statement::Release { block: Value::of(block) };
        let used = || call("use", &[Value::of(1)]);
        let statements = vec![block(), block(), used(), release(0), release(1), call("end", &[])];
        let kept = [block(), call("use", &[Value::of(0)]), release(0), call("end", &[])];
        assert_eq!(Program { statements }.tidied().statements, kept);
    }

    #[test]
    fn a_reference_to_a_later_statement_is_ill_formed() {
        assert!(!Program { statements: vec![call("use", &[Value::of(0)])] }.is_well_formed());
    }
}
