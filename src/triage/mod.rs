//! Turns crashing inputs into graded findings.
//!
//! [`Triage::examine`] asks whose fault a crash is, and files it under its cause. [`Triage::complete`]
//! then shrinks what is new, and confirms it with a standalone program, or with the harness if that is the user's.

mod cause;
mod confirm;
mod crash;
mod debug;
mod filing;
mod finding;
mod judge;
mod lab;
mod leaks;
mod listing;
mod log;
mod past;
mod program;
mod recheck;
mod record;
mod reproducer;
mod safe;
mod sampling;
pub mod sarif;
mod shrink;
mod source;
mod symbols;
mod trace;
mod wrapping;

use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use crate::builder::Variant;
use crate::claims::Constraint;
use crate::project::{Model, Project, Rule};
use crate::toolchain::Toolchain;
use cause::Cause;
use crash::{Class, Crash};
pub use finding::{Finding, Grade, Reach, Severity, find, findings, unmatched_remarks};
use judge::Ruling;
pub use judge::{OWN, SURVIVED};
use lab::{Lab, Run};
pub use listing::{details, listing};
pub use program::Program;
pub use recheck::{Recheck, Replayed};
pub use record::{forget_lessons, stored_inputs};
pub use reproducer::calls;
pub use sampling::Sampler;
pub use symbols::{Frame, look_up};

/// What one crash turned out to be.
pub struct Verdict {
    /// The finding that it is filed under, which a stronger crash may have graded.
    pub finding: Finding,
    pub is_new: bool,
    /// The public function that was being called.
    pub call: Option<String>,
    /// The rule that decided this crash, and its reason.
    pub rule: String,
    pub reason: String,
    /// A guess of the harness's explains it.
    pub is_blamed: bool,
}

#[derive(Clone, Copy)]
pub struct Triage<'a> {
    pub project: &'a Project,
    pub model: &'a Model,
    pub toolchain: &'a Toolchain,
    pub variant: Variant,
}

/// One crash, replayed and judged.
struct Examination {
    ruling: Ruling,
    does_repeat: bool,
}

impl Triage<'_> {
    /// Files a crash of `target`. `log` is the end of the fuzzer's stderr, not symbolized.
    /// Quick if a confirmed finding has its cause; any other is replayed and judged.
    pub fn examine(&self, target: &str, input: &Path, log: &str) -> Result<Verdict> {
        self.examine_unless(target, input, log, |_| None)
    }

    /// `known` may name the finding that the crash is to be taken for, unseen.
    fn examine_unless(
        &self,
        target: &str,
        input: &Path,
        log: &str,
        known: impl FnOnce(&Crash) -> Option<String>,
    ) -> Result<Verdict> {
        let logged = self.crash_in(log, None)?.unwrap_or_else(|| Crash::unexplained("killed", log));
        if let Some(verdict) = self.file_unseen(target, &logged, known(&logged))? {
            return Ok(verdict);
        }
        let mut input = fs_err::read(input)?;
        if logged.is_in_safe_rust {
            input = self.shrunk_for_filing(input, &logged)?;
        }
        let examination = self.examine_input(target, &input, logged)?;
        self.file(target, &input, examination)
    }

    /// Files the crash that `target` has on this file, if it has one.
    pub fn examine_file(&self, target: &str, input: &Path) -> Result<Option<Verdict>> {
        let stop = Lab::new(self, target)?.run_batch(&[input.to_owned()])?;
        stop.map(|stop| self.examine(target, input, &stop.log)).transpose()
    }

    /// Whether a new process fails on the input that `log` ends with. Where that cannot be told, it does.
    pub fn fails_alone(&self, target: &str, input: &Path, log: &str) -> bool {
        let run = || {
            let kind = self.read_crash(log)?.map(|it| it.kind).unwrap_or_default();
            Lab::new(self, target)?.for_kind(&kind).run_batch(&[input.to_owned()])
        };
        !matches!(run(), Ok(None))
    }

    /// Judges and files decoded calls, as if a harness had made them. `None` if they do not crash.
    pub fn examine_calls(&self, program: &Program) -> Result<Option<Verdict>> {
        let target = self.any_harness()?;
        let lab = Lab::new(self, target)?;
        let Some(crash) = lab.replay(&program.tidied())?.crash else { return Ok(None) };
        let examination = self.judge_run(lab, crash, |lab| lab.replay(&program.tidied()))?;
        self.file(target, &[], examination).map(Some)
    }

    /// Tries each property on ordinary data. One that has never held there, and fails, leaves a lesson.
    pub fn try_properties(&self) -> Result<()> {
        let harness = self.model.targets.iter().flat_map(|it| &it.calls);
        for check in harness.filter(|it| crate::claims::property(self.model.claims(it)).is_some()) {
            let program = judge::on_ordinary_data(self.model, check);
            let run = Lab::new(self, self.any_harness()?)?.for_kind("").replay(&program)?;
            if run.crash.is_some() {
                self.examine_calls(&program)?;
            } else if judge::has_checked(&run) {
                self.project.establish(check)?;
            }
        }
        Ok(())
    }

    fn cause(&self, crash: &Crash) -> Cause {
        Cause::of(crash, &self.model.library.root)
    }

    /// Whether two runs of nearly the same calls have ended alike. A wild access may land anywhere.
    fn is_same_crash(&self, one: &Crash, other: &Crash) -> bool {
        let is_memory = |it: &Crash| matches!(it.class(), Class::Access | Class::Lifetime);
        match one.class() {
            Class::Exhaustion => one.kind == other.kind,
            Class::Recursion => self.cause(one).is_same_as(&self.cause(other)),
            // Behind an allocator's wrapper, all leaks have one site.
            Class::Leak => {
                one.is_at_site_of(other) && self.cause(one).is_same_as(&self.cause(other))
            }
            _ if is_memory(one) && is_memory(other) => {
                one.is_null() == other.is_null()
                    && (one.is_at_site_of(other) || self.cause(one).is_same_as(&self.cause(other)))
            }
            _ => one.kind == other.kind && one.is_at_site_of(other),
        }
    }

    fn is_internal(&self, function: &str) -> bool {
        self.model.api.function(function).is_none()
            && self.model.ranking.iter().any(|it| it.name == function)
    }

    fn examine_input(&self, target: &str, input: &[u8], logged: Crash) -> Result<Examination> {
        self.judge_run(Lab::new(self, target)?, logged, |lab| lab.run_input(input))
    }

    fn judge_run(
        &self,
        lab: Lab,
        logged: Crash,
        run: impl FnOnce(&Lab) -> Result<Run>,
    ) -> Result<Examination> {
        let (lab, started) = (lab.for_crash(&logged), Instant::now());
        let Run { crash, trace } = run(&lab)?;
        let Some(crash) = crash else {
            let is_cost = matches!(logged.class(), Class::Exhaustion | Class::Exit | Class::Leak);
            let grade = if is_cost { Grade::Resource } else { Grade::Unconfirmed };
            let reason = "It did not repeat when its input ran alone.";
            let mut ruling = Ruling::new(grade, "does-not-repeat", reason, &logged, &trace);
            // The library may not bear being set up again.
            let shuts_down = |function: &&str| {
                self.model.claims(function).iter().any(|it| it.constraint == Constraint::ShutsDown)
            };
            let teardown = trace.program.calls().map(|it| it.function).rfind(shuts_down);
            ruling.lesson = teardown.filter(|_| !is_cost).map(|it| (it.into(), Rule::Avoid));
            return Ok(Examination { ruling, does_repeat: false });
        };
        let lab = lab.for_crash(&crash).hurried(started.elapsed());
        let ruling = if crash.is_in_safe_rust {
            safe::judge(&crash, &trace)
        } else {
            judge::judge(&lab, &crash, &trace)?
        };
        Ok(Examination { ruling, does_repeat: true })
    }
}
