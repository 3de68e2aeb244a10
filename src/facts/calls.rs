//! The call graph, with calls through pointers resolved by where the pointer is kept.

use std::collections::{BTreeSet, HashMap};

use petgraph::graph::DiGraph;

use super::ir::*;
use super::origins::{Origins, Place};
use super::solver::solve;

pub struct CallGraph {
    /// The possible callees of each call through a pointer, by body and instruction.
    indirect: HashMap<(usize, ValueId), Vec<SymbolId>>,
    /// For each body, the bodies that it calls in any way.
    pub callees: Vec<Vec<usize>>,
    /// The members in which the library only ever puts functions that do not return.
    pub fatal_handlers: BTreeSet<FieldId>,
    /// The bodies whose address the library puts in each member.
    pub stored: HashMap<FieldId, Vec<usize>>,
}

impl CallGraph {
    pub fn build(program: &Program, origins: &[Origins]) -> Self {
        let held = function_pointers(program, origins);
        let is_fatal =
            |symbol: &SymbolId| program.body_of(*symbol).is_some_and(Body::never_returns);
        let fatal_handlers = held.iter().filter_map(|(place, functions)| match place {
            Place::Field(field) if functions.iter().all(is_fatal) => Some(*field),
            _ => None,
        });
        let stored = held.iter().filter_map(|(place, functions)| {
            let Place::Field(field) = place else { return None };
            Some((*field, functions.iter().filter_map(|it| program.symbols[*it].body).collect()))
        });
        let mut graph = Self {
            stored: stored.collect(),
            fatal_handlers: fatal_handlers.collect(),
            indirect: HashMap::new(),
            callees: Vec::new(),
        };
        for (caller, body) in program.bodies.iter().enumerate() {
            let mut callees = BTreeSet::new();
            for (value, callee, arguments) in body.calls() {
                if !matches!(callee, Operand::Function(_)) {
                    let takes_them = |body: &Body| body.parameter_names.len() == arguments.len();
                    let places = origins[caller].of(callee);
                    let functions = places.iter().filter_map(|(place, _)| held.get(place));
                    let mut targets: BTreeSet<_> = functions.flatten().copied().collect();
                    targets.retain(|symbol| program.body_of(*symbol).is_none_or(takes_them));
                    graph.indirect.insert((caller, value), targets.into_iter().collect());
                }
                callees.extend(program.bodies_among(graph.targets(caller, value, &callee)));
            }
            graph.callees.push(callees.into_iter().collect());
        }
        graph
    }

    /// What one call may call. It is empty for a callback that only the library's user supplies.
    pub fn targets<'a>(
        &'a self,
        body: usize,
        call: ValueId,
        callee: &'a Operand,
    ) -> &'a [SymbolId] {
        match callee {
            Operand::Function(symbol) => std::slice::from_ref(symbol),
            _ => &self.indirect[&(body, call)],
        }
    }

    /// Calls `update` on all bodies, callees first, and again on the callers of one that changes.
    pub fn solve(&self, update: impl FnMut(usize) -> bool) {
        solve(&reversed(&self.callees), components(&self.callees).concat(), update);
    }
}

/// For each node of a graph, those that lead to it.
pub fn reversed(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (from, targets) in successors.iter().enumerate() {
        targets.iter().for_each(|to| predecessors[*to].push(from));
    }
    predecessors
}

/// The strongly connected components of a graph, each after all those that it leads to.
pub fn components(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = successors.iter().map(|_| graph.add_node(())).collect();
    for (from, targets) in successors.iter().enumerate() {
        graph.extend_with_edges(targets.iter().map(|to| (nodes[from], nodes[*to])));
    }
    // Unlike Tarjan's, this one does not recurse, so deep call chains are safe.
    let components = petgraph::algo::kosaraju_scc(&graph);
    components.iter().map(|component| component.iter().map(|node| node.index()).collect()).collect()
}

/// The functions whose address may be in each place.
fn function_pointers(program: &Program, origins: &[Origins]) -> HashMap<Place, BTreeSet<SymbolId>> {
    let mut flows: HashMap<Place, Vec<Place>> = HashMap::new();
    // Other addresses are of data, and no call will find a body for them.
    let is_code =
        |it: SymbolId| program.symbols[it].body.is_some() || !program.symbols[it].is_defined;
    for (holder, symbol) in program.symbols.iter().enumerate() {
        for (field, target) in symbol.addresses.iter().filter(|(_, it)| is_code(*it)) {
            let place = field.map_or(Place::Global(holder), Place::Field);
            flows.entry(Place::Code(*target)).or_default().push(place);
        }
    }
    let called = called_fields(origins);
    for (layout, target) in program.unnamed_addresses.iter().filter(|(_, it)| is_code(*it)) {
        let alike = program.fields_by_layout.get(layout).into_iter().flatten();
        let places = alike.filter(|it| called.contains(*it)).map(|it| Place::Field(*it));
        flows.entry(Place::Code(*target)).or_default().extend(places);
    }
    for origins in origins {
        let mut flow = |value, to| {
            for (from, _) in origins.of(value) {
                flows.entry(from).or_default().push(to);
            }
        };
        for instruction in &origins.body.instructions {
            match instruction {
                Instruction::Store { address, value, size: 8 } => {
                    origins.place_at(*address).into_iter().for_each(|to| flow(*value, to))
                }
                Instruction::Call { callee: Operand::Function(callee), arguments, .. } => {
                    arguments.iter().enumerate().for_each(|(index, argument)| {
                        flow(*argument, Place::Parameter(*callee, index))
                    });
                }
                _ => {}
            }
        }
    }
    let mut held: HashMap<Place, BTreeSet<SymbolId>> = HashMap::new();
    for function in 0..program.symbols.len() {
        let mut pending = vec![Place::Code(function)];
        while let Some(place) = pending.pop() {
            if held.entry(place).or_default().insert(function) {
                pending.extend(flows.get(&place).into_iter().flatten());
            }
        }
    }
    held
}

/// The members through which the library calls.
fn called_fields(origins: &[Origins]) -> BTreeSet<FieldId> {
    let places =
        origins.iter().flat_map(|it| it.body.calls().flat_map(|(_, callee, _)| it.of(callee)));
    places
        .filter_map(|(place, _)| if let Place::Field(it) = place { Some(it) } else { None })
        .collect()
}
