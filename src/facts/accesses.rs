//! Which members of structs some code loads and stores, by the struct's name and the member's offset.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Facts;
use super::ir::*;

pub type MemberName = (String, u64);

#[derive(Clone, Debug, Default)]
pub struct Accesses {
    pub loaded: BTreeSet<MemberName>,
    /// What each store leaves there, or `None` where that is no constant.
    pub stored: BTreeMap<MemberName, Vec<Option<i64>>>,
}

impl Facts {
    pub fn accesses(&self, functions: impl IntoIterator<Item = usize>) -> Accesses {
        Accesses::of(
            &self.program,
            functions.into_iter().filter_map(|it| self.program.bodies.get(it)),
        )
    }
}

impl Accesses {
    pub(super) fn of<'a>(program: &Program, bodies: impl Iterator<Item = &'a Body>) -> Self {
        let (mut loaded, mut stored) = (HashSet::new(), HashMap::<_, Vec<_>>::new());
        for body in bodies {
            for instruction in &body.instructions {
                match *instruction {
                    Instruction::Load { address, .. } => loaded.extend(members_at(body, address)),
                    Instruction::Store { address, value, .. } => {
                        if let Some(member) = members_at(body, address).next() {
                            stored.entry(member).or_default().extend(constants(body, value));
                        }
                    }
                    _ => {}
                }
            }
        }
        let names = || program.fields.iter();
        Self {
            loaded: names().filter(|(_, it)| loaded.contains(*it)).map(|it| it.0.clone()).collect(),
            stored: names()
                .filter_map(|(name, it)| Some((name.clone(), stored.remove(it)?)))
                .collect(),
        }
    }
}

/// The member at `address`, then those that it lies in.
fn members_at(body: &Body, address: Operand) -> impl Iterator<Item = FieldId> {
    let outer = |address: &Operand| match *body.definition(*address)? {
        Instruction::Offset { base, .. } => Some(base),
        _ => None,
    };
    std::iter::successors(Some(address), outer).filter_map(|address| match address {
        Operand::Global(_, field) => field,
        _ => body.field_at(address),
    })
}

fn constants(body: &Body, value: Operand) -> Vec<Option<i64>> {
    let constant = |it: Operand| if let Operand::Int(it) = it { Some(it) } else { None };
    let value = body.unconverted(value);
    match body.definition(value) {
        Some(Instruction::Merge(choices)) => choices.iter().map(|(it, _)| constant(*it)).collect(),
        _ => vec![constant(value)],
    }
}
