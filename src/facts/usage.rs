//! What is done with the value in each place, there or wherever it is passed or stored.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::calls::{CallGraph, components, reversed};
use super::ir::*;
use super::libc::{self, Length, Parameter};
use super::origins::{Change, Origins, Place};
use super::solver::solve;
use crate::vocabulary::hint;

const MOST_CONSTANTS: usize = 64;
const MOST_TEXTS: usize = 32;
/// No harness makes a larger block of fixed size.
const LARGEST_EXTENT: u64 = 1 << 20;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Use: u32 {
        const READ = 1;
        const WRITTEN = 1 << 1;
        /// Accessed at an offset that is not constant.
        const INDEXED = 1 << 2;
        /// Given to a string function of the C library.
        const STRING = 1 << 3;
        /// A byte of it is compared with zero.
        const TERMINATOR_CHECKED = 1 << 4;
        const NULL_CHECKED = 1 << 5;
        const FREED = 1 << 6;
        const CALLED = 1 << 7;
        /// A pointer is loaded from it.
        const HOLDS_POINTERS = 1 << 8;
        /// Accessed as a struct.
        const STRUCTURED = 1 << 9;
        const PATH = 1 << 10;
        const OPEN_MODE = 1 << 11;
        const FORMAT = 1 << 12;
        const DESCRIPTOR = 1 << 13;
        const ALLOCATION_SIZE = 1 << 14;
        const COPY_SIZE = 1 << 15;
        /// Added to a pointer.
        const INDEX = 1 << 16;
        /// Compared by size with something.
        const ORDERED = 1 << 17;
        /// Compared by size with something that is not constant.
        const BOUND = 1 << 18;
        const DIVISOR = 1 << 19;
        /// Accessed below its address, as a block with a hidden header is.
        const HAS_HEADER = 1 << 20;
        /// A call through it is followed by the end of the process, or by nothing at all.
        const MUST_NOT_RETURN = 1 << 21;
        /// Filled by `memset`, from its start.
        const CLEARED = 1 << 22;
        /// Called by a function that never returns.
        const CALLED_AT_END = 1 << 23;
        const SOCKET = 1 << 24;
    }
}

impl Use {
    /// How a function of the C library uses its argument at `index`.
    pub(super) fn by_libc(name: &str, index: usize) -> Self {
        use Parameter::*;
        let parameters = libc::parameters(name);
        if parameters.iter().any(|it| it.length_arguments().contains(&index)) {
            return Self::COPY_SIZE;
        }
        let string = Self::READ | Self::INDEXED | Self::STRING;
        match parameters.get(index).unwrap_or(&Other) {
            Read(_) | Source | Stream => Self::READ,
            Text(Length::Unbounded) => string,
            Text(_) => Self::READ | Self::INDEXED | Self::TERMINATOR_CHECKED,
            GetsPrinted | GetsText | Appended(Length::Unbounded) => Self::WRITTEN | Self::INDEXED,
            Written(_) | Rewritten(_) | Appended(_) | Destination | GetsPointer => Self::WRITTEN,
            Filled(_) => Self::WRITTEN | Self::CLEARED,
            Freed => Self::FREED,
            Format | OtherFormat => string | Self::FORMAT,
            Path => string | Self::PATH,
            OpenMode => string | Self::OPEN_MODE,
            Descriptor => Self::DESCRIPTOR,
            Socket => Self::DESCRIPTOR | Self::SOCKET,
            AllocationSize => Self::ALLOCATION_SIZE,
            // Taking a lock changes nothing that a caller could see.
            Lock | Unfollowed | Other => Self::empty(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    /// What is done while the value is passed along.
    pub now: Use,
    /// What is done after it was stored in a field or a global.
    pub later: Use,
    /// The end of the last access at a constant offset.
    pub extent: u64,
    /// What it is tested for equality with.
    pub equals: BTreeSet<i64>,
    /// What it is compared by size with.
    pub limits: BTreeSet<i64>,
    pub masks: BTreeSet<i64>,
    pub texts: BTreeSet<Vec<u8>>,
}

impl Usage {
    pub fn ever(&self, uses: Use) -> bool {
        (self.now | self.later).intersects(uses)
    }

    fn only(now: Use) -> Self {
        Self { now, ..Self::default() }
    }

    /// Takes on what is done with a copy of this value, and says whether that was news.
    fn absorb(&mut self, copy: &Self, change: Change, is_stored: bool) -> bool {
        let before = self.progress();
        let (now, later) = (changed_use(copy.now, change), changed_use(copy.later, change));
        self.later |= later;
        *(if is_stored { &mut self.later } else { &mut self.now }) |= now;
        if let (Change::By(offset), true) = (change, copy.extent > 0) {
            let extent = copy.extent.saturating_add_signed(offset);
            self.extent = self.extent.max(extent.min(LARGEST_EXTENT));
        }
        if change == Change::NONE {
            add_up_to(&mut self.texts, &copy.texts, MOST_TEXTS);
        }
        if matches!(change, Change::NONE | Change::Masked) {
            add_up_to(&mut self.equals, &copy.equals, MOST_CONSTANTS);
            add_up_to(&mut self.limits, &copy.limits, MOST_CONSTANTS);
            add_up_to(&mut self.masks, &copy.masks, MOST_CONSTANTS);
        }
        before != self.progress()
    }

    /// Changes whenever it learns something, as nothing is ever taken away.
    fn progress(&self) -> (Use, Use, u64, usize) {
        let constants = self.equals.len() + self.limits.len() + self.masks.len() + self.texts.len();
        (self.now, self.later, self.extent, constants)
    }
}

fn changed_use(uses: Use, change: Change) -> Use {
    let of_the_very_value = Use::NULL_CHECKED
        | Use::CALLED
        | Use::PATH
        | Use::OPEN_MODE
        | Use::DESCRIPTOR
        | Use::SOCKET
        | Use::DIVISOR
        | Use::MUST_NOT_RETURN
        | Use::CALLED_AT_END
        | Use::CLEARED;
    let is_accessed = uses.intersects(Use::READ | Use::WRITTEN | Use::FREED);
    match change {
        Change::NONE => uses,
        Change::By(offset) if offset < 0 && is_accessed => {
            (uses - of_the_very_value) | Use::HAS_HEADER
        }
        Change::By(_) => uses - of_the_very_value - Use::HAS_HEADER - Use::FREED,
        // A mask keeps an index in range.
        Change::Masked => uses - of_the_very_value - Use::INDEX,
        Change::Varied if is_accessed => {
            (uses - of_the_very_value - Use::HAS_HEADER) | Use::INDEXED
        }
        Change::Varied => uses - of_the_very_value,
    }
}

fn add_up_to<T: Ord + Clone>(set: &mut BTreeSet<T>, more: &BTreeSet<T>, most: usize) {
    for item in more.iter().take(if set.len() < most { usize::MAX } else { 0 }) {
        if set.len() < most && !set.contains(item) {
            set.insert(item.clone());
        }
    }
}

#[derive(Default)]
struct Graph {
    ids: HashMap<Place, usize>,
    usages: Vec<Usage>,
    /// For each place, where its value is copied to, changed how, and whether that is into memory.
    copies: Vec<Vec<(usize, Change, bool)>>,
    known_copies: HashSet<(usize, usize, Change)>,
}

pub fn usages(program: &Program, origins: &[Origins], calls: &CallGraph) -> HashMap<Place, Usage> {
    let mut graph = Graph::default();
    for (index, origins) in origins.iter().enumerate() {
        let never_returns = origins.body.never_returns();
        let mut collector = Collector { program, origins, never_returns, graph: &mut graph };
        for (value, instruction) in origins.body.instructions.iter().enumerate() {
            collector.instruction(instruction);
            if let Instruction::Call { callee, arguments, .. } = instruction {
                collector.call(value, *callee, calls.targets(index, value, callee), arguments);
            }
        }
    }
    let Graph { ids, mut usages, copies, .. } = graph;
    let targets: Vec<Vec<usize>> =
        copies.iter().map(|copies| copies.iter().map(|(to, ..)| *to).collect()).collect();
    // Each group is settled before the places that are copied into it.
    for group in components(&targets) {
        let positions: HashMap<usize, usize> =
            group.iter().enumerate().map(|(position, place)| (*place, position)).collect();
        let inside = |place: &usize| {
            targets[*place].iter().filter_map(|to| positions.get(to).copied()).collect()
        };
        let sources = reversed(&Vec::from_iter(group.iter().map(inside)));
        solve(&sources, 0..group.len(), |position| {
            let mut usage = std::mem::take(&mut usages[group[position]]);
            let mut changed = false;
            for &(to, change, is_stored) in &copies[group[position]] {
                // An offset that is added each time around a cycle is no longer a constant one.
                let is_repeated = matches!(change, Change::By(offset) if offset != 0)
                    && positions.contains_key(&to);
                let change = if is_repeated { Change::Varied } else { change };
                changed |= usage.absorb(&usages[to], change, is_stored);
            }
            usages[group[position]] = usage;
            changed
        });
    }
    ids.into_iter().map(|(place, id)| (place, std::mem::take(&mut usages[id]))).collect()
}

impl Graph {
    fn id(&mut self, place: Place) -> usize {
        *self.ids.entry(place).or_insert_with(|| {
            self.usages.push(Usage::default());
            self.copies.push(Vec::new());
            self.usages.len() - 1
        })
    }

    fn copy(&mut self, from: Place, to: Place, change: Change, is_stored: bool) {
        let (from, to) = (self.id(from), self.id(to));
        if from == to {
            // A pointer that is advanced in place, by a recursion or in a field, is walking an array.
            if change != Change::NONE {
                self.usages[from].now |= Use::INDEXED;
            }
        } else if self.known_copies.insert((from, to, change)) {
            self.copies[from].push((to, change, is_stored));
        }
    }
}

struct Collector<'a> {
    program: &'a Program,
    origins: &'a Origins<'a>,
    never_returns: bool,
    graph: &'a mut Graph,
}

impl Collector<'_> {
    fn note(&mut self, operand: Operand, usage: Usage) {
        for (place, change) in self.origins.of(operand) {
            let id = self.graph.id(place);
            self.graph.usages[id].absorb(&usage, change, false);
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        match *instruction {
            Instruction::Load { address, size, is_pointer } => {
                let now = if is_pointer { Use::READ | Use::HOLDS_POINTERS } else { Use::READ };
                self.note(address, Usage { now, extent: size, ..Usage::default() });
            }
            Instruction::Store { address, value, size } => {
                self.note(address, Usage { now: Use::WRITTEN, extent: size, ..Usage::default() });
                if let Some(to) = self.origins.place_at(address) {
                    for (from, change) in self.origins.of(value) {
                        self.graph.copy(from, to, change, !matches!(to, Place::Slot(..)));
                    }
                }
            }
            Instruction::Offset { base, index, field, .. } => {
                if field.is_some() {
                    self.note(base, Usage::only(Use::STRUCTURED));
                }
                index.into_iter().for_each(|index| self.note(index, Usage::only(Use::INDEX)));
            }
            Instruction::Compare { relation, left, right } => {
                self.compare(relation, left, right);
                self.compare(relation, right, left);
            }
            Instruction::Switch { value, ref cases, .. } => {
                cases.iter().for_each(|it| self.compare(Relation::Equal, value, Operand::Int(*it)))
            }
            Instruction::Arithmetic { operator: Operator::And, left, right } => {
                if let (value, Operand::Int(mask)) | (Operand::Int(mask), value) = (left, right) {
                    self.note(value, Usage { masks: [mask].into(), ..Usage::default() });
                }
            }
            Instruction::Arithmetic { operator: Operator::Divide, right, .. } => {
                self.note(right, Usage::only(Use::DIVISOR))
            }
            _ => {}
        }
    }

    fn compare(&mut self, relation: Relation, value: Operand, other: Operand) {
        let usage = match (relation, other) {
            (_, Operand::Null) => Usage::only(Use::NULL_CHECKED),
            (Relation::Ordered, Operand::Int(limit)) => {
                Usage { now: Use::ORDERED, limits: [limit].into(), ..Usage::default() }
            }
            (Relation::Ordered, _) => Usage::only(Use::ORDERED | Use::BOUND),
            (_, Operand::Int(constant)) => Usage { equals: [constant].into(), ..Usage::default() },
            _ => return,
        };
        self.note(value, usage);
        let body = self.origins.body;
        if let (Some(Instruction::Load { address, size: 1, .. }), Operand::Int(0)) =
            (body.definition(body.unconverted(value)), other)
        {
            self.note(*address, Usage::only(Use::TERMINATOR_CHECKED));
        }
    }

    fn call(
        &mut self,
        call: ValueId,
        callee: Operand,
        targets: &[SymbolId],
        arguments: &[Operand],
    ) {
        let never_returns = matches!(self.origins.body.instructions.get(call + 1), Some(Instruction::Jump(next)) if next.is_empty());
        let mut uses = Use::CALLED;
        uses.set(Use::MUST_NOT_RETURN, never_returns);
        uses.set(Use::CALLED_AT_END, self.never_returns);
        self.note(callee, Usage::only(uses));
        for &target in targets {
            match self.program.body_of(target) {
                Some(body) => {
                    self.pass(target, &arguments[..arguments.len().min(body.parameter_names.len())])
                }
                None => self.call_outside(self.program.libc_name(target), arguments),
            }
            if let [first, second, ..] = arguments
                && hint::COMPARES.occurs_in(&self.program.symbols[target].name)
            {
                for (value, literal) in [(*first, *second), (*second, *first)] {
                    if let Some(text) = self.program.literal(literal) {
                        let texts = [text.to_vec()].into();
                        self.note(value, Usage { texts, ..Usage::default() });
                    }
                }
            }
        }
    }

    fn pass(&mut self, callee: SymbolId, arguments: &[Operand]) {
        for (index, argument) in arguments.iter().enumerate() {
            for (from, change) in self.origins.of(*argument) {
                self.graph.copy(from, Place::Parameter(callee, index), change, false);
            }
            if let Some(from) = self.origins.place_at(*argument) {
                self.graph.copy(from, Place::Pointee(callee, index), Change::NONE, false);
            }
        }
    }

    fn call_outside(&mut self, name: &str, arguments: &[Operand]) {
        for (index, argument) in arguments.iter().enumerate() {
            let mut usage = Usage::only(Use::by_libc(name, index));
            for length in libc::lengths_of(name, index).filter_map(|length| arguments.get(length)) {
                match *length {
                    Operand::Int(length) => {
                        usage.extent = usage.extent.max(1).saturating_mul(length as u64)
                    }
                    _ => usage.now |= Use::INDEXED,
                }
            }
            self.note(*argument, usage);
        }
    }
}
