//! Callbacks through which the library reads and writes. Together they act as one file that holds the input.

use itertools::Itertools;

use super::callee::{Slot, is_count};
use super::model::{Answer, Behaviour, FileOperation};
use crate::api::{Kind, Signature, Type};
use crate::vocabulary::{Name, hint};

/// The choices for `slot` and the evidence for them, if it is such a callback.
pub fn behaviours(siblings: &[Slot], slot: &Slot) -> Option<(Vec<Behaviour>, &'static str)> {
    use FileOperation::*;
    let shape = Shape::of(slot)?;
    let operation = shape.operation()?;
    let table = siblings.iter().filter_map(Shape::of);
    let table = table.filter_map(|it| Some((it.operation()?, it))).collect_vec();
    let reader = table.iter().find(|(it, _)| matches!(it, Read { .. } | ReadByte));
    let can_seek = table.iter().any(|(it, _)| matches!(it, Seek { .. }));
    // What `open` gives is a handle if the reader takes it back.
    let handle_type = table.iter().find_map(|(it, opener)| {
        let given = &opener.signature.result;
        (matches!(it, Open { .. }) && reader?.1.handle(given).is_some()).then_some(given)
    });
    let evidence = match &operation {
        Read { .. } => "it is given room to fill, so it supplies input",
        Lend { .. } => "it returns bytes with their length, so it supplies input",
        Write { sizes, .. } if reader.is_none() || !can_seek => {
            let write = Behaviour::Write { size: sizes[sizes.len() - 1] };
            return Some((vec![write, Behaviour::Return(0)], "it is given output to write"));
        }
        Open { .. } if handle_type.is_none() => return None,
        // Its name alone could as well be about something else.
        ReadByte | Skip { .. } | Length { .. } | AtEnd | PushBack { .. } | Tell { .. }
            if (reader.is_none() || table.len() < 2) && !shape.name.suggests(hint::TELL) =>
        {
            return None;
        }
        _ => "it is named and shaped as an operation on a file, which holds the input",
    };
    let handle = handle_type.and_then(|it| shape.handle(it));
    let handle = handle.filter(|_| !matches!(operation, Open { .. }));
    let behaviour =
        |answer: &Answer| Behaviour::File { operation: operation.clone(), handle, answer: *answer };
    Some((shape.answers(&operation).iter().map(behaviour).collect(), evidence))
}

struct Shape<'a> {
    name: Name,
    signature: &'a Signature,
}

impl<'a> Shape<'a> {
    fn of(slot: &'a Slot) -> Option<Self> {
        Some(Self { name: slot.full_name(), signature: slot.ty.callback()? })
    }

    fn ty(&self, index: usize) -> &Type {
        &self.signature.parameters[index].ty
    }

    fn label(&self, index: usize) -> Name {
        Name::new(&self.signature.parameters[index].name)
    }

    fn positions(&self, test: impl Fn(&Type) -> bool) -> Vec<usize> {
        self.signature.parameters.iter().positions(|it| test(&it.ty)).collect()
    }

    /// The parameter of this type, if the library cannot look into one.
    fn handle(&self, ty: &Type) -> Option<usize> {
        let is_opaque = ty.pointee().is_none_or(|it| !it.is_integer() && it.size <= Some(8));
        let alike = self.positions(|it| it.kind == ty.kind && is_opaque);
        let named = alike.iter().find(|it| self.label(**it).suggests(hint::HANDLE));
        let buffer = self.transfer().and_then(|it| match it {
            FileOperation::Read { buffer, .. } | FileOperation::Write { buffer, .. } => {
                Some(buffer)
            }
            _ => None,
        });
        named.or(alike.iter().find(|it| Some(**it) != buffer)).copied()
    }

    /// The last parameter that is a place for a number.
    fn out(&self) -> Option<usize> {
        let is_counter = |it: &Type| is_count(it) && it.size > Some(1) && !it.is_const;
        self.positions(|ty| ty.pointee().is_some_and(is_counter)).pop()
    }

    fn operation(&self) -> Option<FileOperation> {
        use FileOperation::*;
        let (name, result) = (&self.name, &self.signature.result);
        let (numbers, out) = (self.positions(Type::is_integer), self.out());
        let gives_number = result.is_integer() || out.is_some();
        // In `push_write(buffer, size)` the other words only qualify the transfer.
        let moves_data = name.says(hint::TRANSFER);
        let seeks = name.suggests(hint::SEEKS) || name.says(hint::SETTER) && name.is_position();
        let lends = result.points_to_const() && result.pointee().is_some_and(Type::is_byte);
        // Any other number may ask for a certain piece, which must then be the same each time.
        if let Some(length) = out.filter(|_| lends && numbers.is_empty()) {
            return Some(Lend { length });
        }
        let operation = match numbers[..] {
            _ if moves_data && self.transfer().is_some() && !name.says(hint::SEEKS) => None,
            _ if result.is_pointer() && !name.says(hint::OPENS) => None,
            [offset] if seeks => Some(Seek { offset, whence: None }),
            [first, second] if seeks => {
                let is_whence_first = self.label(first).says(hint::WHENCE)
                    || self.ty(first).size < self.ty(second).size;
                let (offset, whence) =
                    if is_whence_first { (second, first) } else { (first, second) };
                Some(Seek { offset, whence: Some(whence) })
            }
            [count] if name.says(hint::SKIPS) => Some(Skip { count }),
            [byte] if name.suggests(hint::PUSHES_BACK) && self.signature.parameters.len() <= 2 => {
                Some(PushBack { byte })
            }
            _ if name.says(hint::OPENS) && (result.is_pointer() || is_count(result)) => {
                let texts =
                    self.positions(|ty| ty.pointee().is_some_and(|it| it.kind == Kind::Char));
                Some(Open { name: texts.first().copied() })
            }
            [] if gives_number && name.suggests(hint::AT_END) => Some(AtEnd),
            [] if gives_number && (name.suggests(hint::TELL) || name.is_position()) => {
                Some(Tell { out })
            }
            [] if is_count(result)
                && out.is_none()
                && name.suggests(hint::READS_BYTE)
                && !name.is_length()
                && name.suggests(hint::READER) =>
            {
                Some(ReadByte)
            }
            // Such as a bus, which gives the byte at an address.
            [_, ..]
                if is_count(result)
                    && result.size == Some(1)
                    && name.suggests(hint::READ)
                    && self.transfer().is_none() =>
            {
                Some(ReadByte)
            }
            [] if gives_number && name.is_length() => Some(Length { out }),
            _ => None,
        };
        operation.or_else(|| self.transfer())
    }

    /// A read or a write, which has a buffer and then its size.
    fn transfer(&self) -> Option<FileOperation> {
        let (name, result) = (&self.name, &self.signature.result);
        let (numbers, count) = (self.positions(is_count), self.out());
        let mut buffers = self.positions(|ty| ty.pointee().is_some_and(Type::is_byte));
        buffers.retain(|it| !self.label(*it).says(hint::CONTEXT));
        let is_writer = name.suggests(hint::WRITER) && !name.suggests(hint::INPUT);
        let sized = buffers.iter().rfind(|it| numbers.contains(&(*it + 1)));
        let counted = buffers.iter().rfind(|it| count == Some(*it + 1) && name.says(hint::READ));
        let buffer = *sized.filter(|_| counted.is_none_or(|it| Some(it) < sized)).or(counted)?;
        let is_offset = |it: &usize| self.label(*it).is_position();
        let sizes: Vec<usize> = (buffer + 1..)
            .take_while(|size| numbers.contains(size) && (*size == buffer + 1 || !is_offset(size)))
            .take(2)
            .filter(|size| self.ty(*size).size == self.ty(buffer + 1).size)
            .collect();
        let at = numbers.iter().copied().find(|it| !sizes.contains(it) && is_offset(it));
        if is_writer {
            let is_told = result.is_integer() && !sizes.is_empty();
            return is_told.then_some(FileOperation::Write { buffer, sizes, at });
        }
        (!self.ty(buffer).points_to_const() && (name.suggests(hint::READER) || result.is_integer()))
            .then_some(FileOperation::Read { buffer, sizes, count, at })
    }

    /// Where the type does not say which result is success, the input chooses. To the library the wrong one is an I/O error.
    fn answers(&self, operation: &FileOperation) -> &'static [Answer] {
        use FileOperation::*;
        let result = &self.signature.result;
        let is_status = match operation {
            Read { count: out, .. } | Tell { out } | Length { out } => out.is_some(),
            Seek { offset, .. } => {
                let is_alike =
                    !result.aliases.is_empty() && result.aliases == self.ty(*offset).aliases;
                result.size < Some(8) && !is_alike
            }
            _ => false,
        };
        let is_boolean =
            result.kind == Kind::Bool || Name::new(&result.spelling).suggests(hint::BOOLEAN);
        match operation {
            _ if !is_status => &[Answer::Value],
            _ if is_boolean => &[Answer::One],
            _ if !is_count(result) => &[Answer::Zero],
            Read { sizes, .. } if !sizes.is_empty() => &[Answer::One],
            _ => &[Answer::Zero, Answer::One],
        }
    }
}
