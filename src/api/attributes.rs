//! The attributes about null, from clang's printing of a declaration, where no macro hides them.

use clang::{Entity, PrintingPolicyFlag};

use super::{Api, Attributes, Function};
use crate::pattern::pattern;

/// Adds what this declaration says to what earlier ones did.
pub fn note(declaration: Entity, function: &Function, api: &mut Api) {
    let mut found = api.attributes.remove(&function.name).unwrap_or_default();
    let mut whole = printed(declaration);
    for (index, parameter) in declaration.get_arguments().into_iter().flatten().enumerate() {
        let text = printed(parameter);
        // Inner pointers and a callback's own parameters may have qualifiers too.
        let outermost = text.split(')').next().and_then(|it| it.rsplit('*').next()).unwrap_or("");
        if outermost.contains("_Nonnull") || text.ends_with("((nonnull))") {
            found.non_null.insert(index);
        } else if outermost.contains("_Nullable") {
            found.nullable.insert(index);
        }
        if text.contains("nonnull") {
            whole = whole.replacen(&text, "", 1);
        }
    }
    for listed in pattern!(r"(?:\(\(|::)nonnull\b(?:\(([0-9, ]*)\))?").captures_iter(&whole) {
        match listed.get(1).map_or("", |it| it.as_str()) {
            "" => found.non_null.extend(0..function.signature.parameters.len()),
            list => found.non_null.extend(
                list.split(',').filter_map(|it| it.trim().parse::<usize>().ok()?.checked_sub(1)),
            ),
        }
    }
    found.has_sentinel |= pattern!(r"(?:\(\(|::)sentinel(?:\(0|[)\]])").is_match(&whole);
    if found != Attributes::default() {
        api.attributes.insert(function.name.clone(), found);
    }
}

fn printed(entity: Entity) -> String {
    entity.get_pretty_printer().set_flag(PrintingPolicyFlag::UseTerseOutput, true).print()
}
