//! What the library's bitcode says about each function. It knows nothing of headers or harnesses.

mod accesses;
mod aliases;
mod bitcode;
mod calls;
mod dispatch;
mod ir;
mod lower;
mod members;
mod nulls;
mod origins;
mod ownership;
mod paths;
mod priority;
mod relations;
mod results;
mod settings;
mod solver;
mod state;
mod templates;
mod usage;
pub mod walks;
mod words;

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

pub use accesses::{Accesses, MemberName};
pub use dispatch::{Command, View};
pub use ir::{Prototype, Scalar};
pub use libc::Effect;
pub use ownership::{Holders, Ownership};
pub use relations::Link;
pub use settings::{Setting, Settings};
pub use state::Precondition;
pub use usage::{Usage, Use};

use crate::build_support::rewrite::libc;
use crate::capture::Unit;
use crate::toolchain::Toolchain;
use calls::CallGraph;
use ir::{Body, Instruction, Operand, Program, Symbol};
use origins::{Origins, Place};

pub struct Facts {
    pub functions: Vec<Function>,
    exported: HashMap<String, usize>,
    /// The globals that the library defines and exports.
    pub globals: HashSet<String>,
    /// By the struct's name and the member's offset.
    fields: HashMap<(String, u64), Usage>,
    fatal_handlers: HashSet<(String, u64)>,
    /// For the questions that only the headers or the consumers raise.
    program: Program,
    /// The functions whose address the library puts in each member.
    stored: HashMap<(String, u64), Vec<usize>>,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub is_exported: bool,
    /// The first instance of its template, which stands for them all.
    pub original: Option<usize>,
    pub prototype: Option<Prototype>,
    /// Its own part of the priority, plus its branches: how much there is to find in it.
    pub size: u64,
    pub priority: u64,
    /// Indices into [`Facts::functions`], calls through pointers included.
    pub callees: Vec<usize>,
    pub parameters: Vec<Parameter>,
    pub relations: relations::Relations,
    pub ownership: Ownership,
    pub members: members::Members,
    pub failure_values: BTreeSet<i64>,
    pub constant_results: BTreeSet<i64>,
    pub gives_status: bool,
    pub furthest_result: Option<i64>,
    pub preconditions: BTreeSet<Precondition>,
    /// No path through it returns.
    pub never_returns: bool,
    /// It calls the system's threads or locks, and nothing of the library's.
    pub wraps_threads: bool,
    /// For a variadic function, what it takes for each value of a selector.
    pub settings: Option<Settings>,
    pub nearest_effects: Vec<EffectCall>,
    pub words: BTreeSet<Vec<u8>>,
    pub signatures: BTreeSet<Vec<u8>>,
}

#[derive(Clone, Debug, Default)]
pub struct Parameter {
    /// Its name in the definition.
    pub name: String,
    pub usage: Usage,
    /// What is done with the value that it points to.
    pub pointee: Usage,
    /// A null would be dereferenced or asserted against.
    pub is_required: bool,
    /// With a null, most of the function is passed over.
    pub null_skips_most: bool,
    pub is_written_first: bool,
    /// The function uses memory well before its start.
    pub uses_memory_before: bool,
    /// The function starts by asserting how it compares with something in memory.
    pub is_tied_to_state: bool,
    pub is_unused: bool,
    /// The function stores it in a global, or the pointer that it points to.
    pub sets_global: bool,
    /// Its text may reach a call that opens a file, through copies and members.
    pub may_be_opened: bool,
}

#[derive(Clone, Debug)]
pub struct EffectCall {
    /// It comes by way of a function that much of the library calls, such as its allocator or logger.
    pub is_in_shared_helper: bool,
    pub effect: Effect,
    /// The function of the C library that has it.
    pub through: String,
    /// How many of the library's own functions lie between.
    pub depth: usize,
}

impl Parameter {
    /// Not the place for a struct that is returned, nor the second half of one that is passed.
    pub fn is_declared(&self) -> bool {
        self.name != "agg.result" && !self.name.ends_with(".coerce1")
    }
}

impl Facts {
    pub fn gather(units: &[Unit], toolchain: &Toolchain) -> anyhow::Result<Self> {
        let mut facts = analyse(bitcode::read(units, toolchain)?);
        let symbols = Vec::from_iter(facts.functions.iter().map(|it| it.name.as_str()));
        facts.note_templates(&toolchain.readable_names(&symbols)?);
        Ok(facts)
    }

    /// The symbols that the library names and does not define.
    pub fn undefined(&self) -> impl Iterator<Item = &str> {
        let symbols = self.program.symbols.iter().filter(|it| !it.is_defined);
        symbols.map(|it| it.name.as_str()).filter(|it| !it.starts_with("llvm."))
    }

    pub fn index_of(&self, symbol: &str) -> Option<usize> {
        self.exported.get(symbol).copied()
    }

    pub fn field(&self, record: &str, offset: u64) -> Usage {
        self.fields.get(&(record.to_owned(), offset)).cloned().unwrap_or_default()
    }

    /// Lets `symbol` stand for the weightiest function that the library puts in the member, if there is one.
    pub fn export_member(&mut self, symbol: &str, record: &str, offset: u64) -> bool {
        let stored = self.stored.get(&(record.to_owned(), offset)).into_iter().flatten();
        let chosen = stored.copied().max_by_key(|it| self.functions[*it].priority);
        self.exported.extend(chosen.map(|it| (symbol.to_owned(), it)));
        chosen.is_some()
    }

    /// Whether the member is a handler whose default does not return.
    pub fn is_fatal_handler(&self, record: &str, offset: u64) -> bool {
        self.fatal_handlers.contains(&(record.to_owned(), offset))
    }

    /// The functions that a call of `function` can lead to, itself first.
    pub fn reach(&self, function: usize) -> Vec<usize> {
        self.reach_without(function, |_| false)
    }

    /// The same, by no way that leads through a function that `is_barred`.
    pub fn reach_without(&self, function: usize, is_barred: impl Fn(usize) -> bool) -> Vec<usize> {
        let callees = |caller: usize| {
            self.functions[caller].callees.iter().copied().filter(|it| !is_barred(*it))
        };
        solver::reachable(function, self.functions.len(), callees)
    }

    /// Whether a call of `function` can lead to a call of such a symbol, be that the library's or not.
    pub fn reaches_symbol(&self, function: usize, is_wanted: impl Fn(&str) -> bool) -> bool {
        let bodies = self.reach(function).into_iter().filter_map(|it| self.program.bodies.get(it));
        let mut symbols = bodies.flat_map(|it| it.direct_callees().chain([it.symbol]));
        symbols.any(|it| is_wanted(&self.program.symbols[it].name))
    }

    /// These functions, with one for all the instances of a template.
    pub fn originals(&self, functions: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut originals = Vec::from_iter(
            functions.into_iter().map(|it| self.functions[it].original.unwrap_or(it)),
        );
        originals.sort_unstable();
        originals.dedup();
        originals
    }

    /// How much there is to find in these functions.
    pub fn size_of(&self, functions: impl IntoIterator<Item = usize>) -> u64 {
        self.originals(functions).iter().map(|it| self.functions[*it].size).sum()
    }

    /// How much there is to find in the whole library.
    pub fn size(&self) -> u64 {
        self.size_of(0..self.functions.len())
    }
}

fn analyse(kept: Program) -> Facts {
    let program = &kept;
    let origins: Vec<Origins> = program.bodies.iter().map(Origins::trace).collect();
    let calls = CallGraph::build(program, &origins);
    let ((mut usages, relations), (required, ownership)) = rayon::join(
        || {
            let usages = usage::usages(program, &origins, &calls);
            (usages, relations::relations(program, &origins, &calls))
        },
        || {
            let ownership = ownership::ownership(program, &calls);
            (nulls::required(program, &calls, &ownership), ownership)
        },
    );
    let call_sites = program.call_sites();
    let own_scores: Vec<u64> =
        program.bodies.iter().map(|body| priority::own_score(program, body)).collect();
    let priorities = priority::priorities(&own_scores, &call_sites);
    let preconditions = state::preconditions(program, &calls);
    let effects = [
        Effect::Network,
        Effect::Lookup,
        Effect::Process,
        Effect::Signal,
        Effect::FileSystem,
        Effect::Blocking,
    ]
    .map(|effect| nearest_calls(program, &call_sites, effect));
    let mut settings: Vec<_> =
        program.bodies.iter().map(|body| settings::settings(program, body, &usages)).collect();
    let mut members = members::members(program);
    let opened = paths::opened(program, &origins, &calls);
    let mut usage_of = |place| usages.remove(&place).unwrap_or_default();

    let mut functions = Vec::new();
    for (index, body) in program.bodies.iter().enumerate() {
        let parameter = |(position, name): (usize, &String)| Parameter {
            name: name.clone(),
            usage: usage_of(Place::Parameter(body.symbol, position)),
            pointee: usage_of(Place::Pointee(body.symbol, position)),
            is_required: required[index].contains(&position),
            null_skips_most: nulls::ends_early(body, position),
            is_written_first: state::is_written_first(program, &calls, index, position),
            uses_memory_before: state::uses_memory_before(body, position),
            is_tied_to_state: state::is_tied_to_state(program, body, position),
            sets_global: sets_global(body, position),
            may_be_opened: opened.contains(&Place::Parameter(body.symbol, position)),
            is_unused: !body.uses(Operand::Parameter(position)),
        };
        functions.push(Function {
            name: program.symbols[body.symbol].name.clone(),
            is_exported: body.is_exported,
            original: None,
            prototype: body.prototype.clone(),
            size: own_scores[index] + priority::branches(body),
            priority: priorities[index],
            callees: calls.callees[index].clone(),
            parameters: body.parameter_names.iter().enumerate().map(parameter).collect(),
            relations: relations[index].clone(),
            ownership: ownership[index].clone(),
            members: std::mem::take(&mut members[index]),
            failure_values: results::failure_values(body),
            constant_results: results::constant_results(body),
            gives_status: results::gives_status(body),
            furthest_result: results::furthest_result(body),
            preconditions: preconditions[index].clone(),
            never_returns: body.never_returns(),
            wraps_threads: call_sites[index].is_empty() && calls_threads(program, body),
            settings: settings[index].take(),
            nearest_effects: effects.iter().filter_map(|it| it[index].clone()).collect(),
            words: words::words(program, body),
            signatures: words::signatures(body),
        });
    }
    let (mut exported, mut globals) = (HashMap::new(), HashSet::new());
    for (name, symbol) in &program.exported {
        match program.symbols[*symbol] {
            Symbol { is_defined: false, .. } => {}
            Symbol { body: Some(body), .. } => _ = exported.insert(name.clone(), body),
            Symbol { body: None, .. } => _ = globals.insert(name.clone()),
        }
    }
    let fatal = program.fields.iter().filter(|(_, field)| calls.fatal_handlers.contains(field));
    let fatal_handlers = fatal.map(|(key, _)| key.clone()).collect();
    let fields = program.fields.iter().map(|(key, it)| (key.clone(), usage_of(Place::Field(*it))));
    let stored = program.fields.iter();
    let stored = stored.filter_map(|(key, it)| Some((key.clone(), calls.stored.get(it)?.clone())));
    let (fields, stored) = (fields.collect(), stored.collect());
    Facts { functions, exported, globals, fields, fatal_handlers, stored, program: kept }
}

fn calls_threads(program: &Program, body: &Body) -> bool {
    let mut names = body.direct_callees().map(|it| program.libc_name(it));
    names.any(|name| {
        ["pthread_", "sem_", "thrd_", "mtx_", "cnd_"].iter().any(|it| name.starts_with(it))
    })
}

fn sets_global(body: &Body, parameter: usize) -> bool {
    let given = Operand::Parameter(parameter);
    let is_given = |value: Operand| {
        body.unconverted(value) == given
            || matches!(body.definition(value), Some(Instruction::Load { address, is_pointer: true, .. }) if *address == given)
    };
    // A thread's own global is reached through a function, as `errno` is.
    let is_global = |address: Operand| {
        matches!(address, Operand::Global(..))
            || matches!(body.definition(address), Some(Instruction::Call { arguments, .. }) if arguments.is_empty())
    };
    body.instructions.iter().any(|instruction| {
        matches!(instruction, Instruction::Store { address, value, .. } if is_global(*address) && is_given(*value))
    })
}

/// Spreads the effect outwards from the functions that call the C library for it.
fn nearest_calls(
    program: &Program,
    call_sites: &[Vec<usize>],
    effect: Effect,
) -> Vec<Option<EffectCall>> {
    const MANY_CALLERS: usize = 6;
    let own = |body: &Body| {
        let outside = body.direct_callees().filter(|callee| !program.symbols[*callee].is_defined);
        let causing = outside.filter(|it| libc::effect(program.libc_name(*it)) == Some(effect));
        let through = causing.map(|it| &program.symbols[it].name).min()?.clone();
        Some(EffectCall { effect, through, depth: 0, is_in_shared_helper: false })
    };
    let mut effects: Vec<Option<EffectCall>> = program.bodies.iter().map(own).collect();
    let callers = calls::reversed(call_sites);
    let mut queue: VecDeque<usize> =
        (0..effects.len()).filter(|index| effects[*index].is_some()).collect();
    while let Some(callee) = queue.pop_front() {
        let is_shared = BTreeSet::from_iter(&callers[callee]).len() >= MANY_CALLERS;
        for &caller in &callers[callee] {
            if effects[caller].is_none() {
                let further = |call: EffectCall| EffectCall {
                    depth: call.depth + 1,
                    is_in_shared_helper: call.is_in_shared_helper || is_shared,
                    ..call
                };
                effects[caller] = effects[callee].clone().map(further);
                queue.push_back(caller);
            }
        }
    }
    effects
}
