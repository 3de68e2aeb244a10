//! Which results of a function mean that it has failed.

use super::callee::Callee;
use super::library::Library;
use crate::api::Kind;
use crate::claims::{self, Claim, Constraint, Failure, Source, Subject};
use crate::vocabulary::{Name, hint};

/// `None` for a function with no result that could say so.
pub fn infer(library: &Library, callee: &Callee) -> Option<Claim> {
    let stated = claims::failure(library.manual.claims(&callee.declared.name));
    let claim = |failure, source, rule, evidence: &str| {
        Some(Claim::new(Subject::Result, Constraint::FailsWith(failure), source, rule, evidence))
    };
    let result = callee.result();
    if result.is_pointer() {
        return claim(Failure::Zero, Source::Guess, "null-result", "it returns a pointer");
    } else if !result.is_integer() {
        return None;
    } else if let Some((_, stated)) = stated {
        return Some(stated.clone());
    }
    // A wrapper says what the function behind it says.
    let near = library.facts.reach(callee.index).into_iter();
    let mut near = near.take(if callee.facts.size == 0 { 3 } else { 1 });
    let refusals = near.find_map(|it| {
        Some(&library.facts.functions[it].failure_values).filter(|values| !values.is_empty())
    });
    let named = named_success(library, callee);
    let is_truth = result.kind == Kind::Bool || result.spelling.to_lowercase().contains("bool");
    // A truth value that is true on finding a null says that there was nothing to do.
    let refusals = refusals.filter(|values| !is_truth || values.iter().all(|it| *it == 0));
    match (refusals, named) {
        (_, Some((name, 0))) if matches!(result.kind, Kind::Enum(_)) => {
            claim(Failure::NonZero, Source::Code, "named-result", &format!("`{name}` is 0"))
        }
        (Some(values), _) => {
            let failure = match () {
                _ if values.iter().all(|it| *it == 0) => Failure::Zero,
                _ if values.iter().all(|it| *it <= 0) => Failure::Negative,
                _ => Failure::NonZero,
            };
            let evidence = "it returns that on finding a null pointer";
            claim(failure, Source::Code, "result-after-null", evidence)
        }
        (_, Some((name, value))) => {
            let failure = if value == 0 { Failure::NonZero } else { Failure::Zero };
            claim(failure, Source::Guess, "named-result", &format!("`{name}` is {value}"))
        }
        _ if callee.name.says(hint::INITIALISER)
            && callee.says_only_one_or_zero()
            && callee.facts.furthest_result == Some(0) =>
        {
            let evidence = "it returns 0 when it has done all its work";
            claim(Failure::NonZero, Source::Code, "furthest-result", evidence)
        }
        _ if is_truth || callee.says_only_one_or_zero() => {
            claim(Failure::Zero, Source::Guess, "true-or-false", "it only ever says 1 or 0")
        }
        _ => claim(Failure::Negative, Source::Guess, "negative-result", "it returns a number"),
    }
}

/// The results that the headers name as progress, in the lists that name a success.
pub fn progress(library: &Library, callee: &Callee) -> Option<Claim> {
    let (success, _) = named_success(library, callee)?;
    let (api, family) = (library.api, Name::new(success).words().next()?.to_owned());
    let is_progress = |name: &Name| {
        let is_word = |word: &str| {
            hint::PROGRESS.includes(word)
                || word.strip_prefix('e').is_some_and(|it| hint::PROGRESS.includes(it))
        };
        name.has(&[&family]) && name.words().any(is_word)
    };
    let named = api.named_integers().filter(|(name, _)| is_progress(&Name::new(name)));
    let values = Vec::from_iter(
        named.map(|(_, value)| value).filter(|it| callee.facts.constant_results.contains(it)),
    );
    let constraint = (!values.is_empty()).then_some(Constraint::GoesOnAfter(values))?;
    let evidence = "the headers name them so";
    Some(Claim::new(Subject::Result, constraint, Source::Guess, "named-result", evidence))
}

/// The constant that is named as success, if the function returns that and one that is named as an error.
fn named_success<'a>(library: &Library<'a>, callee: &Callee) -> Option<(&'a str, i64)> {
    let (api, kind) = (library.api, &callee.result().kind);
    let is_success = |(name, value): &(&str, i64)| {
        let name = Name::new(name);
        (0..=1).contains(value)
            && (name.says(hint::SUCCESS) || name.says(hint::NO) && name.suggests(hint::ERR))
    };
    if let Kind::Enum(name) = kind {
        let variants = api.enums.get(name)?.variants.iter();
        return variants.map(|(name, value)| (name.as_str(), *value)).find(is_success);
    }
    let returned =
        api.named_integers().filter(|(_, value)| callee.facts.constant_results.contains(value));
    // A list of errors may have a success of its own, beside the one that functions return.
    let successes = returned.clone().filter(is_success);
    let success = successes.min_by_key(|(name, _)| name.len()).filter(|_| *kind != Kind::Bool)?;
    let mut errors = returned.filter(|(name, _)| Name::new(name).suggests(hint::ERROR_CODE));
    errors.any(|(_, value)| value != success.1).then_some(success)
}
