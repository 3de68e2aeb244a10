//! Which places hold text that is opened as a file, also after it was stored or copied.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::calls::CallGraph;
use super::ir::*;
use super::libc::{self, Parameter};
use super::origins::{Origins, Place};
use crate::vocabulary::{Name, hint};

/// Something that is an array of characters, or points to one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Text {
    In(Place),
    /// What a call or a merge gives.
    Value(SymbolId, ValueId),
    Returned(SymbolId),
}

/// A function copies the text of one parameter to another, or else to its result.
type Copies = BTreeSet<(usize, Option<usize>)>;
type Flows = Vec<(Text, Text)>;

pub fn opened(program: &Program, origins: &[Origins], calls: &CallGraph) -> HashSet<Place> {
    let (mut sinks, mut flows) = (Vec::new(), Flows::new());
    for (index, origins) in origins.iter().enumerate() {
        for (call, callee, arguments) in origins.body.calls() {
            for &target in calls.targets(index, call, &callee) {
                for (position, argument) in arguments.iter().enumerate() {
                    let Some(text) = text(origins, *argument) else { continue };
                    if program.symbols[target].body.is_some() {
                        flows.push((text, Text::In(Place::Parameter(target, position))));
                    } else if may_open(program.libc_name(target), position) {
                        sinks.push(text);
                    }
                }
            }
        }
    }
    if sinks.is_empty() {
        return HashSet::new();
    }
    // Each call of a function such as `strdup` has its own copy, or all strings would be one.
    let mut copies = vec![Copies::new(); origins.len()];
    let mut inner = vec![Flows::new(); origins.len()];
    calls.solve(|index| {
        inner[index] = flows_within(program, &origins[index], calls, index, &copies);
        let found = copies_made(origins[index].body, &inner[index]);
        found != std::mem::replace(&mut copies[index], found.clone())
    });
    let backwards = flows.into_iter().chain(inner.concat()).map(|(from, to)| (to, from));
    let reached = spread(&successors(backwards), sinks).into_iter();
    reached.filter_map(|it| if let Text::In(place) = it { Some(place) } else { None }).collect()
}

/// Of another library's function, only the name tells.
fn may_open(function: &str, position: usize) -> bool {
    match libc::parameters(function) {
        [] => Name::new(function).says(hint::PATH) || Name::new(function).says(hint::OPENS),
        known => known.get(position) == Some(&Parameter::Path),
    }
}

fn text(origins: &Origins, operand: Operand) -> Option<Text> {
    let body = origins.body;
    match (operand, body.definition(operand)) {
        (Operand::Parameter(index), _) => Some(Text::In(Place::Parameter(body.symbol, index))),
        (Operand::Value(value), Some(Instruction::Call { .. } | Instruction::Merge(_))) => {
            Some(Text::Value(body.symbol, value))
        }
        (_, Some(&Instruction::Load { address, is_pointer, .. })) => {
            origins.place_at(address).filter(|_| is_pointer).map(Text::In)
        }
        (_, Some(&Instruction::Offset { base, field: None, constant, index, .. })) => {
            text(origins, base).filter(|_| constant == 0 && index.is_none())
        }
        _ => origins.place_at(operand).map(Text::In),
    }
}

fn flows_within(
    program: &Program,
    origins: &Origins,
    calls: &CallGraph,
    index: usize,
    copies: &[Copies],
) -> Flows {
    let (symbol, mut flows) = (origins.body.symbol, Flows::new());
    let mut flow = |from: Operand, to: Option<Text>| flows.extend(text(origins, from).zip(to));
    for (value, instruction) in origins.body.instructions.iter().enumerate() {
        let own = Some(Text::Value(symbol, value));
        match instruction {
            Instruction::Store { address, value, size: 8 } => {
                flow(*value, origins.place_at(*address).map(Text::In))
            }
            Instruction::Merge(choices) => choices.iter().for_each(|(it, _)| flow(*it, own)),
            Instruction::Return(result) => flow(*result, Some(Text::Returned(symbol))),
            Instruction::Call { callee, arguments, .. } => {
                for &target in calls.targets(index, value, callee) {
                    let made = match program.symbols[target].body {
                        Some(body) => copies[body].clone(),
                        None => copy_by_libc(program, target, arguments).into_iter().collect(),
                    };
                    for (from, to) in made {
                        let to = to.map_or(own, |it| text(origins, *arguments.get(it)?));
                        arguments.get(from).into_iter().for_each(|from| flow(*from, to));
                    }
                }
            }
            _ => {}
        }
    }
    flows
}

fn copy_by_libc(
    program: &Program,
    callee: SymbolId,
    arguments: &[Operand],
) -> Option<(usize, Option<usize>)> {
    use Parameter::*;
    let name = program.libc_name(callee);
    match libc::parameters(name) {
        [Text(_)] if libc::allocates(name) => Some((0, None)),
        [GetsText | Written(_), Text(_)] | [Destination, Source] => Some((1, Some(0))),
        all @ [GetsPrinted | GetsPointer | Written(_), .., Format] => {
            let format = program.literal(*arguments.get(all.len() - 1)?)?;
            (format == b"%s").then_some((all.len(), Some(0)))
        }
        _ => None,
    }
}

fn copies_made(body: &Body, flows: &Flows) -> Copies {
    let (onward, mut copies) = (successors(flows.iter().copied()), Copies::new());
    for from in 0..body.parameter_names.len() {
        for reached in spread(&onward, vec![Text::In(Place::Parameter(body.symbol, from))]) {
            match reached {
                Text::Returned(_) => _ = copies.insert((from, None)),
                Text::In(Place::Parameter(_, to) | Place::Pointee(_, to)) if to != from => {
                    copies.insert((from, Some(to)));
                }
                _ => {}
            }
        }
    }
    copies
}

fn successors(flows: impl Iterator<Item = (Text, Text)>) -> HashMap<Text, Vec<Text>> {
    itertools::Itertools::into_group_map(flows)
}

fn spread(successors: &HashMap<Text, Vec<Text>>, mut pending: Vec<Text>) -> HashSet<Text> {
    let mut reached = HashSet::new();
    while let Some(text) = pending.pop() {
        if reached.insert(text) {
            pending.extend(successors.get(&text).into_iter().flatten());
        }
    }
    reached
}
