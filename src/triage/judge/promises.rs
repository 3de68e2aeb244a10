//! What a function has shown that it answers for. Without that, a crash that needs no particular data may be the caller's to avoid.

use anyhow::Result;

use super::Ruling;
use super::case::{Argument, Case, claim};
use super::trial::{Outcome, Trial};
use crate::api::Kind;
use crate::claims::{self, Constraint, Source, Subject};
use crate::triage::crash::{Class, UNINITIALISED};
use crate::triage::finding::Grade;
use crate::triage::program::{Call, Statement};
use crate::vocabulary::{Name, cxx::own_name, hint};

impl<'a> Case<'a> {
    /// Whether every object must bear the call, or the manual says that any may.
    pub fn is_for_any_state(&self, call: Call<'a>) -> bool {
        let (claims, name) = (self.claims(call), own_name(call.function));
        claim!(claims, Subject::Function, Constraint::AnyState | Constraint::Recovers).is_some()
            || self.destroyed_by(call).is_some()
            || name.starts_with("operator")
            || Name::new(name).says(hint::COPIES)
    }

    /// Whether the function is known to refuse some calls.
    pub fn is_wary(&self, call: Call<'a>) -> bool {
        let is_checked = |it: Argument| {
            claim!(it, Constraint::Checked).is_some_and(|it| it.source >= Source::Manual)
                || it.kind().is_some() && claim!(it, Constraint::MayBeNull).is_some()
        };
        self.says(call, Constraint::Refuses)
            || claims::failure(self.claims(call)).is_some_and(|(_, it)| it.source >= Source::Code)
            || self.arguments_of(call).any(is_checked)
    }

    /// Whether the access is beside a block whose end the library was told. An accessor need not know what its constructor was.
    pub fn ignores_a_given_end(&self) -> bool {
        let passed = self.reported_block().and_then(|it| self.passed_as(it));
        let end = passed
            .filter(|_| !self.is_accessor())
            .and_then(|it| claim!(it, Constraint::MeasuredBy(_) | Constraint::Terminated));
        end.is_some_and(|it| it.source >= Source::Code)
    }

    /// Whether the crash is right in a function that is given no data, but an object that has only just been made of bytes.
    fn is_accessor(&self) -> bool {
        let is_of_bytes = |object: usize| {
            let maker = self.maker(object).map(|it| it.0);
            maker.is_some_and(|it| self.arguments_of(it).any(|it| it.length().is_some()))
        };
        self.is_shallow()
            && self.is_first_use()
            && self.objects(self.call).into_iter().any(is_of_bytes)
            && !self.takes_data(self.call.index)
    }

    /// What could have caused the crash, if the calls take their caller on trust.
    fn trusted(&self) -> Option<Trusted<'a>> {
        let suits = !self.crash.is_null()
            && !self.crash.is_undefined
            && self.crash.kind != UNINITIALISED
            && !matches!(self.crash.class(), Class::Leak | Class::Wrong);
        let makers = self.makers();
        let mut uses = self.program.calls().filter(|it| !makers.contains(&it.index));
        if !suits
            || self.trace.was_refused
            || self.ignores_a_given_end()
            || self.is_for_any_state(self.call)
            || self.says(self.call, Constraint::Used)
            || uses.any(|it| self.is_wary(it) && !self.says(it, Constraint::SetsUp))
        {
            return None;
        }
        let is_access = matches!(self.crash.class(), Class::Access | Class::Lifetime);
        let kind = self.arguments_of(self.call).find_map(|it| it.kind());
        match self.arguments_of(self.call).any(has_free_numbers) {
            true => Some(Trusted::Numbers),
            false => kind.filter(|_| is_access && self.is_accessor()).map(Trusted::Shape),
        }
    }
}

enum Trusted<'a> {
    Numbers,
    /// That an object of this kind holds what the function looks for in it.
    Shape(&'a str),
}

/// Takes back the confirmation of a crash that any bytes of the same lengths give, in calls that trust their caller.
pub fn doubt(trial: &Trial, ruling: &mut Ruling) -> Result<()> {
    let Some(trusted) = trial.case.trusted() else { return Ok(()) };
    if trial.needs_content()? || matches!(trusted, Trusted::Numbers) && needs_only_length(trial)? {
        return Ok(());
    }
    (ruling.grade, ruling.rule) = (Grade::Unconfirmed, "trusted-caller");
    let (deed, what) = match trusted {
        Trusted::Numbers => ("chose its numbers freely", "them"),
        Trusted::Shape(kind) => {
            // A library may have dozens of such accessors.
            ruling.blame = Some(format!("{} {kind}", ruling.rule));
            ("made an object of bytes that nothing had checked", "any such object")
        }
    };
    ruling.reason += &format!(
        " But the harness {deed}, and nothing says that `{}` must bear {what}: it is not known to refuse any call, and the library's own programs do not use it.",
        trial.case.call.function
    );
    Ok(())
}

/// Whether long data overflows the library's own memory with the plainest numbers too, and short data does not.
fn needs_only_length(trial: &Trial) -> Result<bool> {
    let case = &trial.case;
    let is_own = case.crash.class() == Class::Access
        && case.crash.is_write
        && case.reported_block().is_none();
    let Some(mut draft) = case.with_plain_data(None).filter(|_| is_own) else { return Ok(false) };
    for number in case.arguments().filter(|it| has_free_numbers(*it)) {
        match case.block(&number).and_then(|it| draft.get(it)) {
            Some(Statement::Block { content, .. }) => content.fill(0),
            _ => case.make_plain(&mut draft, number),
        }
    }
    Ok(trial.needs_data()? && matches!(trial.replay(&draft)?, Outcome::Survives(_)))
}

/// A size or position that is no length or choice, or an array of numbers that are no bytes. Any other number is only a value.
fn has_free_numbers(argument: Argument) -> bool {
    match argument.ty.pointee() {
        Some(element) => {
            (argument.points_to_wide_integers() || element.kind == Kind::Float)
                && claim!(argument, Constraint::Output).is_none()
                && !argument.is_length()
        }
        None => {
            let is_choice = claim!(
                argument,
                Constraint::OneOf(_) | Constraint::Flags(_) | Constraint::Counted(_)
            )
            .is_some();
            let is_quantity = claim!(
                argument,
                Constraint::Range(..) | Constraint::Checked | Constraint::Unchecked
            );
            is_quantity.is_some() && !argument.is_length() && !is_choice
        }
    }
}
