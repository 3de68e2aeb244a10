//! An API that lies in structs: the functions that the library puts there, and the lists that hang from its objects.

use std::collections::{BTreeMap, BTreeSet};

use super::model::*;
use crate::api::{Api, Field, Function, Record, Signature, Type};
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::facts::{Facts, Precondition, Use};

/// The members that take their own struct first.
fn candidates<'a>(name: &'a str, record: &'a Record) -> impl Iterator<Item = &'a Field> + Clone {
    record.fields.iter().filter(move |field| {
        let first = field.ty.callback().and_then(|it| it.parameters.first());
        record.is_own && first.is_some_and(|it| it.ty.pointee_record() == Some(name))
    })
}

/// Those of the functions, and of the members that could be methods.
fn signatures(api: &Api) -> impl Iterator<Item = &Signature> {
    let members = api.records.iter().flat_map(|(name, record)| candidates(name, record));
    api.functions.iter().map(|it| &it.signature).chain(members.filter_map(|it| it.ty.callback()))
}

/// The structs that a caller can get from the library, each with the type of a pointer to it.
fn handed_out(api: &Api) -> BTreeMap<&str, &Type> {
    let given = signatures(api).flat_map(|signature| {
        let outs = signature.parameters.iter().filter_map(|it| it.ty.pointee());
        outs.chain([&signature.result])
    });
    given.filter_map(|ty| Some((ty.pointee_record()?, ty))).collect()
}

fn add(api: &mut Api, functions: Vec<Function>) {
    for function in functions {
        if api.function(&function.name).is_none() {
            api.functions.push(function);
        }
    }
}

/// Adds the methods to `api`, each with the facts of the function that the library stores there.
pub fn declare(api: &mut Api, facts: &mut Facts) {
    let mut methods = Vec::new();
    for name in handed_out(api).into_keys() {
        let Some(record) = api.records.get(name) else { continue };
        let fields = candidates(name, record);
        let is_called = |it: &&Field| facts.field(name, it.offset_bits / 8).ever(Use::CALLED);
        // What the library mostly calls itself is its own dispatch, or a set of hooks.
        if 2 * fields.clone().filter(is_called).count() > fields.clone().count() {
            continue;
        }
        for field in fields {
            let method = Function::method(name, record, field);
            let offset = field.offset_bits / 8;
            methods.extend(method.filter(|it| facts.export_member(&it.symbol, name, offset)));
        }
    }
    add(api, methods);
}

/// Adds getters for the nodes that a function takes, and that only a list in another object has.
pub(super) fn declare_lists(api: &mut Api) {
    let handed_out = handed_out(api);
    let parameters = signatures(api).flat_map(|it| &it.parameters);
    let taken: BTreeSet<&str> = parameters.filter_map(|it| it.ty.pointee_record()).collect();
    let mut getters = Vec::new();
    for (name, pointer) in &handed_out {
        let Some(holder) = api.records.get(*name).filter(|it| it.is_own) else { continue };
        for head in holder.fields.iter().filter(|it| !it.name.is_empty()) {
            let Some(kind) = head.ty.pointee_record() else { continue };
            let Some(node) = api.records.get(kind).filter(|it| it.is_own) else { continue };
            let link = node.fields.iter().find(|it| it.ty.pointee_record() == Some(kind));
            // One with callbacks is the caller's to make.
            let is_data = node.fields.iter().all(|it| it.ty.callback().is_none());
            if let Some(link) = link
                && is_data
                && taken.contains(kind)
                && !handed_out.contains_key(kind)
            {
                getters.push(Function::getter(name, holder, head, pointer));
                getters.push(Function::getter(kind, node, link, &link.ty));
            }
        }
    }
    add(api, getters);
}

/// Adds what the way of the call demands, which the code behind it does not show.
pub(super) fn constrain(contracts: &mut [Contract], api: &Api, facts: &Facts) {
    let getters = api.functions.iter().filter(|it| it.is_getter());
    let nodes: BTreeSet<&str> =
        getters.filter_map(|it| it.signature.result.pointee_record()).collect();
    for contract in contracts {
        let parameters = &facts.functions[contract.facts].parameters;
        for (index, parameter) in parameters.iter().enumerate().take(contract.arguments.len()) {
            let argument = &mut contract.arguments[index];
            if let Some(size) = argument.ty.pointee().and_then(|it| it.size)
                && argument.ty.pointee_record().is_some_and(|it| nodes.contains(it))
                && parameter.usage.now.contains(Use::CLEARED)
            {
                let room = Role::Struct { size, members: Vec::new() };
                argument.recast(room, "the code clears it, which would break a list");
                contract.unlink(Party::Argument(index));
                let subject = Subject::Parameter(index);
                contract.claims.retain(|it| it.subject != subject);
            }
        }
        through_receiver(contract, api);
    }
}

fn through_receiver(contract: &mut Contract, api: &Api) -> Option<()> {
    let (record, member) = contract.function.member()?;
    let field = api.records.get(record)?.fields.iter().find(|it| it.name == member)?;
    let (is_method, subject) = (contract.function.is_method(), Subject::Parameter(0));
    let receiver = contract.arguments.first_mut()?;
    receiver.is_nullable = false;
    let object = receiver.role.object_mut()?;
    object.results = Results::Ignored;
    object
        .preconditions
        .extend(is_method.then(|| Precondition::pointer_set(field.offset_bits / 8)));
    contract.claims.retain(|it| (it.subject, &it.constraint) != (subject, &Constraint::MayBeNull));
    let evidence = "the call goes through it";
    contract.claims.push(Claim::new(
        subject,
        Constraint::NotNull,
        Source::Code,
        "receiver",
        evidence,
    ));
    if contract.roles().filter_map(Role::object).count() > 1 {
        let evidence = "a method works on what its own object has made";
        let related =
            Claim::new(Subject::Function, Constraint::Related, Source::Guess, "method", evidence);
        contract.claims.push(related);
    }
    Some(())
}
