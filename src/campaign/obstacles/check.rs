//! The condition in the source that no input has passed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::map::{Function, Map};
use crate::console;
use crate::pattern::pattern;

/// How many lines the way out of a check may have.
const LONGEST_REFUSAL: usize = 8;
/// How many lines before its check a call may stand.
const CALL_DISTANCE: usize = 2;
const DEEPEST_CALL: usize = 8;
const LONGEST_TEXT: usize = 120;

#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    /// From the library's folder.
    pub file: PathBuf,
    pub line: usize,
    pub text: String,
}

/// The check with the most behind it. If that only passes on a callee's refusal, the callee's own.
pub fn find<'a>(map: &Map<'a>, call: &'a str, root: &Path) -> Option<Check> {
    let (mut name, mut found) = (call, None);
    for _ in 0..DEEPEST_CALL {
        let function = map.function(name)?;
        if let Some(callee) = heir(map, name, function) {
            name = callee;
            continue;
        }
        let source = crate::store::read_text(&function.file).unwrap_or_default();
        let lines = Vec::from_iter(source.lines());
        let Some(index) = within(map, function, &lines) else { break };
        found = Some(Check {
            file: function.file.strip_prefix(root).unwrap_or(&function.file).to_owned(),
            line: index + 1,
            text: console::printable(lines[index].trim()).chars().take(LONGEST_TEXT).collect(),
        });
        let near = &lines[index.saturating_sub(CALL_DISTANCE)..=index];
        let refuses = |callee: &&str| {
            *callee != name
                && map.function(callee).is_some_and(|it| it.is_entered() && it.is_mostly_missed())
        };
        match called_in(function, near).filter(refuses).last() {
            Some(callee) => name = callee,
            None => break,
        }
    }
    found
}

/// For a function that runs through, the callee behind which most of the unreached code lies.
fn heir<'a>(map: &Map<'a>, name: &'a str, function: &Function<'a>) -> Option<&'a str> {
    let hidden = |name| map.missed(&map.behind(&[name], &BTreeSet::new()));
    let callees = function.callees.iter().copied().filter(|it| *it != name);
    let entered = callees.filter(|it| map.function(it).is_some_and(Function::is_entered));
    let is_own = 2 * map.missed(&map.unentered_behind(name)) > hidden(name);
    entered.max_by_key(|it| hidden(it)).filter(|_| !is_own && !function.is_mostly_missed())
}

fn called_in<'a>(function: &Function<'a>, lines: &[&str]) -> impl Iterator<Item = &'a str> {
    let words = lines.iter().flat_map(|line| pattern!(r"\w+").find_iter(line));
    words.filter_map(|word| function.callees.iter().copied().find(|it| *it == word.as_str()))
}

/// The index of the check before the function's largest unreached stretch.
fn within(map: &Map, function: &Function, lines: &[&str]) -> Option<usize> {
    let known = function.lines.iter().map(|(number, line)| (*number as usize - 1, line));
    let known = Vec::from_iter(known.filter(|(index, _)| *index < lines.len()));
    let stretches = Vec::from_iter(known.chunk_by(|_, (_, next)| !next.is_reached));
    let size = |stretch: &&&[(usize, &super::map::Line)]| {
        let text = &lines[stretch[0].0..=stretch[stretch.len() - 1].0];
        let unentered = called_in(function, text)
            .filter(|it| map.function(it).is_some_and(|it| !it.is_entered()));
        let behind = BTreeSet::from_iter(unentered.flat_map(|it| map.unentered_behind(it)));
        stretch[1..].iter().map(|(_, line)| line.edges).sum::<u64>() + map.missed(&behind)
    };
    let stretch = stretches.iter().rev().max_by_key(size)?;
    condition_near(lines, stretch[0].0, stretch[stretch.len() - 1].0)
}

/// The last line that has run is a check, or lies on the way out of one, or before one.
fn condition_near(lines: &[&str], last_run: usize, end: usize) -> Option<usize> {
    let is_check = |at: &usize| pattern!(r"\b(if|switch|assert)\s*\(").is_match(lines[*at]);
    let leaves = |at: usize| pattern!(r"\b(return|goto|break|longjmp|exit)\b").is_match(lines[at]);
    let onward = (last_run..lines.len()).take(LONGEST_REFUSAL);
    let is_way_out = onward.take_while(|at| !is_check(at)).any(leaves);
    let before = || (0..last_run).rev().take(LONGEST_REFUSAL).find(is_check);
    let after = || (last_run..=end).find(is_check);
    if is_way_out { before().or_else(after) } else { after().or_else(before) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_is_found_from_its_way_out_from_itself_and_from_before_it() {
        let lines = [
            "int open(int mode) {",
            "  if (mode != 16) {",
            "    report();",
            "    return -1;",
            "  }",
            "  if (more()) work();",
        ];
        assert_eq!([0, 1, 2, 3].map(|last| condition_near(&lines, last, 5)), [Some(1); 4]);
    }
}
