//! Gives a handle that the headers declare as `char *`, `void **` or a bare `void *` the usual type of one: a typedef of `void *`.

use std::collections::BTreeSet;

use crate::api::{Api, Function, Kind, Parameter, Type};
use crate::facts::{self, Facts, Holders, Use};
use crate::vocabulary::{Hint, Name, common_prefix, hint};

pub fn declare(api: &mut Api, facts: &Facts) {
    hide_pointees(api, facts);
    name_bare(api, facts);
}

fn code<'a>(function: &Function, facts: &'a Facts) -> Option<&'a facts::Function> {
    Some(&facts.functions[facts.index_of(&function.symbol)?])
}

fn returns_fresh(function: &Function, facts: &Facts) -> bool {
    code(function, facts).is_some_and(|it| it.ownership.fresh_in.has(Holders::RESULT))
}

fn first_type(function: &Function) -> Option<&Type> {
    Some(&function.signature.parameters.first()?.ty)
}

fn uses_first(function: &Function, facts: &Facts, uses: Use) -> bool {
    let first = code(function, facts).and_then(|it| it.parameters.first());
    first.is_some_and(|it| it.usage.now.intersects(uses))
}

/// A named pointer to bytes or to a `void *` leads to neither if the library makes one and then mostly sees a struct there.
fn hide_pointees(api: &mut Api, facts: &Facts) {
    let alias = |ty: &Type| {
        let named = match ty.pointee()? {
            pointee if pointee.points_to_void() => pointee,
            pointee if pointee.is_integer() && pointee.size == Some(1) => ty,
            _ => return None,
        };
        named.aliases.last().cloned()
    };
    let is_handle = |name: &String| {
        let takes = |it: &&Function| first_type(it).and_then(alias).as_ref() == Some(name);
        let users = Vec::from_iter(api.functions.iter().filter(takes));
        let count = |uses| users.iter().filter(|it| uses_first(it, facts, uses)).count();
        2 * count(Use::STRUCTURED) > users.len() && count(Use::HAS_HEADER) == 0
    };
    let makers = api.functions.iter().filter(|it| returns_fresh(it, facts));
    let handles =
        BTreeSet::from_iter(makers.filter_map(|it| alias(&it.signature.result)).filter(is_handle));
    for signature in api.functions.iter_mut().map(|it| &mut it.signature) {
        let parameters = signature.parameters.iter_mut().map(|it| &mut it.ty);
        for ty in parameters.chain([&mut signature.result]) {
            if alias(ty).is_some_and(|it| handles.contains(&it))
                && let Kind::Pointer(pointee) = &mut ty.kind
            {
                (pointee.kind, pointee.size) = (Kind::Void, None);
            }
        }
    }
}

/// Only names tell bare handles apart, so each pair such as `encoder_init` and `encoder_destroy` makes a type.
fn name_bare(api: &mut Api, facts: &Facts) {
    let is_bare = |ty: &Type| {
        let is_named = |it: &Type| !it.aliases.is_empty();
        ty.points_to_void() && !is_named(ty) && !ty.pointee().is_some_and(is_named)
    };
    let takes_bare = |it: &Function| first_type(it).is_some_and(is_bare);
    let stem = |function: &Function, verbs: Hint| {
        let name = Name::new(&function.name);
        let words = Vec::from_iter(name.words().filter(|it| !verbs.includes(it)));
        (name.says(verbs) && !words.is_empty()).then(|| words.join("_"))
    };
    // It is the result, or else what the parameter at this position receives.
    let made = |it: &Function| {
        let fresh_in = code(it, facts)?.ownership.fresh_in;
        let receives = |(at, parameter): (usize, &Parameter)| {
            (parameter.ty.pointee().is_some_and(is_bare) && fresh_in.has_parameter(at))
                .then_some(at)
        };
        let place = it.signature.parameters.iter().enumerate().find_map(receives);
        let is_result = is_bare(&it.signature.result) && fresh_in.has(Holders::RESULT);
        Some((
            stem(it, hint::INITIALISER).filter(|_| is_result || place.is_some())?,
            place.filter(|_| !is_result),
        ))
    };
    let destructors =
        api.functions.iter().filter(|it| takes_bare(it) && uses_first(it, facts, Use::FREED));
    let destroyed = BTreeSet::from_iter(destructors.filter_map(|it| stem(it, hint::DESTRUCTOR)));
    let stems =
        api.functions.iter().filter_map(made).map(|it| it.0).filter(|it| destroyed.contains(it));
    let stems = Vec::from_iter(stems);
    for function in &mut api.functions {
        if let Some((stem, place)) = made(function).filter(|it| stems.contains(&it.0)) {
            let signature = &mut function.signature;
            match place.map(|at| &mut signature.parameters[at].ty.kind) {
                Some(Kind::Pointer(handle)) => handle.aliases.push(stem),
                _ => signature.result.aliases.push(stem),
            }
        } else if takes_bare(function)
            && uses_first(function, facts, Use::STRUCTURED | Use::HOLDS_POINTERS | Use::FREED)
        {
            let name = stem(function, hint::DESTRUCTOR)
                .unwrap_or_else(|| Vec::from_iter(Name::new(&function.name).words()).join("_"));
            // `encode` is a function of an `encoder`.
            let fitting = stems.iter().filter(|it| common_prefix(it, &name) + 2 >= it.len());
            let best = fitting.max_by_key(|it| common_prefix(it, &name));
            function.signature.parameters[0].ty.aliases.extend(best.cloned());
        }
    }
}
