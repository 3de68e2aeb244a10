//! Values of an integer argument that only a name points to.

use super::library::Library;
use super::model::{Argument, Constant, Contract, Role, Values};
use crate::pattern::pattern;
use crate::vocabulary::{Name, hint};

/// Offers the constants that the function's comment names in a passage about the parameter.
pub(super) fn offer_from_comment(library: &Library, contract: &mut Contract) {
    let is_open = |it: &Argument| matches!(it.role, Role::Number(Values::Any { .. }));
    let is_alone = contract.arguments.iter().filter(|it| it.ty.is_integer()).count() == 1;
    let passages = pattern!(r"\.\s|\n\n|[@\\]").split(&contract.function.comment);
    for passage in passages.filter(|it| !pattern!(r"(?i)\breturn|\bretval").is_match(it)) {
        let words = Vec::from_iter(pattern!(r"\w+").find_iter(passage).map(|it| it.as_str()));
        let named = words.iter().filter(|it| !it.contains(char::is_lowercase));
        let named: Vec<Constant> = named.filter_map(|it| library.macros.named(it)).collect();
        for argument in contract.arguments.iter_mut().filter(|it| is_open(it)) {
            if let Role::Number(Values::Any { offered }) = &mut argument.role
                && (is_alone || words.contains(&argument.name.as_str()))
            {
                for constant in &named {
                    match offered.iter_mut().find(|it| it.value == constant.value) {
                        Some(known) => *known = constant.clone(),
                        None => offered.push(constant.clone()),
                    }
                }
            }
        }
    }
}

/// A function that is given the input as a file reads it by default, whatever its callers do most.
pub fn read_by_default(contract: &mut Contract) {
    if !contract.reads_input() {
        return;
    }
    let is_reading = |constant: &&Constant| {
        let name = Name::new(constant.name.as_deref().unwrap_or_default());
        name.says(hint::READING) && !name.suggests(hint::WRITER) && !name.suggests(hint::FAILURE)
    };
    for argument in &mut contract.arguments {
        let Role::Number(Values::OneOf(all) | Values::Any { offered: all }) = &argument.role else {
            continue;
        };
        let name = Name::new(&argument.name);
        if name.says(hint::ACCESS_MODE) {
            argument.usual = all.iter().find(is_reading).map(|it| it.value).or(argument.usual);
        } else if name.says(hint::READING)
            && all.iter().all(|it| (0..=1).contains(&it.value))
            && !all.is_empty()
        {
            argument.usual = Some(1);
        }
    }
}
