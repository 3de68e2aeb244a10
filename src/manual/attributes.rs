//! Claims from attributes. `access` and `counted_by` are read as text, since headers hide them from
//! compilers that may not know them.

use super::Headers;
use super::sentences::quote;
use crate::api::{Api, Function, Record};
use crate::claims::Constraint::{MayBeNull, MeasuredBy, NotNull, Output, Terminated};
use crate::claims::Subject::{Member, Parameter};
use crate::claims::{Claim, Source};
use crate::pattern::pattern;

pub fn claims(function: &Function, api: &Api, headers: &Headers) -> Vec<Claim> {
    let header = &headers[function.location.file.as_path()];
    let parameters = &function.signature.parameters;
    let is_pointer = |index: &usize| parameters.get(*index).is_some_and(|it| it.ty.is_pointer());
    let mut claims = Vec::new();
    let mut add = |index, constraint, rule, text: &str| {
        let evidence = quote(text, &header.shown, function.location.line as usize);
        claims.push(Claim::new(Parameter(index), constraint, Source::Manual, rule, evidence));
    };
    if let Some(attributes) = api.attributes.get(&function.name) {
        for index in attributes.non_null.iter().copied().filter(is_pointer) {
            add(index, NotNull, "nonnull-attribute", "nonnull");
        }
        for &index in attributes.nullable.difference(&attributes.non_null) {
            add(index, MayBeNull, "nullable-attribute", "_Nullable");
        }
        if attributes.has_sentinel {
            add(parameters.len(), Terminated, "sentinel-attribute", "sentinel");
        }
    }
    let declaration =
        header.declaration(function).map_or("", |site| &header.code[site.extent.start..]);
    let access = pattern!(
        r"(?i)access\w*[\s(]+_*(read_only|write_only|read_write)_*\s*,\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)"
    );
    for found in access.captures_iter(declaration.split([';', '{']).next().unwrap_or("")) {
        let position = |group| found.get(group)?.as_str().parse::<usize>().ok()?.checked_sub(1);
        let Some(buffer) = position(2).filter(is_pointer) else { continue };
        if &found[1] == "write_only" {
            add(buffer, Output, "access-attribute", &found[0]);
        }
        if let Some(size) = position(3).filter(|&size| size < parameters.len()) {
            add(buffer, MeasuredBy(Parameter(size)), "access-attribute", &found[0]);
        }
    }
    for (index, parameter) in parameters.iter().enumerate() {
        let name = parameter.ty.pointee().unwrap_or(&parameter.ty).record();
        let record = name.and_then(|name| api.records.get(name));
        claims
            .extend(record.and_then(|it| counted_members(index, it, headers)).unwrap_or_default());
    }
    claims
}

fn counted_members(parameter: usize, record: &Record, headers: &Headers) -> Option<Vec<Claim>> {
    let header = headers.get(record.location.file.as_path()).filter(|_| record.size.is_some())?;
    let body = header.braced(header.start_of(record.location.line as usize))?;
    let member = |name: &str| {
        let field = record.fields.iter().find(|field| field.name == name)?;
        Some(Member(parameter, field.offset_bits / 8))
    };
    let counted = pattern!(
        r"(?i)(\w+)?[\s\[\]]*(?:\b__attribute__[\s(]*)?\b\w*counted_by\w*\s*\(\s*(\w+)[\s)]+(\w+)?"
    );
    let claims = counted.captures_iter(&header.code[body.clone()]).filter_map(|found| {
        let name = found.get(3).or(found.get(1))?;
        let (buffer, count) = (member(name.as_str())?, member(&found[2])?);
        let evidence = quote(&found[0], &header.shown, header.line_of(body.start + name.start()));
        Some(Claim::new(
            buffer,
            MeasuredBy(count),
            Source::Manual,
            "counted-by-attribute",
            evidence,
        ))
    });
    Some(claims.collect())
}
