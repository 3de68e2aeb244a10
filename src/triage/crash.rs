//! A report with its symbols, and with the library's frames told from everyone else's.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::log::{Line, Report};
use super::safe::Script;
use super::symbols::{self, Frame};
use super::{Severity, Triage};
use crate::api::cxx::SYMBOL_PREFIX;
use crate::builder::port;
use crate::claims::Property;
use crate::emit::{BRIDGE, THUNK_PREFIX};
use crate::pattern::pattern;
use crate::project::SAFE_API;
use crate::shared::PANIC_MARK;
use crate::vocabulary::cxx;

/// A fault below this address is at a field of a null pointer.
pub const NEAR_NULL: u64 = 1 << 20;
/// How far below a block the sanitizer's allocator keeps its record of it.
const CHUNK_HEADER: u64 = 16;
/// The kind for a failed check of the C++ standard library.
pub const BOUNDS_ASSERTION: &str = "bounds-assertion";
pub const UNINITIALISED: &str = "use-of-uninitialized-value";
/// The kinds for a panic that reaches C, one during another, and a failed check of unsafe Rust.
pub const UNWIND: &str = "unwind-into-c";
pub const DOUBLE_PANIC: &str = "double-panic";
const PRECONDITION: &str = "unsafe-precondition";
/// The kinds for a call that gives something else in the port than in the C, and one that crashes only there.
pub const PORT_DIFFERS: &str = "port-differs";
pub const PORT_CRASHES: &str = "port-crashes";
/// A report is cut after this many frames of one stack.
const FRAMES_SHOWN: usize = 24;

#[derive(Clone, Debug, Default)]
pub struct Crash {
    pub kind: String,
    pub is_undefined: bool,
    pub address: Option<u64>,
    pub is_write: bool,
    pub region: Option<Range<u64>>,
    /// It aborts, or uses a null pointer, after an allocation beyond the limit was refused.
    pub follows_refused_allocation: bool,
    /// It has landed in freed memory that neither the library nor the harness ever had.
    pub is_wild: bool,
    /// It is a panic in one of the crate's fuzz targets, where only the user writes assertions.
    pub is_users_assertion: bool,
    /// The harness was reading what the library had handed out.
    pub is_reading: bool,
    /// It is in a safe API's harness, or in a test that shows what that did.
    pub is_in_safe_rust: bool,
    /// The fault is outside the library's own code, as in a function of libc.
    pub is_in_foreign_code: bool,
    /// The system library, beside libc, in which the fault is.
    pub dependency: Option<String>,
    pub script: Script,
    pub stack: Stack,
    pub freed: Option<Stack>,
    pub allocated: Option<Stack>,
    /// The report, for people.
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Stack {
    /// The library's frames, innermost first, with paths from its root.
    pub frames: Vec<Frame>,
    /// The function that the harness had called.
    pub call: Option<String>,
    /// The innermost function of ours, if the library had called back into it.
    pub callback: Option<String>,
    /// The step of a safe API's harness that was running.
    pub step: Option<String>,
    /// That step was dropping the data that it had lent to its call.
    pub is_dropping_data: bool,
}

impl Stack {
    /// The frames of functions that call themselves, directly or not.
    pub fn recursive(&self) -> impl Iterator<Item = &Frame> {
        let count =
            |frame: &Frame| self.frames.iter().filter(|it| it.function == frame.function).count();
        self.frames.iter().filter(move |it| count(it) > 3)
    }
}

/// Kinds that differ only by chance are in one class: a wild read may land in a redzone or on no page at all.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Access,
    Lifetime,
    Abort,
    Arithmetic,
    Leak,
    Recursion,
    Exhaustion,
    Exit,
    /// A property does not hold.
    Wrong,
}

impl Crash {
    /// For a process that died without a report.
    pub fn unexplained(kind: &str, log: &str) -> Self {
        Self { kind: kind.to_owned(), text: crate::process::tail(log), ..Self::default() }
    }

    pub fn class(&self) -> Class {
        match self.kind.as_str() {
            _ if self.is_wild => Class::Access,
            "heap-use-after-free" | "double-free" => Class::Lifetime,
            "abort" | "assertion-failure" | "terminate" | UNWIND | DOUBLE_PANIC => Class::Abort,
            PORT_DIFFERS | PORT_CRASHES => Class::Wrong,
            "memory-leak" => Class::Leak,
            "stack-overflow" => Class::Recursion,
            "timeout" | "out-of-memory" | "file-too-large" => Class::Exhaustion,
            "exit" => Class::Exit,
            "null-pointer-use" | "out-of-bounds-index" | "insufficient-object-size" => {
                Class::Access
            }
            "division-by-zero" => Class::Arithmetic,
            kind if Property::ALL.iter().any(|it| it.finding() == kind) => Class::Wrong,
            _ if self.is_undefined => Class::Arithmetic,
            _ => Class::Access,
        }
    }

    /// A null, a failed check or a bad sum, as a missing set-up would cause.
    pub fn suggests_something_unset(&self) -> bool {
        self.is_null() || matches!(self.class(), Class::Abort | Class::Arithmetic)
    }

    /// Some signals say what they mean only by the function that raised them.
    fn refine_kind(&mut self, frames: &[Frame]) {
        let is_in = |name: &str| frames.iter().any(|frame| frame.function.contains(name));
        self.is_reading = is_in("intelligen_use_");
        if self.class() == Class::Wrong {
            // Its own line has said what it is.
        } else if is_in("__assert_fail") {
            self.kind = "assertion-failure".to_owned();
        } else if is_in("__glibcxx_assert_fail") || is_in("__libcpp_verbose_abort") {
            self.kind = BOUNDS_ASSERTION.to_owned();
            self.address = None;
        } else if self.kind == "abort"
            && ["std::terminate", "__cxa_throw", "__clang_call_terminate"].into_iter().any(is_in)
        {
            self.kind = "terminate".to_owned();
        } else if self.kind == "segv"
            && (is_in("Allocator::Deallocate") || is_in("Allocator::Reallocate"))
        {
            self.kind = "bad-free".to_owned();
            self.address = self.address.map(|address| address.wrapping_add(CHUNK_HEADER));
        }
    }

    /// The standard library says why it aborts before it does.
    fn refine_panic(&mut self, log: &str) {
        let said = [
            ("unsafe precondition", PRECONDITION),
            ("during cleanup", DOUBLE_PANIC),
            ("cannot unwind", UNWIND),
        ];
        let found = said
            .iter()
            .find_map(|(words, kind)| Some((log.lines().rfind(|it| it.contains(words))?, kind)));
        if let Some((line, kind)) = found.filter(|_| self.kind == "abort") {
            (self.kind, self.address) = ((*kind).to_owned(), None);
            self.text = format!("{line}\n{}", self.text);
        }
    }

    /// The C has made the same calls without a crash.
    pub fn blame_port(&mut self) {
        if !matches!(self.class(), Class::Wrong | Class::Exhaustion | Class::Leak)
            && !self.follows_refused_allocation
        {
            self.kind = PORT_CRASHES.into();
        }
    }

    /// A test has other frames than the harness, and a stray access may land anywhere.
    pub fn is_like_in_safe_rust(&self, class: Class, kind: &str) -> bool {
        self.kind == kind
            || [self.class(), class].iter().all(|it| matches!(it, Class::Access | Class::Lifetime))
    }

    /// The library's innermost frame. Of a recursion, the innermost that is part of it.
    pub fn site(&self) -> Option<&Frame> {
        let recursive = self.stack.recursive().find(|_| self.class() == Class::Recursion);
        recursive.or(self.stack.frames.first())
    }

    pub fn is_at_site_of(&self, other: &Self) -> bool {
        match self.site().zip(other.site()) {
            Some((one, other)) => {
                one.function == other.function
                    && (one.line == other.line || one.is_merged || other.is_merged)
            }
            None => self.site() == other.site(),
        }
    }

    pub fn severity(&self) -> Severity {
        Severity::of(self.class(), &self.text)
    }

    pub fn is_null(&self) -> bool {
        self.class() == Class::Access && self.address.is_some_and(|address| address < NEAR_NULL)
    }

    /// As where something is taken from an empty stack.
    pub fn is_before_its_block(&self) -> bool {
        let is_before = |(address, region): (u64, &Range<u64>)| address < region.start;
        self.class() == Class::Access
            && self.address.zip(self.region.as_ref()).is_some_and(is_before)
    }

    pub fn is_null_call(&self) -> bool {
        self.text.contains("pc points to the zero page")
    }

    /// A null function or `FILE *`, which is usually the caller's to give.
    pub fn is_null_call_or_stream(&self) -> bool {
        let in_stdio =
            pattern!(r"#0 (\w*_IO_\w+|v?f(read|write|get[cs]|put[cs]|printf|seeko?|tello?)) ");
        self.is_null_call() || self.is_null() && in_stdio.is_match(&self.text)
    }

    /// As in "segv in `parse`".
    pub fn headline(&self) -> String {
        let place = self.site().map(|it| format!(" in `{}`", it.function));
        format!("{}{}", self.kind, place.unwrap_or_default())
    }
}

impl Triage<'_> {
    /// The first crash that `log` reports.
    pub(super) fn read_crash(&self, log: &str) -> Result<Option<Crash>> {
        let Some(report) = Report::parse(log) else { return Ok(None) };
        let addresses = report.lines.iter().filter_map(|line| match line {
            Line::Frame(address) => Some(address.clone()),
            Line::Text(_) => None,
        });
        let known = symbols::symbolize(addresses.collect(), self.toolchain)?;
        let is_in = |module: &str, lines: &[Line]| {
            lines.iter().any(|it| matches!(it, Line::Frame(at) if at.module.ends_with(module)))
        };
        let (is_in_safe_rust, mut is_in_port) = (is_in(SAFE_API, &report.lines), false);
        let Report { kind, is_undefined, address, is_write, region, lines } = report;
        let mut crash = Crash {
            kind,
            is_undefined,
            address,
            is_write,
            region,
            is_in_safe_rust,
            ..Crash::default()
        };
        let (mut heading, mut is_first_stack) = ("", true);
        'report: for run in
            lines.chunk_by(|a, b| matches!((a, b), (Line::Frame(_), Line::Frame(_))))
        {
            let mut frames: Vec<Frame> = Vec::new();
            for line in run {
                match line {
                    Line::Frame(address) => frames.extend(known[address].iter().cloned()),
                    // Only the test runner has made that thread.
                    Line::Text(text) if is_in_safe_rust && text.starts_with("Thread T") => {
                        break 'report;
                    }
                    Line::Text(text) => {
                        heading = text;
                        crash.text += &format!("{}\n", pattern!(r"^==\d+== ?").replace(text, ""));
                    }
                }
            }
            if frames.is_empty() {
                continue;
            }
            let stack = self.read_stack(&frames, &mut crash.text);
            if std::mem::take(&mut is_first_stack) {
                crash.refine_kind(&frames);
                crash.is_in_foreign_code =
                    !self.project.is_librarys(&self.model.library, &frames[0].file);
                crash.dependency = self.dependency_at(&run[0]);
                (crash.stack, is_in_port) = (stack, is_in(port::LIBRARY, run));
            } else if heading.starts_with("freed by") {
                crash.freed = Some(stack);
            } else if heading.contains("allocated by") || heading.contains("value was created by") {
                crash.allocated = Some(stack);
            }
        }
        if is_in_safe_rust {
            crash.refine_panic(log);
        }
        crash.follows_refused_allocation = log.contains("Sanitizer failed to allocate")
            && (crash.class() == Class::Abort || crash.is_null());
        if is_in_port {
            crash.blame_port();
        }
        Ok(Some(self.users_panic(log).filter(|_| crash.class() == Class::Abort).unwrap_or(crash)))
    }

    fn dependency_at(&self, line: &Line) -> Option<String> {
        let Line::Frame(address) = line else { return None };
        let file = address.module.file_name()?.to_str()?.strip_prefix("lib")?;
        let mut linked = self.model.library.system_libraries();
        linked.find(|name| file.starts_with(name)).map(str::to_owned)
    }

    fn users_panic(&self, log: &str) -> Option<Crash> {
        let line = log.rsplit_once(PANIC_MARK)?.1.lines().next()?;
        let found = pattern!(r"^(fuzz_targets/(.*?)\.rs):(\d+):").captures(line)?;
        let file =
            pathdiff::diff_paths(self.project.dir.join(&found[1]), &self.model.library.root)?;
        let frame = Frame {
            function: found[2].to_owned(),
            file,
            line: found[3].parse().ok()?,
            is_merged: false,
        };
        Some(Crash {
            kind: "assertion-failure".into(),
            is_users_assertion: true,
            stack: Stack { frames: vec![frame], ..Stack::default() },
            text: format!("{PANIC_MARK}{line}\n"),
            ..Crash::default()
        })
    }

    /// The path of one of the wrapper's Rust files, from the user's folder.
    fn in_wrapper(&self, file: &Path) -> Option<PathBuf> {
        let library = &self.model.library;
        let is_its = file.starts_with(&library.wrapper.as_ref()?.root)
            && !file.starts_with(&self.project.dir);
        pathdiff::diff_paths(file, library.home())
            .filter(|_| is_its && file.extension() == Some("rs".as_ref()))
    }

    /// Also appends the frames to `text`, as far as the harness.
    fn read_stack(&self, frames: &[Frame], text: &mut String) -> Stack {
        let mut stack = Stack::default();
        let (api, ours) =
            (&self.model.api, ["shims/runtime/c", BRIDGE].map(|it| self.project.dir.join(it)));
        let is_our_wrapper = |frame: &Frame| ours.iter().any(|it| frame.file.starts_with(it));
        for (depth, frame) in frames.iter().filter(|it| !is_our_wrapper(it)).enumerate() {
            if let Some(call) = frame.function.strip_prefix(THUNK_PREFIX) {
                let call = call.trim_end_matches(".declared");
                let in_cxx = api
                    .functions
                    .iter()
                    .find(|it| it.symbol.strip_prefix(SYMBOL_PREFIX) == Some(call));
                stack.call = Some(in_cxx.map_or(call, |it| &it.name).to_owned());
                break;
            }
            stack.is_dropping_data |= frame.function.ends_with("Results::release");
            if let Some(found) = pattern!(r"^safe_api::(\w+)::call$").captures(&frame.function) {
                stack.step = Some(found[1].to_owned());
                break;
            }
            if pattern!(r"^(LLVMFuzzerTestOneInput$|rust_fuzzer_test_input$|reproducer::no_|<?intelligen_runtime::safe::run)").is_match(&frame.function) {
                break;
            }
            let mut frame = frame.clone();
            frame.function = frame.function.replace("own_LLVMFuzzer", "LLVMFuzzer");
            // The ids of findings behind an API in C rest on the whole names.
            if api.cxx.is_some() {
                frame.function = cxx::shortened(&frame.function);
            }
            if let Some(relative) = self.in_wrapper(&frame.file) {
                frame.file = relative;
                stack.frames.push(frame.clone());
            } else if self.project.is_librarys(&self.model.library, &frame.file) {
                if let Ok(relative) = frame.file.strip_prefix(&self.model.library.root) {
                    frame.file = relative.to_owned();
                }
                stack.frames.push(frame.clone());
            } else if stack.frames.is_empty() && stack.callback.is_none() {
                let name = &frame.function;
                let is_callback =
                    name.starts_with(crate::claims::CALLBACK_PREFIX) || name == "intelligen_read";
                stack.callback = is_callback.then(|| name.clone());
            }
            if let Ok(relative) = frame.file.strip_prefix(&self.project.dir) {
                frame.file = relative.to_owned();
            }
            match depth {
                ..FRAMES_SHOWN => *text += &format!("    #{depth} {frame}\n"),
                FRAMES_SHOWN => *text += "    ...\n",
                _ => {}
            }
        }
        stack
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_that_is_too_small_is_a_fault_of_memory() {
        let text = "a.c:3:9: runtime error: store to address 0x50 with insufficient space for an object of type 'struct shift'";
        let Report { kind, is_undefined, .. } = Report::parse(text).unwrap();
        let crash = Crash { kind, is_undefined, text: text.into(), ..Crash::default() };
        assert_eq!((crash.class(), crash.severity()), (Class::Access, Severity::Write));
    }
}
