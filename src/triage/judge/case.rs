//! One crash under examination: its calls, held against what is claimed of each function.

use std::collections::BTreeSet;

use super::draft::Draft;
use crate::api::{Api, Record, Type};
use crate::claims::{self, Claim, Constraint, Count, Subject};
use crate::project::Model;
use crate::triage::Frame;
use crate::triage::crash::Crash;
use crate::triage::lab::Run;
use crate::triage::program::{Call, Program, Statement, Value};
use crate::triage::trace::{Trace, parameter_type};
use crate::vocabulary::cxx::own_name;

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub model: &'a Model,
    pub api: &'a Api,
    pub crash: &'a Crash,
    pub trace: &'a Trace,
    pub program: &'a Program,
    /// The call that crashed, or the last one before a leak was seen.
    pub call: Call<'a>,
}

#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub call: Call<'a>,
    pub position: usize,
    pub ty: &'a Type,
    pub value: Value,
    claims: &'a [Claim],
}

/// The strongest claim that matches a pattern, of an [`Argument`] or of a subject among claims.
macro_rules! claim {
    ($argument:expr, Constraint::$($pattern:tt)+) => {
        $argument.read(|it| matches!(it, Constraint::$($pattern)+).then_some(())).map(|(_, claim)| claim)
    };
    ($claims:expr, $subject:expr, $pattern:pat) => {
        $crate::claims::strongest($claims, $subject, |it| matches!(it, $pattern).then_some(()))
            .map(|(_, claim)| claim)
    };
}
pub(super) use claim;

pub fn claims_that(claims: &[Claim], subject: Subject, constraint: &Constraint) -> bool {
    claims.iter().any(|it| it.subject == subject && it.constraint == *constraint)
}

impl<'a> Argument<'a> {
    pub fn subject(&self) -> Subject {
        Subject::Parameter(self.position)
    }

    pub fn claims(&self) -> impl Iterator<Item = &'a Claim> + use<'a> {
        let subject = self.subject();
        self.claims.iter().filter(move |claim| claim.subject == subject)
    }

    pub fn read<T>(&self, read: impl Fn(&'a Constraint) -> Option<T>) -> Option<(T, &'a Claim)> {
        claims::strongest(self.claims, self.subject(), read)
    }

    /// Unsigned values beyond `i64` count as its largest.
    pub fn integer(&self) -> Option<i64> {
        match self.value {
            Value::Number(word) if self.ty.is_signed() => Some(word as i64),
            Value::Number(word) if self.ty.is_integer() => {
                Some(word.try_into().unwrap_or(i64::MAX))
            }
            _ => None,
        }
    }

    /// The repair that passes `value` in its place.
    pub fn replacing(self, value: Value) -> impl Fn(&mut Draft) + use<'a> {
        move |draft| draft.set_argument(self.call.index, self.position, value)
    }

    /// The kind of object that it is to be, or to be made into.
    pub fn kind(&self) -> Option<&'a str> {
        let kind = self.read(|it| match it {
            Constraint::Object(kind) | Constraint::Initialised(kind) => Some(kind.as_str()),
            _ => None,
        });
        Some(kind?.0)
    }

    /// The position of the argument that gives its size.
    pub fn length(&self) -> Option<(usize, &'a Claim)> {
        claims::length(self.claims, self.subject())
    }

    /// What bounds it, if it is an index into the call's object.
    pub fn count(&self) -> Option<(&'a Count, &'a Claim)> {
        self.read(|it| if let Constraint::Counted(count) = it { Some(count) } else { None })
    }

    pub fn points_to_wide_integers(&self) -> bool {
        self.ty.pointee().is_some_and(|it| it.is_integer() && it.size > Some(1))
    }

    pub fn is_length(&self) -> bool {
        self.claims.iter().any(|it| it.constraint == Constraint::MeasuredBy(self.subject()))
    }
}

impl<'a> Case<'a> {
    pub fn new(model: &'a Model, crash: &'a Crash, trace: &'a Trace) -> Option<Self> {
        let (api, program) = (&model.api, &trace.program);
        Some(Self { model, api, crash, trace, program, call: program.calls().next_back()? })
    }

    pub fn of(model: &'a Model, run: &'a Run) -> Option<Self> {
        Self::new(model, run.crash.as_ref()?, &run.trace)
    }

    pub fn claims(&self, call: Call) -> &'a [Claim] {
        self.model.claims(call.function)
    }

    /// Whether any claim says this of the function as a whole.
    pub fn says(&self, call: Call, constraint: Constraint) -> bool {
        claims_that(self.claims(call), Subject::Function, &constraint)
    }

    pub fn arguments_of(&self, call: Call<'a>) -> impl Iterator<Item = Argument<'a>> + use<'a> {
        let (api, claims) = (self.api, self.claims(call));
        call.arguments.iter().enumerate().filter_map(move |(position, &value)| {
            let ty = parameter_type(api, call.function, position)?;
            Some(Argument { call, position, ty, value, claims })
        })
    }

    /// Those of all calls, the latest call first.
    pub fn arguments(&self) -> impl Iterator<Item = Argument<'a>> + use<'a> {
        let case = *self;
        self.program.calls().rev().flat_map(move |call| case.arguments_of(call))
    }

    /// The latest argument that points into what `statement` gave.
    pub fn passed_as(&self, statement: usize) -> Option<Argument<'a>> {
        self.arguments().find(|it| it.value.statement() == Some(statement))
    }

    /// The harness's block that the report names.
    pub fn reported_block(&self) -> Option<usize> {
        self.trace.block_at(self.crash.region.as_ref()?.start)
    }

    /// Whether nothing but constructors and set-ups comes before the crashing call.
    pub fn is_first_use(&self) -> bool {
        let makers = self.makers();
        self.program.calls().all(|it| {
            it.index == self.call.index
                || makers.contains(&it.index)
                || self.says(it, Constraint::SetsUp)
        })
    }

    /// The statement that gave the object in this argument, which may be passed by its address.
    pub fn object(&self, argument: &Argument) -> Option<usize> {
        argument.kind()?;
        let given = argument.value.statement()?;
        let is_slot = argument.ty.points_to_pointer();
        let mut earlier = self.program.statements[..argument.call.index].iter().rev();
        let stored = earlier.find_map(|it| match it {
            Statement::Store { at, pointer } if is_slot && *at == argument.value => {
                pointer.statement()
            }
            _ => None,
        });
        Some(stored.unwrap_or(given))
    }

    /// The objects that a call is given.
    pub fn objects(&self, call: Call<'a>) -> Vec<usize> {
        self.arguments_of(call).filter_map(|it| self.object(&it)).collect()
    }

    /// The calls that work on `object`, which is to say that it is their first.
    pub fn calls_on(&self, object: usize) -> impl DoubleEndedIterator<Item = Call<'a>> + use<'a> {
        let case = *self;
        self.program.calls().filter(move |call| case.objects(*call).first() == Some(&object))
    }

    /// The call that gave or set up `object`, and where it came out.
    pub fn maker(&self, object: usize) -> Option<(Call<'a>, Subject)> {
        let through = |block| {
            let (call, position) = self.program.receivers(block).next()?;
            Some((call, Subject::Parameter(position)))
        };
        match &self.program.statements[object] {
            Statement::Call { .. } => Some((self.program.call(object)?, Subject::Result)),
            Statement::Load { at } => through(at.statement()?),
            Statement::Block { .. } => through(object).filter(|(call, subject)| {
                claim!(self.claims(*call), *subject, Constraint::Initialised(_)).is_some()
            }),
            _ => None,
        }
    }

    /// The calls that made an object that the program uses.
    pub fn makers(&self) -> BTreeSet<usize> {
        let used = self.program.calls().flat_map(|call| self.objects(call));
        used.filter_map(|object| Some(self.maker(object)?.0.index)).collect()
    }

    /// The object that the call ends the life of.
    pub fn destroyed_by(&self, call: Call<'a>) -> Option<usize> {
        let is_freed = |it: &Argument| claim!(it, Constraint::Destroyed).is_some();
        let freed = self.arguments_of(call).find(is_freed).and_then(|it| self.object(&it));
        // Plain memory has a destructor, but is no object.
        freed.or_else(|| {
            let memory = call.arguments.first()?.statement()?;
            let (maker, subject) = self.maker(memory)?;
            let owned = Constraint::Owned(Some(call.function.to_owned()));
            let is_its = claims_that(self.claims(maker), subject, &owned);
            (maker.index != call.index && is_its || call.function == "free").then_some(memory)
        })
    }

    /// The struct that the argument is, or points to.
    pub fn record(&self, argument: &Argument) -> Option<&'a Record> {
        self.api.records.get(argument.ty.pointee().unwrap_or(argument.ty).record()?)
    }

    /// The harness's block that the argument points to.
    pub fn block(&self, argument: &Argument) -> Option<usize> {
        argument.value.statement().filter(|it| self.program.block_size(*it).is_some())
    }

    /// Whether the crash is in the public function or just below it, where preconditions are checked.
    pub fn is_shallow(&self) -> bool {
        self.crash.stack.frames.len() <= 2
    }

    /// Whether the frame is that of the function that was called.
    pub fn is_at_door(&self, frame: &Frame) -> bool {
        own_name(&frame.function) == own_name(self.call.function)
    }

    pub fn name(&self, argument: &Argument) -> Option<&'a str> {
        let parameters = &self.api.function(argument.call.function)?.signature.parameters;
        Some(parameters.get(argument.position)?.name.as_str()).filter(|it| !it.is_empty())
    }

    pub fn describe(&self, argument: &Argument) -> String {
        match self.name(argument) {
            Some(name) => format!("`{name}` of `{}`", argument.call.function),
            None => format!("argument {} of `{}`", argument.position + 1, argument.call.function),
        }
    }
}
