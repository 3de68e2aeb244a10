//! What to pass for a function pointer.

use itertools::Itertools;

use super::callee::{Slot, is_count};
use super::library::Library;
use super::model::{Behaviour, Callback, Symbol, has_pointer_outputs};
use super::{elements, file_callbacks};
use crate::api::{ConstantValue, Kind, Parameter, Signature, Type};
use crate::facts::Use;
use crate::vocabulary::{Direction, Name, hint};

/// The choices for `slots[index]`, and why. `owner` names the function or struct.
pub fn choices(
    Library { api, facts, .. }: &Library,
    owner: &str,
    slots: &[Slot],
    index: usize,
) -> Option<(Vec<Symbol>, &'static str)> {
    let slot = &slots[index];
    let signature = slot.ty.callback()?;
    if signature.types().any(|ty| matches!(ty.kind, Kind::Unsupported))
        || signature.result.record().is_some()
    {
        return None;
    }
    let (behaviours, evidence) = behaviours(slots, slot, signature);
    let alias = slot.ty.aliases.first().or(slot.ty.pointee()?.aliases.first());
    let stem = alias.cloned().unwrap_or_else(|| format!("{owner}_{}", slot.label));
    let stem = stem.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    let callback = |behaviour: Behaviour| {
        let name = format!("{}{stem}{}", crate::claims::CALLBACK_PREFIX, behaviour.suffix());
        Symbol::Callback(Callback { name, signature: signature.clone().into(), behaviour })
    };
    let named = api.constants.iter().filter_map(|constant| match &constant.value {
        // A macro that only renames a function offers nothing.
        ConstantValue::Address(name)
            if !name.starts_with(&constant.name)
                && constant.name.chars().all(|character| !character.is_lowercase()) =>
        {
            api.function(name)
        }
        _ => None,
    });
    let fitting = named.filter(|function| {
        is_same_shape(&function.signature, signature) && facts.index_of(&function.symbol).is_some()
    });
    let own = fitting.map(|function| Symbol::Function(function.name.clone()));
    Some((own.chain(behaviours.into_iter().map(callback)).collect(), evidence))
}

fn is_same_shape(first: &Signature, second: &Signature) -> bool {
    first.types().map(|ty| &ty.spelling).eq(second.types().map(|ty| &ty.spelling))
}

fn is_allocator(slot: &Slot) -> bool {
    slot.ty.callback().is_some_and(|signature| {
        signature.result.points_to_void()
            && signature.parameters.iter().any(|parameter| is_count(&parameter.ty))
    }) && slot.full_name().suggests(hint::ALLOCATOR)
}

/// `numbers` are the allocator's integer parameters, and `block` the one that it resizes.
fn allocation(
    name: &Name,
    signature: &Signature,
    mut numbers: Vec<usize>,
    block: Option<usize>,
) -> (Behaviour, &'static str) {
    let label = |index: &usize| Name::new(&signature.parameters[*index].name);
    let named = numbers.iter().find(|it| label(it).suggests(hint::ALIGNMENT));
    // Unless the names say otherwise, it comes first, as in `aligned_alloc`.
    let implied = numbers.iter().find(|it| !label(it).is_length());
    let alignment = named.or(implied.filter(|_| name.suggests(hint::ALIGNMENT)));
    let alignment = alignment.copied().filter(|_| numbers.len() > 1);
    numbers.retain(|it| Some(*it) != alignment);
    if numbers.iter().any(|it| !label(it).suggests(hint::SETTING)) {
        numbers.retain(|it| !label(it).suggests(hint::SETTING));
    }
    let Some(block) = block else {
        let allocate = Behaviour::Allocate { sizes: numbers, alignment };
        return (allocate, "it is named and shaped like an allocator");
    };
    // Any other number before the new size is the old one.
    let last = numbers.last().copied();
    numbers.retain(|it| Some(*it) == last || label(it).says(hint::ELEMENTS));
    (Behaviour::Reallocate { block, sizes: numbers }, "it is named and shaped like `realloc`")
}

fn copy(name: &Name, signature: &Signature) -> Option<Behaviour> {
    let [.., first, second, size] = signature.parameters.as_slice() else { return None };
    let are_bytes = [first, second].iter().all(|it| it.ty.pointee().is_some_and(Type::is_byte));
    let direction = |it: &Parameter| match it.ty.points_to_const() {
        true => Some(Direction::In),
        false => Name::new(&it.name).direction(),
    };
    let is_source_first =
        direction(first) == Some(Direction::In) || direction(second) == Some(Direction::Out);
    let last = signature.parameters.len() - 1;
    let (to, from) = if is_source_first { (last - 1, last - 2) } else { (last - 2, last - 1) };
    let is_writable = !signature.parameters[to].ty.points_to_const();
    (name.says(hint::COPIER) && are_bytes && is_count(&size.ty) && is_writable)
        .then_some(Behaviour::Copy { to, from, size: last })
}

fn behaviours(
    siblings: &[Slot],
    slot: &Slot,
    signature: &Signature,
) -> (Vec<Behaviour>, &'static str) {
    let name = slot.full_name();
    let positions = |test: &dyn Fn(&Type) -> bool| -> Vec<usize> {
        signature.parameters.iter().positions(|parameter| test(&parameter.ty)).collect()
    };
    let (sizes, untyped) = (positions(&is_count), positions(&Type::points_to_void));
    // Where the allocator takes its context first, so do its companions.
    let allocator = siblings
        .iter()
        .find(|sibling| is_allocator(sibling) && !sibling.full_name().suggests(hint::REALLOCATOR));
    let has_context_first = allocator
        .and_then(|allocator| allocator.ty.callback()?.parameters.first())
        .is_some_and(|first| first.ty.is_pointer());
    let block = if has_context_first { untyped.last() } else { untyped.first() }.copied();
    if is_allocator(slot) {
        let block = block.filter(|_| name.suggests(hint::REALLOCATOR) || untyped.len() > 1);
        let (behaviour, evidence) = allocation(&name, signature, sizes, block);
        return (vec![behaviour], evidence);
    }
    if let Some(block) =
        block.filter(|_| name.suggests(hint::DEALLOCATOR) && siblings.iter().any(is_allocator))
    {
        let evidence = "it is named like `free`, and comes with an allocator";
        return (vec![Behaviour::Free { block }], evidence);
    }
    if signature.result.kind == Kind::Void
        && (slot.ever(Use::MUST_NOT_RETURN)
            || (slot.ever(Use::CALLED_AT_END) && slot.name.suggests(hint::FAILURE))
            || name.says(hint::FATAL))
    {
        return (vec![Behaviour::Abandon], "the library does not expect it to return");
    }
    if let Some(copy) = copy(&name, signature) {
        return (vec![copy], "it is named and shaped like `memcpy`");
    }
    if let Some(found) = file_callbacks::behaviours(siblings, slot) {
        return found;
    }
    if let Some((behaviour, evidence)) = elements::behaviour(&name, signature) {
        return (vec![behaviour], evidence);
    }
    // Anything but zero could promise that it has filled something in.
    let has_outputs = has_pointer_outputs(signature);
    if signature.result.is_integer()
        && signature.result.size <= Some(4)
        && !has_outputs
        && !name.suggests(hint::TRANSPORT)
    {
        let is_order = signature.result.is_signed() && name.suggests(hint::COMPARATOR);
        let verdicts = [0, 1].into_iter().chain(is_order.then_some(-1));
        return (verdicts.map(Behaviour::Return).collect(), "its result is a verdict");
    }
    (vec![Behaviour::Return(0)], "it only has to return")
}
