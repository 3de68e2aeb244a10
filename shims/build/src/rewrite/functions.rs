//! Finds the functions that a unit puts in a struct's member, or compares one with.

use std::collections::BTreeSet;

use super::instruction::Operation;
use super::places::{self, Places};

/// Each with the key of its member.
pub fn by_member<'a>(places: &Places<'_, 'a>) -> BTreeSet<(u32, &'a str)> {
    let module = places.module;
    let is_function = |name: &str| {
        let is_copy = module.function_number(name).is_some_and(|it| module.functions[it].is_copy);
        name.starts_with('@') && module.global(name).is_none() && !is_copy
    };
    let mut found = BTreeSet::new();
    for function in &module.functions {
        for instruction in &function.instructions {
            let (address, name) = match instruction.operation {
                Operation::Store { stored, address } => (address, stored.value),
                Operation::Compare { sides: [left, right], .. } => {
                    match (function.definition(left), function.definition(right)) {
                        (Some(Operation::Load { address, .. }), None) => (*address, right),
                        (None, Some(Operation::Load { address, .. })) => (*address, left),
                        _ => continue,
                    }
                }
                _ => continue,
            };
            if is_function(name) {
                found.insert((places.member(&places::of(function, address)), name));
            }
        }
    }
    found.retain(|(member, _)| *member != 0);
    found
}
