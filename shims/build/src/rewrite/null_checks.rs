//! Decides whether a loaded pointer may be null: only if no path uses it before checking it.

use std::collections::{HashMap, HashSet};

use super::instruction::{Instruction, Operation};
use super::libc;
use super::module::Function;
use super::places::{self, Places, Site};

/// What first happens to a pointer. Of several paths, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FirstUse {
    Unused,
    /// A callee checks it, which does not protect the caller's later uses.
    Tolerated,
    Checked,
    Used,
}

const DEEPEST: usize = 24;

pub struct NullChecks<'s, 'a> {
    places: &'s Places<'s, 'a>,
    first_uses: HashMap<(usize, &'a str), FirstUse>,
    depth: usize,
}

impl<'s, 'a> NullChecks<'s, 'a> {
    pub fn new(places: &'s Places<'s, 'a>) -> Self {
        Self { places, first_uses: HashMap::new(), depth: 0 }
    }

    /// Whether the pointer in `place` may be null for the code that runs from `start` on.
    pub fn allows_null(&mut self, start: Site, place: &str) -> bool {
        matches!(self.of_place(start, place), FirstUse::Tolerated | FirstUse::Checked)
    }

    fn of_place(&mut self, (owner, start): Site, place: &str) -> FirstUse {
        let function = &self.places.module.functions[owner];
        let (loads, stores) = (self.places.loads(place), self.places.stores(place));
        let mut first_use = FirstUse::Unused;
        let (mut waiting, mut seen) = (vec![start], HashSet::new());
        while let Some(first) = waiting.pop() {
            for (number, instruction) in function.instructions.iter().enumerate().skip(first) {
                let is_among = |sites: &[Site]| sites.binary_search(&(owner, number)).is_ok();
                match (&instruction.operation, instruction.result) {
                    (Operation::Store { .. }, _) if is_among(stores) => break,
                    (Operation::Load { .. }, Some(value)) if is_among(loads) => {
                        match self.of_value(owner, value) {
                            FirstUse::Used => return FirstUse::Used,
                            FirstUse::Checked => {
                                first_use = FirstUse::Checked;
                                break;
                            }
                            weaker => first_use = first_use.max(weaker),
                        }
                    }
                    _ if instruction.ends_block => {
                        let successors = function.successors(instruction);
                        waiting.extend(successors.filter(|&next| seen.insert(next)));
                        break;
                    }
                    _ => {}
                }
            }
        }
        first_use
    }

    fn of_value(&mut self, owner: usize, value: &'a str) -> FirstUse {
        if let Some(&known) = self.first_uses.get(&(owner, value)) {
            return known;
        } else if self.depth == DEEPEST {
            return FirstUse::Used;
        }
        // A cycle of copies adds nothing to what the other paths do.
        self.first_uses.insert((owner, value), FirstUse::Unused);
        self.depth += 1;
        let function = &self.places.module.functions[owner];
        let is_null_check = |user: &Instruction| matches!(user.operation, Operation::Compare { sides, .. } if sides.contains(&"null") || sides.contains(&"0"));
        let first_use = match function.users(value).find(|(_, user)| is_null_check(user)) {
            Some((_, check)) if is_assertion(function, check) => FirstUse::Used,
            Some(_) => FirstUse::Checked,
            None => {
                let first_uses =
                    function.users(value).map(|(number, _)| self.of_use((owner, number), value));
                first_uses.max().unwrap_or(FirstUse::Unused)
            }
        };
        self.depth -= 1;
        self.first_uses.insert((owner, value), first_use);
        first_use
    }

    fn of_use(&mut self, (owner, number): Site, value: &str) -> FirstUse {
        let places = self.places;
        let function = &places.module.functions[owner];
        let user = &function.instructions[number];
        let elsewhere = |first_use: FirstUse| {
            if first_use == FirstUse::Checked { FirstUse::Tolerated } else { first_use }
        };
        match &user.operation {
            Operation::Compare { .. } | Operation::Call { callee: "@free", .. } => FirstUse::Unused,
            Operation::Store { address, .. } if function.is_plain_variable(address) => {
                self.of_place((owner, number + 1), &places::of(function, address))
            }
            Operation::Merge | Operation::Cast { opcode: "inttoptr", .. } => {
                user.result.map_or(FirstUse::Used, |result| self.of_value(owner, result))
            }
            Operation::Call { callee, arguments } => {
                let passed = (0..arguments.len()).filter(|&at| arguments[at].value == value);
                let first_uses = passed.map(|at| match places.parameter(callee, at) {
                    Some((callee, name)) if arguments[at].by_value.is_none() => {
                        self.of_value(callee, name)
                    }
                    _ => FirstUse::Used,
                });
                first_uses.map(elsewhere).max().unwrap_or(FirstUse::Used)
            }
            Operation::Return => {
                let results = places.results(places.calls(function.name));
                let first_uses = results.map(|(caller, result)| self.of_value(caller, result));
                first_uses.max().unwrap_or(FirstUse::Used)
            }
            _ => FirstUse::Used,
        }
    }
}

/// Whether one outcome of `check` is that the program stops at once.
fn is_assertion<'f>(function: &'f Function<'f>, mut check: &'f Instruction<'f>) -> bool {
    // Negations and `__builtin_expect` may stand between the comparison and its branch.
    for _ in 0..10 {
        match check.result.and_then(|result| function.users(result).next()) {
            Some((_, user)) => check = user,
            None => break,
        }
    }
    let stops = |next: &Instruction| match next.operation {
        Operation::Call { callee, .. } => libc::ends_process(libc::callee_name(callee)),
        _ => false,
    };
    function.successors(check).any(|first| {
        function.instructions.iter().skip(first).take_while(|next| !next.ends_block).any(stops)
    })
}
