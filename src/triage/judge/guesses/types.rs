//! Guessed types: an object from the wrong one of its kind's constructors, or one that an earlier call has changed.

use super::{CANDIDATES, Guess, MARKER, Proof, Teaching};
use crate::claims::{Claim, Constraint, Subject};
use crate::project::Rule;
use crate::triage::crash::Class;
use crate::triage::judge::case::{Argument, Case, claim};
use crate::triage::judge::draft::Draft;
use crate::triage::judge::plain::Constructor;
use crate::triage::program::{Call, Value};
use crate::vocabulary::{Name, common_prefix};

/// An object on its way from the call that made it to a call that uses it.
struct Passing<'a> {
    case: Case<'a>,
    argument: Argument<'a>,
    object: usize,
    kind: &'a str,
    maker: Call<'a>,
}

pub fn wrong<'a>(case: &Case<'a>) -> Vec<Guess<'a>> {
    let mut guesses = Vec::new();
    for passing in case.arguments().filter_map(|it| Passing::of(case, it)) {
        let claims = case.claims(passing.argument.call).iter().filter(|_| passing.is_first());
        guesses.extend(claims.filter_map(|it| passing.ruled_out(it)));
        if case.api.class(passing.argument.ty).is_some() {
            // The compiler has checked its type.
        } else if passing.is_constructor(passing.maker.function)
            && passing.maker.index == passing.object
        {
            let is_tagged = passing.tag(passing.maker.function).is_some();
            match case.crash.class() {
                Class::Access | Class::Abort => {
                    guesses.extend(passing.namesake());
                    guesses.extend(passing.untyped());
                    guesses.extend(passing.misread().filter(|_| is_tagged));
                    guesses.extend(passing.contrasted());
                }
                // Its type is the constructor's choice, whatever the data.
                Class::Leak if is_tagged => {
                    guesses.extend(passing.namesake().map(|it| it.yielding_to_data(false)))
                }
                _ => {}
            }
        } else if passing.is_of_another_kind() && case.crash.class() == Class::Access {
            guesses.extend(passing.untyped());
        }
    }
    guesses
}

pub fn never_after(function: &str) -> Teaching<'static> {
    Teaching::Rule(Rule::NeverAfter { functions: vec![function.into()] })
}

impl<'a> Passing<'a> {
    fn of(case: &Case<'a>, argument: Argument<'a>) -> Option<Self> {
        let (object, kind) = (case.object(&argument)?, argument.kind()?);
        let (maker, _) = case.maker(object).filter(|it| it.0.index != argument.call.index)?;
        Some(Self { case: *case, argument, object, kind, maker })
    }

    fn is_of_another_kind(&self) -> bool {
        let mut claims = self.case.claims(self.maker).iter();
        claims.any(|it| matches!(&it.constraint, Constraint::Gives(kind) if kind != self.kind))
    }

    fn ruled_out(&self, claim: &Claim) -> Option<Guess<'a>> {
        let Constraint::NeverAfter(names) = &claim.constraint else { return None };
        let call = self.argument.call;
        let is_among =
            |it: &Call| it.index < call.index && names.iter().any(|name| name == it.function);
        if is_among(&self.maker) {
            let guess = Guess::about(call, self.deed()).against(Some(claim));
            return Some(guess.teaching(never_after(self.maker.function)));
        }
        if claim.rule == "run-time-type" && self.is_untagged_at_the_crash() {
            let deed = format!("{}, with no check of its run-time type", self.deed());
            return Some(Guess::about(call, deed));
        }
        let mut calls = self.case.calls_on(self.object);
        let earlier = calls.find(|it| is_among(it) && !self.is_constructor(it.function))?;
        let deed = format!("called `{}` after `{}`", call.function, earlier.function);
        let guess = Guess::about(call, deed).against(Some(claim));
        Some(guess.teaching(never_after(earlier.function)).without(earlier, &self.case))
    }

    /// One handle type may serve several families of functions, each named after its constructor.
    /// What derives one object from another founds none.
    fn namesake(&self) -> Option<Guess<'a>> {
        let own = Name::new(self.argument.call.function);
        let taken = Name::new(&format!("{}_{}", self.maker.function, self.kind));
        let is_namesake = |(name, _): &Constructor| {
            Name::new(name).words().last().is_some_and(|it| own.has(&[it]) && !taken.has(&[it]))
                && !self.case.takes_kind(name, self.kind)
        };
        let namesake = self.others().into_iter().find(is_namesake)?;
        let guess = self.tried_with(self.hunch(), Proof::Cure, namesake).yielding_to_data(true);
        Some(if self.is_first() { guess.teaching(never_after(self.maker.function)) } else { guess })
    }

    /// A `void *` takes any object, so any other constructor may be the right one.
    fn untyped(&self) -> Vec<Guess<'a>> {
        let is_id = self.case.api.least_id(self.argument.ty).is_some();
        if !self.argument.ty.points_to_void() || is_id || !self.is_untagged_at_the_crash() {
            return Vec::new();
        }
        let mut others = self.others();
        others
            .sort_by_key(|it| std::cmp::Reverse(common_prefix(it.0, self.argument.call.function)));
        let guess = |other| {
            let guess = self.tried_with(self.hunch(), Proof::Cure, other);
            guess.yielding_to_data(true).teaching(never_after(self.maker.function))
        };
        others.into_iter().take(CANDIDATES).map(guess).collect()
    }

    /// A function that is meant for one run-time type fails on most others; a bug in one type's code does not.
    fn contrasted(&self) -> Option<Guess<'a>> {
        let mut seen = vec![self.tag(self.maker.function)?];
        let mut others = self.others();
        others.retain(|(name, _)| {
            let new = self.tag(name).filter(|it| !seen.contains(it));
            seen.extend(new);
            new.is_some()
        });
        let last_use = self.case.calls_on(self.object).next_back();
        let is_last = last_use.is_none_or(|it| it.index <= self.argument.call.index);
        let contrast =
            |guess, other: &Constructor<'a>| self.tried_with(guess, Proof::Contrast, *other);
        let guess = others.iter().take(CANDIDATES).fold(self.hunch(), contrast);
        // No type is a reason to go past a buffer of the caller's.
        (others.len() > 2 && is_last && self.case.reported_block().is_none()).then_some(guess)
    }

    /// A number that was put in a union, and is read from it as a pointer.
    fn misread(&self) -> Option<Guess<'a>> {
        let earlier =
            self.case.calls_on(self.object).filter(|it| it.index < self.argument.call.index);
        let numbers = earlier.chain([self.maker]).flat_map(|it| self.case.arguments_of(it));
        let numbers = Vec::from_iter(numbers.filter(|it| !it.ty.is_pointer() && !it.is_length()));
        let is_worth_a_try = !numbers.is_empty() && self.case.crash.kind == "segv";
        let mark = move |draft: &mut Draft| {
            for it in &numbers {
                draft.set_argument(it.call.index, it.position, Value::Number(MARKER));
            }
        };
        let change = "with an unmapped address for each number that it was given";
        let guess = self.hunch().tested(Proof::Marker, change, mark);
        is_worth_a_try.then(|| guess.teaching(never_after(self.maker.function)))
    }

    fn tried_with(&self, guess: Guess<'a>, proof: Proof, other: Constructor<'a>) -> Guess<'a> {
        let Self { case, object, .. } = *self;
        let change = format!("with one from `{}`", other.0);
        guess.tested(proof, change, move |draft| case.remake(draft, object, other))
    }

    fn hunch(&self) -> Guess<'a> {
        Guess::of(&self.argument, self.deed()).hunch(true)
    }

    fn deed(&self) -> String {
        let place = self.case.describe(&self.argument);
        format!("passed what `{}` had made as {place}", self.maker.function)
    }

    fn others(&self) -> Vec<Constructor<'a>> {
        let mut others = self.case.constructors(self.kind);
        others.retain(|(name, _)| *name != self.maker.function);
        others
    }

    fn tag(&self, constructor: &str) -> Option<&'a Constraint> {
        let claims = self.case.model.claims(constructor);
        claim!(claims, Subject::Result, Constraint::Tagged(_)).map(|it| &it.constraint)
    }

    fn is_constructor(&self, function: &str) -> bool {
        self.case.constructors(self.kind).iter().any(|(name, _)| *name == function)
    }

    fn is_first(&self) -> bool {
        self.case.objects(self.argument.call).first() == Some(&self.object)
    }

    fn is_untagged_at_the_crash(&self) -> bool {
        self.argument.call.index == self.case.call.index && self.tag(self.maker.function).is_none()
    }
}
