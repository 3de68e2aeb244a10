//! Which parameters of a function are used together.

use std::collections::BTreeSet;

use super::calls::CallGraph;
use super::ir::*;
use super::libc;
use super::origins::{Origins, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    /// The second, or the number it points to, is added to the first, bounds an index into it,
    /// or is its length in a memory function.
    MeasuredBy,
    /// The two pointers are subtracted or compared by size, so they point into one block.
    SameBlock,
    /// The first is compared with a pointer in the second, at this offset.
    MemberOf(i64),
}

/// A link from one parameter to another.
pub type Relations = BTreeSet<(usize, Link, usize)>;

pub fn relations(program: &Program, origins: &[Origins], calls: &CallGraph) -> Vec<Relations> {
    let mut found: Vec<Relations> =
        origins.iter().map(|origins| direct(program, origins)).collect();
    calls.solve(|caller| {
        let (origins, mut inherited) = (&origins[caller], Relations::new());
        for (value, callee, arguments) in origins.body.calls() {
            let bodies = program.bodies_among(calls.targets(caller, value, &callee));
            for (first, link, second) in bodies.flat_map(|callee| &found[callee]) {
                if let (Some(first), Some(second)) = (arguments.get(*first), arguments.get(*second))
                {
                    add(&mut inherited, origins, *first, *link, *second);
                }
            }
        }
        let known = found[caller].len();
        found[caller].append(&mut inherited);
        found[caller].len() > known
    });
    found
}

fn direct(program: &Program, origins: &Origins) -> Relations {
    let (body, mut relations) = (origins.body, Relations::new());
    let mut indexed = std::collections::HashMap::<ValueId, Vec<Operand>>::new();
    for instruction in &body.instructions {
        if let Instruction::Offset { base, index: Some(index), within_array: false, .. } =
            *instruction
        {
            add(&mut relations, origins, base, Link::MeasuredBy, index);
            if let Operand::Value(counter) = body.unconverted(index) {
                indexed.entry(counter).or_default().push(base);
            }
        }
    }
    for instruction in &body.instructions {
        match *instruction {
            Instruction::Compare { relation: Relation::Ordered, left, right }
            | Instruction::Arithmetic { operator: Operator::Subtract, left, right }
                if origins.is_address(left) && origins.is_address(right) =>
            {
                add(&mut relations, origins, left, Link::SameBlock, right);
                add(&mut relations, origins, right, Link::SameBlock, left);
            }
            Instruction::Compare { relation, left, right } => {
                for (one, other) in [(left, right), (right, left)] {
                    let Operand::Value(value) = body.unconverted(one) else { continue };
                    for base in indexed.get(&value).into_iter().flatten() {
                        add(&mut relations, origins, *base, Link::MeasuredBy, other);
                    }
                    if let Instruction::Load { address, is_pointer: true, .. } =
                        body.instructions[value]
                        && let Some(Instruction::Offset { base, constant, index: None, .. }) =
                            body.definition(address)
                        && let (Operand::Parameter(_), Operand::Parameter(_)) = (base, other)
                        && relation != Relation::Ordered
                    {
                        add(&mut relations, origins, other, Link::MemberOf(*constant), *base);
                    }
                }
            }
            Instruction::Call { callee: Operand::Function(callee), ref arguments, .. } => {
                let name = program.libc_name(callee);
                for (index, buffer) in arguments.iter().enumerate() {
                    for length in libc::lengths_of(name, index).filter_map(|it| arguments.get(it)) {
                        add(&mut relations, origins, *buffer, Link::MeasuredBy, *length);
                    }
                }
            }
            _ => {}
        }
    }
    relations
}

fn add(relations: &mut Relations, origins: &Origins, first: Operand, link: Link, second: Operand) {
    let parameters = |operand, or_pointee: bool| {
        origins.of(operand).into_iter().filter_map(move |(place, _)| match place {
            Place::Parameter(_, index) => Some(index),
            Place::Pointee(_, index) if or_pointee => Some(index),
            _ => None,
        })
    };
    for first in parameters(first, false) {
        let others = parameters(second, link == Link::MeasuredBy).filter(|it| *it != first);
        relations.extend(others.map(|second| (first, link, second)));
    }
}
