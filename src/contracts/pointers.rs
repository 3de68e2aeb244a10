//! The role of a pointer, struct or float that no sibling measures.

use super::callee::{Slot, is_count};
use super::lengths::{self, Pair};
use super::model::*;
use super::objects::is_stream;
use super::roles::{Siblings, Verdict};
use super::{callbacks, structs};
use crate::api::{Kind, Type};
use crate::claims::Constraint;
use crate::facts::Use;
use crate::vocabulary::{Direction, Name, hint};

impl Siblings<'_> {
    /// A mode that the code checks and rewrites never reaches `fopen` itself.
    fn is_mode_of_path(&self, slot: &Slot) -> bool {
        slot.name.says(hint::ACCESS_MODE) && self.slots.iter().any(|it| it.now(Use::PATH))
    }

    /// A message that ends up as a format is data, and that is a bug.
    fn is_meant_as_format(&self, slot: &Slot) -> bool {
        let is_last = self.slots.last().is_some_and(|it| std::ptr::eq(it, slot));
        let is_message = slot.name.says(hint::PROSE) && !slot.name.suggests(hint::FORMAT);
        slot.now(Use::FORMAT) && !(self.depth == 0 && is_last && is_message)
    }

    pub(super) fn unpaired(&self, index: usize, pairs: &[Pair]) -> Result<Verdict, String> {
        let slot = &self.slots[index];
        let verdict = |role, evidence: &str| Ok((role, evidence.to_owned()));
        let (label, ty) = (&slot.label, &slot.ty.spelling);
        let unsupported =
            || format!("`{label}` has the type `{ty}`, which cannot be made from input");
        let pointee = match &slot.ty.kind {
            Kind::Float => return verdict(Role::Float, "its type is floating-point"),
            Kind::Record(_) => {
                let role = structs::filled(self, &slot.ty).ok_or_else(unsupported)?;
                return verdict(role, "it is a struct passed by value");
            }
            Kind::Pointer(pointee) => pointee,
            _ => return Err(unsupported()),
        };
        if is_stream(&slot.ty) {
            return verdict(Role::Stream, "its type is `FILE *`");
        }
        if let Some(kind) = self.library.objects.kind(&slot.ty, self.function) {
            if let (Some(count @ 2..), Some(size)) = (slot.declared_elements, pointee.size) {
                let row = Role::Fixed { bytes: count * size, is_input: false };
                return verdict(row, "it is declared as a row of them");
            }
            // That a getter hands such a table back does not make it an object.
            let tables = self.library.globals_of(pointee);
            let is_freed = self.library.objects.destructor(&slot.ty, self.function).is_some();
            if tables.len() > 1
                && !is_freed
                && !self.library.objects.is_made_afresh(&slot.ty)
                && !slot.code.is_written_first
            {
                return verdict(Role::Symbol(tables), "the library exports these of its type");
            }
            let role = object(kind, &slot.ty, false);
            return verdict(role, "only the library makes objects of this type");
        }
        match &pointee.kind {
            Kind::Function(_) => {
                let choices = callbacks::choices(self.library, self.owner, self.slots, index);
                let (symbols, evidence) = choices.ok_or_else(unsupported)?;
                verdict(Role::Symbol(symbols), evidence)
            }
            Kind::Record(_) => Ok(structs::pointed_to(self, slot, pointee)),
            Kind::Pointer(inner) => Ok(self.pointer_to_pointer(slot, pointee, inner)),
            Kind::VaList | Kind::Unsupported => Err(unsupported()),
            Kind::Void => {
                Ok(self.untyped(slot).unwrap_or_else(|| self.unmeasured(slot, pointee, pairs)))
            }
            _ => Ok(self.unmeasured(slot, pointee, pairs)),
        }
    }

    /// The role of a `void *`, unless it is plain memory.
    fn untyped(&self, slot: &Slot) -> Option<Verdict> {
        let has_callback = self.slots.iter().any(|sibling| sibling.ty.callback().is_some());
        let is_read_as_struct =
            slot.now(Use::STRUCTURED) && !slot.now(Use::INDEXED) && slot.now(Use::READ);
        let is_followed_later =
            slot.usage.later.intersects(Use::STRUCTURED | Use::HOLDS_POINTERS | Use::INDEXED);
        let is_workspace = slot.name.says(hint::WORKSPACE)
            && !slot.points_to_const()
            && slot.now(Use::WRITTEN)
            && !slot.now(Use::FREED);
        let is_element =
            self.library.has_keys && self.depth == 0 && !slot.name.suggests(hint::CALLBACK_CONTEXT);
        let passed_on = if is_element { Role::Element } else { Role::UserData };
        let (role, evidence) = if is_workspace {
            (Role::Huge { is_input: false }, "it is named as memory to work in")
        } else if slot.now(Use::CLEARED) && slot.now(Use::STRUCTURED) {
            (spare_room(slot, false), "the code clears it and keeps its state there")
        } else if is_read_as_struct || slot.now(Use::HOLDS_POINTERS) {
            (
                Role::Lazy,
                "the code reads a struct through it, of a type that the header does not give",
            )
        } else if slot.now(Use::READ | Use::WRITTEN) {
            return None;
        } else if slot.is_nullable
            && slot.ever(Use::HOLDS_POINTERS)
            && slot.name.suggests(hint::USER_DATA)
        {
            (Role::Null, "the library's own handlers would take it for one of its objects")
        } else if has_callback && !slot.name.suggests(hint::BUFFER) {
            (passed_on, "it comes with a callback, which gets it back")
        } else if self.depth > 0 && !has_callback {
            (Role::Null, "no callback could get it back, so it is likely the library's own")
        } else if slot.name.direction().is_none() && !is_followed_later {
            (passed_on, "the library only passes it on")
        } else {
            return None;
        };
        Some((role, evidence.into()))
    }

    pub(super) fn has_dimension(&self) -> bool {
        lengths::has_dimension(self.slots.iter())
    }

    pub(super) fn has_object(&self) -> bool {
        self.depth == 0 && self.slots.iter().any(|slot| self.library.objects.is_object(&slot.ty))
    }

    fn pointer_to_pointer(&self, slot: &Slot, pointee: &Type, inner: &Type) -> Verdict {
        let objects = &self.library.objects;
        let is_consumed = slot.code.pointee.now.contains(Use::FREED) && !slot.gets_fresh
            || objects.is_destructor(self.function);
        let is_input = slot.now(Use::READ) && (!slot.now(Use::WRITTEN) || is_consumed);
        let is_followed = slot.code.pointee.now.intersects(Use::READ)
            && !slot.code.pointee.now.contains(Use::NULL_CHECKED)
            && !slot.gets_fresh;
        // A function that destroys the object on failure also clears the pointer, and so seems to give one.
        let name = Name::new(self.function);
        let is_worked_on = slot.now(Use::READ)
            && !slot.code.is_written_first
            && slot.code.pointee.now.contains(Use::READ | Use::FREED)
            && !name.says(hint::INITIALISER)
            && !slot.stated.contains(&Constraint::Output)
            && objects.is_made_afresh(pointee);
        // A parser may build its result in globals, where we lose track of it. With no object, it has nothing to lend.
        let is_fresh = slot.gets_fresh
            || name.suggests(hint::BUILDS_FROM_INPUT)
                && !self.has_object()
                && objects.is_object(pointee)
                && !inner.is_const;
        let (role, evidence) = match objects.kind(pointee, self.function) {
            Some(kind) if is_input || is_worked_on => {
                (object(kind, pointee, true), "the code takes an object from it")
            }
            None if is_input
                && matches!(inner.kind, Kind::Int { .. } | Kind::Float)
                && (!inner.is_const || self.has_dimension())
                && !slot.code.pointee.ever(Use::STRING | Use::TERMINATOR_CHECKED)
                && self.has_object() =>
            {
                let is_filled = name.suggests(hint::FILLS_ROWS);
                let is_input = inner.is_const
                    || slot.name.direction().map_or(!is_filled, |it| it == Direction::In);
                (Role::Rows { is_input }, "it holds rows, whose length is the object's to know")
            }
            None if is_input && inner.is_byte() && inner.kind != Kind::Void => {
                (Role::Strings, "the code reads strings from it")
            }
            None if is_followed && inner.is_byte() => {
                (Role::Cursor, "the code reads through the pointer in it, and moves that")
            }
            None if is_input && slot.code.pointee.ever(Use::READ | Use::WRITTEN) => {
                (Role::Lazy, "the code follows the pointers in it, and nothing says to how much")
            }
            _ if slot.now(Use::INDEXED) || slot.usage.extent > 8 => {
                (spare_room(slot, false), "the code stores several pointers in it")
            }
            _ => (
                Role::Out(objects.product(pointee, is_fresh, self.function)),
                "the code stores a pointer in it",
            ),
        };
        (role, evidence.into())
    }

    /// Bytes or numbers whose count is no argument.
    fn unmeasured(&self, slot: &Slot, pointee: &Type, pairs: &[Pair]) -> Verdict {
        let element = pointee.size.unwrap_or(1);
        let declared_bytes = slot.declared_elements.unwrap_or(0) * element;
        let is_input = pointee.is_const || slot.ever(Use::READ) || !slot.ever(Use::WRITTEN);
        let is_overwritten = !pointee.is_const
            && slot.now(Use::WRITTEN)
            && (slot.name.direction() == Some(Direction::Out)
                || !slot.now(Use::STRING | Use::TERMINATOR_CHECKED)
                || self.slots.iter().any(Slot::points_to_const));
        // The length of another buffer says nothing against text that is read up to its terminator.
        let is_read_as_text = pointee.kind == Kind::Char
            && slot.now(Use::TERMINATOR_CHECKED)
            && !slot.now(Use::STRUCTURED);
        let has_loose_length = self.slots.iter().enumerate().any(|(index, other)| {
            is_count(&other.ty)
                && (other.name.is_length() || other.name.is_dimension())
                && !(is_read_as_text && pairs.iter().any(|pair| pair.length == index))
        });
        let is_plain_text = pointee.kind == Kind::Char
            && !(has_loose_length && slot.now(Use::INDEXED))
            && (slot.usage.extent <= 1 || slot.ever(Use::INDEXED));
        let is_text = slot.now(Use::STRING)
            || slot.stated.contains(&Constraint::Terminated) && pointee.is_const
            || (slot.ever(Use::TERMINATOR_CHECKED | Use::STRING)
                && !has_loose_length
                && element <= 1)
            || is_plain_text;
        let is_declared_text =
            pointee.kind == Kind::Char && pointee.is_const && slot.now(Use::STRING);
        let is_changed_in_place = slot.now(Use::STRING | Use::TERMINATOR_CHECKED)
            && !slot.code.is_written_first
            && slot.name.direction() != Some(Direction::Out);
        let is_image =
            self.has_dimension() && element == 1 && !slot.now(Use::FREED | Use::STRUCTURED);
        if let Some(version) = self.version_for(slot) {
            return (Role::Literal(version.into()), "it is named as the headers' version".into());
        }
        let (role, evidence) = match () {
            _ if slot.now(Use::PATH) => (Role::Path, "the code opens it as a file"),
            _ if slot.now(Use::OPEN_MODE) || is_text && self.is_mode_of_path(slot) => (
                Role::Text { element, words: OPEN_MODES.map(<[u8]>::to_vec).into() },
                "the code opens a file with it as the mode",
            ),
            _ if self.is_meant_as_format(slot) && !slot.now(Use::TERMINATOR_CHECKED) => {
                (Role::Literal("text".into()), "it is a format, which must match its arguments")
            }
            _ if declared_bytes > 0 && !is_declared_text => {
                // One element may stand for any number, as in `jmp_buf`.
                let least = if declared_bytes == element { slot.usage.extent } else { 0 };
                let role = Role::Fixed { bytes: declared_bytes.max(least), is_input };
                (role, "the header gives its number of elements")
            }
            _ if is_text && !is_overwritten => {
                let evidence = if slot.ever(Use::STRING | Use::TERMINATOR_CHECKED) {
                    "the code reads it up to a terminator"
                } else {
                    "it is a `char *` with no length"
                };
                let words = slot.usage.texts.iter().cloned().collect();
                (Role::Text { element, words }, evidence)
            }
            _ if slot.name.is_dimension() && slot.ever(Use::INDEXED) && element > 1 => {
                (spare_room(slot, false), "it holds sizes, which must stay small")
            }
            _ if self.has_object()
                && (slot.ever(Use::INDEXED) && !slot.ever(Use::STRUCTURED | Use::FREED)
                    || is_image) =>
            {
                let is_input =
                    is_input && !is_overwritten && slot.name.direction() != Some(Direction::Out);
                (Role::Huge { is_input }, "the code indexes it, as far as the object's state says")
            }
            _ if slot.ever(Use::INDEXED) || (slot.usage.extent == 0 && pointee.is_byte()) => (
                spare_room(slot, is_input && (!is_overwritten || is_changed_in_place)),
                "the code indexes it, and no argument gives its size",
            ),
            _ if pointee.kind == Kind::Void && !pointee.is_const => (
                spare_room(slot, is_input),
                "the code uses it as a type that the header does not give",
            ),
            _ if slot.usage.extent > element || !pointee.is_integer() => (
                Role::Fixed { bytes: slot.usage.extent.max(element), is_input },
                "the code accesses it at constant offsets only",
            ),
            _ if slot.now(Use::READ) && !slot.name.is_length() => {
                let (values, _) = self.values(slot, pointee, &slot.code.pointee, None);
                (Role::Cell(values), "the code reads one number from it")
            }
            _ => (Role::Cell(Values::only(0)), "the code stores one number in it"),
        };
        (role, evidence.into())
    }
}

fn spare_room(slot: &Slot, is_input: bool) -> Role {
    Role::SpareRoom { least: slot.usage.extent, is_input }
}

fn object(kind: String, pointer: &Type, by_address: bool) -> Role {
    let need = if pointer.points_to_const() { Need::Read } else { Need::Change };
    Role::Object(Object { by_address, ..Object::new(kind, need) })
}
