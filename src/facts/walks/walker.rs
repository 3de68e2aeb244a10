//! Follows a path with symbolic values, into the consumer's own helpers, and notes the calls of the library.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::path::Path;
use super::{Call, Check, Value};
use crate::facts::ir::*;

const DEEPEST_HELPER: usize = 6;
const MOST_CALLS: usize = 2000;
const MOST_MEMBERS: usize = 64;
const MOST_TEXTS: usize = 64;

pub fn walk(program: &Program, public: &HashSet<&str>, paths: &[Path], root: usize) -> Vec<Call> {
    let mut walker = Walker {
        program,
        public,
        paths,
        calls: Vec::new(),
        memory: BTreeMap::new(),
        // A global is the unknown with its own number.
        unknowns: program.symbols.len(),
        loops: Vec::new(),
        is_optional: false,
        active: Vec::new(),
    };
    let parameters = program.bodies[root].parameter_names.iter().map(|_| walker.fresh()).collect();
    walker.function(root, parameters);
    walker.calls
}

struct Walker<'a> {
    program: &'a Program,
    public: &'a HashSet<&'a str>,
    paths: &'a [Path],
    calls: Vec<Call>,
    memory: BTreeMap<(usize, i64), Value>,
    unknowns: usize,
    loops: Vec<usize>,
    is_optional: bool,
    /// The bodies that are being walked.
    active: Vec<usize>,
}

struct Frame<'a> {
    body: &'a Body,
    parameters: Vec<Value>,
    values: HashMap<ValueId, Value>,
}

impl<'a> Walker<'a> {
    fn fresh(&mut self) -> Value {
        self.unknowns += 1;
        Value::Unknown(self.unknowns, 0)
    }

    fn function(&mut self, index: usize, parameters: Vec<Value>) -> Value {
        let (body, path) = (&self.program.bodies[index], &self.paths[index]);
        let mut frame = Frame { body, parameters, values: HashMap::new() };
        let (outer_loops, first_loop) = (self.loops.len(), self.unknowns + 1);
        self.unknowns += path.loops.len();
        self.active.push(index);
        let was_optional = self.is_optional;
        let mut result = Operand::Other;
        for (position, &block) in path.blocks.iter().enumerate() {
            let around = (first_loop..).zip(&path.loops).filter(|(_, it)| it.contains(&block));
            self.loops.truncate(outer_loops);
            self.loops.extend(around.map(|(number, _)| number));
            self.is_optional = was_optional || path.optional.contains(&block);
            let before = position.checked_sub(1).map(|before| path.blocks[before]);
            for value in body.blocks[block].clone() {
                if let Some(known) = self.instruction(&frame, &body.instructions[value], before) {
                    frame.values.insert(value, known);
                }
            }
            match *body.terminator(block) {
                Instruction::Return(returned) => result = returned,
                _ => _ = self.note_check(&frame, path, position),
            }
        }
        self.loops.truncate(outer_loops);
        self.active.pop();
        self.is_optional = was_optional;
        self.value(&frame, result)
    }

    fn value(&mut self, frame: &Frame, operand: Operand) -> Value {
        let known = match operand {
            Operand::Value(value) => frame.values.get(&value).cloned(),
            Operand::Parameter(index) => frame.parameters.get(index).cloned(),
            Operand::Int(number) => Some(Value::Int(number)),
            Operand::Null => Some(Value::Int(0)),
            Operand::Global(symbol, field) => Some(self.global(symbol, field)),
            Operand::Function(_) | Operand::Other => None,
        };
        known.unwrap_or_else(|| self.fresh())
    }

    /// A literal, a table of literals, or a variable.
    fn global(&self, symbol: SymbolId, field: Option<FieldId>) -> Value {
        let texts = self.program.texts_of(symbol).take(MOST_TEXTS);
        let texts: Vec<_> = texts.map(|it| it.strip_suffix(&[0]).unwrap_or(it).to_vec()).collect();
        match texts.is_empty() {
            true => Value::Unknown(symbol, field.map_or(0, |field| !(field as i64))),
            false => Value::Text(texts.into()),
        }
    }

    fn load(&mut self, address: &Value) -> Value {
        let fresh = self.fresh();
        match *address {
            Value::Unknown(unknown, at) => {
                self.memory.entry((unknown, at)).or_insert(fresh).clone()
            }
            Value::Text(_) => address.clone(),
            Value::Int(_) => fresh,
        }
    }

    fn store(&mut self, address: &Value, value: Value) {
        if let Value::Unknown(unknown, at) = *address {
            self.memory.insert((unknown, at), value);
        }
    }

    /// `before` is the block that the path came from.
    fn instruction(
        &mut self,
        frame: &Frame,
        instruction: &Instruction,
        before: Option<BlockId>,
    ) -> Option<Value> {
        Some(match *instruction {
            Instruction::Slot => self.fresh(),
            Instruction::Convert(inner) => self.value(frame, inner),
            Instruction::Offset { base, constant, .. } => match self.value(frame, base) {
                Value::Unknown(unknown, at) => Value::Unknown(unknown, at.wrapping_add(constant)),
                other => other,
            },
            Instruction::Load { address, is_pointer, .. } => {
                let address = self.value(frame, address);
                Some(self.load(&address))
                    .filter(|it| is_pointer || !matches!(it, Value::Text(_)))?
            }
            Instruction::Store { address, value, .. } => {
                let (address, value) = (self.value(frame, address), self.value(frame, value));
                self.store(&address, value);
                return None;
            }
            Instruction::Merge(ref choices) => {
                let taken = choices.iter().find(|(_, from)| *from == before);
                self.value(frame, taken.or(choices.first())?.0)
            }
            Instruction::Call { callee: Operand::Function(callee), ref arguments, .. } => {
                let arguments = arguments.iter().map(|it| self.value(frame, *it)).collect();
                self.call(&self.program.symbols[callee], arguments)
            }
            _ => return None,
        })
    }

    fn call(&mut self, callee: &Symbol, arguments: Vec<Value>) -> Value {
        let result = self.fresh();
        if self.calls.len() >= MOST_CALLS {
            return result;
        }
        if self.public.contains(&*callee.name) {
            let members = arguments.iter().map(|address| self.constants_at(address)).collect();
            let pointees = arguments.iter().map(|address| self.written_through(address)).collect();
            self.calls.push(Call {
                symbol: callee.name.clone(),
                arguments,
                pointees,
                members,
                result: result.clone(),
                loops: self.loops.clone(),
                is_optional: self.is_optional,
                check: None,
            });
            return result;
        }
        let is_worth_it = |body: &usize| {
            self.paths[*body].weight() > 0
                && self.active.len() < DEEPEST_HELPER
                && !self.active.contains(body)
        };
        match (callee.body.filter(is_worth_it), &arguments[..]) {
            (Some(helper), _) => return self.function(helper, arguments),
            // An array on the stack gets its initial text so.
            (None, [Value::Unknown(..), text @ Value::Text(_), ..])
                if callee.name.starts_with("llvm.memcpy") =>
            {
                self.store(&arguments[0], text.clone());
            }
            // And a struct its initial numbers.
            (None, &[Value::Unknown(target, at), Value::Unknown(source, _), ..])
                if callee.name.starts_with("llvm.memcpy")
                    && self.program.symbols.get(source).is_some_and(|it| it.is_constant) =>
            {
                for (offset, number) in &self.program.symbols[source].numbers {
                    self.store(
                        &Value::Unknown(target, at.wrapping_add(*offset)),
                        Value::Int(*number),
                    );
                }
            }
            _ => arguments.iter().for_each(|address| _ = self.written_through(address)),
        }
        result
    }

    fn constants_at(&self, address: &Value) -> BTreeMap<u64, i64> {
        let Value::Unknown(unknown, start) = *address else { return BTreeMap::new() };
        let members = self.memory.range((unknown, start)..=(unknown, i64::MAX)).take(MOST_MEMBERS);
        let constant = |((_, at), value): (&(usize, i64), &Value)| match value {
            Value::Int(number) => Some((at.abs_diff(start), *number)),
            _ => None,
        };
        members.filter_map(constant).collect()
    }

    /// What is at `address` after a call that may have set it.
    fn written_through(&mut self, address: &Value) -> Value {
        if let Value::Int(_) = self.load(address) {
            let fresh = self.fresh();
            self.store(address, fresh);
        }
        self.load(address)
    }

    /// Notes a branch on the last call's result, if its other side does not get to the path's next call.
    fn note_check(&mut self, frame: &Frame, path: &Path, position: usize) -> Option<()> {
        let (body, taken) = (frame.body, *path.blocks.get(position + 1)?);
        let (condition, if_true, if_false) = body.branch(path.blocks[position])?;
        let (condition, is_negated) = match *body.definition(condition)? {
            Instruction::Arithmetic { operator: Operator::Xor, left, .. } => (left, true),
            _ => (condition, false),
        };
        let (left, relation, Operand::Int(constant)) = body.comparison(condition)? else {
            return None;
        };
        let next_call = path.blocks[position + 1..].iter().find(|it| path.weights[**it] > 0)?;
        let other = if taken == if_true { if_false } else { if_true };
        let (tested, holds) = (self.value(frame, left), (taken == if_true) != is_negated);
        let call = self.calls.last_mut().filter(|call| call.result == tested)?;
        if [if_true, if_false].contains(&taken) && !path.leads_to(other, *next_call) {
            call.check.get_or_insert(match relation {
                Relation::Ordered => Check::NotNegative,
                _ if holds == (relation == Relation::Equal) => Check::Is(constant),
                _ => Check::IsNot(constant),
            });
        }
        Some(())
    }
}
