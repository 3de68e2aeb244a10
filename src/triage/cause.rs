//! Decides which crashes are one bug, and names it.
//!
//! A cause is made of function names and the text of source lines, never of line numbers or of
//! anything about the harness, so that an id outlives edits elsewhere.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::crash::{Class, Crash, Stack, UNINITIALISED};
use super::source::{
    function_around, method_around, returns_bare_memory, source_line, source_lines,
};
use crate::pattern::pattern;
use crate::vocabulary::{Name, hint};

const ID_BYTES: usize = 4;
const MOST_PLACES: usize = 3;
/// A function with a body this short, such as a wrapper of `free`, is not where the mistake is.
const HELPER_LINES: usize = 3;
/// How far above the innermost frame of a hang its loop may be.
const LOOP_DEPTH: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub class: Class,
    places: Vec<String>,
    /// What one check would guard on however many lines: a function's buffer, or a null that a macro uses.
    #[serde(default)]
    buffer: Option<String>,
    /// For a hang or a recursion, the functions that it goes round in, innermost first.
    #[serde(default)]
    round: Vec<String>,
    /// For a leak of what a helper allocated, the lines that asked for it. One of them has lost it.
    #[serde(default)]
    receivers: Vec<String>,
    /// A finding in safe Rust has a test, so it stays apart from one in the C at the same place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_in_safe_rust: bool,
}

impl Cause {
    pub fn of(crash: &Crash, root: &Path) -> Self {
        let class = crash.class();
        let stack = &crash.stack;
        let call = stack.call.clone().unwrap_or_default();
        let mut places = match (class, &crash.freed) {
            (Class::Exhaustion, _) => vec![crash.kind.clone(), call.clone()],
            (Class::Recursion, _) => cycle(stack).into_iter().min().into_iter().collect(),
            (Class::Lifetime, _) if crash.is_in_safe_rust => vec!["lifetime".into(), call.clone()],
            // One dangling pointer is used in many places, but left dangling in one.
            (Class::Lifetime, Some(freed)) if !freed.frames.is_empty() => places(freed, root, true),
            _ => places(stack, root, false),
        };
        // So is a value that is not initialised used in many places, but left so in one.
        let origin = crash.allocated.as_ref().filter(|_| crash.kind == UNINITIALISED);
        if let Some(origin) = origin.filter(|it| !it.frames.is_empty()) {
            places =
                [crash.kind.clone()].into_iter().chain(self::places(origin, root, false)).collect();
        }
        if places.is_empty() {
            places = vec![crash.kind.clone(), call];
        }
        let buffer = buffer(crash, root).filter(|_| class == Class::Access && places.len() == 1);
        let round = match class {
            Class::Recursion => cycle(stack),
            Class::Exhaustion if crash.kind == "timeout" => {
                stack.frames.iter().map(|it| it.function.clone()).collect()
            }
            _ => Vec::new(),
        };
        let receivers = if class == Class::Leak { receivers(stack, root) } else { Vec::new() };
        Self { class, places, buffer, round, receivers, is_in_safe_rust: crash.is_in_safe_rust }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        if self.is_in_safe_rust != other.is_in_safe_rust {
            return false;
        }
        // Wrappers may be nested, so an inner line in common shows nothing.
        if let Some((own, others)) = self.receivers.last().zip(other.receivers.last()) {
            return other.receivers.contains(own) || self.receivers.contains(others);
        }
        let is_memory = |it: &Self| matches!(it.class, Class::Access | Class::Lifetime);
        // A loop is caught in its own code or in a helper, under any caller.
        let is_within = |inner: &Self, outer: &Self| {
            let depth = if self.class == Class::Recursion { usize::MAX } else { LOOP_DEPTH };
            inner.round.iter().take(depth).any(|it| outer.round.first() == Some(it))
        };
        (self.class == other.class || is_memory(self) && is_memory(other))
            && (self.places == other.places
                || self.buffer.is_some() && self.buffer == other.buffer
                || is_within(self, other)
                || is_within(other, self))
    }

    /// `qualifier` keeps apart findings that share a cause.
    pub fn id(&self, qualifier: &str) -> String {
        let key = serde_json::json!([self.class, self.places, qualifier]);
        hex::encode(&Sha256::digest(key.to_string())[..ID_BYTES])
    }
}

fn buffer(crash: &Crash, root: &Path) -> Option<String> {
    let site = crash.site()?;
    if crash.is_null() {
        let is_macros = |line: &String| pattern!(r"^([A-Z][A-Z0-9_]*;\s*)+$").is_match(line);
        let line = source_line(site, root).filter(is_macros)?;
        return Some(format!("{} {line}", site.file.display()));
    }
    let name = match &crash.allocated {
        Some(allocated) => places(allocated, root, false).join(", "),
        None => stack_variable(&crash.text)?.to_owned(),
    };
    Some(format!("{} {name}", site.function))
}

/// The last one that starts before the fault. The report's own arrow may point at its neighbour.
fn stack_variable(report: &str) -> Option<&str> {
    let fault: u64 = pattern!(r"at offset (\d+) in frame").captures(report)?[1].parse().ok()?;
    let variables = pattern!(r"\[(\d+), \d+\) '(\w+)'").captures_iter(report);
    let before = variables.take_while(|it| it[1].parse().is_ok_and(|start: u64| start <= fault));
    Some(before.last()?.get(2)?.as_str())
}

/// The innermost frame, and its callers for as long as it is only a helper.
fn places(stack: &Stack, root: &Path, is_freeing: bool) -> Vec<String> {
    let mut places = Vec::new();
    for frame in stack.frames.iter().take(MOST_PLACES) {
        let source = source_lines(frame, root);
        let at = (frame.line as usize).wrapping_sub(1);
        let Some(line) = source.get(at).filter(|_| !frame.is_merged) else {
            places.push(frame.function.clone());
            break;
        };
        let is_method = frame.function.contains("::")
            && !frame.function.ends_with(')')
            && !frame.function.ends_with("const");
        let method = is_method.then(|| method_around(&source, at, &frame.function));
        let (start, end) = method.flatten().unwrap_or_else(|| function_around(&source, at));
        let twins = source[start..at].iter().filter(|other| squeezed(other) == squeezed(line));
        places.push(format!("{} {} {}", frame.function, twins.count(), squeezed(line)));
        // What a destructor frees, it frees on behalf of its caller.
        // A C++ logger ends the process as it is destroyed.
        let is_logger = is_method && frame.function.contains('~') && line.contains("abort");
        if end - start > HELPER_LINES
            && !is_logger
            && !(is_freeing && Name::by_case(&frame.function).says(hint::FREES_FOR_CALLER))
        {
            break;
        }
    }
    places
}

/// The callers of each function that returns bare memory, from the allocation outwards.
fn receivers(stack: &Stack, root: &Path) -> Vec<String> {
    let calls = stack.frames.windows(2).take_while(|it| returns_bare_memory(&it[0], root));
    let place = |frame| squeezed(&source_line(frame, root).unwrap_or_default());
    calls.map(|it| format!("{} {}", it[1].function, place(&it[1]))).collect()
}

/// The stack runs out anywhere in a cycle of calls, or else in one large frame.
fn cycle(stack: &Stack) -> Vec<String> {
    let mut cycle = BTreeSet::from_iter(stack.recursive().map(|it| &it.function));
    if cycle.is_empty() {
        cycle.extend(stack.frames.first().map(|it| &it.function));
    }
    cycle.into_iter().cloned().collect()
}

fn squeezed(line: &str) -> String {
    line.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triage::Frame;

    const SOURCE: &str = "static int get(char *p) { return *p; }\nint parse(char *p)\n{\n  get(p);\n  \
                          p++;\n  get(p);\n  return p[1];\n}\n";

    fn id(source: &str, kind: &str, frames: &[(&str, u32)]) -> String {
        cause(source, kind, frames).id("")
    }

    fn cause(source: &str, kind: &str, frames: &[(&str, u32)]) -> Cause {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("a.c"), source).unwrap();
        let frame = |&(function, line): &(&str, u32)| Frame {
            function: function.into(),
            file: "a.c".into(),
            line,
            is_merged: false,
        };
        let stack = Stack { frames: frames.iter().map(frame).collect(), ..Stack::default() };
        Cause::of(
            &Crash { kind: kind.into(), stack, address: Some(0), ..Crash::default() },
            dir.path(),
        )
    }

    #[test]
    fn an_id_outlives_a_line_shift_another_caller_and_a_wilder_access() {
        let shifted = format!("/* new */\n{SOURCE}");
        assert_eq!(
            id(SOURCE, "heap-buffer-overflow", &[("parse", 7)]),
            id(&shifted, "segv", &[("parse", 8), ("other", 1)])
        );
    }

    #[test]
    fn a_null_in_a_macro_is_one_cause_wherever_the_macro_is_used() {
        let body = "{\n  INDENT;\n  put(*p);\n  flush();\n}\n";
        let source = format!("void open(void)\n{body}void close(void)\n{body}");
        let at = |function, line| cause(&source, "segv", &[(function, line)]);
        assert!(at("open", 3).is_same_as(&at("close", 9)));
        assert!(!at("open", 4).is_same_as(&at("close", 10)));
    }

    #[test]
    fn an_overflow_on_the_stack_is_of_the_variable_before_the_fault() {
        let report = "is located in stack of thread T0 at offset 48 in frame\n\
                      [32, 48) 'name' (line 3)\n\
                      [64, 96) 'value' (line 3) <== Memory access at offset 48 partially underflows";
        assert_eq!(stack_variable(report), Some("name"));
    }

    #[test]
    fn crashes_in_a_helper_are_told_apart_by_its_callers() {
        assert_ne!(
            id(SOURCE, "segv", &[("get", 1), ("parse", 4)]),
            id(SOURCE, "segv", &[("get", 1), ("parse", 6)])
        );
    }
}
