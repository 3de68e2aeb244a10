//! Which calls can have their objects.

use std::collections::BTreeSet;

use super::entry::{copies, is_needed};
use crate::contracts::{Contract, Object, Product};
use crate::project::Skipped;
use crate::vocabulary::{Name, hint};

/// The kinds of object that these calls can make among them.
pub fn kinds(contracts: &[&Contract]) -> BTreeSet<String> {
    let mut made = BTreeSet::new();
    loop {
        let mut more = BTreeSet::new();
        for contract in contracts.iter().filter(|contract| missing(contract, &made).is_none()) {
            // A getter that is given null lends nothing.
            let can_lend = contract.first_object().is_none_or(|object| made.contains(&object.kind));
            let products = contract.products().into_iter().map(|(_, product)| product);
            let real = products.filter(|it| can_lend || !matches!(it, Product::Borrowed { .. }));
            let kinds = real.filter_map(|product| product.kind().map(str::to_owned));
            let is_named_as_copy = Name::new(contract.name()).says(hint::COPIES);
            more.extend(kinds.filter(|it| !(is_named_as_copy && copies(contract, it))));
        }
        if more.len() == made.len() {
            return made;
        }
        made = more;
    }
}

/// A kind of object without which the call is impossible or pointless, and which is not among those `made`.
pub fn missing<'a>(contract: &'a Contract, made: &BTreeSet<String>) -> Option<&'a str> {
    let is_maker =
        contract.products().iter().any(|(_, product)| matches!(product, Product::Owned { .. }));
    let is_vital = |_: &&Object| !is_maker || contract.arguments[0].null_skips_most;
    let subject = contract.object(0).filter(is_vital).filter(|_| is_needed(contract, 0));
    let objects = contract.required_objects().chain(subject);
    objects.map(|object| object.kind.as_str()).find(|kind| !made.contains(*kind))
}

/// The contracts whose objects can all be made by the others.
pub fn with_objects<'a>(
    mut contracts: Vec<&'a Contract>,
    skipped: &mut Vec<Skipped>,
) -> Vec<&'a Contract> {
    let made = kinds(&contracts);
    contracts.retain(|contract| {
        let Some(kind) = missing(contract, &made) else { return true };
        let reason = format!("it needs a `{kind}`, which no function that we can call makes");
        skipped.push(Skipped { function: contract.name().to_owned(), reason });
        false
    });
    contracts
}
