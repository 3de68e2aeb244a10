//! Decides which crashes are one bug, and names it.
//!
//! A cause is made of function names and the text of source lines, never of line numbers or of
//! anything about the harness, so that an id outlives edits elsewhere.

use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::crash::{Class, Crash, Stack};
use super::judge::is_destructor_name;
use super::symbols::Frame;

const ID_BYTES: usize = 4;
const MOST_PLACES: usize = 3;
/// A function with a body this short, such as a wrapper of `free`, is not where the mistake is.
const HELPER_LINES: usize = 3;
/// Accesses to one buffer that are this close together lack the same check.
const NEARBY_LINES: u32 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub class: Class,
    places: Vec<String>,
    /// For an overflow on the heap, what it shares with those on neighbouring lines, and its own line.
    neighbourhood: Option<(String, u32)>,
}

impl Cause {
    pub fn of(crash: &Crash, root: &Path) -> Self {
        let class = crash.class();
        let stack = &crash.stack;
        let call = stack.call.clone().unwrap_or_default();
        let mut places = match (class, &crash.freed) {
            (Class::Exhaustion, _) => vec![crash.kind.clone(), call.clone()],
            (Class::Recursion, _) => recursing_function(stack).into_iter().collect(),
            // One dangling pointer is used in many places, but left dangling in one.
            (Class::Lifetime, Some(freed)) if !freed.frames.is_empty() => places(freed, root, true),
            _ => places(stack, root, false),
        };
        if places.is_empty() {
            places = vec![crash.kind.clone(), call];
        }
        let neighbourhood = match (crash.site(), &crash.allocated) {
            (Some(site), Some(allocated)) if class == Class::Access && places.len() == 1 => {
                let buffer = self::places(allocated, root, false).join(", ");
                let access = if crash.is_write { "writes" } else { "reads" };
                // A function that writes past a buffer of its own has got one size wrong, on however many lines.
                let is_own = allocated.frames.iter().take(2).any(|it| it.function == site.function);
                let line = if crash.is_write && is_own { 0 } else { site.line };
                Some((format!("{} {access} {buffer}", site.function), line))
            }
            _ => None,
        };
        Self { class, places, neighbourhood }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_nearby = match (&self.neighbourhood, &other.neighbourhood) {
            (Some((ours, a)), Some((theirs, b))) => {
                ours == theirs && a.abs_diff(*b) <= NEARBY_LINES
            }
            _ => false,
        };
        is_nearby || (self.class, &self.places) == (other.class, &other.places)
    }

    /// `qualifier` keeps apart findings that share a cause.
    pub fn id(&self, qualifier: &str) -> String {
        let key = serde_json::json!([self.class, self.places, qualifier]);
        hex::encode(&Sha256::digest(key.to_string())[..ID_BYTES])
    }
}

/// The innermost frame, and its callers for as long as it is only a helper.
fn places(stack: &Stack, root: &Path, is_freeing: bool) -> Vec<String> {
    let mut places = Vec::new();
    for frame in stack.frames.iter().take(MOST_PLACES) {
        let source = source_lines(frame, root);
        let at = (frame.line as usize).wrapping_sub(1);
        let Some(line) = source.get(at) else {
            places.push(frame.function.clone());
            break;
        };
        let (start, end) = function_around(&source, at);
        let twins = source[start..at].iter().filter(|other| squeezed(other) == squeezed(line));
        places.push(format!("{} {} {}", frame.function, twins.count(), squeezed(line)));
        // What a destructor frees, it frees on behalf of its caller.
        if end - start > HELPER_LINES && !(is_freeing && is_destructor_name(&frame.function)) {
            break;
        }
    }
    places
}

/// The lines that open and close the function, told by their starting at the margin.
fn function_around(source: &[String], at: usize) -> (usize, usize) {
    let opens = |line: &String| {
        line.starts_with(|first: char| first == '{' || first == '_' || first.is_alphabetic())
            && !line.trim_end().ends_with(':')
    };
    let start = source[..=at].iter().rposition(opens).unwrap_or(0);
    if start == at && source[at].trim_end().ends_with('}') {
        return (at, at);
    }
    let length = source[at..].iter().position(|line| line.starts_with('}'));
    (start, length.map_or(source.len(), |length| at + length))
}

/// The stack runs out anywhere in a cycle of calls, so the cycle goes by its first name.
fn recursing_function(stack: &Stack) -> Option<String> {
    let names = || stack.frames.iter().map(|frame| &frame.function);
    let repeated = names().filter(|&name| names().filter(|&other| other == name).count() > 3);
    repeated.min().or(names().next()).cloned()
}

fn source_lines(frame: &Frame, root: &Path) -> Vec<String> {
    let bytes = std::fs::read(root.join(&frame.file)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()
}

/// The text of the frame's line.
pub fn source_line(frame: &Frame, root: &Path) -> Option<String> {
    let line = source_lines(frame, root).into_iter().nth((frame.line as usize).checked_sub(1)?)?;
    Some(line.trim().to_owned())
}

fn squeezed(line: &str) -> String {
    line.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "static int get(char *p) { return *p; }\nint parse(char *p)\n{\n  get(p);\n  \
                          p++;\n  get(p);\n  return p[1];\n}\n";

    fn id(source: &str, kind: &str, frames: &[(&str, u32)]) -> String {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("a.c"), source).unwrap();
        let frame = |&(function, line): &(&str, u32)| Frame {
            function: function.into(),
            file: "a.c".into(),
            line,
        };
        let stack = Stack { frames: frames.iter().map(frame).collect(), ..Stack::default() };
        Cause::of(&Crash { kind: kind.into(), stack, ..Crash::default() }, dir.path()).id("")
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
    fn crashes_in_a_helper_are_told_apart_by_its_callers() {
        assert_ne!(
            id(SOURCE, "segv", &[("get", 1), ("parse", 4)]),
            id(SOURCE, "segv", &[("get", 1), ("parse", 6)])
        );
    }
}
