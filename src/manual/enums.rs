//! The values of an enum that its comments keep for the library itself.

use itertools::Itertools;

use super::load;
use super::sentences::quote;
use crate::api::{Api, Function, Kind, Parameter};
use crate::capture::Library;
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::pattern::{Pattern, compiled};

/// A variant, and the comment beside it.
static RESERVED: Pattern = compiled!(
    r"^\s*(\w+)[^/]*/[/*]+[!<\s]*(.*?(?i:\binternal use|\bused (?:only )?internally|\bdo not use|\bprivate\s*(?:use|[,;:.*)]|$))[^*]*)"
);

/// For each parameter of such a type, the values that are left.
pub fn claims<'a>(api: &'a Api, library: &Library) -> Vec<(&'a Function, Claim)> {
    let mut claims = Vec::new();
    for (name, found) in &api.enums {
        let (text, shown) = load(&found.location.file, library);
        let body = text.lines().zip(1..).skip((found.location.line as usize).saturating_sub(1));
        let body = body.take_while(|(line, _)| !line.trim_start().starts_with('}'));
        let reserved = Vec::from_iter(body.filter_map(|(line, number)| {
            let remark = RESERVED.captures(line)?;
            Some((remark.get(1)?.as_str(), quote(remark[2].trim(), &shown, number)))
        }));
        let is_free =
            |variant: &&(String, i64)| !reserved.iter().any(|(name, _)| *name == variant.0);
        let free = Vec::from_iter(found.variants.iter().filter(is_free).map(|(_, value)| *value));
        let Some((_, evidence)) = reserved.first() else { continue };
        if !(1..found.variants.len()).contains(&free.len()) {
            continue;
        }
        let is_of_it = |it: &Parameter| matches!(&it.ty.kind, Kind::Enum(it) if it == name);
        for function in &api.functions {
            for index in function.signature.parameters.iter().positions(is_of_it) {
                let (subject, left) = (Subject::Parameter(index), Constraint::OneOf(free.clone()));
                let claim = Claim::new(subject, left, Source::Manual, "reserved-value", evidence);
                claims.push((function, claim));
            }
        }
    }
    claims
}
