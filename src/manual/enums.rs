//! The values of an enum that its comments keep for the library itself.

use super::load;
use super::sentences::quote;
use crate::api::{Api, Function, Kind};
use crate::capture::Library;
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::pattern::pattern;

/// For each parameter of such a type, the values that are left.
pub fn claims<'a>(api: &'a Api, library: &Library) -> Vec<(&'a Function, Claim)> {
    let mut claims = Vec::new();
    for (name, found) in &api.enums {
        let (text, shown) = load(&found.location.file, library);
        let body = text.lines().zip(1..).skip((found.location.line as usize).saturating_sub(1));
        let reserved = Vec::from_iter(body.take_while(|(line, _)| !line.trim_start().starts_with('}')).filter_map(|(line, number)| {
            let remark = pattern!(r"^\s*(\w+)[^/]*/[/*]+[!<\s]*(.*?(?i:\binternal(?:ly| use)|\bdo not use|\bprivate\b)[^*]*)").captures(line)?;
            Some((remark.get(1)?.as_str(), quote(remark[2].trim(), &shown, number)))
        }));
        let is_free =
            |variant: &&(String, i64)| !reserved.iter().any(|(name, _)| *name == variant.0);
        let free = Vec::from_iter(found.variants.iter().filter(is_free).map(|(_, value)| *value));
        let Some((_, evidence)) =
            reserved.first().filter(|_| (1..found.variants.len()).contains(&free.len()))
        else {
            continue;
        };
        for function in &api.functions {
            let parameters = function.signature.parameters.iter().enumerate();
            for (index, _) in
                parameters.filter(|(_, it)| matches!(&it.ty.kind, Kind::Enum(it) if it == name))
            {
                let constraint = Constraint::OneOf(free.clone());
                claims.push((
                    function,
                    Claim::new(
                        Subject::Parameter(index),
                        constraint,
                        Source::Manual,
                        "reserved-value",
                        evidence,
                    ),
                ));
            }
        }
    }
    claims
}
