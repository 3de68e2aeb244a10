//! What is written into memory, as assignments to members by name.

use super::{Body, without_trailing_zeros, writable};
use crate::api::{Kind, Type};
use crate::triage::program::Value;
use crate::triage::reproducer::literals;
use crate::triage::reproducer::members::{self, Member};

/// More numbers in a row than this are data.
const LONGEST_ROW: u64 = 4;

impl<'a> Body<'a> {
    pub(super) fn write(&mut self, at: Value, bytes: &[u8]) {
        let (Value::Number(offset) | Value::Reference { offset, .. }) = at;
        let mut members = self.members(at, bytes.len() as u64, |it| !it.is_pointer());
        let is_local = at.statement().is_some_and(|it| self.initializers.contains_key(&it));
        if !bytes.is_empty() && members.is_empty() {
            let address = self.address(at);
            return self.lines.push(format!("memcpy((void *){address}, {});", self.counted(bytes)));
        }
        // A bitfield's neighbours are written with it.
        members.retain(|it| it.word(offset, bytes) != 0 || (it.bits.start | it.bits.end) % 8 == 0);
        let term = at.statement().and_then(|it| self.first_use(it).term);
        for member in members {
            let term = term.as_ref().and_then(|(function, name)| {
                self.model.term(function, &format!("{name}{}", member.path))
            });
            let (part, word) = (member.bytes(offset, bytes), member.word(offset, bytes));
            match member.ty.kind {
                _ if is_local && word == 0 && part.iter().all(|it| *it == 0) => {}
                Kind::Array(..) if !is_local => {
                    let place = self.place(at, Some(&member));
                    self.lines.push(format!("memcpy({place}, {});", self.counted(part)));
                }
                Kind::Array(..) => {
                    self.assign(at, Some(&member), self.text(without_trailing_zeros(part)))
                }
                _ => {
                    let value = literals::number(word, Some(member.ty), term, &self.model.api);
                    self.assign(at, Some(&member), value)
                }
            }
        }
    }

    pub(super) fn assign(&mut self, at: Value, member: Option<&Member>, value: String) {
        match (at.statement().and_then(|it| self.initializers.get_mut(&it)), member) {
            (Some(initializers), Some(member)) => initializers.push((member.path.clone(), value)),
            _ => {
                let mut place = self.place(at, member);
                // A block of ours is declared without the `const` of its elements.
                let is_ours =
                    at.statement().is_some_and(|it| self.program.block_size(it).is_some());
                if let Some(member) = member.filter(|it| {
                    it.ty.is_const && (!is_ours || it.path.contains('.') || it.ty.is_pointer())
                }) {
                    place = format!("*({} *)&{place}", writable(&member.ty.spelling));
                }
                self.lines.push(format!("{place} = {value};"));
            }
        }
    }

    /// Those in the `size` bytes at `at`. A pointer may lead to a row of what its type says.
    fn members(&self, at: Value, size: u64, fits: fn(&Type) -> bool) -> Vec<Member<'a>> {
        let Value::Reference { statement, offset } = at else { return Vec::new() };
        let ty =
            self.variables.get(&statement).and_then(|it| it.ty).or(self.first_use(statement).ty);
        let Some(pointee) = ty.map(|it| it.pointee().unwrap_or(it)).filter(|it| it.size > Some(0))
        else {
            return Vec::new();
        };
        let (step, end) = (pointee.size.unwrap_or(1), offset + size);
        let within = |start: u64| {
            let bits = 8 * offset.saturating_sub(start)..8 * (end - start);
            members::within(&self.model.api, pointee, &bits, &fits)
        };
        // A struct that ends in an array of no size goes on past its own.
        let own = within(0);
        if end <= step || own.last().is_some_and(|it| it.bits.end > 8 * step) {
            return own;
        } else if pointee.record().is_none() && (step == 1 && size > 1 || size > LONGEST_ROW * step)
        {
            return Vec::new();
        }
        let element = |index: u64| {
            within(index * step)
                .into_iter()
                .map(move |it| it.inside(&format!("[{index}]"), 8 * index * step))
        };
        (offset / step..end.div_ceil(step)).flat_map(element).collect()
    }

    pub(super) fn pointer_at(&self, at: Value) -> Option<Member<'a>> {
        self.members(at, 8, Type::is_pointer).pop().filter(|it| it.ty.is_pointer())
    }

    /// The `member` of what `at` points into, or else the pointer at `at`.
    pub(super) fn place(&mut self, at: Value, member: Option<&Member>) -> String {
        let Value::Reference { statement, offset } = at else {
            return format!("*(void **){}", self.address(at));
        };
        let pointer = self.address(Value::of(statement));
        match (member.map(|it| it.path.as_str()), pointer.strip_prefix('&')) {
            (None, _) if offset % 8 == 0 => format!("((void **){pointer})[{}]", offset / 8),
            (None, _) => format!("*(void **){}", self.address(at)),
            (Some(path), Some(local)) => format!("{local}{path}"),
            (Some(""), _) => format!("*{pointer}"),
            (Some(path), _) => path
                .strip_prefix('.')
                .map_or(format!("{pointer}{path}"), |it| format!("{pointer}->{it}")),
        }
    }
}
