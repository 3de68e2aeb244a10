//! A crash that needs an allocation to fail is a bug only in a library that tries to handle such failures.

use anyhow::Result;

use super::Ruling;
use super::draft::Draft;
use super::trial::{Outcome, Trial};
use crate::triage::crash::Class;
use crate::triage::finding::Grade;
use crate::triage::lab::Run;
use crate::triage::program::Program;

/// How many of the calls' other allocations are made to fail, each in a process.
const OTHERS: u64 = 12;

fn failing(program: &Program, nth: u64) -> Draft {
    Draft::of(program).failing(program, |_| nth)
}

/// The same crash with all the memory that the library asks for, if it needs no failure.
pub fn without_failure(trial: &Trial) -> Result<Option<Run>> {
    Ok(match trial.replay(&failing(trial.case.program, 0))? {
        Outcome::Survives(run) => Some(*run),
        _ => None,
    })
}

/// The ruling, unless the library tries. All such crashes are one finding.
pub fn unhandled(trial: &Trial) -> Result<Option<Ruling>> {
    let case = &trial.case;
    let ruling = |grade, reason: String| {
        let rule = "unhandled-allocation";
        let blame = Some(format!("{rule} {}", Grade::name(grade)));
        Ok(Some(Ruling { blame, ..Ruling::new(grade, rule, reason, case.crash, case.trace) }))
    };
    if matches!(case.crash.class(), Class::Abort | Class::Exit) {
        return ruling(
            Grade::Resource,
            "The library ends the process when an allocation fails.".into(),
        );
    }
    let (mut survived, mut crashed) = (0, 0);
    for nth in 1..=OTHERS {
        let run = trial.lab.replay(&failing(case.program, nth).finish().0)?;
        match run.crash.filter(|it| it.class() != Class::Leak) {
            _ if !run.trace.was_refused => break,
            None => survived += 1,
            Some(crash) if crash.is_at_site_of(case.crash) => {}
            Some(_) => crashed += 1,
        }
    }
    // Anything but a null is a mistake on the way out, which shows that there is one.
    let is_on_the_way_out = !case.crash.is_null() && case.crash.class() != Class::Leak;
    if survived > crashed || is_on_the_way_out && crashed == 0 {
        return Ok(None);
    }
    ruling(
        Grade::Unconfirmed,
        format!(
            "It needs an allocation to fail, and nothing shows that the library tries to handle that: \
             of other failures in these calls it survived {survived}, and crashed on {crashed}."
        ),
    )
}
