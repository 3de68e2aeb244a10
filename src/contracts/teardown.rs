//! A library that keeps what it is given in its globals is shut down after each input, so that the next starts afresh.
//!
//! Any other is set up and left so, since that may take long or work only once.

use std::collections::BTreeMap;

use super::callee::Callee;
use super::objections::{SMALL, is_setup, is_teardown};
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::facts::{Holders, Use};
use crate::vocabulary::{common_prefix, hint};

/// Each set-up that is to be undone, with the function that does that.
pub fn pairs<'a>(callees: &[Callee<'a>]) -> BTreeMap<&'a str, &'a str> {
    let name = |callee: &Callee<'a>| callee.declared.name.as_str();
    let stores = |callee: &Callee| {
        callee.facts.ownership.fresh_in.has(Holders::GLOBAL)
            && callee.slots.iter().any(|it| it.points_to_bytes() && it.now(Use::READ))
            && callee.slots.iter().all(|it| it.ty.pointee_record().is_none())
            && callee.result().pointee_record().is_none()
    };
    let empties =
        |it: &&Callee| is_teardown(it) && it.facts.ownership.frees_inside.has(Holders::GLOBAL);
    let has_store = callees.iter().any(stores);
    let set_ups =
        callees.iter().filter(|it| has_store && is_setup(it) && it.facts.priority < SMALL);
    let paired = |set_up: &Callee<'a>| {
        let rank = |it: &&Callee<'a>| {
            (
                it.name.says(hint::SHUTS_DOWN),
                common_prefix(name(it), name(set_up)),
                it.facts.priority,
            )
        };
        Some((name(set_up), name(callees.iter().filter(empties).max_by_key(rank)?)))
    };
    set_ups.filter_map(paired).collect()
}

pub fn claim() -> Claim {
    let evidence = "it is named so, and frees what the library's globals hold";
    Claim::new(Subject::Function, Constraint::ShutsDown, Source::Guess, "teardown-name", evidence)
}
