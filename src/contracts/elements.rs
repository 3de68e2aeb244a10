//! The callbacks by which a container orders, finds and frees its caller's elements.
//!
//! An element's first byte is its key. That suits any element that has a byte, whoever has made or copied it.

use itertools::Itertools;

use super::callee::full_name;
use super::model::Behaviour;
use crate::api::{Api, Kind, Parameter, Signature, Type};
use crate::vocabulary::{Name, hint};

/// What a callback of this name does with elements, and why we think so.
pub fn behaviour(name: &Name, signature: &Signature) -> Option<(Behaviour, &'static str)> {
    let Signature { parameters, result, .. } = signature;
    // Another parameter may be a length of 0, and a struct of the library's may start with an address.
    let is_element = |it: &Parameter| {
        it.ty.pointee().is_some_and(|it| matches!(it.kind, Kind::Void | Kind::Char))
    };
    if !parameters.iter().all(is_element) {
        return None;
    }
    let is_verdict = result.is_integer();
    Some(match elements(parameters)[..] {
        [first, second] if is_verdict && name.suggests(hint::EQUALITY) => {
            (Behaviour::Equal { first, second }, "it is named and shaped like a test of equality")
        }
        [first, second] if result.is_signed() && name.suggests(hint::COMPARATOR) => {
            (Behaviour::Order { first, second }, "it is named and shaped like a comparator")
        }
        [element] if is_verdict && name.suggests(hint::HASH) => {
            (Behaviour::Hash { element }, "it is named and shaped like a hash function")
        }
        [0] if parameters.len() == 1
            && result.kind == Kind::Void
            && frees(name, &parameters[0]) =>
        {
            (Behaviour::Release, "it is named and shaped like the destructor of an element")
        }
        _ => return None,
    })
}

/// One that is told of an event, or is given a context, may get the same pointer again.
fn frees(name: &Name, given: &Parameter) -> bool {
    name.suggests(hint::FREES_ELEMENT) && !name.has(&["on", "freeze"]) && !is_context(given)
}

fn is_context(parameter: &Parameter) -> bool {
    Name::new(&parameter.name).suggests(hint::CALLBACK_CONTEXT)
}

/// The positions of the parameters that are no context.
fn elements(parameters: &[Parameter]) -> Vec<usize> {
    let constant = parameters.iter().positions(|it| it.ty.points_to_const()).collect_vec();
    match constant.len() {
        _ if parameters.len() == 1 => vec![0],
        0 => parameters.iter().positions(|it| !is_context(it)).collect(),
        _ => constant,
    }
}

/// Whether the library takes a callback that reads keys, so that its elements must differ.
pub fn have_keys(api: &Api) -> bool {
    let parameters = api.functions.iter().flat_map(|it| &it.signature.parameters);
    let fields = api.records.values().filter(|it| it.is_own).flat_map(|it| &it.fields);
    let reads_keys = |(label, ty): (&String, &Type)| {
        let found = ty.callback().and_then(|it| behaviour(&full_name(label, ty), it));
        found.is_some_and(|(it, _)| it != Behaviour::Release)
    };
    parameters
        .map(|it| (&it.name, &it.ty))
        .chain(fields.map(|it| (&it.name, &it.ty)))
        .any(reads_keys)
}
