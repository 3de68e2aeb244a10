//! The library's code, reduced to what the analyses ask about. It holds nothing of LLVM's.

use std::collections::{BTreeSet, HashMap};

use super::libc;
use super::solver::reachable;

/// A function or global. Two `static`s of one name in different units are different symbols.
pub type SymbolId = usize;
/// A member of a struct type, wherever that type is used.
pub type FieldId = usize;
/// An index into [`Body::instructions`].
pub type ValueId = usize;
pub type BlockId = usize;

/// The size of a struct, and the offset of a member in it.
pub type Layout = (u64, u64);

#[derive(Default)]
pub struct Program {
    pub symbols: Vec<Symbol>,
    pub bodies: Vec<Body>,
    /// By the struct's name and the member's offset.
    pub fields: HashMap<(String, u64), FieldId>,
    /// The members that lie alike in structs of one size.
    pub fields_by_layout: HashMap<Layout, BTreeSet<FieldId>>,
    /// The addresses in initial values that clang has given a struct without a name, as it does for one with padding.
    pub unnamed_addresses: Vec<(Layout, SymbolId)>,
    /// The symbols that other units can name.
    pub exported: HashMap<String, SymbolId>,
}

#[derive(Default)]
pub struct Symbol {
    pub name: String,
    /// An index into [`Program::bodies`].
    pub body: Option<usize>,
    /// Whether the library defines it, as code or data.
    pub is_defined: bool,
    pub is_constant: bool,
    /// The allocator or deallocator of libc that it is named and shaped like.
    pub likeness: Option<&'static str>,
    /// The byte arrays in a global's initial value.
    pub texts: Vec<Vec<u8>>,
    /// The integers in a struct's initial value, by offset.
    pub numbers: Vec<(i64, i64)>,
    /// The addresses in a global's initial value, each with the member that holds it.
    pub addresses: Vec<(Option<FieldId>, SymbolId)>,
}

pub struct Body {
    pub symbol: SymbolId,
    pub is_exported: bool,
    /// It is from a template of the C++ standard library, and so none of the library's own.
    pub is_standard: bool,
    pub parameter_names: Vec<String>,
    /// `None` if it takes or gives something that does not fit a register.
    pub prototype: Option<Prototype>,
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<std::ops::Range<ValueId>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prototype {
    pub parameters: Vec<Scalar>,
    pub result: Option<Scalar>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Int { bytes: u64 },
    Float { bytes: u64 },
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Value(ValueId),
    Parameter(usize),
    Int(i64),
    Null,
    Function(SymbolId),
    /// The address of a global, or of this member of it.
    Global(SymbolId, Option<FieldId>),
    Other,
}

pub enum Instruction {
    /// A stack variable whose address is taken.
    Slot,
    /// Address arithmetic: `base + constant + index * stride`.
    Offset {
        base: Operand,
        constant: i64,
        index: Option<Operand>,
        field: Option<FieldId>,
        within_array: bool,
    },
    Load {
        address: Operand,
        size: u64,
        is_pointer: bool,
    },
    Store {
        address: Operand,
        value: Operand,
        size: u64,
    },
    Call {
        callee: Operand,
        arguments: Vec<Operand>,
        gives_pointer: bool,
    },
    Compare {
        relation: Relation,
        left: Operand,
        right: Operand,
    },
    Arithmetic {
        operator: Operator,
        left: Operand,
        right: Operand,
    },
    Convert(Operand),
    /// Takes the next argument of `...`.
    Variadic(Option<Scalar>),
    /// One of these values: a phi, whose choices name their blocks, or a select.
    Merge(Vec<(Operand, Option<BlockId>)>),
    Branch {
        condition: Operand,
        if_true: BlockId,
        if_false: BlockId,
    },
    Switch {
        value: Operand,
        cases: Vec<i64>,
        targets: Vec<BlockId>,
    },
    Jump(Vec<BlockId>),
    Return(Operand),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Equal,
    Unequal,
    Ordered,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Divide,
    And,
    Or,
    Xor,
    Other,
}

impl Program {
    pub fn body_of(&self, symbol: SymbolId) -> Option<&Body> {
        self.symbols[symbol].body.map(|index| &self.bodies[index])
    }

    /// The name under which the table of libc would have it. Another library's allocator counts as libc's.
    pub fn libc_name(&self, symbol: SymbolId) -> &str {
        let Symbol { name, is_defined, likeness, .. } = &self.symbols[symbol];
        likeness.filter(|_| !is_defined).unwrap_or_else(|| libc::plain_name(name))
    }

    /// A global's own byte arrays, then those of the globals that it lists.
    pub fn texts_of(&self, table: SymbolId) -> impl Iterator<Item = &Vec<u8>> {
        let Symbol { texts, addresses, .. } = &self.symbols[table];
        texts.iter().chain(addresses.iter().flat_map(|(_, it)| &self.symbols[*it].texts))
    }

    /// The indices of the bodies of those that have one.
    pub fn bodies_among(&self, symbols: &[SymbolId]) -> impl Iterator<Item = usize> {
        symbols.iter().filter_map(|symbol| self.symbols[*symbol].body)
    }

    /// For each body, the body that each of its direct calls leads to.
    pub fn call_sites(&self) -> Vec<Vec<usize>> {
        let sites =
            |body: &Body| body.direct_callees().filter_map(|it| self.symbols[it].body).collect();
        self.bodies.iter().map(sites).collect()
    }

    /// The string that `operand` is the address of.
    pub fn literal(&self, operand: Operand) -> Option<&[u8]> {
        let Operand::Global(symbol, None) = operand else { return None };
        match (self.symbols[symbol].is_constant, self.symbols[symbol].texts.as_slice()) {
            (true, [text]) => text.strip_suffix(&[0]).filter(|text| !text.contains(&0)),
            _ => None,
        }
    }
}

impl Body {
    pub fn definition(&self, operand: Operand) -> Option<&Instruction> {
        match operand {
            Operand::Value(value) => Some(&self.instructions[value]),
            _ => None,
        }
    }

    /// `operand` without the casts around it.
    pub fn unconverted(&self, mut operand: Operand) -> Operand {
        while let Some(Instruction::Convert(inner)) = self.definition(operand) {
            operand = *inner;
        }
        operand
    }

    /// What an address was computed from.
    pub fn base(&self, mut address: Operand) -> Operand {
        while let Some(Instruction::Offset { base, .. }) = self.definition(address) {
            address = *base;
        }
        address
    }

    /// The member that `address` is computed as.
    pub fn field_at(&self, address: Operand) -> Option<FieldId> {
        let Instruction::Offset { field, .. } = self.definition(address)? else { return None };
        *field
    }

    pub fn is_on_stack(&self, address: Operand) -> bool {
        matches!(self.definition(self.base(address)), Some(Instruction::Slot))
    }

    pub fn block(&self, block: BlockId) -> &[Instruction] {
        &self.instructions[self.blocks[block].clone()]
    }

    /// The condition that the block ends on, and where it leads if true and if false.
    pub fn branch(&self, block: BlockId) -> Option<(Operand, BlockId, BlockId)> {
        match *self.terminator(block) {
            Instruction::Branch { condition, if_true, if_false } => {
                Some((condition, if_true, if_false))
            }
            _ => None,
        }
    }

    /// The two sides and the relation, if `condition` is a comparison.
    pub fn comparison(&self, condition: Operand) -> Option<(Operand, Relation, Operand)> {
        match *self.definition(condition)? {
            Instruction::Compare { relation, left, right } => Some((left, relation, right)),
            _ => None,
        }
    }

    /// `None` without a prototype.
    pub fn takes_pointer(&self, parameter: usize) -> Option<bool> {
        Some(self.prototype.as_ref()?.parameters[parameter] == Scalar::Pointer)
    }

    pub fn terminator(&self, block: BlockId) -> &Instruction {
        &self.instructions[self.blocks[block].end - 1]
    }

    pub fn uses(&self, operand: Operand) -> bool {
        self.instructions.iter().any(|instruction| match *instruction {
            Instruction::Compare { left, right, .. }
            | Instruction::Arithmetic { left, right, .. } => [left, right].contains(&operand),
            Instruction::Offset { index: Some(one), .. }
            | Instruction::Call { callee: one, .. }
            | Instruction::Branch { condition: one, .. }
            | Instruction::Switch { value: one, .. }
                if one == operand =>
            {
                true
            }
            _ => instruction.operands().contains(&operand),
        })
    }

    pub fn never_returns(&self) -> bool {
        !self.instructions.iter().any(|instruction| matches!(instruction, Instruction::Return(_)))
    }

    /// The blocks that `start` can lead to, itself first.
    pub fn blocks_from(&self, start: BlockId) -> Vec<BlockId> {
        reachable(start, self.blocks.len(), |block| self.terminator(block).successors())
    }

    /// Whether the block fails an assertion, aborts or exits.
    pub fn ends_process(&self, program: &Program, block: BlockId) -> bool {
        let is_dead_end = self.terminator(block).successors().is_empty()
            && !matches!(self.terminator(block), Instruction::Return(_));
        let mut callees = self.block(block).iter().filter_map(Instruction::direct_callee);
        // That is what some assertions become in a release build.
        let is_declared_unreachable = is_dead_end && self.block(block).len() == 1;
        is_declared_unreachable
            || callees.any(|callee| {
                let name = program.libc_name(callee);
                libc::ends_process(name) || is_dead_end && name.to_lowercase().contains("assert")
            })
    }

    pub fn direct_callees(&self) -> impl Iterator<Item = SymbolId> {
        self.instructions.iter().filter_map(Instruction::direct_callee)
    }

    pub fn calls(&self) -> impl Iterator<Item = (ValueId, Operand, &[Operand])> {
        self.instructions.iter().enumerate().filter_map(|(value, instruction)| match instruction {
            Instruction::Call { callee, arguments, .. } => {
                Some((value, *callee, arguments.as_slice()))
            }
            _ => None,
        })
    }
}

impl Relation {
    /// Whether it holds between equal values; `None` for an order.
    pub fn holds_if_equal(self) -> Option<bool> {
        (self != Self::Ordered).then_some(self == Self::Equal)
    }
}

impl Instruction {
    pub fn direct_callee(&self) -> Option<SymbolId> {
        let Self::Call { callee: Operand::Function(callee), .. } = self else { return None };
        Some(*callee)
    }

    pub fn successors(&self) -> Vec<BlockId> {
        match self {
            Self::Branch { if_true, if_false, .. } => vec![*if_true, *if_false],
            Self::Switch { targets, .. } | Self::Jump(targets) => targets.clone(),
            _ => Vec::new(),
        }
    }

    /// The operands that can be addresses of globals or functions.
    pub fn operands(&self) -> Vec<Operand> {
        match self {
            Self::Offset { base: one, .. }
            | Self::Load { address: one, .. }
            | Self::Convert(one)
            | Self::Return(one) => vec![*one],
            Self::Store { address, value, .. } => vec![*address, *value],
            Self::Call { arguments, .. } => arguments.clone(),
            Self::Merge(choices) => choices.iter().map(|(choice, _)| *choice).collect(),
            _ => Vec::new(),
        }
    }
}
