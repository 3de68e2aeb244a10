//! Objects that the library returns by value, such as vectors, cursors and results.
//!
//! A harness keeps each in a block of its own, so to the other rules it is a struct that the caller allocates.
//! They see each function through a wrapper that takes its structs, and last the place for its result, by address.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::callee::{Callee, Slot};
use super::inline::{WRAPPER_PREFIX, parameter_names};
use super::library::Library;
use super::model::*;
use super::objects::has_pointers;
use crate::api::{Api, Field, Function, Parameter, Record, Type};
use crate::facts::{Facts, Holders, Ownership};
use crate::vocabulary::{Name, hint};

pub(super) fn wrapper_name(function: &str) -> String {
    format!("{WRAPPER_PREFIX}by_address_{function}")
}

fn can_be_wrapped(function: &Function) -> bool {
    !function.signature.is_variadic && function.cxx.is_none() && !function.is_method()
}

/// The library's structs with pointers in them that some function returns.
fn candidates(api: &Api) -> BTreeSet<String> {
    let results =
        api.functions.iter().filter(|it| can_be_wrapped(it)).map(|it| &it.signature.result);
    let is_own =
        |name: &&str| api.records.get(*name).is_some_and(|it| it.is_own && it.size.is_some());
    let names = results.filter(|it| has_pointers(api, it)).filter_map(Type::record);
    names.filter(is_own).map(str::to_owned).collect()
}

/// Whether it takes or returns one of `records` by value.
pub(super) fn passes(function: &Function, records: &BTreeSet<String>) -> bool {
    let mut passed = function.signature.types().filter_map(Type::record);
    can_be_wrapped(function) && passed.any(|it| records.contains(it))
}

fn record_in(ty: &Type) -> Option<&str> {
    ty.record().or(ty.pointee_record())
}

fn takes(function: &Function, record: &str) -> bool {
    function.signature.parameters.iter().any(|it| record_in(&it.ty) == Some(record))
}

/// Adds getters for the objects in such structs, and gives the C of the wrappers.
pub(super) fn wrappers(api: &mut Api) -> Vec<String> {
    let (candidates, mut getters) = (candidates(api), Vec::new());
    for name in &candidates {
        let holder = &api.records[name];
        let returned = api.functions.iter().map(|it| &it.signature.result);
        let Some(ty) = returned.clone().find(|it| it.record() == Some(name)) else { continue };
        let fields = holder.fields.iter().map(|it| sole_pointer(api, it).unwrap_or(it.clone()));
        for field in fields.filter(|it| it.name.starts_with(char::is_alphabetic)) {
            let Some(kind) = record_in(&field.ty).filter(|it| it != name) else { continue };
            let is_object = has_pointers(api, field.ty.pointee().unwrap_or(&field.ty))
                && (field.ty.is_pointer() || candidates.contains(kind));
            if is_object && api.functions.iter().any(|it| takes(it, kind)) {
                getters.push(Function::getter(name, holder, &field, &Type::pointer_to(ty.clone())));
            }
        }
    }
    getters.retain(|it| api.function(&it.name).is_none());
    api.functions.extend(getters);
    api.functions.iter().filter(|it| passes(it, &candidates)).map(wrapper).collect()
}

/// The member of a union that holds an object, if no other could be taken for that.
fn sole_pointer(api: &Api, union: &Field) -> Option<Field> {
    let members = &api.records.get(union.ty.record()?).filter(|it| it.is_union)?.fields;
    let pointer = members.iter().filter(|it| has_pointers(api, &it.ty)).exactly_one().ok()?;
    let name = [&union.name, &pointer.name].iter().filter(|it| !it.is_empty()).join(".");
    pointer.ty.is_pointer().then(|| Field { name, ty: pointer.ty.clone(), ..union.clone() })
}

fn wrapper(function: &Function) -> String {
    let (signature, names) = (&function.signature, parameter_names(function));
    let star = |ty: &Type| if ty.record().is_some() { "*" } else { "" };
    let parameters = || signature.parameters.iter().map(|it| &it.ty).zip(&names);
    let declared =
        parameters().map(|(ty, name)| format!("__typeof__({}) {}{name}", ty.spelling, star(ty)));
    let arguments = parameters().map(|(ty, name)| format!("{}{name}", star(ty))).collect_vec();
    let (name, result) = (wrapper_name(&function.name), &signature.result.spelling);
    let call = function.call_with(&arguments);
    if signature.result.record().is_none() {
        return format!(
            "__typeof__({result}) {name}({}) {{ return {call}; }}",
            declared.format(", ")
        );
    }
    format!(
        "void {name}({}) {{ __typeof__({result}) intelligen_value = {call}; \
         __builtin_memcpy(intelligen_result, &intelligen_value, sizeof intelligen_value); }}",
        declared.chain([format!("__typeof__({result}) *intelligen_result")]).format(", ")
    )
}

/// Decides which of the structs are objects. The others are the caller's to fill in.
pub fn declare(api: &mut Api, facts: &Facts) {
    let candidates = candidates(api);
    api.value_objects = candidates.iter().filter(|it| is_object(api, facts, it)).cloned().collect();
    // What a cursor points to is its own affair, and a container hands out its items itself.
    let has_getters = |name: &str| {
        let is_new = |(maker, ownership): (&Function, &Ownership)| {
            ownership.fresh_in.has_parameter(maker.signature.parameters.len())
        };
        let mut users = api.functions.iter().filter(|it| it.member().is_none() && takes(it, name));
        api.value_objects.contains(name)
            && makers(api, facts, name).any(is_new)
            && users.all(|it| {
                it.signature.parameters.len() == 1 && record_in(&it.signature.result).is_none()
            })
    };
    let closed =
        Vec::from_iter(candidates.iter().map(String::as_str).filter(|it| !has_getters(it)));
    api.functions
        .retain(|it| it.is_method() || it.member().is_none_or(|(it, _)| !closed.contains(&it)));
}

/// The functions that return this struct without taking one, each with what its wrapper does.
fn makers<'a>(
    api: &'a Api,
    facts: &'a Facts,
    name: &'a str,
) -> impl Iterator<Item = (&'a Function, &'a Ownership)> {
    let makes =
        move |it: &&Function| it.signature.result.record() == Some(name) && !takes(it, name);
    api.functions.iter().filter(makes).filter_map(|function| {
        Some((function, &facts.functions[facts.index_of(&wrapper_name(&function.name))?].ownership))
    })
}

fn is_object(api: &Api, facts: &Facts, name: &str) -> bool {
    let ownership = |function: &Function| {
        let index =
            facts.index_of(&wrapper_name(&function.name)).or(facts.index_of(&function.symbol));
        index.map(|it| &facts.functions[it].ownership)
    };
    let is_made_on_heap = api.functions.iter().any(|it| {
        it.signature.result.pointee_record() == Some(name)
            && ownership(it).is_some_and(|it| it.fresh_in.has(Holders::RESULT))
    });
    let has_destructor = api.functions.iter().any(|it| {
        it.signature.parameters.first().is_some_and(|it| record_in(&it.ty) == Some(name))
            && Name::new(&it.name).says(hint::DESTRUCTOR)
            && ownership(it).is_some_and(|it| it.frees_inside.has_parameter(0))
    });
    let will_do = |(function, ownership): (&Function, &Ownership)| {
        let parameters = &function.signature.parameters;
        let place = parameters.len();
        if is_slice(&api.records[name]) {
            // Where only a writer makes one, a reader is better given the input itself.
            let is_data = |it: &Parameter| it.ty.pointee().is_some_and(Type::is_byte);
            let is_plain = parameters.iter().all(|it| is_data(it) || it.ty.is_integer());
            return has_destructor && is_plain && parameters.iter().any(is_data);
        }
        has_destructor || ownership.fresh_in.has_parameter(place) || lends(ownership, place)
    };
    !is_made_on_heap && makers(api, facts, name).any(will_do)
}

/// Whether it only says where some bytes or numbers are, and how many.
fn is_slice(record: &Record) -> bool {
    let is_plain =
        |ty: &Type| ty.pointee().is_none_or(|it| it.record().is_none() && !it.is_pointer());
    record.fields.len() == 2
        && record.fields.iter().all(|it| it.ty.record().is_none() && is_plain(&it.ty))
}

/// Whether the result at `place` may point to an argument, or to something that one leads to.
fn lends(ownership: &Ownership, place: usize) -> bool {
    let holders = (0..place).flat_map(|it| [ownership.kept_by(it), ownership.shared_with(it)]);
    holders.into_iter().any(|it| it.has_parameter(place))
}

/// Its parameters as its wrapper has them, where their types are objects. They keep their spelling.
pub(super) fn parameters(function: &Function, objects: &BTreeSet<String>) -> Vec<Parameter> {
    let is_object = |ty: &Type| ty.record().is_some_and(|it| objects.contains(it));
    let result = &function.signature.result;
    let place = Parameter { name: "result".into(), ty: result.clone(), declared_elements: None };
    let all =
        function.signature.parameters.iter().cloned().chain(is_object(result).then_some(place));
    all.map(|it| match is_object(&it.ty) {
        true => {
            let (spelling, ty) = (it.ty.spelling.clone(), Type { is_const: false, ..it.ty });
            Parameter { ty: Type { spelling, ..Type::pointer_to(ty) }, ..it }
        }
        false => it,
    })
    .collect()
}

/// Says what becomes of the object that a call returns, and of one that it stands in for.
pub(super) fn refine(library: &Library, callee: &Callee, contract: &mut Contract) {
    if let Some((holder, _)) = callee.declared.member().filter(|_| !callee.declared.is_method())
        && library.api.value_objects.contains(holder)
    {
        hand_over_member(library, callee, contract);
    }
    let Some(place) = callee.slots.iter().position(|it| it.is_result) else { return };
    let is_alike = |it: &Slot| it.ty.pointee_record() == callee.result().record();
    let has_destructor = library.objects.destructor(&callee.slots[place].ty, "").is_some();
    // As in `list = append(list, item)`, after which the old copy no longer suits its memory.
    let is_replaced = |at: &usize| {
        callee.slots[*at].is_by_value
            && is_alike(&callee.slots[*at])
            && (callee.frees_inside(*at)
                || has_destructor && callee.is_in(callee.facts.ownership.changes_inside, *at))
    };
    let replaced = (0..place).filter(is_replaced).collect_vec();
    for &at in &replaced {
        contract.arguments[at].role.object_mut().into_iter().for_each(|it| it.need = Need::Owned);
        contract.link(Party::Argument(at), Bond::MovedInto, Party::Argument(place));
    }
    let is_lent = contract.objects().all(|it| it.need != Need::Owned)
        && !callee.slots[place].gets_fresh
        && lends(&callee.facts.ownership, place);
    let may_fail =
        callee.slots[..place].iter().any(|it| it.ty.is_pointer()) || callee.slots[place].gets_fresh;
    if may_fail && (replaced.is_empty() || !may_be_empty(library, callee.result())) {
        contract.success = Success::HasPointer;
    }
    let result = &mut contract.arguments[place];
    result.evidence = "the function returns it by value".into();
    if let Role::Initialised { destructor, is_view, members, .. } = &mut result.role {
        members.clear();
        *is_view = destructor.take_if(|_| is_lent).is_some();
    }
}

/// Whether one with no pointer set is an object like any other.
fn may_be_empty(library: &Library, ty: &Type) -> bool {
    makers(library.api, library.facts, ty.record().unwrap_or_default()).any(|(maker, ownership)| {
        maker.signature.parameters.is_empty() && !ownership.fresh_in.has_parameter(0)
    })
}

/// A struct that has no destructor leaves the object in it to the caller.
fn hand_over_member(library: &Library, callee: &Callee, contract: &mut Contract) {
    let has_destructor = |ty| library.objects.destructor(ty, "").is_some();
    let given = callee.slots.get(1).map_or(callee.result(), |it| &it.ty);
    if !has_destructor(&callee.slots[0].ty)
        && has_destructor(given)
        && let Some(holder) = contract.arguments[0].role.object_mut()
    {
        (holder.need, holder.is_freed) = (Need::Owned, true);
        contract.result = library.objects.product(callee.result(), true, &callee.declared.name);
    }
}

/// Corrects what other rules have taken for a pointer: a struct is never null, and its holder gets a copy.
pub(super) fn settle(contracts: &mut [Contract]) {
    for Contract { function, arguments, links, .. } in contracts {
        for at in function.signature.parameters.iter().positions(|it| it.ty.record().is_some()) {
            arguments[at].is_nullable = false;
            let is_held =
                |it: &&mut Link| (it.object, it.bond) == (Party::Argument(at), Bond::HeldBy);
            links.iter_mut().filter(is_held).for_each(|it| it.bond = Bond::MovedInto);
        }
        // What goes into an argument is in the result that stands in for that.
        let result = Party::Argument(function.signature.parameters.len());
        let replaced = links.iter().filter(|it| (it.bond, it.other) == (Bond::MovedInto, result));
        let replaced = replaced.map(|it| it.object).collect_vec();
        let into =
            links.iter_mut().filter(|it| replaced.contains(&it.other) && it.object != result);
        into.for_each(|it| it.other = result);
    }
}
