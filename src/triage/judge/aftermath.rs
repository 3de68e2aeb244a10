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
        // A read may as well be of something that the data has left out.
        && (case.crash.is_write || !trial.needs_content()?)
    {
        ruling.spoiler = Some(spoiler.function.into());
        ruling.reason += &format!(
            " It needs the call of `{}`, and any other null right after that counts as this finding.",
            spoiler.function
        );
    }
    Ok(())
}

/// The last call on the crashing call's object, if it is given nothing else, or returns it in another's place.
fn last_change<'a>(case: &Case<'a>) -> Option<Call<'a>> {
    let (object, kind) =
        case.arguments_of(case.call).find_map(|it| Some((case.object(&it)?, it.kind()?)))?;
    let mut earlier = case.program.calls().filter(|it| it.index < case.call.index);
    let before = earlier.rfind(|it| case.objects(*it).contains(&object))?;
    let is_alike = |it: Argument| it.kind() == Some(kind);
    let changes = case.takes_kind(before.function, kind) && case.arguments_of(before).all(is_alike);
    changes.then_some(before)
}
