//! Crashes of a safe API's harness. Safe Rust can break no contract, so there is no guess to repair:
//! a memory error is the wrapper's or the C's, and a test that rustc accepts confirms it.

mod script;

use std::time::Duration;

use anyhow::Result;
use heck::ToSnakeCase;
use itertools::Itertools;

use super::crash::{Class, Crash, DOUBLE_PANIC, UNWIND};
use super::filing::PENDING;
use super::judge::Ruling;
use super::lab::Lab;
use super::record::{self, Record};
use super::reproducer::{RUST_FILE, Reproducer};
use super::trace::Trace;
use super::{Grade, Reach, Triage, shrink};
use crate::project::{SAFE_API, TargetKind};
use crate::shared::input::{Call, Input};
pub use script::{Form, Script};

const RULE: &str = "safe-rust";
/// Its cause is read off its calls, so a crash is shrunk a little before it is filed.
const TIME_BEFORE_FILING: Duration = Duration::from_secs(3);
const TIME_FOR_A_BUG: Duration = Duration::from_secs(10);

pub fn judge(crash: &Crash, trace: &Trace) -> Ruling {
    let (grade, reason) = match crash.class() {
        _ if crash.kind == DOUBLE_PANIC => (
            Grade::Misuse,
            "A destructor panicked during a panic, which is no memory error.".into(),
        ),
        Class::Abort if crash.follows_refused_allocation && crash.kind == "abort" => (
            Grade::Misuse,
            "The harness asked for more memory than there is, which ends a Rust program.".into(),
        ),
        _ if crash.follows_refused_allocation => {
            (Grade::Resource, "It follows an allocation that was too large.".into())
        }
        Class::Exhaustion => (Grade::Resource, "It takes too much time or memory.".into()),
        Class::Exit | Class::Abort if ["exit", "abort"].contains(&crash.kind.as_str()) => {
            (Grade::Resource, "The library ends the process.".into())
        }
        _ if crash.kind == UNWIND => (
            Grade::Confirmed,
            "A panic reaches a function that C has called, which ends the process.".into(),
        ),
        Class::Lifetime => {
            let call = crash.stack.call.as_deref().unwrap_or("a call");
            (
                Grade::Confirmed,
                format!(
                    "Safe Rust uses freed memory. Look first at what `{call}` borrows or shares."
                ),
            )
        }
        _ => (Grade::Confirmed, "Safe Rust causes it.".to_owned()),
    };
    Ruling {
        reach: Some(Reach::Calls).filter(|_| grade == Grade::Confirmed),
        ..Ruling::new(grade, RULE, reason, crash, trace)
    }
}

impl Triage<'_> {
    /// Gives the crash its script, and as its call the one that is most likely at fault.
    pub(super) fn attach_script(&self, crash: &mut Crash, script: &Script) {
        let Some(api) = &self.model.safe_api else { return };
        let freed = crash.freed.as_ref().filter(|_| crash.class() == Class::Lifetime);
        let freeing = freed.and_then(|it| it.step.as_deref());
        let step = match freed {
            Some(freed) if freed.is_dropping_data => freeing,
            Some(_) => script.suspect(freeing),
            None => script.last_step(),
        };
        crash.stack.call = step.map(|it| api.function_of(it).unwrap_or(it).to_owned());
        (crash.is_in_safe_rust, crash.script) = (true, script.clone());
    }

    pub(super) fn shrunk_for_filing(&self, input: Vec<u8>, logged: &Crash) -> Result<Vec<u8>> {
        if matches!(logged.class(), Class::Exhaustion | Class::Recursion)
            || logged.follows_refused_allocation
        {
            return Ok(input);
        }
        Ok(shrink::input(
            &Lab::new(self, SAFE_API)?.for_kind(&logged.kind),
            &input,
            logged,
            TIME_BEFORE_FILING,
        )?
        .unwrap_or(input))
    }

    /// Shrinks a finding, and confirms a likely bug with its test.
    pub(super) fn complete_safe(&self, mut record: Record) -> Result<()> {
        let (lab, mut input) =
            (Lab::new(self, SAFE_API)?.for_kind(&record.finding.kind), record.input()?);
        let mut crash = if record.is_suspected_bug { lab.run_input(&input)?.crash } else { None };
        if let Some(first) = crash.as_ref().filter(|it| it.class() != Class::Recursion)
            && let Some(smaller) = shrink::input(&lab, &input, first, TIME_FOR_A_BUG)?
            && let Some(same) =
                lab.run_input(&smaller)?.crash.filter(|it| self.cause(it).is_same_as(&record.cause))
        {
            (input, crash) = (smaller, Some(same));
        }
        let mut test = None;
        if record.is_suspected_bug {
            let mut doubt = Some("But it no longer happens.".to_owned());
            for (form, crash) in crash.iter().flat_map(|it| forms(it).map(move |form| (form, it))) {
                let text = self.test(&record, crash, form);
                (doubt, record.finding.calls) =
                    (doubt_about(&lab, &text, crash)?, crash.script.statements(form));
                test = Some(text);
                if doubt.is_none() {
                    record.finding.report = crash.text.trim_end().to_owned();
                    let alone = self.in_c_alone(&input, crash)?;
                    record.finding.reason +=
                        &format!(" A test with no `unsafe` shows it too. {alone}");
                    break;
                }
            }
            record.is_suspected_bug = doubt.is_none();
            record.finding.grade =
                if doubt.is_none() { Grade::Confirmed } else { Grade::Unconfirmed };
            record.finding.reason = record.finding.reason.replace(PENDING, "")
                + &doubt.map_or(String::new(), |it| format!(" {it}"));
        }
        record.finding.is_pending = false;
        record.save_with(self.project, &input, &Default::default(), test.as_ref())
    }

    fn test(&self, Record { finding, .. }: &Record, crash: &Crash, form: Form) -> Reproducer {
        let name = format!("no_{}", finding.kind.to_snake_case());
        let summary = finding.summary.replace(char::is_control, " ");
        let heading = format!(
            "// {summary}\n// `cargo intelligen repro {}` runs this under AddressSanitizer.\n",
            finding.id
        );
        Reproducer { file: RUST_FILE.into(), text: heading + &crash.script.test(&name, form) }
    }

    /// A sentence on whether the harnesses of the C meet the same crash, by themselves or when given its data.
    fn in_c_alone(&self, input: &[u8], crash: &Crash) -> Result<String> {
        let input = Input::parse(input);
        let fields = input.calls().flat_map(Call::each_field).map(|it| it.bytes);
        let data =
            Vec::from_iter(fields.chain([input.payload]).filter(|it| !it.is_empty()).unique());
        let site = crash.site().filter(|it| it.file.extension() != Some("rs".as_ref()));
        let takers = self
            .model
            .targets
            .iter()
            .filter(|it| matches!(it.kind, TargetKind::Entry | TargetKind::Own));
        for target in takers.filter(|_| site.is_some() && !data.is_empty()) {
            let lab = Lab::new(self, &target.name)?.for_kind(&crash.kind);
            let files: Vec<_> = data
                .iter()
                .enumerate()
                .map(|(at, it)| lab.write(&format!("data-{at}"), it))
                .try_collect()?;
            if let Some(stop) = lab.run_batch(&files)?.filter(|it| it.crash.is_at_site_of(crash)) {
                self.examine(&target.name, &files[stop.index], &stop.log)?;
            }
        }
        let is_twin = |it: &Record| {
            let place = it.finding.stack.first().map(|it| (&it.function, it.line));
            !it.cause.is_in_safe_rust
                && it.is_suspected_bug
                && site.is_some_and(|site| place == Some((&site.function, site.line)))
        };
        Ok(match (record::all(self.project)?.into_iter().find(is_twin), site) {
            (Some(twin), _) => format!("The C alone shows it too, as finding {}.", twin.finding.id),
            (None, Some(_)) => "The C alone has not shown it, on the same data either, so look at the wrapper first.".into(),
            (None, None) => "The C alone cannot show it, since it happens in Rust.".into(),
        })
    }
}

/// Each reads less well than the one before, and is more like what the harness did.
fn forms(crash: &Crash) -> impl Iterator<Item = Form> {
    let frees_data = crash.freed.as_ref().is_some_and(|it| it.is_dropping_data);
    let all = [(frees_data, false), (true, false), (true, true)]
        .map(|(drops_data, leaks_lenders)| Form { drops_data, leaks_lenders });
    all.into_iter().unique_by(|it| crash.script.statements(*it))
}

/// Why the test does not confirm the crash, if it does not.
fn doubt_about(lab: &Lab, test: &Reproducer, crash: &Crash) -> Result<Option<String>> {
    let program = match lab.build_reproducer(&lab.write(&test.file, test.text.as_bytes())?)? {
        Ok(program) => program,
        Err(complaint) => return Ok(Some(format!("But rustc refuses its test:\n{complaint}"))),
    };
    Ok(match lab.run_reproducer(&program)? {
        Some(shown) if shown.is_like_in_safe_rust(crash.class(), &crash.kind) => None,
        Some(shown) => Some(format!("But its test shows something else: {}.", shown.headline())),
        None => Some("But its test runs without a report.".into()),
    })
}
