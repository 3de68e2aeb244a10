//! What a function allocates, frees and keeps.
//!
//! Within a function, each pointer gets the set of things that it may point into: a parameter, something
//! reached from a parameter, a global, or a local object (a stack slot or what one call allocated).
//! The order of statements is ignored, so everything here is a "may".

use super::calls::CallGraph;
use super::ir::Operator::{Add, And, Or};
use super::ir::*;
use super::libc;
use super::usage::Use;

/// Later parameters are not followed.
const PARAMETERS: usize = 16;

/// A set of parameters by position, and of the two other things that can hold a pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Holders(u32);

impl Holders {
    pub const RESULT: usize = PARAMETERS;
    pub const GLOBAL: usize = PARAMETERS + 1;

    pub fn only(holder: usize) -> Self {
        Self(1 << holder)
    }

    pub fn has(self, holder: usize) -> bool {
        holder <= Self::GLOBAL && self.0 >> holder & 1 == 1
    }

    pub fn has_parameter(self, index: usize) -> bool {
        index < PARAMETERS && self.has(index)
    }

    pub fn parameters(self) -> impl Iterator<Item = usize> {
        (0..PARAMETERS).filter(move |index| self.has(*index))
    }

    pub fn add(&mut self, holder: usize, when: bool) {
        self.0 |= u32::from(when) << holder;
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ownership {
    pub frees: Holders,
    /// Frees something that these lead to.
    pub frees_inside: Holders,
    /// Writes to these, or to something that they lead to.
    pub changes: Holders,
    /// Only the second, which a caller sees even of a struct that it passes by value.
    pub changes_inside: Holders,
    /// For each parameter, what is left holding it.
    kept_by: [Holders; PARAMETERS],
    /// For each parameter, what is left holding something that it leads to.
    shared_with: [Holders; PARAMETERS],
    /// What is left holding new memory; for the result, whether it may be new memory.
    pub fresh_in: Holders,
    /// What else holds the new memory that it returns.
    pub result_kept_by: Holders,
    /// The parameters that the result may be.
    pub returns: Holders,
    /// The parameters, and the globals, that the result may be found in.
    pub returns_inside: Holders,
}

impl Ownership {
    pub fn kept_by(&self, parameter: usize) -> Holders {
        self.kept_by.get(parameter).copied().unwrap_or_default()
    }

    pub fn shared_with(&self, parameter: usize) -> Holders {
        self.shared_with.get(parameter).copied().unwrap_or_default()
    }

    fn of_libc(name: &str) -> Self {
        let mut summary = Self::default();
        summary.frees.add(0, Use::by_libc(name, 0) == Use::FREED);
        (0..3).for_each(|index| {
            summary.changes.add(index, Use::by_libc(name, index).contains(Use::WRITTEN))
        });
        summary.fresh_in.add(Holders::RESULT, libc::allocates(name));
        summary.fresh_in.add(0, libc::allocates_into_argument(name));
        summary.returns.add(0, libc::returns_first_argument(name));
        summary.shared_with[1]
            .add(0, libc::parameters(name).first() == Some(&libc::Parameter::Destination));
        summary.returns_inside.add(Holders::GLOBAL, name == "pthread_getspecific");
        summary.kept_by[1].add(Holders::GLOBAL, name == "pthread_setspecific");
        // Of the C++ standard library we see only the templates, and not what is compiled into it.
        let is_method = name.starts_with("_ZN") && crate::vocabulary::cxx::is_standard(name);
        let is_changing = is_method && !name.starts_with("_ZNK");
        summary.returns_inside.add(0, is_method || name.contains("_Rb_tree_"));
        summary.changes.add(0, is_changing);
        summary.frees_inside.add(0, is_changing && name.contains("basic_string"));
        summary.kept_by[1].add(3, name.contains("_Rb_tree_insert"));
        summary.kept_by[0].add(1, name.contains("_List_node_base7_M_hook"));
        summary.returns.add(0, name == "__dynamic_cast");
        summary
    }
}

pub fn ownership(program: &Program, calls: &CallGraph) -> Vec<Ownership> {
    let outside = |symbol: SymbolId| match program.symbols[symbol].is_defined {
        true => Ownership::default(),
        false => Ownership::of_libc(program.libc_name(symbol)),
    };
    let mut summaries: Vec<Ownership> = (0..program.symbols.len()).map(outside).collect();
    calls.solve(|index| {
        let body = &program.bodies[index];
        let summary = Walk::new(body).run(calls, index, &summaries);
        summary != std::mem::replace(&mut summaries[body.symbol], summary.clone())
    });
    program.bodies.iter().map(|body| summaries[body.symbol].clone()).collect()
}

/// One bit for each parameter, one for what each leads to, one for all globals, and the rest for local objects.
type Targets = u128;
const INSIDE: usize = PARAMETERS;
const GLOBALS: usize = 2 * PARAMETERS;
const FIRST_LOCAL: usize = GLOBALS + 1;
const BITS: usize = Targets::BITS as usize;

fn members(mut targets: Targets) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (targets != 0).then(|| targets.trailing_zeros() as usize)?;
        targets &= targets - 1;
        Some(bit)
    })
}

fn union(sets: impl Iterator<Item = Targets>) -> Targets {
    sets.fold(0, |all, set| all | set)
}

struct Walk<'a> {
    body: &'a Body,
    values: Vec<Targets>,
    /// The local object that an instruction makes.
    objects: Vec<Targets>,
    /// What was stored in each thing.
    contents: [Targets; BITS],
    allocated: Targets,
    freed: Targets,
    changed: Targets,
    changed_by_callees: Targets,
    returned: Targets,
}

impl<'a> Walk<'a> {
    fn new(body: &'a Body) -> Self {
        let mut locals = (FIRST_LOCAL..BITS).cycle();
        let object = |instruction: &Instruction| match instruction {
            Instruction::Slot | Instruction::Call { .. } => locals.next().map_or(0, |bit| 1 << bit),
            _ => 0,
        };
        let objects = body.instructions.iter().map(object).collect();
        Self {
            body,
            values: vec![0; body.instructions.len()],
            objects,
            contents: [0; BITS],
            allocated: 0,
            freed: 0,
            changed: 0,
            changed_by_callees: 0,
            returned: 0,
        }
    }

    fn run(mut self, calls: &CallGraph, index: usize, summaries: &[Ownership]) -> Ownership {
        loop {
            let before = (self.values.clone(), self.contents, self.allocated);
            for (value, instruction) in self.body.instructions.iter().enumerate() {
                self.values[value] |= match instruction {
                    Instruction::Call { callee, arguments, gives_pointer } => {
                        let callees = calls.targets(index, value, callee).iter();
                        let results =
                            union(callees.map(|it| self.call(value, &summaries[*it], arguments)));
                        if *gives_pointer { results } else { 0 }
                    }
                    _ => self.step(value, instruction),
                };
            }
            if (&before.0, &before.1, before.2) == (&self.values, &self.contents, self.allocated) {
                return self.summary();
            }
        }
    }

    fn of(&self, operand: Operand) -> Targets {
        match operand {
            Operand::Value(value) => self.values[value],
            Operand::Parameter(index) if index < PARAMETERS => 1 << index,
            Operand::Global(..) => 1 << GLOBALS,
            _ => 0,
        }
    }

    fn step(&mut self, value: ValueId, instruction: &Instruction) -> Targets {
        match *instruction {
            Instruction::Store { address, value, .. } => {
                self.changed |= self.of(address);
                self.store(self.of(address), self.of(value));
            }
            Instruction::Return(result) => self.returned |= self.of(result),
            _ => {}
        }
        match *instruction {
            Instruction::Slot => self.objects[value],
            Instruction::Offset { base: inner, .. } | Instruction::Convert(inner) => self.of(inner),
            Instruction::Merge(ref choices) => union(choices.iter().map(|(it, _)| self.of(*it))),
            // Aligning or tagging a pointer.
            Instruction::Arithmetic { operator: And | Or | Add, left, .. } => self.of(left),
            Instruction::Load { address, is_pointer: true, .. } => self.loaded(self.of(address)),
            _ => 0,
        }
    }

    fn loaded(&self, from: Targets) -> Targets {
        union(members(from).map(|bit| match bit {
            _ if bit < INSIDE => 1 << (bit + INSIDE),
            _ if bit <= GLOBALS => 1 << bit,
            // What a call allocated stands for all that hangs from it.
            _ => self.contents[bit] | (self.allocated & 1 << bit),
        }))
    }

    /// All that `from` leads to, in any number of steps.
    fn inside(&self, from: Targets) -> Targets {
        self.close(self.loaded(from), |targets| self.loaded(targets))
    }

    fn close(&self, mut targets: Targets, step: impl Fn(Targets) -> Targets) -> Targets {
        while step(targets) & !targets != 0 {
            targets |= step(targets);
        }
        targets
    }

    fn store(&mut self, into: Targets, what: Targets) {
        members(into).for_each(|bit| self.contents[bit] |= what);
    }

    fn call(&mut self, call: ValueId, callee: &Ownership, arguments: &[Operand]) -> Targets {
        let fresh = self.objects[call];
        let passed: Vec<Targets> =
            arguments.iter().take(PARAMETERS).map(|argument| self.of(*argument)).collect();
        let all = |holders: Holders| {
            let global = if holders.has(Holders::GLOBAL) { 1 << GLOBALS } else { 0 };
            global | union(holders.parameters().filter_map(|index| passed.get(index).copied()))
        };
        let and_result =
            |holders: Holders| all(holders) | if holders.has(Holders::RESULT) { fresh } else { 0 };
        self.freed |= all(callee.frees) | self.loaded(all(callee.frees_inside));
        self.changed |= all(callee.changes);
        self.changed_by_callees |= self.loaded(all(callee.changes_inside));
        for (index, argument) in passed.iter().enumerate() {
            self.store(and_result(callee.kept_by[index]), *argument);
            if callee.shared_with[index] != Holders::default() {
                self.store(and_result(callee.shared_with[index]), self.loaded(*argument));
            }
        }
        let returns_fresh = callee.fresh_in.has(Holders::RESULT);
        if callee.fresh_in != Holders::default() {
            self.allocated |= fresh;
            // Other new memory must not make the result look kept.
            let holders = if returns_fresh { callee.result_kept_by } else { callee.fresh_in };
            self.store(all(holders), fresh);
        }
        all(callee.returns)
            | self.inside(all(callee.returns_inside))
            | if returns_fresh { fresh } else { 0 }
    }

    fn summary(&self) -> Ownership {
        let has = |targets: Targets, bit: usize| targets >> bit & 1 == 1;
        let locals = Targets::MAX << FIRST_LOCAL;
        let contents = |targets| union(members(targets & locals).map(|bit| self.contents[bit]));
        let new_result = self.returned & self.allocated;
        let mut summary = Ownership::default();
        let count = self.body.parameter_names.len().min(PARAMETERS);
        for holder in (0..count).chain([Holders::RESULT, Holders::GLOBAL]) {
            let first = match holder {
                Holders::RESULT => new_result,
                Holders::GLOBAL => self.contents[GLOBALS],
                _ => self.contents[holder] | self.contents[holder + INSIDE],
            };
            let holds = self.close(first, contents);
            summary.fresh_in.add(holder, holds & self.allocated != 0);
            let keeps_result = holder != Holders::RESULT && holds & new_result != 0;
            summary.result_kept_by.add(holder, keeps_result);
            for index in (0..count).filter(|index| *index != holder) {
                summary.kept_by[index].add(holder, has(holds, index));
                summary.shared_with[index].add(holder, has(holds, index + INSIDE));
            }
        }
        let touched = self.changed | self.freed;
        for index in 0..count {
            summary.frees.add(index, has(self.freed, index));
            summary.frees_inside.add(index, has(self.freed, index + INSIDE));
            summary.changes.add(index, has(touched, index) || has(touched, index + INSIDE));
            summary
                .changes_inside
                .add(index, has(touched | self.changed_by_callees, index + INSIDE));
            summary.returns.add(index, has(self.returned, index));
            summary.returns_inside.add(index, has(self.returned, index + INSIDE));
        }
        summary.frees_inside.add(Holders::GLOBAL, has(self.freed, GLOBALS));
        summary.changes.add(Holders::GLOBAL, has(self.changed, GLOBALS));
        summary.returns_inside.add(Holders::GLOBAL, has(self.returned, GLOBALS));
        summary
    }
}
