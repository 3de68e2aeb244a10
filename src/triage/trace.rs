//! Decodes the runtime's trace, in which pointers are addresses, into a program, in which they are references.

use std::collections::BTreeMap;

use super::program::{Access, Call, Program, Statement, Value};
use crate::api::{Api, Kind, Type};

/// No pointer is lower, so a smaller word of unknown type is a number.
const LOWEST_ADDRESS: u64 = 1 << 16;
/// How far into an object of unknown size a pointer is taken to reach.
const LARGEST_OBJECT: u64 = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub program: Program,
    /// What each statement gave in this run, or 0.
    pub values: Vec<u64>,
    /// What each call that returned gave.
    pub results: BTreeMap<usize, i64>,
    /// For each block or object that the library freed, the call that did it.
    pub freed_by: BTreeMap<usize, usize>,
    /// The lazy store's account of what it invented.
    pub inventions: String,
    /// A replay stopped at a function or symbol that the harness does not have.
    pub lacks_a_name: bool,
    /// The program came back to a state that it had been in.
    pub has_cycled: bool,
    /// The last call had not returned when the trace ended.
    is_in_call: bool,
    unused_descriptors: Vec<usize>,
}

impl Trace {
    /// A line that was cut short by the crash is left out.
    pub fn decode(text: &str, api: &Api) -> Self {
        let mut trace = Self::default();
        for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
            trace.event(line, api);
        }
        trace
    }

    /// The call that was running when the process ended.
    pub fn crashing_call(&self) -> Option<Call<'_>> {
        self.program.calls().next_back().filter(|_| self.is_in_call)
    }

    /// The harness's block that starts at `address`.
    pub fn block_at(&self, address: u64) -> Option<usize> {
        (0..self.values.len()).rfind(|&index| {
            self.values[index] == address && self.program.block_size(index).is_some()
        })
    }

    fn event(&mut self, line: &str, api: &Api) -> Option<()> {
        let words: Vec<&str> = line.split(' ').collect();
        let number = |at: usize| u64::from_str_radix(words.get(at)?, 16).ok();
        let bytes = |at: usize| hex::decode(words.get(at)?).ok();
        let text = |at: usize| Some(String::from_utf8_lossy(&bytes(at)?).into_owned());
        let file = |access| Some((Statement::File { access, content: bytes(2)? }, number(1)?));
        let (statement, value) = match words[0] {
            "block" => {
                let is_guessed = *words.get(3)? == "guessed";
                (Statement::Block { size: number(2)?, is_guessed, content: bytes(4)? }, number(1)?)
            }
            "release" => (Statement::Release { block: Value::of(self.block_at(number(1)?)?) }, 0),
            "write" => (Statement::Write { at: self.pointer(number(1)?), bytes: bytes(2)? }, 0),
            "store" => {
                let (at, pointer) = (self.pointer(number(1)?), self.pointer(number(2)?));
                (Statement::Store { at, pointer }, 0)
            }
            "load" => (Statement::Load { at: self.pointer(number(1)?) }, number(2)?),
            "stream" => file(Access::Stream)?,
            "path" => file(Access::Path)?,
            "descriptor" => {
                let descriptor = file(Access::Descriptor)?;
                self.unused_descriptors.push(self.values.len());
                descriptor
            }
            "source" => (Statement::Source { content: bytes(1)? }, 0),
            "symbol" => (Statement::Symbol { expression: text(2)? }, number(1)?),
            "invented" => (Statement::Invented { origin: text(2)? }, number(1)?),
            "fail" => (Statement::FailAllocation { nth: number(1)? }, 0),
            "call" => {
                let function = (*words.get(1)?).to_owned();
                let arguments = (2..words.len()).filter_map(number).enumerate();
                let arguments = arguments
                    .map(|(position, word)| {
                        self.argument(word, parameter_type(api, &function, position))
                    })
                    .collect();
                self.is_in_call = true;
                (Statement::Call { function, arguments }, 0)
            }
            "return" | "abandoned" => {
                self.is_in_call = false;
                let call = self.program.calls().next_back()?;
                let result = api.function(call.function).map(|it| &it.signature.result);
                if result.is_none_or(Type::is_pointer) {
                    self.values[call.index] = number(1)?;
                }
                self.results.insert(call.index, number(1)? as i64);
                return None;
            }
            "taken" => {
                let (address, call) = (number(1)?, self.program.calls().next_back()?.index);
                let holders = (0..self.values.len()).filter(|&it| self.values[it] == address);
                self.freed_by.extend(holders.map(|holder| (holder, call)));
                return None;
            }
            "cycle" => {
                self.has_cycled = true;
                return None;
            }
            "unknown" => {
                self.lacks_a_name = true;
                return None;
            }
            "inventions" => {
                self.inventions = text(1)?;
                return None;
            }
            _ => return None,
        };
        self.program.statements.push(statement);
        self.values.push(value);
        Some(())
    }

    fn argument(&mut self, word: u64, ty: Option<&Type>) -> Value {
        match ty.map(|ty| (&ty.kind, ty.size)) {
            Some((Kind::Pointer(_) | Kind::Record(_), _)) => self.pointer(word),
            None if word >= LOWEST_ADDRESS => self.pointer(word),
            None | Some((Kind::Int { .. }, Some(4))) => {
                let found = self.unused_descriptors.iter().position(|&it| self.values[it] == word);
                found
                    .map_or(Value::Number(word), |at| Value::of(self.unused_descriptors.remove(at)))
            }
            Some(_) => Value::Number(word),
        }
    }

    /// Prefers a block that holds the address, then the nearest pointer at or below it.
    fn pointer(&self, address: u64) -> Value {
        let candidates = self.values.iter().enumerate().filter_map(|(statement, &start)| {
            let offset = address.checked_sub(start).filter(|_| start >= LOWEST_ADDRESS)?;
            let size = self.program.block_size(statement);
            let is_symbol = matches!(self.program.statements[statement], Statement::Symbol { .. });
            let reach = size.unwrap_or(if is_symbol { 0 } else { LARGEST_OBJECT });
            // An address that was freed and given out again belongs to its new owner.
            let is_freed = self.freed_by.contains_key(&statement);
            (offset <= reach).then_some((size.is_none(), offset, is_freed, statement))
        });
        match candidates.min() {
            Some((_, offset, _, statement)) => Value::Reference { statement, offset },
            None => Value::Number(address),
        }
    }
}

/// `None` for a function that is not in the headers, and past the last declared parameter.
pub fn parameter_type<'a>(api: &'a Api, function: &str, position: usize) -> Option<&'a Type> {
    Some(&api.function(function)?.signature.parameters.get(position)?.ty)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_become_references_and_a_cut_line_is_left_out() {
        let text = "begin\nblock 500000 8 stated 6162\ncall make 500002 8\nreturn 900000\n\
                    load 900010 a00000\ncall use a00000 500008\ntaken 5";
        let trace = Trace::decode(text, &Api::default());
        let script = "block 8 stated 6162\ncall make @0+2 8\nload @1+10\ncall use @2+0 @0+8\n";
        assert_eq!(trace.program.script(), script);
        assert_eq!(trace.crashing_call().unwrap().function, "use");
    }
}
