//! Iterators that no function sets up, and that so start as zeros.

use super::callee::Callee;
use super::library::Library;
use super::model::*;
use crate::api::Kind;
use crate::vocabulary::{Name, hint};

/// Each step gets a new one, since it suits only the container that it has begun on.
pub fn start_at_zero(library: &Library, callee: &Callee, contract: &mut Contract) {
    if !callee.name.says(hint::GIVES_ITEM) || contract.first_object().is_none() {
        return;
    }
    let is_cursor = |it: &&mut Argument| {
        let record = it.ty.pointee_record().filter(|it| library.api.records.contains_key(*it));
        matches!(it.role, Role::Lazy | Role::Struct { .. })
            && !it.ty.points_to_const()
            && record.is_some_and(|it| Name::new(it).suggests(hint::CURSOR))
    };
    let Some(cursor) = contract.arguments.iter_mut().find(is_cursor) else { return };
    let Some(size) = cursor.ty.pointee().and_then(|it| it.size) else { return };
    let zeros = Role::Struct { size, members: Vec::new() };
    cursor.recast(zeros, "it is named as an iterator, and no function sets one up");
    cursor.is_nullable = false;
    // Whatever is new in an item would be lost.
    let gives_new = contract.products().iter().any(|(_, it)| !it.destructors().is_empty());
    contract.has_cursor = !gives_new
        && matches!(callee.result().kind, Kind::Bool | Kind::Int { .. } | Kind::Pointer(_));
}
