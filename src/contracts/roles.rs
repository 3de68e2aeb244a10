//! Gives each parameter of a function, or each member of a struct, its role.

use itertools::Itertools;

use super::advancing;
use super::callee::{Relations, Slot, is_count};
use super::formats;
use super::lengths::{self, Pair};
use super::library::Library;
use super::model::*;
use super::objects::{has_pointers, is_stream};
use super::values::{self, Number};
use crate::api::cxx::Passing;
use crate::api::{Kind, Type};
use crate::facts::{self, Use};
use crate::vocabulary::{Direction, Name, hint};

/// Siblings that get their roles together.
pub struct Siblings<'a> {
    pub library: &'a Library<'a>,
    pub function: &'a str,
    /// The function or struct that they belong to.
    pub owner: &'a str,
    pub slots: &'a [Slot],
    pub relations: &'a Relations,
    /// How many structs deep they are.
    pub depth: usize,
}

/// A role, and the evidence for it.
pub type Verdict = (Role, String);

impl Siblings<'_> {
    /// An error is the reason why the function cannot be called.
    pub fn arguments(&self) -> Result<Vec<Argument>, String> {
        let buffers = self.slots.iter().positions(|slot| self.could_be_buffer(slot)).collect_vec();
        let mut pairs = lengths::pairs(self.slots, &buffers, self.relations);
        if let [only] = &pairs[..]
            && self.counts_units_of_both(only)
        {
            pairs.clear();
        }
        let typed = self.slots.iter().positions(|slot| slot.passing == Passing::Elements);
        pairs.extend(typed.map(|buffer| Pair {
            buffer,
            length: buffer + 1,
            evidence: "its type says so".into(),
        }));
        let mut verdicts: Vec<Option<Verdict>> = vec![None; self.slots.len()];
        pairs.retain(|pair| {
            verdicts[pair.length] = self.count_of_structs(pair);
            verdicts[pair.length].is_none()
        });
        pairs.iter().for_each(|pair| self.bind(pair, &mut verdicts));
        let bound =
            pairs.iter().map(|it| it.buffer).filter(|at| verdicts[*at].is_some()).collect_vec();
        self.bind_ranges(&buffers, &mut verdicts);
        advancing::bind(self.slots, &mut verdicts);
        for (index, slot) in self.slots.iter().enumerate() {
            if verdicts[index].is_none() && !slot.ty.is_integer() {
                verdicts[index] = Some(self.unpaired(index, &pairs)?);
            }
        }
        self.empty_struct_ranges(&mut verdicts);
        self.tell_spare_room(&mut verdicts);

        // Several counts before a table are the factors of its size.
        let table = verdicts.iter().rposition(|it| matches!(it, Some((Role::Huge { .. }, _))));
        let table = table.filter(|at| !self.slots[*at].points_to_bytes()).unwrap_or(0);
        let is_count_left = |at: &usize| verdicts[*at].is_none() && is_count(&self.slots[*at].ty);
        let has_factors = self.has_dimension() || (0..table).filter(is_count_left).count() > 1;
        let room = |(role, _): &Verdict| match role {
            Role::Huge { .. } if has_factors => Some(values::LARGEST_HUGE_DIMENSION),
            Role::Huge { .. } => Some(values::LARGEST_HUGE_COUNT),
            Role::SpareRoom { .. } | Role::Rows { .. } => Some(values::LARGEST_DIMENSION),
            _ => None,
        };
        let room = verdicts.iter().flatten().filter_map(room).min();
        let argument = |(index, (slot, verdict)): (usize, (&Slot, Option<Verdict>))| {
            let (role, evidence) =
                verdict.unwrap_or_else(|| self.integer(index, &pairs, &bound, room));
            let is_optional_callback = matches!(role, Role::Symbol(_))
                && slot.ty.callback().is_some()
                && !slot.now(Use::CALLED)
                && slot.ever(Use::NULL_CHECKED)
                && self.is_only_callback()
                && !slot.code.is_required
                && Name::new(self.function).says(hint::SETTER)
                && role.carries_data() == 0;
            // Without our handler, an error would end the process.
            let is_way_out = matches!(&role, Role::Symbol(all) if all.iter().any(Symbol::abandons));
            let is_settled = is_way_out || matches!(role, Role::Literal(_));
            let is_text = matches!(role, Role::Text { element: 1, .. });
            let declared = slot.declared_elements.filter(|it| is_text && *it > 1);
            Argument {
                sizes: Vec::from_iter(declared.map(|it| it - 1..=it - 1)),
                is_nullable: (slot.is_nullable || is_optional_callback) && !is_settled,
                is_essential: slot.is_essential,
                null_skips_most: slot.code.null_skips_most,
                ..Argument::required(&slot.label, &slot.ty, role, evidence)
            }
        };
        Ok(self.slots.iter().zip(verdicts).enumerate().map(argument).collect())
    }

    /// The headers' version, if the slot is a string by which the caller says what it was compiled against.
    pub(super) fn version_for(&self, slot: &Slot) -> Option<&str> {
        let is_string = slot.ty.pointee().is_some_and(|it| it.kind == Kind::Char && it.is_const);
        let is_check = slot.name.says(hint::VERSION)
            && Name::new(self.function).suggests(hint::CHECKS_VERSION);
        self.library.version().filter(|_| is_string && is_check)
    }

    fn is_only_callback(&self) -> bool {
        self.slots.iter().filter(|slot| slot.ty.callback().is_some()).count() == 1
    }

    fn could_be_buffer(&self, slot: &Slot) -> bool {
        let Some(pointee) = slot.ty.pointee() else { return false };
        let is_special = slot.passing != Passing::Plain
            || slot.now(Use::PATH | Use::OPEN_MODE | Use::FORMAT)
            || self.library.objects.is_object(&slot.ty)
            || is_stream(&slot.ty)
            || self.version_for(slot).is_some();
        !is_special
            && match &pointee.kind {
                Kind::Void => !slot.now(Use::HOLDS_POINTERS) || slot.now(Use::CLEARED),
                Kind::Function(_) | Kind::VaList | Kind::Unsupported => false,
                Kind::Pointer(_) => slot.now(Use::READ) && slot.now(Use::INDEXED),
                _ => {
                    pointee.size > Some(0)
                        && (pointee.record().is_none() || slot.ever(Use::INDEXED))
                }
            }
    }

    /// With one count for an untyped input and an untyped output, each size is its product with a unit that the object knows.
    fn counts_units_of_both(&self, pair: &Pair) -> bool {
        let is_untyped = |it: &&Slot| {
            it.ty.points_to_void() && it.name.direction().is_some() && self.could_be_buffer(it)
        };
        let paired = &self.slots[pair.buffer];
        self.has_object()
            && is_untyped(&paired)
            && !self.slots[pair.length].name.measures(&paired.name)
            && self.slots.iter().filter(is_untyped).any(|it| it.name.opposes(&paired.name))
    }

    /// A length after a buffer may say how much room there is, and then how much was used. The truth suits both.
    fn tell_spare_room(&self, verdicts: &mut [Option<Verdict>]) {
        for (of, (buffer, cell)) in self.slots.iter().tuple_windows().enumerate() {
            if let [Some((room, _)), Some(told @ (Role::Cell(_), _))] = &mut verdicts[of..of + 2]
                && let Role::SpareRoom { is_input, .. } | Role::Huge { is_input } = room
                && buffer.points_to_bytes()
                && !buffer.points_to_const()
                && buffer.is_nullable
                && cell.name.is_length()
                && cell.now(Use::READ)
                && cell.ty.pointee().is_some_and(|it| it.size >= Some(4))
            {
                *is_input = false;
                let evidence = format!("it may say how much room `{}` has", buffer.label);
                *told = (Role::LengthCell { of, unit: 1 }, evidence);
            }
        }
    }

    /// We fill one struct at a time, so a length that also counts such structs must be 1.
    fn count_of_structs(&self, pair: &Pair) -> Option<Verdict> {
        let is_counted = |(index, slot): &(usize, &Slot)| {
            *index != pair.buffer
                && slot.ty.pointee_record().is_some()
                && !self.library.objects.is_object(&slot.ty)
                && self.relations.contains(&(*index, facts::Link::MeasuredBy, pair.length))
        };
        let (_, structs) = self.slots.iter().enumerate().find(is_counted)?;
        let evidence = format!("it counts the elements of `{}`", structs.label);
        self.slots[pair.length].ty.is_integer().then(|| (Role::Number(Values::only(1)), evidence))
    }

    fn bind(&self, pair: &Pair, verdicts: &mut [Option<Verdict>]) {
        let (buffer, length) = (&self.slots[pair.buffer], &self.slots[pair.length]);
        let Some(pointee) = buffer.ty.pointee() else { return };
        let element = pointee.size.unwrap_or(1);
        let unit = if length.name.says(hint::BYTES) { 1 } else { element };
        let is_output = !pointee.is_const
            && (buffer.name.direction() == Some(Direction::Out)
                || (buffer.now(Use::WRITTEN) && !buffer.now(Use::READ))
                || ((buffer.ever(Use::WRITTEN) || !buffer.ever(Use::READ))
                    && buffer.name.direction().is_none()
                    && self.has_other_input(pair.buffer)));
        let sentinel = Some(-1).filter(|_| {
            length.usage.equals.contains(&-1)
                && buffer.now(Use::STRING | Use::TERMINATOR_CHECKED)
                && !is_output
        });
        let role = match &pointee.kind {
            Kind::Pointer(inner)
                if inner.is_byte() && !is_output && !self.library.objects.is_object(pointee) =>
            {
                Role::Strings
            }
            _ if has_pointers(self.library.api, pointee) && !is_output => {
                // The buffer is left to get its role as a single element.
                let one = if length.ty.is_pointer() { Role::Cell } else { Role::Number };
                let evidence = format!("it counts the elements of `{}`", buffer.label);
                verdicts[pair.length] = Some((one(Values::only(1)), evidence));
                return;
            }
            _ if is_output => Role::Output { element },
            _ => Role::Buffer {
                element,
                is_terminated: sentinel.is_some() || self.may_trust_a_terminator(buffer),
            },
        };
        let size = if length.ty.is_pointer() {
            Role::LengthCell { of: pair.buffer, unit }
        } else {
            Role::Length { of: pair.buffer, unit, sentinel }
        };
        verdicts[pair.buffer] = Some((role, pair.evidence.clone()));
        verdicts[pair.length] = Some((size, format!("it is the length of `{}`", buffer.label)));
    }

    /// Whether the function has something else to work on, so that a writable buffer is likely its output.
    fn has_other_input(&self, buffer: usize) -> bool {
        let slot = &self.slots[buffer];
        let fills = Name::new(self.function).suggests(hint::FILLS_BUFFER);
        // One that works in place may take a key, separators or options too, but hardly a second buffer.
        let may_work_in_place = slot.now(Use::READ) && !slot.code.is_written_first && !fills;
        let has_length = |at: usize| self.slots.get(at + 1).is_some_and(|it| is_count(&it.ty));
        let mut constants = self.slots.iter().positions(Slot::points_to_const);
        constants.any(|at| at != buffer && (!may_work_in_place || has_length(at)))
            || fills && !slot.now(Use::STRING | Use::TERMINATOR_CHECKED)
    }

    /// A parameter's length says where it ends, and to read on for a terminator is a common bug. A struct may well keep both.
    fn may_trust_a_terminator(&self, buffer: &Slot) -> bool {
        self.depth > 0 && buffer.now(Use::STRING)
    }

    /// Finds pointers into another argument: a position in a buffer, or the end of one.
    fn bind_ranges(&self, buffers: &[usize], verdicts: &mut [Option<Verdict>]) {
        for &index in buffers {
            let slot = &self.slots[index];
            for &base in buffers.iter().filter(|base| **base != index) {
                let other = &self.slots[base];
                let is_alike = slot.ty.pointee().map(|pointee| (pointee.size, pointee.is_const))
                    == other.ty.pointee().map(|pointee| (pointee.size, pointee.is_const));
                let is_compared = self.relations.contains(&(index, facts::Link::SameBlock, base));
                // Two numbers that the callee sets, such as `start` and `end`, are no range.
                let is_result = !slot.points_to_bytes() && slot.now(Use::WRITTEN);
                let is_end = slot.name.suggests(hint::END) && !is_result
                    || is_compared
                        && !slot.now(Use::READ | Use::WRITTEN)
                        && !other.name.suggests(hint::END);
                if verdicts[index].is_some() || !is_alike || slot.name.opposes(&other.name) {
                    continue;
                }
                match &verdicts[base] {
                    Some((Role::Buffer { .. }, _))
                        if is_compared && slot.points_to_const() && !slot.now(Use::STRING) =>
                    {
                        let evidence =
                            format!("the code compares it with the bounds of `{}`", other.label);
                        verdicts[index] = Some((Role::Inside { of: base }, evidence));
                    }
                    Some((Role::Output { .. }, _))
                        if slot.name.says(hint::START)
                            && (is_compared || slot.name.shared_words(&other.name) > 0) =>
                    {
                        let evidence = format!("it is named as the start of `{}`", other.label);
                        verdicts[index] = Some((Role::Start { of: base }, evidence));
                    }
                    None if is_end && (base + 1 == index || is_compared) => {
                        let element = other.ty.element_size();
                        let is_output = !other.points_to_const() && !other.now(Use::READ);
                        let role = if is_output {
                            Role::Output { element }
                        } else {
                            Role::Buffer {
                                element,
                                is_terminated: self.may_trust_a_terminator(other),
                            }
                        };
                        verdicts[base] = Some((role, format!("it ends at `{}`", slot.label)));
                        let evidence =
                            format!("it is named or used as the end of `{}`", other.label);
                        verdicts[index] = Some((Role::End { of: base }, evidence));
                    }
                    _ => {}
                }
            }
        }
    }

    /// Makes a range of structs with pointers in them empty, as we fill only one such struct at a time.
    fn empty_struct_ranges(&self, verdicts: &mut [Option<Verdict>]) {
        for (begin, (first, second)) in self.slots.iter().tuple_windows().enumerate() {
            let is_struct = |at: usize| matches!(verdicts[at], Some((Role::Struct { .. }, _)));
            let are_structs = is_struct(begin) && is_struct(begin + 1);
            if are_structs && first.ty == second.ty && second.name.says(hint::END) {
                let evidence = format!(
                    "`{}` to `{}` is a range, and is left empty",
                    first.label, second.label
                );
                verdicts[begin..begin + 2].fill(Some((Role::Null, evidence)));
            }
        }
    }

    /// `bound` are the buffers that have got a block of their length's size.
    fn integer(&self, index: usize, pairs: &[Pair], bound: &[usize], room: Option<i64>) -> Verdict {
        let slot = &self.slots[index];
        let is_named_socket = slot.name.says(hint::SOCKET) && slot.ever(Use::DESCRIPTOR);
        if is_count(&slot.ty) && (slot.ever(Use::SOCKET) || is_named_socket) {
            return (Role::Socket, "it is named or used as a socket".into());
        }
        if is_count(&slot.ty) && (slot.now(Use::DESCRIPTOR) || slot.name.says(hint::DESCRIPTOR)) {
            return (Role::Descriptor, "it is named or used as a file descriptor".into());
        }
        if !pairs.is_empty() && slot.name.says(hint::LAST_PIECE) {
            return (Role::Final, "it is named as the mark of the last piece".into());
        }
        let always = |value, evidence| (Role::Number(Values::only(value)), evidence);
        let structs =
            self.slots.iter().filter_map(|it| it.ty.pointee()).filter(|it| it.record().is_some());
        let mut sizes = structs.filter_map(|it| Some(it.size? as i64));
        if let Some(size) = sizes.find(|it| slot.name.is_length() && slot.usage.equals.contains(it))
        {
            return always(size, "it is compared with the size of the struct".into());
        }
        for pair in pairs.iter().filter(|_| is_count(&slot.ty)) {
            let buffer = &self.slots[pair.buffer];
            let (label, length) = (&buffer.label, &self.slots[pair.length].label);
            let is_used_on_it =
                self.relations.contains(&(pair.buffer, facts::Link::MeasuredBy, index));
            let is_factor = buffer.ty.points_to_void()
                && index.abs_diff(pair.length) == 1
                && index > pair.buffer
                && slot.name.is_length();
            if is_factor && !slot.name.is_position() {
                let evidence = format!("the size of `{label}` may be its product with `{length}`");
                return always(1, evidence);
            }
            if slot.name.is_position() && pair.buffer < index && index < pair.length {
                return always(0, format!("`{length}` may count from it"));
            }
            if is_used_on_it
                && (slot.name.is_position() || slot.name.is_length() || !slot.now(Use::ORDERED))
                && slot.usage.masks.len() < 2
            {
                if !bound.contains(&pair.buffer) {
                    return always(0, format!("`{label}` has one element"));
                }
                let (unit, is_checked) = (buffer.ty.element_size(), slot.now(Use::BOUND));
                let role = Role::Index { of: pair.buffer, unit, is_checked };
                return (role, format!("the code uses it as a position in `{label}`"));
            }
        }
        let (values, evidence) = self.values(slot, &slot.ty, &slot.usage, room);
        let (values, evidence) =
            formats::named(self.library.api, slot, &values).unwrap_or((values, evidence));
        (Role::Number(values), evidence)
    }

    pub(super) fn values(
        &self,
        slot: &Slot,
        ty: &Type,
        usage: &facts::Usage,
        room: Option<i64>,
    ) -> (Values, String) {
        let function = &Name::new(self.function);
        values::infer(self.library, &Number { function, name: &slot.name, ty, usage, room })
    }
}
