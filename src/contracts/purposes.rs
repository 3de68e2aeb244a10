//! One type that serves two purposes, such as reading and writing, each with its own constructors and destructor.

use std::collections::BTreeMap;

use super::model::{Contract, Product};
use crate::vocabulary::Name;

/// A function that is named for one purpose gets only the objects that were made for it.
pub fn keep_apart(contracts: &mut [Contract]) {
    let mut makers: BTreeMap<String, BTreeMap<String, Vec<String>>> = BTreeMap::new();
    for contract in contracts.iter() {
        for (_, product) in contract.products() {
            if let Product::Owned { kind, destructor: Some(destructor) } = product {
                let by_destructor = makers.entry(kind).or_default();
                by_destructor.entry(destructor.function).or_default().push(contract.name().into());
            }
        }
    }
    for contract in contracts {
        let name = Name::new(contract.name());
        let Some(object) = contract.first_object_mut().filter(|it| it.after.is_empty()) else {
            continue;
        };
        let Some(purposes) = makers.get(&object.kind).filter(|it| it.len() > 1) else { continue };
        let mut meant = purposes.iter().filter(|(destructor, makers)| {
            let others = || purposes.keys().filter(|other| other != destructor);
            let is_telling = |word: &&str| {
                makers.iter().all(|maker| Name::new(maker).has(&[word]))
                    && !others().any(|other| Name::new(other).has(&[word]))
            };
            Name::new(destructor).words().filter(is_telling).any(|word| name.has(&[word]))
        });
        if let (Some((_, makers)), None) = (meant.next(), meant.next()) {
            object.after = makers.clone();
        }
    }
}
