//! Structs that the caller fills in.

use super::callee::{Relations, Slot, is_count};
use super::model::*;
use super::objects::has_pointers;
use super::roles::Siblings;
use crate::api::{Api, Field, Kind, Record, Type};
use crate::facts::{Facts, MemberName, Use};
use crate::vocabulary::{Direction, Name, hint};

const DEEPEST_STRUCT: usize = 2;
/// How many elements follow a struct that ends in an array of open length.
const TAIL_ELEMENTS: i64 = 32;

/// The role of a pointer to a struct that no function of the library makes.
pub fn pointed_to(siblings: &Siblings, slot: &Slot, pointee: &Type) -> (Role, String) {
    let Siblings { library, .. } = siblings;
    let globals = library.globals_of(pointee);
    let record = pointee.record().and_then(|name| library.api.records.get(name));
    let is_own = record.is_some_and(|record| record.is_own);
    let is_read = slot.ever(Use::READ) || pointee.is_const;
    let has_tail = record.and_then(|it| it.fields.last()).and_then(tail_element).is_some();
    let is_table = is_own && slot.ever(Use::INDEXED) && !has_pointers(library.api, pointee);
    let is_renewed = slot.gets_fresh
        && has_pointers(library.api, pointee)
        && slot.now(Use::WRITTEN)
        && !slot.now(Use::HOLDS_POINTERS);
    let (role, evidence) = match pointee.size {
        _ if !globals.is_empty() && !slot.now(Use::WRITTEN) => {
            (Role::Symbol(globals), "the library exports these of its type")
        }
        None if slot.is_nullable => {
            (Role::Null, "no function makes its type, and the code checks it for null")
        }
        None if !slot.now(Use::READ | Use::WRITTEN) && slot.ever(Use::NULL_CHECKED) => (
            Role::Null,
            "no function makes its type, and it is only kept, and checked for null later",
        ),
        None => (Role::Lazy, "no function makes its type, whose layout is hidden"),
        // Such as a socket address, whose real size depends on its content.
        Some(size) if !is_own && slot.usage.extent > size => (
            Role::SpareRoom { least: slot.usage.extent, is_input: is_read },
            "the code reads past the size of its type",
        ),
        Some(size) if !has_tail && is_table => (
            Role::SpareRoom { least: size, is_input: is_read },
            "the code indexes it, and no argument gives its size",
        ),
        Some(size) if !has_tail && (!is_read || is_renewed) => {
            (Role::Struct { size, members: Vec::new() }, "the code fills it in")
        }
        Some(size) => match filled(siblings, pointee) {
            Some(role) => (role, "it is a public struct that the caller fills in"),
            None if slot.now(Use::WRITTEN) && !has_tail && !has_pointers(library.api, pointee) => {
                (Role::Struct { size, members: Vec::new() }, "the code fills it in")
            }
            None => (
                Role::Lazy,
                "no function makes its type, and nothing says what its pointers lead to",
            ),
        },
    };
    (role, evidence.into())
}

/// A struct with a role for each member; `None` if one of its pointers has no good source.
pub fn filled(siblings: &Siblings, ty: &Type) -> Option<Role> {
    let (api, name) = (siblings.library.api, ty.record()?);
    let mut leaves = leaves(api, name)?;
    let slot = |leaf: &Leaf| {
        let usage = siblings.library.facts.field(leaf.record, leaf.field.offset_bits / 8);
        Slot { label: leaf.path.clone(), ..Slot::member(leaf.field, usage) }
    };
    // Leaving a link null ends a list, and reserved members stay zero.
    let is_link = |leaf: &Leaf| {
        leaf.field.ty.pointee_record() == Some(name) && slot(leaf).ever(Use::NULL_CHECKED)
    };
    let is_reserved = |leaf: &Leaf| {
        let name = Name::new(&leaf.field.name);
        name.suggests(hint::PADDING) || name.says(hint::NULL) && leaf.field.ty.points_to_void()
    };
    let is_unused_list = |leaf: &Leaf| {
        leaf.field.ty.pointee().is_some_and(Type::is_pointer) && !slot(leaf).ever(Use::all())
    };
    leaves.retain(|leaf| !is_link(leaf) && !is_reserved(leaf) && !is_unused_list(leaf));
    // A member that is an index into an array beside it needs more than we know. That of some bytes is their neighbour.
    let is_table = |(at, leaf): (usize, &Leaf)| match &leaf.field.ty.kind {
        Kind::Array(element, _) if at + 1 < leaves.len() || tail_element(leaf.field).is_none() => {
            let is_near = |other: &usize| !element.is_byte() || other.abs_diff(at) == 1;
            (0..leaves.len()).filter(is_near).any(|other| measures(&slot(&leaves[other])))
        }
        _ => false,
    };
    if leaves.iter().enumerate().any(is_table) {
        return None;
    }
    let tail = leaves.last().and_then(|leaf| Some((leaf.offset_bits, tail_element(leaf.field)?)));
    let size_of = |leaf: &Leaf| match tail {
        Some((offset_bits, element)) if offset_bits == leaf.offset_bits => {
            element * TAIL_ELEMENTS as u64
        }
        _ => leaf.field.ty.size.unwrap_or(0),
    };
    let (arrays, leaves): (Vec<Leaf>, Vec<Leaf>) =
        leaves.into_iter().partition(|leaf| matches!(leaf.field.ty.kind, Kind::Array(..)));
    let has_nested = leaves.iter().any(|leaf| leaf.field.ty.pointee_record().is_some());
    if (has_nested && siblings.depth >= DEEPEST_STRUCT)
        || arrays.iter().any(|leaf| has_pointers(api, &leaf.field.ty) || size_of(leaf) == 0)
    {
        return None;
    }
    let slots: Vec<Slot> = leaves.iter().map(slot).collect();
    let inner = Siblings {
        owner: name,
        slots: &slots,
        relations: &Relations::new(),
        depth: siblings.depth + 1,
        ..*siblings
    };
    let mut values = inner.arguments().ok()?;
    if tail.is_some() {
        keep_within_tail(&slots, &mut values);
    }
    let is_unknown = |value: &Argument| {
        matches!(value.role, Role::Lazy | Role::SpareRoom { .. } | Role::Out(_) | Role::Cursor)
            || value.role.object().is_some_and(|object| object.need != Need::Read)
    };
    if values.iter().any(is_unknown) {
        return None;
    }
    let array = |leaf: &Leaf| {
        let is_text =
            matches!(&leaf.field.ty.kind, Kind::Array(element, _) if element.kind == Kind::Char);
        let role = Role::Fixed { bytes: size_of(leaf) - u64::from(is_text), is_input: true };
        Argument::required(&leaf.path, &leaf.field.ty, role, "it is an array inside the struct")
    };
    let members = leaves.iter().zip(values).chain(arrays.iter().map(|leaf| (leaf, array(leaf))));
    let members = members.map(|(leaf, value)| Member {
        offset_bits: leaf.offset_bits,
        width_bits: leaf.field.width_bits,
        timing: Timing::Always,
        value,
    });
    let size =
        arrays.iter().map(|leaf| leaf.offset_bits / 8 + size_of(leaf)).fold(ty.size?, u64::max);
    Some(Role::Struct { size, members: members.collect() })
}

/// The size of an element, if this last member is `T name[]`, or its older forms with 0 or 1.
fn tail_element(last: &Field) -> Option<u64> {
    match &last.ty.kind {
        Kind::Array(element, None | Some(0 | 1)) => element.size,
        _ => None,
    }
}

fn measures(slot: &Slot) -> bool {
    slot.ty.is_integer() && slot.ever(Use::INDEX | Use::COPY_SIZE | Use::BOUND)
}

fn keep_within_tail(slots: &[Slot], values: &mut [Argument]) {
    for (slot, value) in slots.iter().zip(values) {
        if matches!(value.role, Role::Number(_)) && (measures(slot) || slot.name.is_length()) {
            let max = TAIL_ELEMENTS - i64::from(!slot.name.is_length());
            value.role = Role::Number(Values::Range { min: 0, max, offered: vec![max.into()] });
            value.evidence = "it may count or index the array at the struct's end".into();
        }
    }
}

/// A member that is no struct itself.
pub struct Leaf<'a> {
    /// The struct that it is directly in.
    pub record: &'a str,
    pub field: &'a Field,
    pub path: String,
    pub offset_bits: u64,
}

impl Leaf<'_> {
    pub fn name(&self) -> MemberName {
        (self.record.to_owned(), self.field.offset_bits / 8)
    }
}

/// `None` if the record is unknown, or has a union with pointers in it.
pub fn leaves<'a>(api: &'a Api, record: &str) -> Option<Vec<Leaf<'a>>> {
    let mut leaves = Vec::new();
    flatten(api, record, 0, "", &mut leaves).and(Some(leaves))
}

fn flatten<'a>(
    api: &'a Api,
    name: &str,
    base_bits: u64,
    prefix: &str,
    leaves: &mut Vec<Leaf<'a>>,
) -> Option<()> {
    let (name, record) = api.records.get_key_value(name)?;
    let mut fields: Vec<&Field> = record.fields.iter().collect();
    if record.is_union {
        // Which member is live is unknown, so only a union of plain data can be filled.
        if fields.iter().any(|field| has_pointers(api, &field.ty)) {
            return None;
        }
        fields = fields.into_iter().max_by_key(|field| field.ty.size).into_iter().collect();
    }
    for field in fields {
        let (path, offset_bits) =
            (format!("{prefix}{}", field.name), base_bits + field.offset_bits);
        match field.ty.record() {
            Some(inner) if field.name.is_empty() => {
                flatten(api, inner, offset_bits, &path, leaves)?
            }
            Some(inner) => flatten(api, inner, offset_bits, &format!("{path}."), leaves)?,
            None if field.name.is_empty() => {}
            None => leaves.push(Leaf { record: name, field, path, offset_bits }),
        }
    }
    Some(())
}

/// The members by which a caller says which version of the struct it was compiled with.
pub fn version_members(facts: &Facts, name: &str, record: &Record) -> Vec<Member> {
    let member = |field: &Field| {
        let (label, compared) =
            (Name::new(&field.name), facts.field(name, field.offset_bits / 8).equals);
        let size = record
            .size
            .map(|it| it as i64)
            .filter(|it| label.says(hint::SIZE) && compared.contains(it));
        let version = compared
            .last()
            .copied()
            .filter(|_| label.says(hint::ABI_VERSION) && compared.len() == 1);
        let role = Role::Number(Values::only(size.or(version)?));
        Some(Member::required(field, role, "the code compares it with this"))
    };
    // Further in, such a member is more likely about the data.
    record
        .fields
        .iter()
        .take(2)
        .filter(|it| it.ty.is_integer() && it.width_bits.is_none())
        .filter_map(member)
        .collect()
}

/// The members through which a stream object takes its input and output, such as `next_in` with `avail_in`.
pub fn stream_members(record: &Record) -> Vec<Member> {
    let mut members = Vec::new();
    for pointer in
        record.fields.iter().filter(|field| field.ty.pointee().is_some_and(Type::is_byte))
    {
        let name = Name::new(&pointer.name);
        // With more to its name, it is a table that happens to be about inputs.
        if name.words().filter(|word| !hint::STREAM_POINTER.includes(word)).count() > 2 {
            continue;
        }
        let Some(direction) = name.direction() else { continue };
        let measures = |field: &&Field| {
            let name = Name::new(&field.name);
            is_count(&field.ty) && name.is_length() && name.direction() == Some(direction)
        };
        let Some(length) = record.fields.iter().find(measures) else { continue };
        let (buffer, side) = match direction {
            Direction::In => (Role::Buffer { element: 1, is_terminated: false }, "input"),
            Direction::Out => (Role::Output { element: 1 }, "output"),
        };
        let size = Role::Length { of: members.len(), unit: 1, sentinel: None };
        let evidence =
            format!("`{}` and `{}` are named as a stream's {side}", pointer.name, length.name);
        members.push(Member::required(pointer, buffer, &evidence));
        members.push(Member::required(length, size, evidence));
    }
    members
}
