//! A call that leaves its object broken makes many others crash. They are one finding.

use anyhow::Result;

use super::Ruling;
use super::case::{Argument, Case};
use super::trial::Trial;
use crate::triage::finding::Grade;
use crate::triage::program::Call;

/// The calls are only those that the crash needs, so a new object does not have this null.
pub fn group(trial: &Trial, ruling: &mut Ruling) -> Result<()> {
    let case = &trial.case;
    let is_plain_null = case.crash.is_null() && !case.trace.was_refused;
    if let Some(spoiler) = last_change(case).filter(|_| is_plain_null)
        && ruling.grade == Grade::Confirmed
        && !trial.needs_content()?
    {
        ruling.spoiler = Some(spoiler.function.into());
        ruling.reason += &format!(
            " It needs the call of `{}`, and any other null right after that counts as this finding.",
            spoiler.function
        );
    }
    Ok(())
}

/// The call before the crash, if it is given nothing but the crashing call's object, or returns that in another's place.
fn last_change<'a>(case: &Case<'a>) -> Option<Call<'a>> {
    let before = case.program.calls().rfind(|it| it.index < case.call.index)?;
    let (object, kind) =
        case.arguments_of(case.call).find_map(|it| Some((case.object(&it)?, it.kind()?)))?;
    let is_alike = |it: Argument| it.kind() == Some(kind);
    let changes = case.takes_kind(before.function, kind)
        && case.arguments_of(before).all(is_alike)
        && case.objects(before).contains(&object);
    changes.then_some(before)
}
