//! What a call does to the ownership of its objects.

use itertools::Itertools;

use super::BIG_FUNCTION;
use super::callee::Callee;
use super::library::{Library, opener_of};
use super::model::*;
use crate::api::Kind;
use crate::claims::Failure;
use crate::facts::{self, Holders, Use};
use crate::vocabulary::{Name, hint};

/// Sets what the call needs of each object, and says how it leaves them linked.
pub fn infer(library: &Library, callee: &Callee, contract: &mut Contract) -> Result<(), String> {
    let objects = contract.roles().positions(|role| role.object().is_some()).collect_vec();
    for &index in &objects {
        own_needs(library, callee, contract, index, objects[0]);
    }
    let kind = |contract: &Contract, index: usize| contract.object(index).map(|it| it.kind.clone());
    let is_changed = |index: usize| !callee.slots[index].points_to_const() && callee.changes(index);
    let holds = |holder: usize, held: usize| {
        is_changed(holder) && callee.is_in(callee.kept_by(held), holder)
    };
    let pairs = objects.iter().copied().cartesian_product(objects.iter().copied());
    for (holder, held) in pairs.filter(|(holder, held)| holder != held) {
        let (outer, inner) = (&callee.slots[holder], &callee.slots[held]);
        let is_alike = kind(contract, holder) == kind(contract, held);
        let is_shared = is_changed(holder) && callee.is_in(callee.shared_with(held), holder);
        let is_member = |index: usize| matches!(need(contract, index), Need::Member(..));
        if is_member(held) || is_member(holder) {
            continue;
        }
        let is_cursor =
            kind(contract, holder).is_some_and(|it| Name::new(&it).suggests(hint::CURSOR));
        if is_cursor
            && !is_alike
            && holder < held
            && holds(holder, held)
            && callee.name.says(hint::MOVES_CURSOR)
        {
            let (cursor, place) = (&outer.label, &inner.label);
            return Err(format!(
                "`{place}` must be among what `{cursor}` walks, which we cannot tell"
            ));
        }
        if is_alike && is_changed(holder) {
            let evidence =
                "the callee changes another argument of its type, which must not be the same";
            require(contract, held.max(holder), Need::Unrelated, evidence);
        }
        // Of two that point to each other, the first is the container.
        let can_free = is_alike || library.could_free(&outer.ty, &inner.ty);
        let is_in_callers_memory = !is_alike && library.objects.is_caller_allocated(&inner.ty);
        // A struct in the caller's memory is taken over by being copied.
        let is_copied = is_in_callers_memory && is_shared && !inner.code.is_written_first;
        let is_taken = (holds(holder, held) || is_copied) && !inner.points_to_const();
        // It works through the struct while its holder frees things, so the struct's parts may be among them.
        let is_used_up = is_in_callers_memory
            && is_taken
            && holder < held
            && callee.facts.priority >= BIG_FUNCTION
            && callee.frees_inside(holder)
            && library.objects.destructor(&inner.ty, "").is_some();
        if is_used_up {
            require(contract, held, Need::Owned, "the callee keeps it, and frees what it keeps");
            if let Role::Object(object) = &mut contract.arguments[held].role {
                object.is_freed = true;
            }
        } else if is_taken && can_free && (holder < held || !holds(held, holder)) {
            if holder == objects[0] || held < holder {
                require(contract, held, Need::Owned, "the callee may take it over");
                contract.link(Party::Argument(held), Bond::HeldBy, Party::Argument(holder));
            }
        } else if (holds(holder, held) || is_alike && is_shared)
            && !(is_alike && holds(held, holder))
        {
            contract.link(Party::Argument(holder), Bond::DependsOn, Party::Argument(held));
        }
    }
    // In `insert(parent, sibling, node)` the sibling has to be one of the parent's own.
    if let [parent, middle @ .., node] = objects.as_slice() {
        for &sibling in middle {
            let is_alike = kind(contract, sibling) == kind(contract, *node)
                && !matches!(need(contract, sibling), Need::Member(..));
            if is_alike && holds(*parent, *node) && (holds(sibling, *node) || holds(*node, sibling))
            {
                let argument = &mut contract.arguments[sibling];
                if !argument.is_nullable {
                    return Err(format!(
                        "`{}` must be related to `{}` in a way that we cannot tell",
                        argument.name, callee.slots[*parent].label
                    ));
                }
                argument.recast(Role::Null, "it is a position in the container, and may be null");
                contract.unlink(Party::Argument(sibling));
            }
        }
    }
    product_links(library, callee, contract);
    mark_aliases(contract);
    Ok(())
}

/// An object that points into one of its own type, without owning it, is a reference or a shallow copy.
fn mark_aliases(contract: &mut Contract) {
    let products = contract.products();
    let object = |party: Party| match party {
        Party::Argument(index) => contract.object(index),
        Party::Result => None,
    };
    let kind = |party: Party| {
        let made = products.iter().find(|(maker, _)| *maker == party);
        made.and_then(|(_, product)| product.kind()).or(object(party).map(|it| it.kind.as_str()))
    };
    let is_alias = |link: &Link| {
        let is_lent =
            object(link.other).is_some_and(|it| matches!(it.need, Need::Read | Need::Unrelated));
        link.bond == Bond::DependsOn && is_lent && kind(link.object) == kind(link.other)
    };
    for index in contract.links.iter().positions(is_alias).collect_vec() {
        contract.links[index].bond = Bond::Aliases;
    }
}

fn own_needs(
    library: &Library,
    callee: &Callee,
    contract: &mut Contract,
    index: usize,
    first: usize,
) {
    let slot = &callee.slots[index];
    let head = callee.relations().into_iter().find_map(|(member, link, parent)| match link {
        facts::Link::MemberOf(offset) if (member, parent) == (index, first) && index != first => {
            Some(offset as u64)
        }
        _ => None,
    });
    let is_freed = slot.now(Use::FREED)
        || slot.code.pointee.now.contains(Use::FREED) && slot.ty.points_to_pointer()
        || (index == 0 && library.objects.is_destructor(&callee.declared.name))
        || tears_down(library, callee);
    let record = slot.ty.pointee_record().and_then(|name| library.api.records.get(name));
    let is_changed = callee.changes(index);
    let takes_bytes = contract.has_role(|role| matches!(role, Role::Buffer { .. }));
    let result = callee.result();
    let is_status = matches!(result.kind, Kind::Int { .. }) && result.size >= Some(4);
    let failure = match callee.facts.priority {
        BIG_FUNCTION.. if says_true_or_false(callee, contract) => Some(Failure::Zero),
        super::STREAM_WORKER.. if takes_bytes && is_status => Some(Failure::Negative),
        _ => None,
    };
    let Role::Object(object) = &mut contract.arguments[index].role else { return };
    object.ends_on = failure.filter(|_| index == 0 && is_changed && !slot.points_to_const());
    object.is_finished = index == 0 && is_changed && callee.name.says(hint::FINISH);
    object.preconditions = callee.preconditions(index);
    object.is_rearranged = callee.frees_inside(index) && object.need != Need::Read;
    if !is_changed && !is_freed && !object.is_freed {
        object.need = Need::Read;
    }
    let is_alike =
        callee.slots[first].ty.pointee().map(|it| &it.kind) == slot.ty.pointee().map(|it| &it.kind);
    if let Some(head) = head.filter(|_| is_alike && is_changed) {
        let next = record.and_then(|it| it.fields.iter().find(|field| field.name == "next"));
        let need = Need::Member(head, next.map(|field| field.offset_bits / 8));
        require(contract, index, need, "the code looks for it in the first argument's list");
    } else if is_freed {
        // Any other function may free it on some paths only, which the runtime will see.
        object.is_freed |= callee.name.suggests(hint::DESTRUCTOR)
            || library.objects.is_destructor(&callee.declared.name);
        require(contract, index, Need::Owned, "the callee may free it");
    }
}

/// Whether it is a second destructor, which frees an object's parts. An object meets only one.
fn tears_down(library: &Library, callee: &Callee) -> bool {
    callee.slots.len() == 1
        && callee.frees_inside(0)
        && callee.name.words().last().is_some_and(|word| hint::TEARDOWN.includes(word))
        && opener_of(&callee.declared.name, library.api).is_none()
}

/// Whether it returns 1 for success and 0 for failure.
fn says_true_or_false(callee: &Callee, contract: &Contract) -> bool {
    let kind = &callee.result().kind;
    *kind == Kind::Bool
        || matches!(kind, Kind::Int { signed: true })
            && callee.says_only_one_or_zero()
            && matches!(contract.failure(), Some((Failure::Zero, _)))
}

/// A new object may be kept by an argument, and may point to any of them.
fn product_links(library: &Library, callee: &Callee, contract: &mut Contract) {
    let lives_on = |role: &Role| role.object().is_some_and(|object| !object.is_freed);
    let objects = contract.roles().positions(lives_on).collect_vec();
    for (party, product) in contract.products() {
        let is_by_value = matches!(party, Party::Argument(at) if callee.slots.get(at).is_some_and(|it| it.is_result));
        if !matches!(product, Product::Owned { .. } | Product::Memory { .. }) && !is_by_value {
            continue;
        }
        let is_held = |set: Holders| match party {
            Party::Result => set.has(Holders::RESULT),
            Party::Argument(out) => callee.is_in(set, out),
        };
        for &index in &objects {
            let is_const = callee.slots[index].points_to_const();
            let is_keeper = party == Party::Result
                && !is_const
                && callee.is_in(callee.facts.ownership.result_kept_by, index);
            let is_pointed_to = is_held(callee.kept_by(index));
            if is_keeper
                || (party == Party::Result && callee.is_in(callee.facts.ownership.returns, index))
            {
                contract.link(party, Bond::HeldBy, Party::Argument(index));
            } else if product.kind().is_some()
                && (is_pointed_to || is_held(callee.shared_with(index)))
            {
                contract.link(party, Bond::DependsOn, Party::Argument(index));
                let made = match party {
                    Party::Result => callee.result(),
                    Party::Argument(out) => {
                        let ty = &callee.slots[out].ty;
                        ty.pointee().filter(|pointee| pointee.is_pointer()).unwrap_or(ty)
                    }
                };
                if is_pointed_to
                    && !is_const
                    && !matches!(product, Product::Borrowed { .. })
                    && library.could_free(made, &callee.slots[index].ty)
                {
                    require(contract, index, Need::Owned, "the new object may take it over");
                }
            }
        }
    }
}

fn need(contract: &Contract, index: usize) -> Need {
    contract.object(index).map_or(Need::Read, |object| object.need)
}

fn require(contract: &mut Contract, index: usize, need: Need, evidence: &str) {
    let argument = &mut contract.arguments[index];
    if let Role::Object(object) = &mut argument.role
        && object.need != Need::Owned
    {
        (object.need, argument.evidence) = (need, evidence.to_owned());
    }
}

/// Finds the objects that only hold the results of a big function, such as the captures of a match:
/// it changes them beside the object that it works on, and no big function works on them.
/// The small functions that read one have nothing to read until such a call has succeeded.
pub fn mark_result_holders(contracts: &mut [Contract], facts: &facts::Facts) {
    let is_big = |contract: &Contract| facts.functions[contract.facts].priority >= BIG_FUNCTION;
    let is_writer =
        |it: &Contract| is_big(it) && it.result_type().is_signed() && it.object(0).is_some();
    let written = |contract: &Contract| -> Vec<String> {
        let essential = contract.arguments.iter().skip(1).filter(|it| it.is_essential);
        let objects = essential.filter_map(|it| it.role.object());
        objects.filter(|it| it.need == Need::Change).map(|it| it.kind.clone()).collect()
    };
    let mut holders: Vec<String> =
        contracts.iter().filter(|contract| is_writer(contract)).flat_map(written).collect();
    holders.retain(|kind| {
        !contracts.iter().any(|contract| {
            contract.object(0).is_some_and(|subject| subject.kind == *kind)
                && (is_big(contract) || Name::new(contract.name()).says(hint::SETS_OR_ADDS))
        })
    });
    for contract in contracts {
        let is_writer = is_writer(contract);
        for (index, argument) in contract.arguments.iter_mut().enumerate() {
            if is_writer
                && !argument.is_essential
                && argument.role.object().is_some_and(|object| holders.contains(&object.kind))
            {
                // What it would leave there is not what the readers expect of a success.
                argument.recast(Role::Null, "it holds results, and the function can do without");
            }
            if let Role::Object(object) = &mut argument.role
                && holders.contains(&object.kind)
                && !object.is_freed
            {
                object.results = match index {
                    0 => Results::Read,
                    _ if is_writer => Results::Written,
                    _ => Results::Ignored,
                };
            }
        }
    }
}
