//! Crashes that need no particular data, and look like a call that is missing.

use anyhow::Result;

use super::Ruling;
use super::case::Case;
use crate::triage::Grade;

/// The last word of a function that closes something, and of one that opens it.
const PAIRS: [(&str, &str); 5] =
    [("close", "open"), ("end", "begin"), ("end", "start"), ("pop", "push"), ("leave", "enter")];

/// A call that closes what no call has opened.
pub fn unopened(case: &Case) -> Result<Option<Ruling>> {
    for call in case.program.calls().filter(|it| it.index != case.call.index) {
        let mut openers = PAIRS.iter().filter_map(|(close, open)| {
            Some(format!("{}{open}", call.function.strip_suffix(close)?))
        });
        let Some(opener) = openers.find(|name| case.api.function(name).is_some()) else { continue };
        let count = |name: &str| {
            case.program.calls().filter(|it| it.index <= call.index && it.function == name).count()
        };
        if count(call.function) > count(&opener)
            && case.recurrence(&case.program.without([call.index]))?.is_none()
            && !case.depends_on_data()?
        {
            let reason = format!(
                "It needs a call of `{}` with no `{opener}` before it, and no particular data.",
                call.function
            );
            return Ok(Some(Ruling::new(Grade::Unconfirmed, reason)));
        }
    }
    Ok(None)
}

/// An object that is used as its constructor left it, though it has a function that sets it up.
pub fn never_reset(case: &Case) -> Result<Option<Ruling>> {
    let Some(object) = case.arguments_of(case.call).next().filter(|it| it.ty.is_pointer()) else {
        return Ok(None);
    };
    let Some(made) = object.value.statement() else { return Ok(None) };
    let sets_up = |name: &str| {
        ["reset", "init", "setup"].iter().any(|word| name.to_lowercase().contains(word))
    };
    let setter = case.api.functions.iter().find(|it| {
        sets_up(&it.name)
            && it.signature.parameters.first().is_some_and(|first| first.ty.kind == object.ty.kind)
    });
    let Some(setter) = setter else { return Ok(None) };
    if case.program.receivers(made).any(|(call, _)| sets_up(call.function))
        || case.lab.zeroing()?.replay(case.program)?.crash.is_some()
        || case.depends_on_data()?
    {
        return Ok(None);
    }
    let reason = format!(
        "It comes from memory that nothing had set, and the harness had not called `{}`.",
        setter.name
    );
    Ok(Some(Ruling::new(Grade::Unconfirmed, reason)))
}
