//! What a caller may read once a call has succeeded: the strings and buffers that it hands out, and its output.

use itertools::Itertools;

use super::callee::is_count;
use super::model::*;
use crate::api::{Api, Kind, Type};
use crate::claims::{Claim, Constraint, Extent, Source, Subject};
use crate::pattern::pattern;
use crate::vocabulary::{Name, hint};

pub fn claims(api: &Api, contract: &Contract) -> Vec<Claim> {
    let function = &contract.function;
    // What a function without a pointer returns is a constant, or is left from an earlier input.
    if function.cxx.is_some()
        || contract.is_lazy()
        || !contract.arguments.iter().any(|it| it.ty.is_pointer())
    {
        return Vec::new();
    }
    let cells =
        contract.arguments.iter().positions(|it| matches!(it.role, Role::Cell(_))).collect_vec();
    let is_length = |at: &&usize| {
        let (cell, name) = (&contract.arguments[**at], Name::new(&contract.arguments[**at].name));
        cell.ty.pointee().is_some_and(is_count)
            && name.is_length()
            && !name.says(hint::CONSUMED)
            && !name.says(hint::COUNT)
    };
    let outs =
        contract.arguments.iter().enumerate().filter(|(_, it)| matches!(it.role, Role::Out(_)));
    let outs = outs.filter_map(|(at, it)| {
        Some((Subject::Parameter(at), it.ty.pointee()?, Name::new(&it.name)))
    });
    let result = (Subject::Result, contract.result_type(), Name::new(contract.name()));
    let given = outs
        .chain([result])
        .filter(|(_, ty, _)| ty.pointee().is_some_and(Type::is_byte))
        .collect_vec();

    let is_said = pattern!(r"(?i)\b(nul+|zero|0)'?[- ]terminated").is_match(&function.comment);
    let is_denied = pattern!(
        r"(?i)\b(not|no|without( an?)?|un|non)[- ]?(necessarily |be )?((nul+|zero|0)'?[- ])?terminat"
    )
    .is_match(&function.comment);
    let is_measured_elsewhere = || {
        let rests = api.functions.iter().filter_map(|it| it.name.strip_prefix(contract.name()));
        rests.into_iter().any(|it| Name::new(it).is_length())
    };
    let extent = |ty: &Type, name: &Name| match cells.iter().filter(is_length).collect_vec()[..] {
        [&cell] if cells.len() == 1 && given.len() == 1 => {
            Name::new(&contract.arguments[cell].name).measures_result(name).then_some(())?;
            Some((Extent::Cell(cell), Source::Guess, "one of its arguments is named as its length"))
        }
        [] if ty.pointee()?.kind == Kind::Char && given.len() == 1 && !is_denied => match is_said {
            true => Some((Extent::Text, Source::Manual, "its comment says that it is terminated")),
            false
                if name.suggests(hint::GIVES_BYTES)
                    || !cells.is_empty()
                    || is_measured_elsewhere() =>
            {
                None
            }
            false => Some((Extent::Text, Source::Guess, "its type is that of a string")),
        },
        _ => None,
    };
    let claim = |subject, (extent, source, why)| {
        Claim::new(subject, Constraint::Readable(extent), source, "handed-out", why)
    };
    let handed =
        given.iter().filter_map(|(subject, ty, name)| Some(claim(*subject, extent(ty, name)?)));
    let output = output(contract).map(|(at, extent)| {
        claim(
            Subject::Parameter(at),
            (extent, Source::Code, "the call says that it has written them"),
        )
    });
    handed.chain(output).collect()
}

/// The caller's buffer that the call fills, and what says how far.
fn output(contract: &Contract) -> Option<(usize, Extent)> {
    let at = contract.roles().position(|it| matches!(it, Role::Output { element: 1 }))?;
    let cell =
        contract.roles().position(|it| matches!(it, Role::LengthCell { of, unit: 1 } if *of == at));
    let is_counted = is_count(contract.result_type()).then_some(Extent::Result);
    Some((at, cell.map(Extent::Cell).or(is_counted)?))
}
