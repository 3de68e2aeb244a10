//! The data of a program: the bytes that an outsider could choose, with their lengths.

use std::collections::BTreeSet;

use super::case::{Argument, Case, claim};
use super::draft::Draft;
use crate::api::{ConstantValue, Kind};
use crate::claims::Constraint;
use crate::triage::program::{Statement, Value};

const FILLER: u8 = b'a';

impl Case<'_> {
    /// The statements that hold data.
    pub fn data(&self) -> BTreeSet<usize> {
        let is_input = |it: &Argument| {
            let is_plain = it
                .ty
                .pointee()
                .is_some_and(|it| it.is_integer() || matches!(it.kind, Kind::Void | Kind::Float));
            let is_bytes = claim!(it, Constraint::Terminated | Constraint::MeasuredBy(_)).is_some();
            let has_content =
                self.block(it).is_some_and(|block| self.program.content(block).len() > 8);
            is_plain
                && (is_bytes || has_content)
                && it.kind().is_none()
                && claim!(it, Constraint::Output).is_none()
        };
        let passed = self.arguments().filter(is_input).filter_map(|it| self.block(&it));
        let other = self.program.statements.iter().enumerate().filter_map(|(index, it)| match it {
            Statement::Store { pointer, .. } => {
                pointer.statement().filter(|it| !self.program.content(*it).is_empty())
            }
            Statement::Write { at, bytes } if !bytes.is_empty() => {
                self.is_frame(at.statement()?).then_some(index)
            }
            _ => it.fetched().map(|_| index),
        });
        passed.chain(other).filter(|it| !self.is_constant(self.program.content(*it))).collect()
    }

    /// Whether the block is a huge one, of which the library takes as much as its object says.
    pub fn is_frame(&self, block: usize) -> bool {
        self.program.block_size(block) > Some(1 << 20)
    }

    /// Whether any of the data is not empty.
    pub fn has_bytes(&self) -> bool {
        self.data().into_iter().any(|index| match &self.program.statements[index] {
            Statement::Block { content, .. } => !content.is_empty(),
            other => other.fetched().is_none_or(|it| !it.is_empty()),
        })
    }

    /// Whether the call is given data, itself or in a struct.
    pub fn takes_data(&self, call: usize) -> bool {
        let earlier = self.program.calls().rfind(|it| it.index < call).map_or(0, |it| it.index);
        self.data().range(earlier..call).next().is_some()
    }

    /// The program with plain text for its data, if it has any. Without a `new_length`, each piece keeps its own.
    pub fn with_plain_data(&self, new_length: Option<usize>) -> Option<Draft> {
        let data = self.data();
        let mut draft = Draft::of(self.program);
        for &index in &data {
            let is_resizable = self.arguments().any(|it| it.value == Value::of(index));
            match draft.get(index) {
                Some(Statement::Block { content, size, is_guessed }) => {
                    let old = content.len();
                    let new = new_length.filter(|_| is_resizable && !*is_guessed).unwrap_or(old);
                    *content = vec![FILLER; new];
                    *size = size.saturating_sub(old as u64) + new as u64;
                    self.change_lengths(&mut draft, index, old, new);
                }
                Some(
                    Statement::File { content, .. }
                    | Statement::Source { content }
                    | Statement::Replies { content },
                ) => *content = vec![FILLER; new_length.unwrap_or(content.len())],
                Some(Statement::Write { bytes, .. }) => bytes.fill(FILLER),
                _ => {}
            }
        }
        (!data.is_empty()).then_some(draft)
    }

    fn change_lengths(&self, draft: &mut Draft, block: usize, old: usize, new: usize) {
        for buffer in self.arguments().filter(|it| it.value == Value::of(block) && old != new) {
            let Some((position, _)) = buffer.length() else { continue };
            let element = buffer.ty.pointee().and_then(|it| it.size).unwrap_or(1).max(1);
            let (count, call) = (new as u64 / element, buffer.call.index);
            match buffer.call.arguments.get(position) {
                Some(Value::Number(_)) => draft.set_argument(call, position, Value::Number(count)),
                Some(end) if end.statement() == Some(block) => {
                    let end = Value::Reference { statement: block, offset: new as u64 };
                    draft.set_argument(call, position, end)
                }
                Some(&at) => {
                    let bytes = (count as u32).to_le_bytes().into();
                    draft.insert(call, Statement::Write { at, bytes });
                }
                None => {}
            }
        }
    }

    /// Whether it is a format, or a string that the headers name, such as their version.
    fn is_constant(&self, content: &[u8]) -> bool {
        let is_it = |value: &ConstantValue| matches!(value, ConstantValue::Text(text) if text.len() > 2 && text.as_bytes() == content);
        content == b"%s" || self.api.constants.iter().any(|constant| is_it(&constant.value))
    }
}
