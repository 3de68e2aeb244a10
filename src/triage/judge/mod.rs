//! Decides whose fault a crash is, by asking what the harness guessed and repairing each guess in turn.
//!
//! A crash that survives every repair is the library's, unless it needs something that is taken on trust.
//! Otherwise the guess whose repair cures it is the reason: misuse if something stronger than a guess
//! forbids it, and unconfirmed if nothing says.

mod aftermath;
mod allocations;
mod case;
mod data;
mod draft;
mod focus;
mod guesses;
mod lessons;
mod plain;
mod promises;
mod properties;
mod siblings;
mod trial;
pub mod wraps;

use anyhow::Result;

use super::crash::{Class, Crash, UNINITIALISED};
use super::finding::{Grade, Reach};
use super::lab::{Lab, Run};
use super::program::{Program, Statement};
use super::trace::Trace;
use crate::claims::{Constraint, Source};
use crate::project::Rule;
use case::Case;
pub use draft::Draft;
use guesses::Guess;
pub use properties::{NO_PROPERTY, has_checked, on_ordinary_data};
use trial::{Outcome, Showing, Trial};

/// The rule of a crash for which no guess is to blame.
pub const SURVIVED: &str = "survives-repair";
/// The rule of a crash in a harness that we did not write, or of the user's own assertion.
pub const OWN: &str = "own-harness";
/// Each guess costs a process or more, so a program with more than this is not cleared.
const MOST_GUESSES: usize = 150;

pub struct Ruling {
    /// `Confirmed` is subject to the reproducer.
    pub grade: Grade,
    pub rule: &'static str,
    pub reason: String,
    /// The same for all crashes that one correction of the harness would cure.
    pub blame: Option<String>,
    /// The earlier call that has left the object broken.
    pub spoiler: Option<String>,
    /// The function, and what to teach about it.
    pub lesson: Option<(String, Rule)>,
    pub reach: Option<Reach>,
    /// The calls that matter, repaired as far as the crash survives that.
    pub program: Program,
    pub crash: Crash,
}

impl Ruling {
    pub fn new(
        grade: Grade,
        rule: &'static str,
        reason: impl Into<String>,
        crash: &Crash,
        trace: &Trace,
    ) -> Self {
        let (program, crash) = (trace.program.tidied(), crash.clone());
        Self {
            grade,
            rule,
            reason: reason.into(),
            blame: None,
            spoiler: None,
            lesson: None,
            reach: None,
            program,
            crash,
        }
    }
}

pub fn judge(lab: &Lab, crash: &Crash, trace: &Trace) -> Result<Ruling> {
    let case = Case::new(lab.triage.model, crash, trace).filter(|_| trace.was_refused);
    let trial = case.filter(|_| !trace.program.invents_memory()).map(|it| Trial::new(lab, it));
    let mut ruling = match trial {
        None => by_kind(lab, crash, trace)?,
        Some(trial) => match allocations::without_failure(&trial)? {
            Some(Run { crash: Some(crash), trace }) => by_kind(lab, &crash, &trace)?,
            _ => {
                let unhandled = allocations::unhandled(&trial)?;
                let ruling = unhandled.map_or_else(|| by_kind(lab, crash, trace), Ok)?;
                // What it would teach holds only without memory.
                Ruling { reach: Some(Reach::Allocation), lesson: None, ..ruling }
            }
        },
    };
    let foreign = lab.triage.model.library.uninstrumented();
    if let Some(foreign) = foreign.filter(|_| crash.kind == UNINITIALISED) {
        let reason =
            format!("The library links {foreign}, whose writes MemorySanitizer does not see.");
        ruling = Ruling::new(Grade::Unconfirmed, "not-instrumented", reason, crash, trace);
        ruling.blame = Some(ruling.rule.into());
    }
    Ok(ruling)
}

fn by_kind(lab: &Lab, crash: &Crash, trace: &Trace) -> Result<Ruling> {
    let ruling = |grade, rule, reason: &str| Ok(Ruling::new(grade, rule, reason, crash, trace));
    let class = crash.class();
    if let Some(reason) = invention(lab, trace) {
        return ruling(Grade::Unconfirmed, "invented", &reason);
    } else if lab.is_own || crash.is_users_assertion {
        let (grade, reason) = own_verdict(lab, crash)?;
        return ruling(grade, OWN, reason);
    } else if class != Class::Leak && trace.crashing_call().is_none()
        || trace.program.calls().next().is_none()
    {
        return match crash.site() {
            _ if matches!(class, Class::Exhaustion | Class::Exit) => ruling(
                Grade::Resource,
                "between-calls",
                "It happened between calls of the library.",
            ),
            Some(_) => ruling(
                Grade::Unconfirmed,
                "between-calls",
                "The library crashed outside any traced call, in a thread or an exit handler.",
            ),
            None => ruling(
                Grade::Misuse,
                "between-calls",
                "The harness itself crashed, between calls of the library.",
            ),
        };
    } else if let Some(name) = leaking_dependency(lab, crash, trace) {
        return ruling(
            Grade::Unconfirmed,
            "not-instrumented",
            &format!(
                "No frame shows who allocated it. It may be `-l{name}`, for the caller to free."
            ),
        );
    } else if class == Class::Exit {
        return ruling(Grade::Resource, "exit", "The library ends the process.");
    }
    let is_endless = crash.kind == "timeout" && lab.is_endless(&trace.program)?;
    let is_large_work =
        crash.follows_refused_allocation || class == Class::Exhaustion && !is_endless;
    let mut run = Run { crash: Some(crash.clone()), trace: trace.clone() };
    if !is_large_work {
        run = focus::focused(lab, run)?;
    }
    let Some(case) = Case::of(lab.triage.model, &run) else {
        return ruling(Grade::Unconfirmed, "between-calls", "It has no call to examine.");
    };
    let is_check = !is_large_work && crate::claims::property(case.claims(case.call)).is_some();
    if let Some(ruling) = is_check.then(|| properties::judge(lab, &case)).transpose()?.flatten() {
        return Ok(ruling);
    }
    let trial = Trial::new(lab, case);
    if is_large_work { large_work(&trial) } else { by_repair(&trial, is_endless) }
}

/// A system library, if the leak's stack is lost as it is in code without frame pointers.
fn leaking_dependency<'a>(lab: &Lab<'a>, crash: &Crash, trace: &Trace) -> Option<&'a str> {
    let is_harnesss = crash.address.and_then(|it| trace.block_at(it)).is_some();
    let is_lost =
        crash.class() == Class::Leak && crash.stack.frames.is_empty() && crash.stack.call.is_none();
    lab.triage.model.library.system_libraries().next().filter(|_| is_lost && !is_harnesss)
}

/// The maintainers' own calls hold no guess of ours.
fn own_verdict(lab: &Lab, crash: &Crash) -> Result<(Grade, &'static str)> {
    let units = &lab.triage.model.library.units;
    let is_in_library = crash
        .stack
        .frames
        .iter()
        .any(|frame| units.iter().any(|it| it.source.ends_with(&frame.file)));
    let is_alike = |other: Crash| lab.triage.is_same_crash(&other, crash);
    Ok(match crash.class() {
        _ if crash.is_users_assertion => (Grade::Confirmed, "An assertion of yours fails."),
        class
            if matches!(class, Class::Exhaustion | Class::Exit)
                || crash.follows_refused_allocation =>
        {
            (Grade::Resource, "A harness of your own exits, or takes too much time or memory.")
        }
        _ if !is_in_library && lab.run_input(&[])?.crash.is_some_and(is_alike) => (
            Grade::Unconfirmed,
            "A harness of your own fails outside the library, on the empty input too. It may need what the fence denies, such as a file in /tmp.",
        ),
        _ => (Grade::Confirmed, "A harness of your own shows it."),
    })
}

fn by_repair(trial: &Trial, is_endless: bool) -> Result<Ruling> {
    let case = &trial.case;
    let wrap = wraps::evidence(trial.lab, case)?;
    let mut guesses = guesses::all(case);
    guesses.retain(|it| !(wrap.is_some() && it.weight.may_have_wrapped));
    if guesses.len() > MOST_GUESSES {
        let reason =
            format!("Its calls rest on {} guesses, which are too many to try.", guesses.len());
        return Ok(Ruling::new(
            Grade::Unconfirmed,
            "too-many-guesses",
            reason,
            case.crash,
            case.trace,
        ));
    }
    let original = Draft::of(case.program);
    let (mut cleared, mut culprit) = (Vec::new(), None::<(&Guess, String)>);
    for guess in &guesses {
        // After a first culprit, only one that is forbidden would change the grade.
        if culprit.as_ref().is_some_and(|(known, _)| {
            forbidding(case, known).is_some() || guess.forbidden.is_none()
        }) {
            continue;
        }
        match trial.test(guess, &original)? {
            Showing::Cleared { repair } if !guess.weight.is_hunch => cleared.push((guess, repair)),
            Showing::Blamed { seen } => culprit = Some((guess, seen)),
            _ => {}
        }
    }
    if let Some((guess, seen)) = culprit {
        return blame(trial, guess, &seen, &original);
    }
    // Two guesses may each be enough for the crash, so it must also survive all repairs together.
    let (mut repaired, mut changes) = (original, Vec::<String>::new());
    for (guess, repair) in cleared {
        let showing = if changes.is_empty() {
            Showing::Cleared { repair }
        } else {
            trial.test(guess, &repaired)?
        };
        match showing {
            Showing::Cleared { repair } => {
                (guess.repairs[repair].apply)(&mut repaired);
                changes.push(format!("{} ({})", guess.deed, guess.repairs[repair].change));
            }
            Showing::Blamed { seen } => {
                let seen = format!("{seen}, once it no longer {}", changes.join(", nor "));
                return blame(trial, guess, &seen, &repaired);
            }
            Showing::Nothing => {}
        }
    }
    let mut reason = match changes.is_empty() {
        true => "No guess of the harness's explains it.".to_owned(),
        false => {
            format!("It stays when these guesses are repaired: the harness {}.", changes.join("; "))
        }
    };
    if is_endless {
        reason += " Its registers, stack, globals and heap came back to the same state, so it never ends.";
    }
    let outcome = (!changes.is_empty()).then(|| trial.replay(&repaired)).transpose()?;
    let repaired = match &outcome {
        Some(Outcome::Survives(run)) => Case::of(case.model, run),
        _ => None,
    };
    let case = repaired.as_ref().unwrap_or(case);
    let trial = Trial::new(trial.lab, *case);
    if let Some(ruling) =
        repaired.map(|_| broken_by_repair(&trial, &guesses)).transpose()?.flatten()
    {
        return Ok(ruling);
    }
    let mut ruling = Ruling::new(Grade::Confirmed, SURVIVED, reason, case.crash, case.trace);
    ruling.reach = Some(reach(&trial)?);
    if let Some(evidence) = wrap {
        ruling.reason += &format!(" {evidence}");
    } else {
        promises::doubt(&trial, &mut ruling)?;
        siblings::doubt(&trial, &mut ruling)?;
        aftermath::group(&trial, &mut ruling)?;
    }
    Ok(ruling)
}

/// Leaving out a call that has failed may leave out one that the manual asks for.
fn broken_by_repair(trial: &Trial, tried: &[Guess]) -> Result<Option<Ruling>> {
    let repaired = Draft::of(trial.case.program);
    let is_new = |it: &Guess| tried.iter().all(|old| (old.rule, &old.key) != (it.rule, &it.key));
    for guess in guesses::all(&trial.case).iter().filter(|it| it.forbidden.is_some() && is_new(it))
    {
        if let Showing::Blamed { seen } = trial.test(guess, &repaired)? {
            return blame(trial, guess, &seen, &repaired).map(Some);
        }
    }
    Ok(None)
}

/// An assertion at a function's door is the library's own word.
fn forbidding(case: &Case, guess: &Guess) -> Option<(Source, String)> {
    let is_refused = case.crash.kind == "assertion-failure" && case.is_shallow();
    let refusal = is_refused.then(|| (Source::Code, "the function asserts against it".to_owned()));
    guess.forbidden.clone().or(refusal)
}

fn blame(trial: &Trial, guess: &Guess, seen: &str, repaired: &Draft) -> Result<Ruling> {
    let case = &trial.case;
    let lesson = lessons::teach(trial, guess, repaired)?;
    let shown = [seen, lesson.as_ref().map_or("", |(_, shown)| shown)];
    let shown: String =
        shown.iter().filter(|it| !it.is_empty()).flat_map(|it| ["; ", it]).collect();
    let (grade, standing) = match forbidding(case, guess) {
        Some((source, evidence)) => {
            (Grade::Misuse, format!("That goes against {}: {evidence}.", source.name()))
        }
        None => (Grade::Unconfirmed, "Nothing says whether the library allows that.".to_owned()),
    };
    let reason = format!("The harness {}{shown}. {standing}", guess.deed);
    Ok(Ruling {
        blame: Some(format!("{} {}", guess.rule, guess.key)),
        lesson: lesson.map(|(rule, _)| (guess.function.to_owned(), rule)),
        ..Ruling::new(grade, guess.rule, reason, case.crash, case.trace)
    })
}

/// Time or memory, with a bound on the number that bought it, if one did.
fn large_work(trial: &Trial) -> Result<Ruling> {
    let case = &trial.case;
    let what = match case.crash.kind.as_str() {
        "timeout" => "does not return in time, and was not seen to repeat itself",
        "file-too-large" => "writes too large a file",
        "out-of-memory" => "needs more memory than the limit",
        _ => "asks for more memory than the limit, and does not survive the refusal",
    };
    let mut ruling = Ruling::new(
        Grade::Resource,
        "large-work",
        format!("`{}` {what}.", case.call.function),
        case.crash,
        case.trace,
    );
    let is_large = |it: &case::Argument| {
        !it.is_length() && it.integer().is_some_and(|it| !(-1..=lessons::MODEST).contains(&it))
    };
    // Every wrong try costs a whole timeout.
    for number in case.arguments().filter(is_large).take(3) {
        let (mut draft, max) = (Draft::of(case.program), lessons::MODEST);
        draft.set_argument(
            number.call.index,
            number.position,
            super::program::Value::Number(max as u64),
        );
        if matches!(trial.replay(&draft)?, Outcome::Passes) {
            ruling.reason += &format!(" With {max} as {}, it returns.", case.describe(&number));
            ruling.lesson = Some((
                number.call.function.into(),
                Rule::Range { parameter: number.position, min: 0, max },
            ));
            break;
        }
    }
    Ok(ruling)
}

/// Data alone reaches a crash if one function takes it, and the rest only make, prepare, use and destroy the result.
fn reach(trial: &Trial) -> Result<Reach> {
    let case = &trial.case;
    let (makers, is_leak) = (case.makers(), case.crash.class() == Class::Leak);
    let reader = case.program.calls().rfind(|it| case.takes_data(it.index));
    let is_asked_for = |function: &str| {
        let names = |all: &[String]| all.iter().any(|it| it == function);
        let mut claims = case.claims(case.call).iter();
        claims.any(|it| matches!(&it.constraint, Constraint::After(all) if names(all)))
    };
    let is_plain = |call: super::program::Call| {
        reader.is_some_and(|reader| reader.function == call.function)
            || call.index == case.call.index && !is_leak
            || makers.contains(&call.index)
            || is_asked_for(call.function)
            || case.destroyed_by(call).is_some()
            || case.says(call, Constraint::SetsUp)
            || case.says(call, Constraint::ShutsDown)
    };
    let is_alone = reader.is_some() && case.program.calls().all(is_plain);
    // What crashes on plain data too does so for its other arguments, if it has any.
    let data = case.data();
    let is_data =
        |it: case::Argument| it.is_length() || case.block(&it).is_some_and(|it| data.contains(&it));
    let has_only_data = case.has_bytes() && case.arguments().all(is_data);
    let is_by_data = is_alone && (is_leak || has_only_data || trial.needs_data()?);
    Ok(if is_by_data { Reach::Data } else { Reach::Calls })
}

/// Invented memory and internal entries can put the library in states that no caller could.
fn invention(lab: &Lab, trace: &Trace) -> Option<String> {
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
    (!reasons.is_empty()).then(|| reasons.join(" "))
}
