//! The key of `intelligen.toml` that is likeliest to get a call past its check.

use super::check::Check;
use crate::pattern::pattern;
use crate::project::{Model, Skipped};

const SEEDS: &str = "init.seeds";

/// `None` for a function that no key makes callable.
pub fn key(model: &Model, call: &str, check: Option<&Check>) -> Option<String> {
    if let Some(skipped) = model.skipped.iter().find(|it| it.function == call) {
        return for_skipped(model, skipped);
    }
    let contract = model.contract(call)?;
    let text = check.map_or("", |it| &it.text);
    let declared = model.api.function(call).map_or(&[][..], |it| &it.signature.parameters);
    let parameters = || {
        let typed = declared.iter().enumerate();
        typed.filter_map(|(index, it)| Some((model.parameter(call, index)?, &it.ty)))
    };
    let mut words = pattern!(r"\w+").find_iter(text).map(|it| it.as_str());
    let tested = words.find_map(|word| parameters().find(|(term, _)| term.name == word));
    let is_data = |role: &str| {
        pattern!(
            "^(an input buffer|(points to )?the length of|an open file|the (descriptor|path) of)"
        )
        .is_match(role)
    };
    let takes_data = contract.parameters.iter().any(|it| is_data(&it.role));
    let takes_object = contract.parameters.iter().any(|it| it.role.contains("a live"));
    let of_parameter = |name, key| format!("functions.{call}.parameters.{name}.{key}");
    Some(match tested {
        Some((term, _)) if is_data(&term.role) => SEEDS.into(),
        Some((term, ty)) if ty.is_integer() => of_parameter(&term.name, "values"),
        Some((term, _)) if term.role.contains("a string") => of_parameter(&term.name, "words"),
        Some((term, _)) if !term.role.contains("a live") => of_parameter(&term.name, "role"),
        None if takes_data || !takes_object => SEEDS.into(),
        _ => format!("functions.{call}.after"),
    })
}

fn for_skipped(model: &Model, Skipped { function, reason }: &Skipped) -> Option<String> {
    if let Some(needed) = pattern!(r"^it needs a (`\w+)").captures(reason) {
        let term =
            model.contract(function)?.parameters.iter().find(|it| it.role.contains(&needed[1]))?;
        return Some(format!("functions.{function}.parameters.{}.role", term.name));
    }
    let is_our_choice =
        pattern!(r"^it (uses|starts|changes|waits|decodes|relies|asserts|has a precondition)");
    is_our_choice.is_match(reason).then(|| format!("functions.{function}.skip"))
}
