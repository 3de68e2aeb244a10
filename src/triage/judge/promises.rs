//! What a function has shown that it answers for. Without that, a crash that needs particular numbers may be the caller's to avoid.

use super::case::{Argument, Case, claim};
use crate::api::{Kind, Type};
use crate::claims::{self, Constraint, Source, Subject};
use crate::triage::crash::{Class, UNINITIALISED};
use crate::triage::program::Call;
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

    /// Whether the access is beside a block whose end the library was told.
    fn ignores_a_given_end(&self) -> bool {
        let block = self.crash.region.as_ref().and_then(|it| self.trace.block_at(it.start));
        let passed = block.and_then(|it| self.passed_as(it));
        let end =
            passed.and_then(|it| claim!(it, Constraint::MeasuredBy(_) | Constraint::Terminated));
        end.is_some_and(|it| it.source >= Source::Code)
    }

    /// Whether free numbers could have caused the crash, in calls that take their caller on trust.
    pub fn rests_on_trust(&self) -> bool {
        let suits_numbers = !self.crash.is_null()
            && !self.crash.is_undefined
            && self.crash.kind != UNINITIALISED
            && !matches!(self.crash.class(), Class::Leak | Class::Wrong);
        let makers = self.makers();
        let mut uses = self.program.calls().filter(|it| !makers.contains(&it.index));
        suits_numbers
            && self.arguments_of(self.call).any(has_free_numbers)
            && !self.trace.was_refused
            && !self.ignores_a_given_end()
            && !self.is_for_any_state(self.call)
            && !self.says(self.call, Constraint::Used)
            && !uses.any(|it| self.is_wary(it) && !self.says(it, Constraint::SetsUp))
    }
}

/// A size or position that is no length or choice, or an array of numbers that are no bytes. Any other number is only a value.
fn has_free_numbers(argument: Argument) -> bool {
    let is_number = |ty: &Type| ty.is_integer() && ty.size > Some(1) || ty.kind == Kind::Float;
    match argument.ty.pointee() {
        Some(element) => is_number(element) && claim!(argument, Constraint::Output).is_none(),
        None => {
            let is_choice = claim!(argument, Constraint::OneOf(_) | Constraint::Flags(_)).is_some();
            let is_quantity = claim!(
                argument,
                Constraint::Range(..) | Constraint::Checked | Constraint::Unchecked
            );
            is_quantity.is_some() && !argument.is_length() && !is_choice
        }
    }
}
