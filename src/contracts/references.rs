//! Objects with a reference count. A holder may take a reference of its own, and leave the caller's to the caller.

use std::collections::BTreeSet;

use super::model::*;
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::vocabulary::{Name, hint};

/// Whether a call takes one is only seen as it runs.
pub fn mark_holders(contracts: &mut [Contract]) {
    let counted = BTreeSet::from_iter(contracts.iter().filter_map(counted_kind));
    for contract in contracts {
        for index in 0..contract.links.len() {
            let Link { object: Party::Argument(held), bond: Bond::HeldBy, .. } =
                contract.links[index]
            else {
                continue;
            };
            let subject = Subject::Parameter(held);
            let is_stated = contract.claims.iter().any(|it| {
                (it.subject, &it.constraint) == (subject, &Constraint::Taken)
                    && it.source >= Source::Manual
            });
            if contract.object(held).is_some_and(|it| counted.contains(&it.kind)) && !is_stated {
                contract.links[index].bond = Bond::ReferredToBy;
                let (constraint, why) = (Constraint::Referenced, "its type has a reference count");
                contract.claims.push(Claim::new(
                    subject,
                    constraint,
                    Source::Guess,
                    "counted",
                    why,
                ));
            }
        }
    }
}

/// That of its object, if the function is named as one that takes a reference.
fn counted_kind(contract: &Contract) -> Option<String> {
    let object = contract.object(0).filter(|it| contract.arguments.len() == 1 && !it.is_freed)?;
    let last = Name::new(contract.name()).words().last().map(|it| hint::RETAINS.includes(it))?;
    last.then(|| object.kind.clone())
}
