//! Error managers: public structs of handlers, one of which ends the process unless the caller replaces it.

use super::callbacks;
use super::callee::Slot;
use super::library::Library;
use super::model::*;
use crate::api::{Field, Record};
use crate::facts::{Usage, Use};

/// The members of `record` that point to an error manager, which the caller sets before any other call.
pub fn managers(library: &Library, record: &Record, function: &str) -> Vec<Member> {
    let manager = |field: &Field| {
        let kind = library.objects.kind(&field.ty, function)?;
        let name = field.ty.pointee_record()?;
        let manager = library.api.records.get(name)?;
        let handlers: Vec<Member> =
            manager.fields.iter().filter_map(|field| fatal_handler(library, name, field)).collect();
        let refill =
            Some((manager.size?, handlers)).filter(|(_, handlers)| !handlers.is_empty())?;
        let role = Role::Object(Object { refill: Some(refill), ..Object::new(kind, Need::Change) });
        Some(Member::required(field, role, "it holds the error handlers"))
    };
    record.fields.iter().filter_map(manager).collect()
}

fn fatal_handler(library: &Library, record: &str, field: &Field) -> Option<Member> {
    if !library.facts.is_fatal_handler(record, field.offset_bits / 8) {
        return None;
    }
    let slot = Slot::member(field, Usage { now: Use::MUST_NOT_RETURN, ..Usage::default() });
    let (mut symbols, _) = callbacks::choices(library, record, &[slot], 0)?;
    symbols.retain(Symbol::abandons);
    let evidence = "the library's own handler does not return";
    (!symbols.is_empty()).then(|| Member::required(field, Role::Symbol(symbols), evidence))
}
