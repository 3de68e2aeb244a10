//! Names the memory that an address stands for, so that all loads of one thing can be found.
//!
//! Unoptimised code loads `p->kind` afresh for each comparison, but only the first load invents it.

use std::collections::HashMap;

use super::instruction::Operation;
use super::module::{Function, Module};
use super::text;

/// The number of a function and that of one of its instructions.
pub type Site = (usize, usize);

pub struct Places<'m, 'a> {
    pub module: &'m Module<'a>,
    loads: HashMap<String, Vec<Site>>,
    stores: HashMap<String, Vec<Site>>,
    calls: HashMap<&'a str, Vec<Site>>,
    structs: HashMap<String, &'a str>,
}

impl<'m, 'a> Places<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        let (loads, stores, calls, structs) = Default::default();
        let mut places = Self { module, loads, stores, calls, structs };
        for (owner, function) in module.functions.iter().enumerate() {
            for (number, instruction) in function.instructions.iter().enumerate() {
                let sites = match instruction.operation {
                    Operation::Load { address, .. } => {
                        places.loads.entry(of(function, address)).or_default()
                    }
                    Operation::Store { address, .. } => {
                        places.stores.entry(of(function, address)).or_default()
                    }
                    Operation::Call { callee, .. } => places.calls.entry(callee).or_default(),
                    Operation::Index { ty, base, .. } if ty.starts_with('%') => {
                        places.structs.entry(of(function, base)).or_insert(ty);
                        continue;
                    }
                    _ => continue,
                };
                sites.push((owner, number));
            }
        }
        places
    }

    pub fn loads(&self, place: &str) -> &[Site] {
        self.loads.get(place).map_or(&[], Vec::as_slice)
    }

    pub fn stores(&self, place: &str) -> &[Site] {
        self.stores.get(place).map_or(&[], Vec::as_slice)
    }

    /// The struct that the code takes `place` for.
    pub fn struct_at(&self, place: &str) -> Option<&'a str> {
        self.structs.get(place).copied()
    }

    /// Stands for a struct's member, or for what it points to, in every unit and every build.
    /// It is 0 for any other place. The elements of an array are one member.
    pub fn member(&self, place: &str) -> u32 {
        let place = place.split('[').next().unwrap_or(place);
        let ty = place.trim_start_matches('*').rsplit_once('.').map(|(ty, _)| ty);
        // Each unit numbers its nameless structs anew, and two may give one name to different structs.
        let ty = ty.filter(|ty| ty.starts_with('%') && !ty.contains(".anon"));
        ty.and_then(|ty| self.module.types.named(ty)).map_or(0, |ty| {
            let bytes = place.bytes().chain(ty.size.to_le_bytes());
            bytes.fold(0x811c_9dc5, |hash: u32, it| (hash ^ u32::from(it)).wrapping_mul(0x100_0193))
                | 1
        })
    }

    /// The values that these instructions define, each with the number of its function.
    pub fn results<'s>(&'s self, sites: &'s [Site]) -> impl Iterator<Item = (usize, &'a str)> + 's {
        let result = |&(owner, number): &Site| {
            Some((owner, self.module.functions[owner].instructions[number].result?))
        };
        sites.iter().filter_map(result)
    }

    pub fn calls(&self, callee: &str) -> &[Site] {
        self.calls.get(callee).map_or(&[], Vec::as_slice)
    }

    /// What the callee calls an argument, if this unit defines it.
    pub fn parameter(&self, callee: &str, position: usize) -> Option<(usize, &'a str)> {
        let number = self.module.function_number(callee)?;
        Some((number, self.module.functions[number].parameters.get(position)?.value))
    }
}

/// A field is one place in the whole module, whichever object it belongs to.
pub fn field(ty: &str, index: u64) -> String {
    format!("{ty}.{index}")
}

pub fn element(array: String, index: Option<u64>) -> String {
    match index {
        Some(0) => array,
        Some(index) => format!("{array}[{index}]"),
        None => array + "[]",
    }
}

pub fn of(function: &Function, address: &str) -> String {
    within(function, address, 8)
}

fn within(function: &Function, address: &str, steps: usize) -> String {
    match function.definition(address).filter(|_| steps > 0) {
        Some(Operation::Load { address, .. }) => {
            format!("*{}", within(function, address, steps - 1))
        }
        Some(Operation::Index { ty, base, indices }) => {
            match (indices.last().and_then(|index| text::integer(index.value)), indices.len()) {
                (Some(index), 2) if ty.starts_with('%') => field(ty, index),
                (index, _) => element(within(function, base, steps - 1), index),
            }
        }
        _ if address.starts_with('%') => format!("{}{address}", function.name),
        _ => address.to_owned(),
    }
}
