//! Decides whose fault a crash is, by replaying its calls with one thing changed at a time.
//!
//! That a crash goes away proves little, since any bug goes away if the input is restricted enough.
//! So each check asks for more: that the faulty address follows the argument, or that the data
//! makes no difference.

mod case;
mod convention;
mod data;
mod lifetime;
mod null;
mod order;
mod range;
mod size;
mod state;

use anyhow::Result;

use super::Grade;
use super::crash::{Class, Crash};
use super::lab::Lab;
use super::program::Statement;
use super::trace::Trace;
use crate::project::{Lesson, Rule};
use case::Case;
pub use lifetime::is_destructor_name;

/// Why a crash is not simply a bug in the library.
#[derive(Clone, Debug)]
pub struct Ruling {
    pub grade: Grade,
    pub reason: String,
    pub lessons: Vec<Lesson>,
}

type Check = fn(&Case) -> Result<Option<Ruling>>;

impl Ruling {
    pub fn new(grade: Grade, reason: impl Into<String>) -> Self {
        Self { grade, reason: reason.into(), lessons: Vec::new() }
    }

    fn teaching(mut self, function: &str, rule: Rule) -> Self {
        let evidence = self.reason.clone();
        self.lessons.push(Lesson { function: function.to_owned(), rule, evidence });
        self
    }
}

/// `None` if nothing speaks against its being the library's bug.
pub fn judge(lab: &Lab, crash: &Crash, trace: &Trace) -> Result<Option<Ruling>> {
    if let Some(ruling) = invention(lab, trace) {
        return Ok(Some(ruling));
    }
    let class = crash.class();
    if class == Class::Leak {
        return Ok(Some(lifetime::leak(crash, trace)));
    }
    let Some(call) = trace.crashing_call() else {
        return Ok(Some(outside_any_call(crash)));
    };
    let case = Case::new(lab, crash, trace, call);
    if class.is_resource() || crash.follows_refused_allocation {
        return range::resource(&case).map(Some);
    }
    if crash.kind == "abort" && trace.program.fails_an_allocation() {
        let reason = "The library aborts when an allocation fails.";
        return Ok(Some(Ruling::new(Grade::Resource, reason)));
    }
    let checks: &[Check] = match class {
        Class::Lifetime => &[convention::embedded, lifetime::dangling],
        Class::Abort => &[null::asserted, state::assertion],
        Class::Arithmetic => &[range::arithmetic],
        _ => &[
            lifetime::wrong_free,
            null::dereferenced,
            size::short_file,
            convention::embedded,
            size::too_small,
            convention::zero_as_default,
            convention::wider_unit,
            order::set_up_again,
            range::unchecked_index,
        ],
    };
    let last: &[Check] = &[
        state::user_data,
        order::skipped_call,
        order::unset_callback,
        order::never_prepared,
        order::unopened,
        order::never_reset,
        state::filled_fields,
        state::vouching_flag,
        size::shared_room,
        order::at_once,
        null::blank_member,
        order::after_error,
        order::inner_step,
        state::documented,
        data::samples_crash_too,
        outside_the_library,
    ];
    // Any other check would draw a wrong lesson from a struct that was never set up.
    for check in [state::uninitialized as Check].iter().chain(checks).chain(last) {
        if let Some(ruling) = check(&case)? {
            return Ok(Some(ruling));
        }
    }
    Ok(None)
}

/// Invented memory and internal entries can put the library in states that no caller could.
fn invention(lab: &Lab, trace: &Trace) -> Option<Ruling> {
    const INVENTIONS_SHOWN: usize = 8;
    let mut reasons = Vec::new();
    if let Some(call) = trace.program.calls().find(|call| lab.triage.is_internal(call.function)) {
        reasons.push(format!("It enters at `{}`, which is not public.", call.function));
    }
    let mut origins: Vec<String> = Vec::new();
    for statement in &trace.program.statements {
        if let Statement::Invented { origin } = statement {
            origins.push(format!("`{origin}`"));
        }
    }
    if !origins.is_empty() {
        reasons.push(format!("It needs invented memory for {}.", origins.join(", ")));
        let inventions: Vec<&str> = trace.inventions.lines().map(str::trim).collect();
        let last = &inventions[inventions.len().saturating_sub(INVENTIONS_SHOWN)..];
        if !last.is_empty() {
            reasons.push(format!("The last values invented were: {}.", last.join("; ")));
        }
    }
    (!reasons.is_empty()).then(|| Ruling::new(Grade::Unconfirmed, reasons.join(" ")))
}

fn outside_any_call(crash: &Crash) -> Ruling {
    if crash.class().is_resource() {
        Ruling::new(Grade::Resource, "It happened between calls of the library.")
    } else if crash.site().is_some() {
        let reason = "The library crashed outside any traced call, in a thread or an exit handler.";
        Ruling::new(Grade::Unconfirmed, reason)
    } else {
        Ruling::new(Grade::Misuse, "The harness itself crashed, between calls of the library.")
    }
}

fn outside_the_library(case: &Case) -> Result<Option<Ruling>> {
    let reason = match &case.crash.stack.callback {
        // Being asked for more than the buffer holds is the library's doing, as is a dangling pointer.
        Some(name) if name == "intelligen_read" && case.crash.kind != "segv" => return Ok(None),
        Some(_) if case.crash.class() == Class::Lifetime => return Ok(None),
        Some(name) => format!(
            "It happened in our callback `{name}`, which may have misread what the library passed it."
        ),
        None if case.crash.site().is_none() => {
            "No frame of the library is on the stack.".to_owned()
        }
        None => return Ok(None),
    };
    Ok(Some(Ruling::new(Grade::Unconfirmed, reason)))
}
