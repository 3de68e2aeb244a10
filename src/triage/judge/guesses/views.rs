//! Guessed lifetimes of views: that an iterator, an item or a borrowed part outlasts a change to its source.

use super::{Guess, Proof};
use crate::claims::{Constraint, Subject};
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim};
use crate::triage::program::Call;
use crate::vocabulary::{Name, hint};

pub fn stale<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let (case, call) = (*case, case.call);
    let source_of = |object: usize| case.objects(case.maker(object)?.0).first().copied();
    let guess = |argument: Argument<'a>| {
        let view = case.object(&argument)?;
        let (maker, subject) = case.maker(view)?;
        let source = source_of(view).filter(|it| *it != view)?;
        let kind = Name::new(argument.kind()?);
        let name = Name::new(maker.function);
        let is_lent = claim!(case.claims(maker), subject, Constraint::Borrowed).is_some();
        // What a call has added would be another if that call came later.
        let is_view = is_lent && subject == Subject::Result && !name.says(hint::ADDS)
            || subject != Subject::Result && name.says(hint::GIVES_ITEM)
            || kind.says(hint::ITERATOR)
            || kind.says(hint::CURSOR);
        let changes_source = |it: Argument| {
            let is_kin = |it: usize| it == source || source_of(it) == Some(source);
            case.object(&it).is_some_and(is_kin) && !it.ty.points_to_const()
        };
        let between =
            case.program.calls().filter(|it| it.index > maker.index && it.index < call.index);
        let (own, others): (Vec<Call>, Vec<Call>) =
            between.partition(|it| case.objects(*it).contains(&view));
        let change = others.into_iter().rfind(|it| case.arguments_of(*it).any(changes_source))?;
        let deed = format!("used what `{}` had given, after `{}`", maker.function, change.function);
        let guess = Guess::about(maker, deed).hunch(true).tested(
            Proof::Absence,
            "with that fetched afterwards",
            move |draft| {
                draft.postpone(maker.index, call.index);
                own.iter().for_each(|it| draft.postpone(it.index, call.index));
            },
        );
        is_view.then_some(guess)
    };
    let could_explain = matches!(case.crash.class(), Class::Access | Class::Lifetime);
    case.arguments_of(call).filter(|_| could_explain).filter_map(guess).collect()
}
