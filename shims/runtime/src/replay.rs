//! Runs decoded calls in place of the harness, when the tool asks for it.
//!
//! The script has a line for each statement, in the trace's words. An operand is a number, or
//! `@LINE+OFFSET` for the value that an earlier line gave.

use std::sync::OnceLock;

use crate::call::{self, Library, Word};
use crate::heap::{self, Allocation, Leftovers};
use crate::memory::{self, Extent};
use crate::{cycle, files, trace};

/// Set when inputs are scripts.
const VARIABLE: &str = "INTELLIGEN_REPLAY";

/// Whether this process was started to replay, in which case `input` has now been run as decoded calls.
pub fn intercept(library: &'static Library, input: &[u8]) -> bool {
    static IS_REPLAYING: OnceLock<bool> = OnceLock::new();
    let is_replaying = *IS_REPLAYING.get_or_init(|| std::env::var_os(VARIABLE).is_some());
    if is_replaying {
        run(library, &String::from_utf8_lossy(input));
    }
    is_replaying
}

#[cold]
#[inline(never)]
fn run(library: &'static Library, script: &str) {
    heap::begin_input();
    trace::begin_input(library);
    let mut replay = Replay { library, values: Vec::new(), blocks: Vec::new() };
    cycle::watch(std::ptr::from_ref(&replay) as usize);
    let finished = script.lines().try_for_each(|line| {
        // SAFETY: none can be promised. The script is a crash, replayed to see it happen.
        let value = unsafe { replay.statement(line) }?;
        replay.values.push(value);
        Some(())
    });
    files::end_input();
    trace::end_input();
    // SAFETY: no memory is given.
    unsafe { heap::spare_held([]) };
    // A script that stopped early has not reached its destructors.
    heap::end_input(if finished.is_some() { Leftovers::Report } else { Leftovers::Release });
}

struct Replay {
    library: &'static Library,
    /// One for each line so far.
    values: Vec<Word>,
    blocks: Vec<Allocation>,
}

impl Replay {
    /// Gives the line's value, or `None` if the script cannot go on.
    unsafe fn statement(&mut self, line: &str) -> Option<Word> {
        let mut words = line.split(' ');
        let verb = words.next()?;
        let mut next = || words.next();
        match verb {
            "block" => {
                let size = number(next()?)? as usize;
                let extent = if next()? == "stated" { Extent::Stated } else { Extent::Guessed };
                let block = memory::block(&bytes(next()?)?, size, extent);
                self.blocks.push(block);
                return Some(block.start as Word);
            }
            "load" => return Some(memory::read_pointer(self.operand(next()?)? as usize)),
            "stream" => return Some(files::stream(&bytes(next()?)?)),
            "descriptor" => return Some(files::descriptor(&bytes(next()?)?)),
            "path" => return Some(files::path(&bytes(next()?)?)),
            "symbol" => {
                let wanted = bytes(next()?)?;
                let mut symbols = self.library.symbols.iter();
                return Some(
                    known(symbols.find(|it| it.expression.as_bytes() == wanted))?.address(),
                );
            }
            "call" => {
                let name = next()?;
                let function = known(self.library.functions.iter().find(|it| it.name == name))?;
                let arguments: Option<Vec<Word>> = words.map(|word| self.operand(word)).collect();
                return call::call(function, &arguments?).ok();
            }
            "release" => {
                let start = self.operand(next()?)? as usize;
                heap::release(*self.blocks.iter().rfind(|block| block.start == start)?);
            }
            "write" => memory::write_bytes(self.operand(next()?)? as usize, &bytes(next()?)?),
            "store" => {
                memory::write_pointer(self.operand(next()?)? as usize, self.operand(next()?)?)
            }
            "source" => files::set_source(&bytes(next()?)?),
            "fail" => {
                let nth = number(next()?)?;
                trace::failing_allocation(nth);
                heap::fail_allocation(nth);
            }
            _ => return None,
        }
        Some(0)
    }

    /// A pointer that was not null when it was recorded is never passed on as null.
    fn operand(&self, word: &str) -> Option<Word> {
        let Some(reference) = word.strip_prefix('@') else { return number(word) };
        let (line, offset) = reference.split_once('+')?;
        let value = *self.values.get(number(line)? as usize)?;
        (value != 0).then_some(value.wrapping_add(number(offset)?))
    }
}

fn known<T>(found: Option<T>) -> Option<T> {
    if found.is_none() {
        trace::unknown_name();
    }
    found
}

fn number(word: &str) -> Option<u64> {
    u64::from_str_radix(word, 16).ok()
}

fn bytes(word: &str) -> Option<Vec<u8>> {
    let pairs = (0..word.len()).step_by(2);
    pairs.map(|at| u8::from_str_radix(word.get(at..at + 2)?, 16).ok()).collect()
}
