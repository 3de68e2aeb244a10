//! Guessed types of settings: that `set_u8` suits a selector for which the library has `set_u32`.

use super::{CANDIDATES, Guess};
use crate::api::Kind;
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case};
use crate::vocabulary::hint;

/// The name without the type that it ends in.
fn stem(function: &str) -> Option<&str> {
    let (stem, last) = function.rsplit_once('_')?;
    hint::SCALAR_TYPE
        .includes(last.trim_end_matches(|it: char| it.is_ascii_digit()))
        .then_some(stem)
}

pub fn selected<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let case = *case;
    let guess = |selector: Argument<'a>| {
        let (call, own) = (selector.call, stem(selector.call.function)?);
        let is_twin = |name: &&str| {
            let parameters = case.api.function(name).map(|it| &it.signature.parameters);
            *name != call.function
                && stem(name) == Some(own)
                && parameters
                    .and_then(|it| it.get(selector.position))
                    .is_some_and(|it| it.ty == *selector.ty)
        };
        let twins = case.model.contracts.iter().map(|it| it.function.as_str()).filter(is_twin);
        let deed =
            format!("took `{}` to suit that value of {}", call.function, case.describe(&selector));
        let guess = Guess::of(&selector, deed).hunch(true).keyed(own);
        let guess = twins.take(CANDIDATES).fold(guess, |guess, twin| {
            guess.repaired(format!("with `{twin}` in its place"), move |draft| {
                case.call_instead(draft, call, twin, selector.position + 1)
            })
        });
        (!guess.repairs.is_empty()).then_some(guess)
    };
    let could_explain = matches!(case.crash.class(), Class::Access | Class::Lifetime);
    let selectors =
        case.arguments().filter(|it| could_explain && matches!(it.ty.kind, Kind::Enum(_)));
    selectors.filter_map(guess).collect()
}
