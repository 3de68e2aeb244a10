//! Turns crashing inputs into graded findings.
//!
//! [`Triage::examine`] files a crash under its cause and asks whose fault it is. [`Triage::finish`]
//! then shrinks what is new, and confirms it with a C program. Nothing else confirms a finding.

mod cause;
mod confirm;
mod crash;
mod finding;
mod judge;
mod lab;
mod listing;
mod log;
mod program;
mod recheck;
mod reproducer;
pub mod sarif;
mod shrink;
mod symbols;
mod trace;

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use crate::builder::Variant;
use crate::project::{Lesson, Model, Project};
use crate::toolchain::Toolchain;
use cause::Cause;
use crash::{Class, Crash};
use finding::Record;
pub use finding::{Finding, Grade, find, findings, has_failures};
use judge::Ruling;
use lab::{Lab, Run};
pub use listing::{details, listing};
use program::Program;
pub use recheck::Recheck;
pub use symbols::Frame;

/// A crash that is known but not confirmed is examined again at each doubling of its hits, up to
/// this many: a real bug may share its line with a misuse.
const DOUBTFUL_HITS: u64 = 16;

/// What one crash turned out to be.
pub struct Verdict {
    pub finding: Finding,
    pub is_new: bool,
    /// The public function that was being called.
    pub call: Option<String>,
    pub lessons: Vec<Lesson>,
}

#[derive(Clone, Copy)]
pub struct Triage<'a> {
    pub project: &'a Project,
    pub model: &'a Model,
    pub toolchain: &'a Toolchain,
    pub variant: Variant,
}

/// One input, replayed and judged.
struct Examination {
    crash: Crash,
    program: Program,
    does_repeat: bool,
    /// `None` if it looks like a bug in the library.
    ruling: Option<Ruling>,
}

impl Triage<'_> {
    /// Files a crash of `target`. `log` is the end of the fuzzer's stderr, not symbolized.
    /// Quick for a known crash. A new one is replayed and checked for misuse, and its lessons are recorded.
    pub fn examine(&self, target: &str, input: &Path, log: &str) -> Result<Verdict> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let logged = self.read_crash(log)?.unwrap_or_else(|| Crash::unexplained("killed", log));
        let route = (target.to_owned(), logged.stack.call.clone());
        let mut records = finding::records(self.project)?;
        let cause = self.cause(&logged);
        let same_cause = records.iter_mut().filter(|it| it.cause.is_same_as(&cause));
        if let Some(known) =
            same_cause.filter(|it| it.covers(&route)).min_by_key(|it| it.finding.grade)
        {
            known.count_hit(route.clone());
            known.save(self.project)?;
            if known.is_settled() || !(known.hits <= DOUBTFUL_HITS && known.hits.is_power_of_two())
            {
                return Ok(known.verdict(false, route.1));
            }
        }
        let input = finding::read(input)?;
        let examination = self.examine_input(target, &input, logged)?;
        self.file(records, route, &input, &examination)
    }

    /// The public function that was being called when `log` was written. Nothing is replayed or filed.
    pub fn call_in(&self, log: &str) -> Result<Option<String>> {
        Ok(self.read_crash(log)?.and_then(|crash| crash.stack.call))
    }

    fn cause(&self, crash: &Crash) -> Cause {
        Cause::of(crash, &self.model.library.root)
    }

    fn is_internal(&self, function: &str) -> bool {
        self.model.api.function(function).is_none()
            && self.model.ranking.iter().any(|it| it.name == function)
    }

    /// Calls that have no part in a crash would only make it seem to depend on their data.
    fn focused(&self, lab: &Lab, run: Run) -> Result<Run> {
        let (whole, crash) = (&run.trace.program, run.crash.as_ref());
        let Some(crash) =
            crash.filter(|it| !it.class().is_resource() && run.trace.crashing_call().is_some())
        else {
            return Ok(run);
        };
        let part = whole.around_last_call();
        let is_public = whole.calls().all(|call| !self.is_internal(call.function));
        if whole.invents_memory() || !is_public || part.calls().count() == whole.calls().count() {
            return Ok(run);
        }
        let mut replayed = lab.replay(&part)?;
        replayed
            .crash
            .take_if(|it| !it.is_same_as(crash) || !self.cause(it).is_same_as(&self.cause(crash)));
        Ok(if replayed.crash.is_some() { replayed } else { run })
    }

    fn examine_input(&self, target: &str, input: &[u8], logged: Crash) -> Result<Examination> {
        let lab = Lab::new(self, target)?.for_kind(&logged.kind);
        let Run { crash, trace } = self.focused(&lab, lab.run_input(input)?)?;
        let program = trace.program.tidied();
        let Some(mut crash) = crash else {
            let grade =
                if logged.class().is_resource() { Grade::Resource } else { Grade::Unconfirmed };
            let reason = "It does not repeat when its input runs alone, so it needs what earlier inputs left behind.";
            return Ok(Examination {
                crash: logged,
                program,
                does_repeat: false,
                ruling: Some(Ruling::new(grade, reason)),
            });
        };
        // A stack that has overflowed is cut off before the harness's frames.
        crash.stack.call =
            crash.stack.call.or(trace.crashing_call().map(|it| it.function.to_owned()));
        let ruling = judge::judge(&lab, &crash, &trace)?;
        Ok(Examination { crash, program, does_repeat: true, ruling })
    }

    fn file(
        &self,
        records: Vec<Record>,
        route: Route,
        input: &[u8],
        examination: &Examination,
    ) -> Result<Verdict> {
        let mut new = self.record(&route.0, examination);
        let lessons = new.finding.lessons.clone();
        if !lessons.is_empty() {
            self.project.learn(&lessons)?;
        }
        let call = new.finding.call.clone();
        let is_misuse = |record: &Record| record.finding.grade == Grade::Misuse;
        let known = records.into_iter().find(|it| {
            it.finding.id == new.finding.id
                || (it.cause.is_same_as(&new.cause) && !is_misuse(it) && !is_misuse(&new))
        });
        let is_new = known.is_none();
        if let Some(mut known) = known {
            if !known.routes.contains(&route) {
                known.count_hit(route.clone());
            }
            let is_better = examination.ruling.is_none() && !known.is_settled();
            if !is_better && !known.finding.is_fixed {
                let unknown: Vec<_> = lessons
                    .iter()
                    .filter(|it| !known.finding.lessons.contains(it))
                    .cloned()
                    .collect();
                known.finding.lessons.extend(unknown);
                known.save(self.project)?;
                return Ok(Verdict { lessons, ..known.verdict(false, call) });
            }
            new.finding.id = known.finding.id;
            new.finding
                .targets
                .extend(known.finding.targets.into_iter().filter(|it| *it != route.0));
            (new.hits, new.routes) = (known.hits, known.routes);
        }
        new.count_hit(route);
        new.save_with(self.project, input, &examination.program, None)?;
        Ok(new.verdict(is_new, call))
    }

    fn record(
        &self,
        target: &str,
        Examination { crash, program, does_repeat, ruling }: &Examination,
    ) -> Record {
        let Ruling { grade, reason, lessons } = ruling.clone().unwrap_or_else(|| {
            Ruling::new(
                Grade::Unconfirmed,
                "Its reproducer is yet to be run; `cargo intelligen test` does that.",
            )
        });
        let cause = self.cause(crash);
        let call = crash.stack.call.clone();
        let qualifier = match grade {
            Grade::Misuse => format!("misuse of {}", call.as_deref().unwrap_or_default()),
            _ => String::new(),
        };
        let function = crash.site().map(|it| it.function.clone()).or(call.clone());
        let function = function.unwrap_or_else(|| "(harness)".to_owned());
        let access = match crash.class() {
            Class::Access | Class::Lifetime if crash.is_write => " (write)",
            _ => "",
        };
        let place = crash.site().map(|it| format!(" at {}:{}", it.file.display(), it.line));
        let finding = Finding {
            id: cause.id(&qualifier),
            grade,
            kind: crash.kind.clone(),
            summary: format!("{}{access} in {function}{}", crash.kind, place.unwrap_or_default()),
            function,
            call,
            targets: vec![target.to_owned()],
            sanitizer: self.variant,
            reason,
            stack: crash.stack.frames.iter().take(32).cloned().collect(),
            calls: reproducer::calls(program, &self.model.api),
            report: crash.text.trim_end().to_owned(),
            lessons,
            is_pending: grade != Grade::Misuse,
            is_fixed: false,
            accepted: None,
            input: Default::default(),
            reproducer: None,
        };
        Record {
            finding,
            cause,
            is_suspected_bug: ruling.is_none(),
            does_repeat: *does_repeat,
            hits: 0,
            routes: Vec::new(),
        }
    }
}

/// A harness, and the public function that it was calling.
type Route = (String, Option<String>);

impl Record {
    /// Whether no other input could give it a more serious grade.
    fn is_settled(&self) -> bool {
        self.is_suspected_bug || self.finding.grade == Grade::Resource
    }

    /// Whether a crash with its cause that came by `route` may be taken for it unseen.
    fn covers(&self, route: &Route) -> bool {
        !self.finding.is_fixed && (self.is_suspected_bug || self.routes.contains(route))
    }

    fn count_hit(&mut self, route: Route) {
        self.hits += 1;
        if !self.finding.targets.contains(&route.0) {
            self.finding.targets.push(route.0.clone());
        }
        if !self.routes.contains(&route) {
            self.routes.push(route);
        }
    }

    fn verdict(&self, is_new: bool, call: Option<String>) -> Verdict {
        let finding = self.finding.clone();
        Verdict {
            call: call.or(finding.call.clone()),
            lessons: finding.lessons.clone(),
            finding,
            is_new,
        }
    }
}
