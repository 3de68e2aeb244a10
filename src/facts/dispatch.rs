//! What a dispatcher does for each value of the member that selects its command: the code that runs, and the
//! structs that it takes its `void *` parameters for.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use super::ir::*;
use super::{Facts, Function, Ownership, Parameter};

/// How many calls deep the structs are followed.
const DEEPEST_HELPER: usize = 4;
/// A command, and a sub-command.
const MOST_SELECTORS: usize = 2;
/// An address is seldom worked out in more steps, and a loop's is never done.
const LONGEST_DERIVATION: usize = 12;

/// A parameter, and an offset into what it points to.
pub type Spot = (usize, u64);

#[derive(Clone, Debug, Default)]
pub struct Command {
    pub selected: Vec<(Spot, i64)>,
    /// One for each parameter.
    pub views: Vec<View>,
    /// The functions that it calls, whatever else its structs hold.
    pub handlers: BTreeSet<usize>,
    /// The members that it compares with constants, in the order of the code.
    tested: Vec<Spot>,
}

/// What one command does with the memory behind a parameter, by offset.
#[derive(Clone, Debug, Default)]
pub struct View {
    /// The structs that it is taken for.
    pub records: BTreeSet<String>,
    pub read: BTreeSet<u64>,
    pub written: BTreeSet<u64>,
    /// It goes to a function that was not followed.
    pub is_passed_on: bool,
    pub equals: BTreeMap<u64, BTreeSet<i64>>,
    /// The function that a member is compared with.
    pub functions: BTreeMap<u64, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Known {
    Address(Spot),
    Content(Spot),
}

impl Facts {
    /// Empty unless a member behind one of the `untyped` parameters decides which structs those are.
    pub fn commands(&self, function: usize, untyped: &[usize]) -> Vec<Command> {
        let records = self.program.fields.iter().map(|((record, _), field)| (*field, &**record));
        let dispatcher = Dispatcher { facts: self, function, untyped, records: records.collect() };
        dispatcher.split(&dispatcher.explore(Vec::new()))
    }

    /// Adds a function of ours that does nothing but lead to `callees`.
    pub fn add_wrapper(
        &mut self,
        name: String,
        parameters: Vec<Parameter>,
        ownership: Ownership,
        callees: Vec<usize>,
    ) {
        let priorities = callees.iter().map(|it| self.functions[*it].priority);
        let priority = priorities.fold(0, u64::saturating_add);
        self.exported.insert(name.clone(), self.functions.len());
        let function =
            Function { name, priority, callees, parameters, ownership, ..Function::default() };
        self.functions.push(function);
    }
}

struct Dispatcher<'a> {
    facts: &'a Facts,
    function: usize,
    untyped: &'a [usize],
    records: HashMap<FieldId, &'a str>,
}

impl Dispatcher<'_> {
    /// The commands within `general`, by the first member that tells structs apart.
    fn split(&self, general: &Command) -> Vec<Command> {
        let is_open = |spot: &Spot| {
            general.selected.len() < MOST_SELECTORS
                && general.selected.iter().all(|(it, _)| it != spot && it.0 == spot.0)
        };
        let tested = general.tested.iter().unique();
        let mut splits =
            tested.filter(|it| self.untyped.contains(&it.0) && is_open(it)).map(|spot| {
                let selected = |value: &i64| [&general.selected[..], &[(*spot, *value)]].concat();
                let values = &general.views[spot.0].equals[&spot.1];
                Vec::from_iter(values.iter().map(|value| self.explore(selected(value))))
            });
        let best = splits.find(|it| self.variety(it) > 1);
        let finest = |command: Command| match self.split(&command) {
            finer if finer.is_empty() => vec![command],
            finer => finer,
        };
        best.into_iter().flatten().flat_map(finest).collect()
    }

    /// How many sets of structs these use, without those that only add to another's, as a later version does.
    fn variety(&self, commands: &[Command]) -> usize {
        let sets: BTreeSet<BTreeSet<&String>> = commands
            .iter()
            .map(|it| self.untyped.iter().flat_map(|at| &it.views[*at].records).collect())
            .collect();
        sets.iter().filter(|set| !sets.iter().any(|it| it != *set && it.is_superset(set))).count()
    }

    fn explore(&self, selected: Vec<(Spot, i64)>) -> Command {
        let count = self.facts.program.bodies[self.function].parameter_names.len();
        let command =
            Command { selected, views: vec![View::default(); count], ..Command::default() };
        let mut explorer = Explorer { dispatcher: self, command, seen: HashMap::new() };
        let arguments = (0..count).map(|parameter| Some(Known::Address((parameter, 0)))).collect();
        explorer.function(self.function, arguments, DEEPEST_HELPER);
        explorer.command
    }
}

struct Explorer<'a> {
    dispatcher: &'a Dispatcher<'a>,
    command: Command,
    /// For each call that was followed, whether the command ruled out some of its code.
    seen: HashMap<(usize, Vec<Option<Known>>), bool>,
}

struct Frame<'a> {
    body: &'a Body,
    arguments: &'a [Option<Known>],
}

impl Frame<'_> {
    fn value(&self, operand: Operand) -> Option<Known> {
        self.derived(operand, LONGEST_DERIVATION)
    }

    fn derived(&self, operand: Operand, steps: usize) -> Option<Known> {
        let from = |operand| self.derived(operand, steps.checked_sub(1)?);
        if let Operand::Parameter(index) = operand {
            return *self.arguments.get(index)?;
        }
        match *self.body.definition(operand)? {
            Instruction::Convert(inner) => from(inner),
            Instruction::Offset { base, constant, .. } => {
                let Known::Address((parameter, offset)) = from(base)? else { return None };
                Some(Known::Address((parameter, offset.checked_add_signed(constant)?)))
            }
            Instruction::Load { address, .. } => {
                let Known::Address(spot) = from(address)? else { return None };
                Some(Known::Content(spot))
            }
            _ => None,
        }
    }

    /// The member that `condition` tests for equality, with what, and whether equality makes it true.
    fn test(&self, condition: Operand) -> Option<(Spot, Operand, bool)> {
        let (left, relation, right) = self.body.comparison(condition)?;
        let holds = relation.holds_if_equal()?;
        [(left, right), (right, left)].into_iter().find_map(|(member, other)| {
            let Known::Content(spot) = self.value(member)? else { return None };
            Some((spot, other, holds))
        })
    }
}

impl Explorer<'_> {
    /// Says whether the command rules out some of the function, or of its helpers.
    fn function(&mut self, index: usize, arguments: Vec<Option<Known>>, depth: usize) -> bool {
        let key = (index, arguments);
        if let Some(is_narrowed) = self.seen.get(&key) {
            return *is_narrowed;
        }
        self.seen.insert(key.clone(), false);
        let program = &self.dispatcher.facts.program;
        let frame = Frame { body: &program.bodies[index], arguments: &key.1 };
        let (mut pending, mut live, mut is_narrowed) = (vec![0], BTreeSet::from([0]), false);
        while let Some(block) = pending.pop() {
            for instruction in frame.body.block(block) {
                is_narrowed |= self.instruction(&frame, instruction, depth);
            }
            let terminator = frame.body.terminator(block);
            let decided = self.decide(&frame, terminator);
            is_narrowed |= decided.is_some();
            let next = decided.map_or_else(|| terminator.successors(), |it| vec![it]);
            pending.extend(next.into_iter().filter(|it| live.insert(*it)));
        }
        self.seen.insert(key, is_narrowed);
        is_narrowed
    }

    fn instruction(&mut self, frame: &Frame, instruction: &Instruction, depth: usize) -> bool {
        let views = &mut self.command.views;
        let spot = |address| match frame.value(address) {
            Some(Known::Address(spot)) => Some(spot),
            _ => None,
        };
        match *instruction {
            Instruction::Offset { base, field: Some(field), .. } => {
                if let Some((parameter, 0)) = spot(base) {
                    views[parameter].records.insert(self.dispatcher.records[&field].to_owned());
                }
            }
            Instruction::Load { address, .. } => {
                spot(address).into_iter().for_each(|(at, it)| _ = views[at].read.insert(it))
            }
            Instruction::Store { address, .. } => {
                spot(address).into_iter().for_each(|(at, it)| _ = views[at].written.insert(it))
            }
            Instruction::Call { callee: Operand::Function(callee), ref arguments, .. } => {
                let Some(callee) = self.dispatcher.facts.program.symbols[callee].body else {
                    return false;
                };
                let arguments = Vec::from_iter(arguments.iter().map(|it| frame.value(*it)));
                let is_followed = arguments.iter().flatten().any(|it| match it {
                    Known::Address((parameter, _)) => self.dispatcher.untyped.contains(parameter),
                    Known::Content(spot) => self.selected(*spot).is_some(),
                });
                for known in arguments.iter().flatten().filter(|_| !is_followed || depth == 0) {
                    if let Known::Address((parameter, _)) = known {
                        self.command.views[*parameter].is_passed_on = true;
                    }
                }
                let is_narrowed =
                    is_followed && depth > 0 && self.function(callee, arguments, depth - 1);
                // A handler may send the dispatcher a command of its own, which would lead everywhere.
                if !is_narrowed && callee != self.dispatcher.function {
                    self.command.handlers.insert(callee);
                }
                return is_narrowed;
            }
            _ => {}
        }
        false
    }

    fn selected(&self, spot: Spot) -> Option<i64> {
        self.command.selected.iter().find(|(it, _)| *it == spot).map(|(_, value)| *value)
    }

    /// Notes what the terminator tests, and gives its one way on if the command decides that.
    fn decide(&mut self, frame: &Frame, terminator: &Instruction) -> Option<BlockId> {
        match *terminator {
            Instruction::Switch { value, ref cases, ref targets } => {
                let Known::Content(spot) = frame.value(value)? else { return None };
                self.command.views[spot.0].equals.entry(spot.1).or_default().extend(cases);
                self.command.tested.push(spot);
                let value = self.selected(spot)?;
                Some(targets[cases.iter().position(|it| *it == value).map_or(0, |case| case + 1)])
            }
            Instruction::Branch { condition, if_true, if_false } => {
                let (spot, other, holds_if_equal) = frame.test(condition)?;
                let view = &mut self.command.views[spot.0];
                if let Operand::Function(symbol) = other {
                    let name = &self.dispatcher.facts.program.symbols[symbol].name;
                    view.functions.insert(spot.1, name.clone());
                }
                let Operand::Int(constant) = other else { return None };
                view.equals.entry(spot.1).or_default().insert(constant);
                self.command.tested.push(spot);
                let holds = (self.selected(spot)? == constant) == holds_if_equal;
                Some(if holds { if_true } else { if_false })
            }
            _ => None,
        }
    }
}
