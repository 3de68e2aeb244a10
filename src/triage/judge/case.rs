//! One crash under examination, and the experiments that several checks share.

use std::cell::OnceCell;

use anyhow::Result;

use crate::api::{Api, Kind, Record, Type};
use crate::triage::crash::Crash;
use crate::triage::lab::{Lab, Run};
use crate::triage::program::{Call, Program, Statement, Value};
use crate::triage::trace::{Trace, parameter_type};

/// Each suspect costs a process, so only this many of a kind are tried, the latest first.
pub const SUSPECTS: usize = 12;

pub struct Case<'a> {
    pub lab: &'a Lab<'a>,
    pub api: &'a Api,
    pub crash: &'a Crash,
    pub trace: &'a Trace,
    pub program: &'a Program,
    /// The call that crashed.
    pub call: Call<'a>,
    pub(super) depends_on_data: OnceCell<bool>,
}

#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub call: Call<'a>,
    pub position: usize,
    pub ty: &'a Type,
    pub value: Value,
}

impl Argument<'_> {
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
}

impl<'a> Case<'a> {
    pub fn new(lab: &'a Lab<'a>, crash: &'a Crash, trace: &'a Trace, call: Call<'a>) -> Self {
        let (api, program) = (&lab.triage.model.api, &trace.program);
        Self { lab, api, crash, trace, program, call, depends_on_data: OnceCell::new() }
    }

    pub fn arguments_of(&self, call: Call<'a>) -> impl Iterator<Item = Argument<'a>> + use<'a> {
        let api = self.api;
        call.arguments.iter().enumerate().filter_map(move |(position, &value)| {
            Some(Argument {
                call,
                position,
                ty: parameter_type(api, call.function, position)?,
                value,
            })
        })
    }

    /// Those of all calls, the latest call first.
    pub fn arguments(&self) -> impl Iterator<Item = Argument<'a>> {
        self.program.calls().rev().flat_map(|call| self.arguments_of(call))
    }

    /// The integers that the harness chose freely, which leaves out lengths.
    pub fn free_integers(&self) -> impl Iterator<Item = (Argument<'a>, i64)> {
        let is_length = |argument: &Argument<'a>, value: i64| {
            !matches!(argument.ty.kind, Kind::Enum(_))
                && self.arguments_of(argument.call).any(|other| self.counts(value, &other))
        };
        let integers =
            self.arguments().filter_map(|argument| Some((argument, argument.integer()?)));
        integers.filter(move |(argument, value)| !is_length(argument, *value)).take(SUSPECTS)
    }

    /// Whether `value` is the length, in bytes or elements, of the buffer that `argument` points to.
    pub fn counts(&self, value: i64, argument: &Argument) -> bool {
        let Some(block) = argument.value.statement() else { return false };
        let Statement::Block { size, is_guessed: false, .. } = self.program.statements[block]
        else {
            return false;
        };
        let pointee = argument.ty.pointee();
        let element = pointee.and_then(|it| it.size).unwrap_or(1).max(1);
        let is_one_struct = pointee.is_some_and(|it| it.record().is_some()) && size == element;
        let Ok(value) = u64::try_from(value) else { return false };
        let is_exact = value == size || value.checked_mul(element) == Some(size);
        // A terminator may follow what the length counts.
        (is_exact && !(is_one_struct && value != 1)) || (element == 1 && value + 1 == size)
    }

    /// The harness's block that the report names.
    pub fn reported_block(&self) -> Option<usize> {
        self.trace.block_at(self.crash.region.as_ref()?.start)
    }

    /// The struct that `block` is passed as, with its first use.
    pub fn record_in(&self, block: usize) -> Option<(&'a Record, Call<'a>)> {
        self.program.block_size(block)?;
        self.program.receivers(block).find_map(|(call, position)| {
            let ty = parameter_type(self.api, call.function, position)?;
            Some((self.api.records.get(ty.pointee().unwrap_or(ty).record()?)?, call))
        })
    }

    pub fn describe(&self, call: Call, position: usize) -> String {
        let function = self.api.function(call.function);
        match function.and_then(|it| it.signature.parameters.get(position)) {
            Some(parameter) if !parameter.name.is_empty() => {
                format!("`{}` of `{}`", parameter.name, call.function)
            }
            _ => format!("argument {} of `{}`", position + 1, call.function),
        }
    }

    pub fn with(&self, argument: &Argument, word: u64) -> Program {
        self.program.with_argument(argument.call.index, argument.position, Value::Number(word))
    }

    /// The crash of `program`, if it is on the line of ours.
    pub fn recurrence(&self, program: &Program) -> Result<Option<Crash>> {
        Ok(self.lab.replay(program)?.crash.filter(|it| self.is_ours(it)))
    }

    pub fn is_ours(&self, crash: &Crash) -> bool {
        !crash.class().is_resource() && crash.is_at_site_of(self.crash)
    }

    /// Whether `program` gets through its last call.
    pub fn passes(&self, program: &Program) -> Result<bool> {
        let Run { crash, trace } = self.lab.replay(program)?;
        Ok(crash.is_none() && trace.program.calls().count() == program.calls().count())
    }
}
