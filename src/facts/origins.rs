//! Where each value in a function comes from.
//!
//! Memory is modelled by field: all objects of one struct type share their members. That is coarse, but it
//! follows an option from its setter to the code that tests it, and a function pointer to its call.

use super::ir::*;

/// More origins than this say little about any of them.
const MOST_ORIGINS: usize = 8;

/// Something that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Parameter(SymbolId, usize),
    /// What a parameter points to, as in `*length`.
    Pointee(SymbolId, usize),
    Field(FieldId),
    Global(SymbolId),
    Slot(SymbolId, ValueId),
    /// An argument of `...`, where it is taken.
    Variadic(SymbolId, ValueId),
    /// The address of a function.
    Code(SymbolId),
}

/// How a value differs from the one in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Change {
    By(i64),
    /// Bits were set or cleared.
    Masked,
    Varied,
}

impl Change {
    pub const NONE: Self = Self::By(0);

    fn then(self, next: Self) -> Self {
        match (self, next) {
            (Self::By(first), Self::By(second)) => Self::By(first.wrapping_add(second)),
            (Self::NONE | Self::Masked, Self::NONE | Self::Masked) => Self::Masked,
            _ => Self::Varied,
        }
    }
}

pub type Origin = (Place, Change);

pub struct Origins<'a> {
    pub body: &'a Body,
    of_value: Vec<Vec<Origin>>,
}

impl<'a> Origins<'a> {
    pub fn trace(body: &'a Body) -> Self {
        let mut origins = Self { body, of_value: vec![Vec::new(); body.instructions.len()] };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (value, instruction) in body.instructions.iter().enumerate() {
                for origin in origins.flowing_into(value, instruction) {
                    changed |= join(&mut origins.of_value[value], origin);
                }
            }
        }
        origins
    }

    pub fn of(&self, operand: Operand) -> Vec<Origin> {
        match operand {
            Operand::Value(value) => self.of_value[value].clone(),
            Operand::Parameter(index) => {
                vec![(Place::Parameter(self.body.symbol, index), Change::NONE)]
            }
            Operand::Function(symbol) => vec![(Place::Code(symbol), Change::NONE)],
            _ => Vec::new(),
        }
    }

    /// The place at `address`, if it is one that we follow.
    pub fn place_at(&self, address: Operand) -> Option<Place> {
        match address {
            Operand::Global(_, Some(field)) => Some(Place::Field(field)),
            Operand::Global(symbol, None) => Some(Place::Global(symbol)),
            Operand::Parameter(index) => Some(Place::Pointee(self.body.symbol, index)),
            Operand::Value(value) => match &self.body.instructions[value] {
                Instruction::Slot => Some(Place::Slot(self.body.symbol, value)),
                Instruction::Offset { field: Some(field), .. } => Some(Place::Field(*field)),
                Instruction::Offset { base, .. } => self.place_at(*base),
                _ => None,
            },
            _ => None,
        }
    }

    fn flowing_into(&self, value: ValueId, instruction: &Instruction) -> Vec<Origin> {
        let changed = |operand, change| {
            self.of(operand).into_iter().map(move |(place, before)| (place, before.then(change)))
        };
        match *instruction {
            Instruction::Load { address, .. } => {
                self.place_at(address).map(|place| (place, Change::NONE)).into_iter().collect()
            }
            Instruction::Variadic(_) => {
                vec![(Place::Variadic(self.body.symbol, value), Change::NONE)]
            }
            // An array inside a struct cannot take an access past the struct.
            Instruction::Offset { base, constant, index, within_array, .. }
                if index.is_none() || within_array =>
            {
                changed(base, Change::By(constant)).collect()
            }
            Instruction::Offset { base, .. } => changed(base, Change::Varied).collect(),
            Instruction::Convert(inner) => self.of(inner),
            Instruction::Merge(ref choices) => {
                choices.iter().flat_map(|(choice, _)| self.of(*choice)).collect()
            }
            // The distance between two pointers is neither of them.
            Instruction::Arithmetic { operator: Operator::Subtract, left, right }
                if self.is_address(left) && self.is_address(right) =>
            {
                Vec::new()
            }
            Instruction::Arithmetic { operator, left, right } => {
                let is_mask = matches!(operator, Operator::And | Operator::Or);
                let change = if is_mask { Change::Masked } else { Change::Varied };
                changed(left, change).chain(changed(right, change)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether `operand` is known to be a pointer, or one cast to an integer.
    pub fn is_address(&self, operand: Operand) -> bool {
        let is_plain_address = |operand| match (operand, self.body.definition(operand)) {
            (Operand::Parameter(index), _) => self.body.takes_pointer(index) == Some(true),
            (_, Some(Instruction::Load { is_pointer, .. })) => *is_pointer,
            (_, Some(Instruction::Call { gives_pointer, .. })) => *gives_pointer,
            (_, other) => matches!(other, Some(Instruction::Offset { .. } | Instruction::Slot)),
        };
        let operand = self.body.unconverted(operand);
        match self.body.definition(operand) {
            Some(Instruction::Merge(choices)) => {
                choices.iter().any(|(choice, _)| is_plain_address(*choice))
            }
            _ => is_plain_address(operand),
        }
    }
}

/// Adds an origin, and says whether that changed anything. Two offsets from one place, as a loop
/// gives, become a varied one; the unchanged value is remembered beside it.
fn join(origins: &mut Vec<Origin>, (place, change): Origin) -> bool {
    if origins.contains(&(place, change)) {
        return false;
    }
    let is_second_offset = matches!(change, Change::By(_))
        && change != Change::NONE
        && origins.iter().any(|(known, _)| *known == place);
    let origin = (place, if is_second_offset { Change::Varied } else { change });
    let has_room =
        origins.len() < MOST_ORIGINS || matches!(place, Place::Parameter(..) | Place::Pointee(..));
    let is_new = has_room && !origins.contains(&origin);
    if is_new {
        origins.push(origin);
    }
    is_new
}
