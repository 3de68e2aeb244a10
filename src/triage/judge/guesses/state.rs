//! Guessed states: that an object or the library is ready for a call before anything has been put into it.

use super::types::never_after;
use super::{CANDIDATES, Guess, Proof, Teaching};
use crate::claims::{Claim, Constraint, Subject};
use crate::triage::crash::UNINITIALISED;
use crate::triage::judge::case::{Argument, Case};
use crate::triage::judge::draft::Draft;
use crate::triage::program::Value;
use crate::vocabulary::{Name, hint};

/// The first use of a new object, or of the library, that finds nothing there whatever its arguments.
/// Anyone who made these calls would have seen the crash, so most likely nobody is meant to.
pub fn untouched<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let (case, call) = (*case, case.call);
    let has_object = !case.objects(call).is_empty();
    if !(case.crash.is_null() || has_object && case.crash.is_before_its_block())
        || !case.is_first_use()
        || case.trace.was_refused
        || case.is_for_any_state(call)
    {
        return Vec::new();
    }
    // An object that is yet to be opened explains a null even in a function that checks its arguments.
    let opener = super::order::openers(&case, call).next().filter(|_| case.crash.is_null());
    let may_be_a_member = case.claims(call).iter().any(|it| {
        matches!((it.subject, &it.constraint), (Subject::Member(..), Constraint::MayBeNull))
    });
    if opener.is_none() && (!case.data().is_empty() || case.is_wary(call) || may_be_a_member) {
        return Vec::new();
    }
    let make_plain = move |draft: &mut Draft| {
        let is_open = |it: &Argument| it.ty.is_integer() || it.value == Value::NULL;
        let is_plain = |it: &Argument| it.is_length() || it.kind().is_some();
        let open = case.arguments().filter(|it| is_open(it) && !is_plain(it));
        open.for_each(|it| case.make_plain(draft, it));
    };
    let what = match opener {
        Some(opener) => format!("a new object, before any such call as `{opener}`"),
        None if has_object => "an object that no call had filled".into(),
        None => "a library at rest".into(),
    };
    let guess = Guess::about(call, format!("called `{}` on {what}", call.function));
    let guess = guess.hunch(true).yielding_to_data(true);
    vec![guess.tested(Proof::Stays, "with the plainest arguments", make_plain)]
}

/// A null in a record that its constructor leaves for setters to fill, where none has been called.
pub fn unfilled<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let (case, call) = (*case, case.call);
    let guess = |argument: Argument<'a>| {
        let (object, kind) = (case.object(&argument)?, argument.kind()?);
        let (maker, _) = case.maker(object)?;
        let is_blank = maker.index != call.index
            && !case.takes_data(maker.index)
            && case.program.calls().all(|it| {
                [maker.index, call.index].contains(&it.index) || !case.objects(it).contains(&object)
            });
        let setters = case.setters(kind);
        let is_filled_so = !setters.is_empty() && !setters.contains(&call.function);
        let deed =
            format!("passed as {} an object that no setter had filled", case.describe(&argument));
        let change = format!("after `{}`", setters.join("`, `"));
        let fill = move |draft: &mut Draft| {
            setters
                .iter()
                .for_each(|it| case.add_call(draft, call.index, it, Some(Value::of(object))))
        };
        let guess = Guess::of(&argument, deed).keyed(maker.function).repaired(change, fill);
        (is_blank && is_filled_so).then(|| guess.hunch(true).yielding_to_data(true))
    };
    let is_owed = case.trace.was_refused
        || case.destroyed_by(call).is_some()
        || case.says(call, Constraint::AnyState);
    case.arguments_of(call).filter(|_| case.crash.is_null() && !is_owed).filter_map(guess).collect()
}

impl<'a> Case<'a> {
    /// The functions that are named for setting a text or bytes in an object of this kind.
    fn setters(&self, kind: &str) -> Vec<&'a str> {
        let is_bytes = |it: &Claim| {
            matches!(it.constraint, Constraint::Terminated | Constraint::MeasuredBy(_))
                && it.subject != Subject::Result
        };
        let setters = self.model.contracts.iter().filter(|it| {
            Name::new(&it.function).says(hint::SETTER)
                && self.takes_kind(&it.function, kind)
                && it.claims.iter().any(is_bytes)
        });
        setters.map(|it| it.function.as_str()).take(CANDIDATES).collect()
    }
}

/// A null inside a library that this one links, whose own set-up no harness makes.
pub fn dependency<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let name = case.crash.dependency.as_ref().filter(|_| case.crash.is_null());
    let guess = |name| {
        let function = case.call.function;
        let deed =
            format!("took `-l{name}` to be ready for `{function}`, and the fault is in there");
        Guess::about(case.call, deed).yielding_to_data(true)
    };
    let is_owed =
        case.trace.was_refused || case.is_for_any_state(case.call) || case.is_wary(case.call);
    Vec::from_iter(name.filter(|_| !is_owed).map(guess))
}

/// A member that a constructor leaves for later, and that a call asks for before any data has set it.
pub fn too_soon<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let origin = case.crash.allocated.as_ref().and_then(|it| it.call.as_deref());
    let maker = case.objects(case.call).first().and_then(|it| case.maker(*it));
    let kind = case.arguments_of(case.call).find_map(|it| it.kind());
    let is_early = case.crash.kind == UNINITIALISED
        && case.is_shallow()
        && maker.is_some_and(|(it, _)| Some(it.function) == origin && it.index != case.call.index)
        && kind.zip(origin).is_some_and(|(kind, maker)| case.has_other_origin(kind, maker));
    let deed = format!("called `{}` before anything had set what it reads", case.call.function);
    // The function stays in use for the objects of other constructors.
    let lesson = match kind.zip(origin) {
        Some((kind, maker)) if case.constructors(kind).len() > 1 => never_after(maker),
        _ => Teaching::Nothing,
    };
    let guess = Guess::about(case.call, deed).yielding_to_data(true).teaching(lesson);
    Vec::from_iter(is_early.then_some(guess))
}
