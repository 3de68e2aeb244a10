//! Structs and unions.

use super::spelling::in_rust;
use super::types::Crossing;
use super::{Comparison, Difference, Place, same_name};
use crate::api::{self, Api};
use crate::ffi::mismatch::{Fault, Severity};
use crate::ffi::rust::{self, Role};
use crate::vocabulary::hint;

/// A C field, with its offset in the outermost record.
struct Slot<'a> {
    field: &'a api::Field,
    offset: u64,
}

impl Comparison<'_> {
    pub(super) fn records(&mut self, api: &Api, id: rust::RecordId, c_name: &str, from_c: bool) {
        let Some(rust) = self.bindings.records.get(&id) else { return };
        let Some(c) = api.records.get(c_name) else { return };
        // Where the headers leave it incomplete, Rust only ever has a pointer.
        let (Some(size), Some(align)) = (c.size, c.align) else { return };
        if !self.paired.insert((id, c_name.into(), from_c)) {
            return;
        }
        let place = Place::of(api, &rust.name, c_name, &c.location);
        let lacks_repr = |item: &rust::Item| {
            item.role == Role::Type { has_repr: false }
                && matches!(item.ty.kind, rust::Kind::Record(it) if it == id)
        };
        if self.bindings.items.iter().any(lacks_repr) {
            let (rust, fix) = ("a layout of rustc's choosing", "add `#[repr(C)]`");
            return self.report(&place, Difference::new(Fault::Repr, rust, &c.spelling, fix));
        }

        let same_fields = format!("give it the fields of `{}`", c.spelling);
        let repr = if rust.align < align { "align" } else { "packed" };
        let or_repr = format!("{same_fields}, or add `#[repr({repr}({align}))]`");
        let measures = [
            (Fault::Size, "size", rust.size, size, same_fields),
            (Fault::Alignment, "aligned to", rust.align, align, or_repr),
        ];
        for (fault, label, in_rust, in_c, fix) in measures {
            if in_rust != in_c {
                // More than C asks for does harm only where C provides the memory.
                let severity = if in_rust < in_c { Severity::Error } else { Severity::Warning };
                let [rust, c] = [in_rust, in_c].map(|bytes| format!("{label} {bytes}"));
                self.report(&place, Difference::new(fault, rust, c, fix).graded(severity));
            }
        }
        let slots = slots(api, c, 0);
        for field in rust.fields.iter().filter(|field| !is_filler(&field.name)) {
            self.field(&place, field, rust, &slots, from_c);
        }
        // With another size, that is the fault, and the offsets mean little.
        for Slot { field, offset } in slots.iter().filter(|_| rust.size == size) {
            let end = offset + field.ty.size.unwrap_or(0);
            let is_there = |it: &rust::Field| {
                same_name(&it.name, &field.name)
                    || it.offset < end && *offset < it.offset + it.ty.size
            };
            let is_plain = field.width_bits.is_none() && !field.name.is_empty() && end > *offset;
            if is_plain && !is_filler(&field.name) && !rust.fields.iter().any(is_there) {
                let fix = format!("add `{}: {}`", field.name, in_rust(&field.ty));
                let difference =
                    Difference::new(Fault::MissingField, "padding", &field.ty.spelling, fix);
                self.report(&place.member(&field.name, &field.name), difference);
            }
        }
    }

    /// Pairs a field by its name, or else by its offset.
    fn field(
        &mut self,
        record_place: &Place,
        field: &rust::Field,
        record: &rust::Record,
        slots: &[Slot],
        from_c: bool,
    ) {
        let exact = slots.iter().find(|slot| slot.field.name == field.name);
        let named =
            exact.or_else(|| slots.iter().find(|slot| same_name(&field.name, &slot.field.name)));
        let is_taken = |slot: &Slot| {
            record.fields.iter().any(|other| same_name(&other.name, &slot.field.name))
        };
        let there =
            slots.iter().rev().filter(|slot| slot.offset == field.offset && !is_taken(slot));
        let fitting = || there.max_by_key(|slot| slot.field.ty.size == Some(field.ty.size));
        let Some(slot) = named.or_else(fitting) else { return };
        // Under another name, several fields on one side may stand for one on the other.
        let is_regrouped = matches!(field.ty.kind, rust::Kind::Array(..) | rust::Kind::Record(_))
            || matches!(slot.field.ty.kind, api::Kind::Array(..) | api::Kind::Record(_));
        let is_resized = slot.field.ty.size != Some(field.ty.size);
        if slot.field.width_bits.is_some() || named.is_none() && is_regrouped && is_resized {
            return;
        }
        let place = record_place.member(&field.name, &slot.field.name);
        if slot.offset != field.offset {
            let [rust, c] = [field.offset, slot.offset].map(|offset| format!("offset {offset}"));
            let fix = "give the fields before it the order and the types that they have in C";
            self.report(&place, Difference::new(Fault::Offset, rust, c, fix));
        }
        self.types(&place, &field.ty, &slot.field.ty, Crossing::memory(from_c));
    }
}

/// Whether a field only takes up room.
fn is_filler(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_bindgens = name.contains("_bitfield_") || name.contains("bindgen_opaque");
    hint::PADDING.occurs_in(&name) || is_bindgens || name.starts_with("_pad")
}

/// An anonymous member is there both as itself and as its fields.
fn slots<'a>(api: &'a Api, record: &'a api::Record, base: u64) -> Vec<Slot<'a>> {
    let mut all = Vec::new();
    for field in &record.fields {
        let offset = base + field.offset_bits / 8;
        all.push(Slot { field, offset });
        let anonymous = field.ty.record().filter(|_| field.name.is_empty());
        if let Some(inner) = anonymous.and_then(|name| api.records.get(name)) {
            all.extend(slots(api, inner, offset));
        }
    }
    all
}
