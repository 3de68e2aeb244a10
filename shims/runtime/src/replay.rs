//! Runs a program in place of the harness, when the tool asks for it.

use std::sync::OnceLock;

use intelligen_shared::program::{Access, Event, Statement, Value};
use intelligen_shared::variable;
use intelligen_shared::wire::Wire;

use crate::call::{self, Library, Word};
use crate::heap::{self, Allocation, Leftovers};
use crate::{bridge, cycle, files, memory, peer, port, trace};

/// Whether this process was started to replay, in which case `input` has now been run as decoded calls.
pub fn intercept(library: &'static Library, input: &[u8]) -> bool {
    static IS_REPLAYING: OnceLock<bool> = OnceLock::new();
    let is_replaying = *IS_REPLAYING.get_or_init(|| std::env::var_os(variable::REPLAY).is_some());
    if is_replaying {
        run(library, &String::from_utf8_lossy(input));
    }
    is_replaying
}

#[cold]
#[inline(never)]
fn run(library: &'static Library, script: &str) {
    heap::begin_input();
    port::begin_input();
    let is_finished = make_calls(library, script);
    // SAFETY: no memory is given.
    unsafe { heap::spare_held([]) };
    // A script that stopped early has not reached its destructors.
    heap::end_input(if is_finished { Leftovers::Report } else { Leftovers::Release });
    if is_finished {
        port::compare(|| _ = make_calls(library, script));
    }
}

/// Says whether it has got to the end.
fn make_calls(library: &'static Library, script: &str) -> bool {
    let mut replay = Replay { library, values: Vec::new(), blocks: Vec::new() };
    cycle::watch(std::ptr::from_ref(&replay) as usize);
    let finished = script.lines().try_for_each(|line| {
        // SAFETY: none can be promised. The script is a crash, replayed to see it happen.
        let value = unsafe { replay.statement(Statement::from_line(line)?) }?;
        replay.values.push(value);
        Some(())
    });
    if finished.is_some() {
        // SAFETY: the script has ended.
        unsafe { bridge::destroy_arguments() };
    }
    files::end_input();
    trace::end_input();
    finished.is_some()
}

struct Replay {
    library: &'static Library,
    /// One for each line so far.
    values: Vec<Word>,
    blocks: Vec<Allocation>,
}

impl Replay {
    /// Gives the statement's value, or `None` if the program cannot go on.
    unsafe fn statement(&mut self, statement: Statement) -> Option<Word> {
        let Library { functions, symbols } = self.library;
        match statement {
            Statement::Block { size, is_guessed, content } => {
                let block = memory::block(&content, size as usize, is_guessed);
                self.blocks.push(block);
                return Some(block.start as Word);
            }
            Statement::Load { at } => return Some(memory::read_pointer(self.word(at)? as usize)),
            Statement::File { access, content } => {
                return Some(match access {
                    Access::Stream => files::stream(&content),
                    Access::Descriptor => files::descriptor(&content),
                    Access::Path => files::path(&content),
                    Access::Socket => peer::socket(&content),
                });
            }
            Statement::Symbol { expression } => {
                let symbol = known(symbols.iter().find(|it| it.expression == expression))?;
                return Some(symbol.address());
            }
            Statement::Call { function, arguments } => {
                let function = known(functions.iter().find(|it| it.name == function))?;
                let words: Option<Vec<Word>> = arguments.iter().map(|it| self.word(*it)).collect();
                return call::call(function, &words?).ok();
            }
            Statement::Release { block } => {
                let start = self.word(block)? as usize;
                heap::release(*self.blocks.iter().rfind(|block| block.start == start)?);
            }
            Statement::Write { at, bytes } => memory::write_bytes(self.word(at)? as usize, &bytes),
            Statement::Store { at, pointer } => {
                memory::write_pointer(self.word(at)? as usize, self.word(pointer)?)
            }
            Statement::Source { content } => files::set_source(&content),
            Statement::Replies { content } => peer::set_replies(&content),
            Statement::FailAllocation { nth } => memory::fail_allocation(nth),
            Statement::Invented { .. } => return None,
        }
        Some(0)
    }

    /// A pointer that was not null when it was recorded is never passed on as null.
    fn word(&self, value: Value) -> Option<Word> {
        match value {
            Value::Number(number) => Some(number),
            Value::Reference { statement, offset } => {
                Some(self.values.get(statement).filter(|it| **it != 0)?.wrapping_add(offset))
            }
        }
    }
}

fn known<T>(found: Option<T>) -> Option<T> {
    if found.is_none() {
        trace::event(Event::UnknownName);
    }
    found
}
