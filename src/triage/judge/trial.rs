//! Replays repaired programs, and says what became of the crash.

use std::cell::OnceCell;

use anyhow::Result;

use super::case::Case;
use super::draft::Draft;
use super::guesses::{Guess, MARKER, Proof, has_failed};
use crate::triage::crash::{Class, Crash, NEAR_NULL};
use crate::triage::lab::{Lab, Run};

/// Long enough for a parser to start on, and too short to overflow a name.
const PLAIN_LENGTH: usize = 8;

pub struct Trial<'a> {
    pub lab: &'a Lab<'a>,
    pub case: Case<'a>,
    is_cured_by_plain: [OnceCell<bool>; 2],
}

pub enum Outcome {
    Survives(Box<Run>),
    /// Every call returned.
    Passes,
    CrashesElsewhere(Box<Crash>),
    /// The crashing call was never made.
    StopsShort,
}

impl Outcome {
    pub fn crash(&self) -> Option<&Crash> {
        match self {
            Self::Survives(run) => run.crash.as_ref(),
            Self::CrashesElsewhere(crash) => Some(crash),
            Self::Passes | Self::StopsShort => None,
        }
    }
}

/// What the repairs of one guess have shown.
pub enum Showing {
    /// The crash is the same after this repair.
    Cleared {
        repair: usize,
    },
    Blamed {
        seen: String,
    },
    Nothing,
}

impl<'a> Trial<'a> {
    pub fn new(lab: &'a Lab<'a>, case: Case<'a>) -> Self {
        Self { lab, case, is_cured_by_plain: Default::default() }
    }

    pub fn replay(&self, draft: &Draft) -> Result<Outcome> {
        let (program, positions) = draft.finish();
        if self.case.crash.class() != Class::Leak && !positions.contains_key(&self.case.call.index)
        {
            return Ok(Outcome::StopsShort);
        }
        let run = self.lab.replay(&program.tidied())?;
        Ok(match &run.crash {
            Some(crash) if self.lab.triage.is_same_crash(crash, self.case.crash) => {
                Outcome::Survives(run.into())
            }
            Some(crash) => Outcome::CrashesElsewhere(crash.clone().into()),
            None if run.trace.program.calls().count() == program.calls().count() => Outcome::Passes,
            None => Outcome::StopsShort,
        })
    }

    /// A repair may allocate more or less, and so move the allocation that has to fail.
    fn replay_repaired(&self, draft: &Draft) -> Result<Outcome> {
        let outcome = self.replay(draft)?;
        let is_settled = matches!(outcome, Outcome::Survives(_)) || !self.case.trace.was_refused;
        for moved in draft.failing_nearby(self.case.program, if is_settled { 0 } else { 3 }) {
            if let survives @ Outcome::Survives(_) = self.replay(&moved)? {
                return Ok(survives);
            }
        }
        Ok(outcome)
    }

    /// Whether the calls stop crashing when the data is plain text, of the same length or of a short one.
    pub fn needs_data(&self) -> Result<bool> {
        Ok(self.needs_content()? || self.is_cured_by_plain(Some(PLAIN_LENGTH))?)
    }

    /// The same, but its lengths alone do not count.
    pub fn needs_content(&self) -> Result<bool> {
        self.is_cured_by_plain(None)
    }

    fn is_cured_by_plain(&self, length: Option<usize>) -> Result<bool> {
        let known = &self.is_cured_by_plain[usize::from(length.is_some())];
        if let Some(is_cured) = known.get() {
            return Ok(*is_cured);
        }
        let Some(plain) = self.case.with_plain_data(length) else { return Ok(false) };
        let is_cured = match self.replay(&plain)? {
            Outcome::Survives(_) => false,
            // Calls that are wrong crash on any data, which only decides where.
            Outcome::CrashesElsewhere(_) => self.case.crash.class() == Class::Leak,
            Outcome::Passes => true,
            // Nothing at all may get through where plain text is refused.
            Outcome::StopsShort => self.case.has_bytes(),
        };
        Ok(*known.get_or_init(|| is_cured))
    }

    /// Tries the repairs of `guess` on `base`.
    pub fn test(&self, guess: &Guess, base: &Draft) -> Result<Showing> {
        if guess.weight.yields_to_data && self.needs_data()?
            || guess.weight.yields_to_content && self.needs_content()?
        {
            return Ok(Showing::Nothing);
        }
        let (mut cures, mut others, mut crashes) = (Vec::new(), Vec::new(), 0);
        for (index, repair) in guess.repairs.iter().enumerate() {
            let mut draft = base.clone();
            (repair.apply)(&mut draft);
            let (change, outcome) = (&repair.change, self.replay_repaired(&draft)?);
            match (repair.proof, outcome) {
                (Proof::Marker, outcome) if self.follows_marker(&outcome) => {
                    cures.push(format!("{change}, the fault moves to that address"))
                }
                (Proof::ExactMarker, outcome)
                    if self.follows_marker(&outcome)
                        && outcome.crash().and_then(|it| it.address?.checked_sub(MARKER))
                            == self.case.crash.address =>
                {
                    cures.push(format!("{change}, the fault moves to that address"))
                }
                (Proof::Freed, Outcome::CrashesElsewhere(crash))
                    if crash.class() == Class::Lifetime && crash.is_at_site_of(self.case.crash) =>
                {
                    cures.push(format!("{change}, the same line uses that block"))
                }
                (Proof::Marker | Proof::ExactMarker | Proof::Freed, _)
                | (Proof::Stays, Outcome::Passes) => {}
                (Proof::Stays, _) => cures.push(format!("{change}, the calls fare no better")),
                (Proof::Demanded | Proof::SetUp, Outcome::Survives(run))
                    if self.has_refused(&run, &guess.key) =>
                {
                    others.push(format!("{change} with plain arguments, that call fails"))
                }
                // An object that needs no `init` may not bear one.
                (Proof::SetUp, Outcome::CrashesElsewhere(crash))
                    if !crash.is_null()
                        && matches!(crash.class(), Class::Access | Class::Lifetime) =>
                {
                    return Ok(Showing::Nothing);
                }
                // A call that the repair has added may crash alike, which shows nothing about the guess.
                (Proof::Cure | Proof::Demanded | Proof::SetUp, Outcome::Survives(run))
                    if run.trace.program.calls().count() < draft.finish().0.calls().count() =>
                {
                    return Ok(Showing::Nothing);
                }
                (Proof::Absence, Outcome::StopsShort) => {
                    cures.push(format!("{change}, there is none"))
                }
                (
                    Proof::Cure | Proof::Demanded | Proof::SetUp | Proof::Absence,
                    Outcome::Survives(_),
                ) => {
                    return Ok(Showing::Cleared { repair: index });
                }
                (Proof::Contrast, Outcome::Survives(_) | Outcome::CrashesElsewhere(_)) => {
                    crashes += 1
                }
                (_, Outcome::Passes) => cures.push(format!("{change}, the calls run cleanly")),
                (_, Outcome::CrashesElsewhere(crash)) => {
                    others.push(format!("{change}, they end in {} instead", crash.headline()))
                }
                _ => others.push(format!("{change}, the crashing call is not reached")),
            }
        }
        let is_contrast = guess.repairs.iter().any(|it| it.proof == Proof::Contrast);
        Ok(match cures.first().or(others.first().filter(|_| !guess.weight.is_hunch)) {
            Some(_) if is_contrast && crashes < 2 => Showing::Nothing,
            Some(seen) => Showing::Blamed { seen: seen.clone() },
            None if guess.weight.is_hunch => Showing::Nothing,
            None => Showing::Blamed { seen: String::new() },
        })
    }

    fn has_refused(&self, run: &Run, function: &str) -> bool {
        Case::of(self.case.model, run).is_some_and(|it| has_failed(&it, function))
    }

    /// A fault on an earlier line only shows that the pointer is used once it is not null.
    fn follows_marker(&self, outcome: &Outcome) -> bool {
        outcome.crash().is_some_and(|crash| {
            crash.address.is_some_and(|address| address.abs_diff(MARKER) < NEAR_NULL)
                && (crash.is_at_site_of(self.case.crash)
                    || self.case.crash.is_null_call()
                        && crash.text.contains(&format!("(pc {MARKER:#014x}")))
        })
    }
}
