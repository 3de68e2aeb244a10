//! Decodes the runtime's trace, in which pointers are addresses, into a program, in which they are references.

use std::collections::BTreeMap;

use super::program::{Access, Call, Program, Statement, Value};
use super::safe::Script;
use crate::api::{Api, Kind, Type};
use crate::shared::program::Event;
use crate::shared::wire::Wire;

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
    /// An allocation was made to fail.
    pub was_refused: bool,
    /// What a safe API's harness did.
    pub script: Script,
    /// These are the calls on the port, after the C has made them.
    pub is_on_port: bool,
    /// The last call had not returned when the trace ended.
    is_in_call: bool,
    unused_descriptors: Vec<usize>,
}

impl Trace {
    /// A line that was cut short by the crash is left out.
    pub fn decode(text: &str, api: &Api) -> Self {
        let mut trace = Self::default();
        for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
            Event::from_line(line).and_then(|event| trace.event(event, api));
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

    fn event(&mut self, event: Event, api: &Api) -> Option<()> {
        match event {
            Event::Did { value, statement } => {
                let statement = self.with_references(statement, api)?;
                self.program.statements.push(statement);
                self.values.push(value);
            }
            Event::Returned { result } => {
                self.is_in_call = false;
                let call = self.program.calls().next_back()?;
                if api.function(call.function).is_none_or(|it| it.signature.result.is_pointer()) {
                    self.values[call.index] = result;
                }
                self.results.insert(call.index, result as i64);
            }
            Event::Abandoned => self.is_in_call = false,
            Event::Taken { address } => {
                let call = self.program.calls().next_back()?.index;
                let holders = (0..self.values.len()).filter(|&it| self.values[it] == address);
                self.freed_by.extend(holders.map(|holder| (holder, call)));
            }
            Event::Rust { line } => self.script.lines.push(line),
            Event::Restarted => *self = Self { is_on_port: true, ..Self::default() },
            Event::Refused => self.was_refused = true,
            Event::Cycled => self.has_cycled = true,
            Event::UnknownName => self.lacks_a_name = true,
            Event::Inventions { text } => self.inventions = text,
        }
        Some(())
    }

    fn with_references(&mut self, mut statement: Statement, api: &Api) -> Option<Statement> {
        let traced = statement.clone();
        match traced {
            Statement::Call { .. } => self.is_in_call = true,
            Statement::File { access: Access::Descriptor | Access::Socket, .. } => {
                self.unused_descriptors.push(self.values.len())
            }
            _ => {}
        }
        for (position, operand) in statement.operands_mut().into_iter().enumerate() {
            let Value::Number(word) = *operand else { continue };
            *operand = match &traced {
                Statement::Call { function, .. } => {
                    self.argument(word, parameter_type(api, function, position))
                }
                Statement::Release { .. } => Value::of(self.block_at(word)?),
                _ => self.pointer(word),
            };
        }
        Some(statement)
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
        let call = |function: &str, arguments: [Value; 2]| Statement::Call {
            function: function.into(),
            arguments: arguments.into(),
        };
        let block = || Statement::Block { size: 8, is_guessed: false, content: b"ab".into() };
        let did = |value, statement| Event::Did { value, statement }.to_line();
        let lines = [
            did(0x500000, block()),
            did(0, call("make", [0x500002, 8].map(Value::Number))),
            Event::Returned { result: 0x900000 }.to_line(),
            did(0xa00000, Statement::Load { at: Value::Number(0x900010) }),
            did(0, call("use", [0xa00000, 0x500008].map(Value::Number))),
            "Returned 5".into(),
        ];
        let trace = Trace::decode(&lines.concat(), &Api::default());
        let at = |statement, offset| Value::Reference { statement, offset };
        let (make, load) =
            (call("make", [at(0, 2), Value::Number(8)]), Statement::Load { at: at(1, 16) });
        assert_eq!(
            trace.program.statements,
            [block(), make, load, call("use", [at(2, 0), at(0, 8)])]
        );
        assert_eq!(trace.crashing_call().unwrap().function, "use");
    }
}
