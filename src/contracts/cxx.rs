//! What the types of a C++ function state, in place of what would be guessed of C.

use itertools::Itertools;

use super::callee::Callee;
use super::library::Library;
use super::model::*;
use crate::api::cxx::{Call, Gives, Passing};
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::facts::Holders;
use crate::pattern::pattern;
use crate::vocabulary::{Name, cxx, hint};

/// The most elements in an array that is made for a call.
const FEW: i64 = 8;

/// Before the links are inferred. An error is the reason why the function cannot be called.
pub fn state_roles(
    library: &Library,
    callee: &Callee,
    call: &Call,
    contract: &mut Contract,
) -> Result<(), String> {
    let reaches = |wanted: &regex::Regex| {
        library.facts.reaches_symbol(callee.index, |it| wanted.is_match(it))
    };
    for (index, (argument, passed)) in contract.arguments.iter_mut().zip(&call.passed).enumerate() {
        match (passed.how, &mut argument.role) {
            (Passing::Elements, Role::Buffer { is_terminated, .. }) => *is_terminated = false,
            (Passing::Count, Role::Length { sentinel, .. }) => *sentinel = None,
            (Passing::Few, _) => {
                argument.recast(Role::Number(Values::range(1, FEW)), "it is the size of an array")
            }
            (Passing::FileName, _)
                if reaches(pattern!(r"^(f?open(64)?$|_ZNSt.*(filebuf|fstream))")) =>
            {
                argument.recast(Role::Path, "it is named as a file, and the code opens one")
            }
            (Passing::FileName, _) => argument
                .recast(Role::Text { element: 1, words: Vec::new() }, "its type is a string"),
            (_, Role::Lazy) if passed.default == Some(0) => {
                argument.recast(Role::Null, "that is its default")
            }
            (_, Role::Lazy) => {
                return Err(format!("nothing says what `{}` points to", argument.name));
            }
            (_, Role::Number(values)) => {
                argument.usual = match passed.default {
                    Some(default) => Some(default).filter(|it| *it != 0 && values.admits(*it)),
                    None => argument.usual,
                }
            }
            _ => {}
        }
        argument.is_nullable &= passed.how == Passing::Plain;
        if argument.ty.is_pointer() && passed.how == Passing::Plain && passed.default == Some(0) {
            (argument.is_nullable, argument.is_essential) = (true, false);
            let (subject, why) = (Subject::Parameter(index), "that is its default argument");
            // It may suit only the other arguments' defaults, so it is no promise.
            contract.claims.push(Claim::new(
                subject,
                Constraint::MayBeNull,
                Source::Code,
                "default-argument",
                why,
            ));
        }
    }
    let is_iterator = |it: &Object| Name::new(&it.kind).says(hint::ITERATOR);
    if contract.objects().any(is_iterator) && !library.objects.is_destructor(&callee.declared.name)
    {
        return Err("its iterator must not be at its end, which we cannot tell".into());
    }
    let is_accessor = callee.name.words().all(|it| hint::NEEDS_ELEMENT.includes(it));
    if is_accessor && contract.arguments.len() == 1 && callee.name.words().next().is_some() {
        let why = "its name, which in the standard library is not for an empty container";
        let (subject, rule) = (Subject::Function, "standard-name");
        contract.claims.push(Claim::new(subject, Constraint::Condition, Source::Guess, rule, why));
    }
    let (result, name) = (callee.result(), &callee.declared.name);
    let has_destructor = library.objects.destructor(result, name).is_some();
    // A method may put what it makes in a container, whose code is not always there to see.
    let may_keep =
        contract.object(0).is_some() && callee.changes(0) && !callee.name.suggests(hint::CREATE);
    let is_new = call.gives.is_new()
        || call.gives == Gives::Value && has_destructor && callee.returns_fresh() && !may_keep;
    if library.api.class(result).is_some() {
        contract.result = library.objects.product(result, is_new, name);
        contract.result_evidence = match call.gives {
            Gives::Value if has_destructor => std::mem::take(&mut contract.result_evidence),
            Gives::Value => "its class has no public destructor".into(),
            _ => "its type says so".into(),
        };
    }
    // Nothing says whether plain memory is from `new`, `new[]` or `malloc`.
    for argument in &mut contract.arguments {
        if let Role::Out(product @ Product::Memory { .. }) = &mut argument.role {
            *product = Product::Nothing;
        }
    }
    if matches!(contract.result, Product::Memory { .. }) {
        contract.result = Product::Nothing;
    }
    Ok(())
}

/// After the links are inferred from the code, which in C++ may do more than it seems to.
pub fn state_ownership(library: &Library, callee: &Callee, call: &Call, contract: &mut Contract) {
    let is_conversion = cxx::own_name(contract.name()).starts_with("operator ");
    let objects = contract.roles().positions(|it| it.object().is_some()).collect_vec();
    let destroys_parts = || {
        callee.name.words().next().is_some_and(|it| hint::DESTRUCTOR.includes(it))
            || library.facts.reaches_symbol(callee.index, |it| library.objects.destroys_lent(it))
    };
    for &index in &objects {
        let (how, argument) = (call.passed[index].how, &mut contract.arguments[index]);
        let is_const = argument.ty.points_to_const();
        let is_destructor = index == 0 && library.objects.is_destructor(&callee.declared.name);
        let Role::Object(object) = &mut argument.role else { continue };
        let is_released = index == 0
            && object.is_freed
            && callee.name.says(hint::DESTRUCTOR)
            && callee.is_in(callee.facts.ownership.frees, 0);
        // The code may not show it: the destructor may be virtual, and the memory a pool's.
        let is_deleted = how == Passing::Plain
            && !is_const
            && objects.last() == Some(&index)
            && callee.name.words().next().is_some_and(|it| hint::DELETES.includes(it));
        if how.ends_object() || is_destructor || is_deleted {
            (object.need, object.is_freed, object.is_finished) = (Need::Owned, true, false);
            argument.evidence = match is_deleted {
                true => "the callee is named as one that deletes it",
                false => "its type says that the callee takes it",
            }
            .into();
        } else if how != Passing::Plain && !is_released {
            object.is_freed = false;
            object.need = match object.need {
                _ if is_conversion || how == Passing::Copied => Need::Read,
                Need::Owned | Need::Member(..) if index == 0 => Need::Change,
                Need::Owned | Need::Member(..) => Need::Unrelated,
                need => need,
            };
            argument.evidence = "its type says so".into();
        }
        // A method that is not `const` is not to be called on what is.
        if object.need == Need::Read && !is_const && !is_conversion {
            object.need = Need::Change;
        }
        object.is_rearranged &= !is_const && !object.is_freed;
        object.loses_parts =
            !is_const && !object.is_freed && callee.changes(index) && destroys_parts();
    }
    let class = |party: Party| match party {
        Party::Argument(index) => callee.slots[index].ty.pointee_record(),
        Party::Result => callee.result().pointee_record(),
    };
    let how = |party: Party| {
        if let Party::Argument(index) = party { call.passed[index].how } else { Passing::Plain }
    };
    let borrows = |party: Party| {
        let ty = if let Party::Argument(index) = party {
            &callee.slots[index].ty
        } else {
            callee.result()
        };
        library.api.class(ty).is_some_and(|it| it.borrows)
    };
    let mut links = Vec::new();
    for mut link in std::mem::take(&mut contract.links) {
        let is_stated_new = link.object == Party::Result && call.gives.is_new();
        if link.bond == Bond::HeldBy && is_stated_new {
            link.bond = Bond::DependsOn;
        } else if link.bond == Bond::HeldBy && how(link.object) != Passing::Plain {
            link = Link { object: link.other, bond: Bond::DependsOn, other: link.object };
        }
        // A class that frees what it points to copies that too.
        let keeps_address = match (link.other, link.object) {
            (Party::Argument(other), Party::Argument(holder)) => {
                callee.is_in(callee.kept_by(other), holder)
            }
            (Party::Argument(other), Party::Result) => callee.kept_by(other).has(Holders::RESULT),
            _ => true,
        };
        let is_copy = how(link.other) == Passing::Copied
            || class(link.object) == class(link.other)
                && (is_stated_new || !keeps_address && how(link.other) == Passing::Reference);
        if link.bond == Bond::HeldBy || !is_copy && !how(link.other).ends_object() {
            links.push(link);
        }
    }
    let holders = objects.iter().filter(|it| callee.changes(**it)).map(|it| Party::Argument(*it));
    let holders =
        holders.chain(call.gives.is_new().then_some(Party::Result)).filter(|it| borrows(*it));
    for (object, other) in holders.cartesian_product(objects.iter().map(|it| Party::Argument(*it)))
    {
        let is_known = links.iter().any(|it| {
            [it.object, it.other].contains(&object) && [it.object, it.other].contains(&other)
        });
        let may_be_seen = how(other) != Passing::Copied || borrows(other);
        if object != other && may_be_seen && !is_known && !how(other).ends_object() {
            links.push(Link { object, bond: Bond::DependsOn, other });
        }
    }
    contract.links = links;
}
