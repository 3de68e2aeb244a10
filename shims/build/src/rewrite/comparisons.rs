//! Finds the constants that an integer is compared with after it is loaded.

use std::collections::{BTreeSet, HashSet, VecDeque};

use super::instruction::Operation;
use super::places::{self, Places};
use super::{libc, text};

/// A setting of some of the loaded bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offer {
    pub mask: u64,
    pub bits: u64,
}

#[derive(Default)]
pub struct Uses {
    pub offers: BTreeSet<Offer>,
    /// The nearest `K` in a test `!= K`, which is how sizes and versions are checked and loops end.
    pub required: Option<u64>,
    /// It is cast to a pointer.
    pub is_address: bool,
    /// It is a `_Bool`, which only two values are valid for.
    pub is_boolean: bool,
}

/// How many stores, calls and returns a value is followed through.
const MOST_HOPS: usize = 6;
/// The nearest comparisons are kept.
const MOST_OFFERS: usize = 256;

/// How a value derives from the loaded one: it is `loaded & mask`, shifted right by `shift`.
#[derive(Clone, Copy)]
struct View {
    mask: u64,
    shift: i64,
    /// The stores, calls and returns on its way.
    hops: usize,
}

impl View {
    /// Where these bits of the derived value are in the loaded one.
    fn back(self, bits: u64) -> u64 {
        let distance = self.shift.unsigned_abs().min(64) as u32;
        let moved =
            if self.shift >= 0 { bits.checked_shl(distance) } else { bits.checked_shr(distance) };
        moved.unwrap_or(0) & self.mask
    }

    fn masked(self, bits: u64) -> Self {
        Self { mask: self.back(bits), ..self }
    }

    fn shifted(self, distance: i64) -> Self {
        Self { shift: self.shift + distance, ..self }
    }
}

fn all_bits(ty: &str) -> u64 {
    let width = ty.strip_prefix('i').and_then(|width| width.parse().ok()).unwrap_or(64);
    1u64.checked_shl(width).map_or(u64::MAX, |limit| limit - 1)
}

struct Search<'s, 'a> {
    places: &'s Places<'s, 'a>,
    waiting: VecDeque<(usize, &'a str, View)>,
    seen: HashSet<(usize, &'a str)>,
    stored_in: HashSet<String>,
    uses: Uses,
}

/// What becomes of the integers of type `ty` that are loaded from `place`.
pub fn uses<'a>(places: &Places<'_, 'a>, place: &str, ty: &str) -> Uses {
    let (waiting, seen, stored_in, uses) = Default::default();
    let mut search = Search { places, waiting, seen, stored_in, uses };
    let whole = View { mask: all_bits(ty), shift: 0, hops: 0 };
    for &(owner, number) in places.loads(place) {
        let load = &places.module.functions[owner].instructions[number];
        if matches!(load.operation, Operation::Load { ty: loaded, .. } if loaded == ty) {
            search.follow(load.result.map(|name| (owner, name)), whole);
        }
    }
    while let Some((owner, value, view)) = search.waiting.pop_front() {
        search.visit(owner, value, view);
    }
    search.uses
}

impl<'a> Search<'_, 'a> {
    fn follow(&mut self, values: impl IntoIterator<Item = (usize, &'a str)>, view: View) {
        if view.hops <= MOST_HOPS && view.mask != 0 {
            let fresh = values.into_iter().filter(|&value| self.seen.insert(value));
            self.waiting.extend(fresh.map(|(owner, value)| (owner, value, view)));
        }
    }

    fn offer(&mut self, view: View, constant: u64) {
        if self.uses.offers.len() < MOST_OFFERS {
            self.uses.offers.insert(Offer { mask: view.mask, bits: view.back(constant) });
        }
    }

    fn visit(&mut self, owner: usize, value: &'a str, view: View) {
        let places = self.places;
        let function = &places.module.functions[owner];
        let hopped = View { hops: view.hops + 1, ..view };
        for (_, user) in function.users(value) {
            let result = user.result.map(|name| (owner, name));
            match &user.operation {
                Operation::Compare { predicate, sides, .. } => {
                    for constant in sides.iter().filter_map(|side| text::integer(side)) {
                        self.offer(view, constant);
                        if !matches!(*predicate, "eq" | "ne") {
                            self.offer(view, constant.wrapping_sub(1));
                            self.offer(view, constant.wrapping_add(1));
                        } else if constant == 0 {
                            // The lowest bit that makes it true.
                            let lowest = view.mask & view.mask.wrapping_neg();
                            self.offer(View { shift: 0, ..view }, lowest);
                        } else if *predicate == "ne"
                            && view.hops <= 1
                            && view.mask & 0xffff == 0xffff
                        {
                            self.uses.required.get_or_insert(view.back(constant));
                        }
                    }
                }
                Operation::Switch { cases, .. } => {
                    cases.iter().for_each(|&case| self.offer(view, case))
                }
                Operation::Cast { opcode: "inttoptr", .. } => {
                    self.uses.is_address |= view.mask == u64::MAX
                }
                Operation::Cast { opcode: "trunc", to: "i1" } if view.hops == 0 => {
                    self.uses.is_boolean |=
                        matches!(function.definition(value), Some(Operation::Load { .. }));
                }
                Operation::Cast { opcode: "trunc", to } => {
                    self.follow(result, view.masked(all_bits(to)))
                }
                Operation::Cast { .. } | Operation::Merge => self.follow(result, view),
                Operation::Bitwise { opcode, constant: Some(constant) } => {
                    let distance = (constant % 64) as i64;
                    let derived = match *opcode {
                        "and" => view.masked(*constant),
                        "shl" => view.shifted(-distance),
                        "lshr" | "ashr" => view.shifted(distance).masked(u64::MAX),
                        _ => continue,
                    };
                    self.follow(result, derived);
                }
                // A number that is put together from its bytes.
                Operation::Bitwise { opcode: "or", constant: None } => self.follow(result, view),
                Operation::Store { stored, address } if stored.value == value => {
                    let place = places::of(function, address);
                    let loads = places.loads(&place);
                    if self.stored_in.insert(place) {
                        self.follow(places.results(loads), hopped);
                    }
                }
                Operation::Call { callee, .. } if callee.starts_with("@llvm.expect.") => {
                    self.follow(result, view)
                }
                Operation::Call { callee, .. } if libc::takes_thread(libc::callee_name(callee)) => {
                    self.uses.is_address |= view.mask == u64::MAX
                }
                Operation::Call { callee, arguments } => {
                    let passed = (0..arguments.len()).filter(|&at| arguments[at].value == value);
                    self.follow(passed.filter_map(|at| places.parameter(callee, at)), hopped);
                }
                Operation::Return => {
                    self.follow(places.results(places.calls(function.name)), hopped)
                }
                _ => {}
            }
        }
    }
}
