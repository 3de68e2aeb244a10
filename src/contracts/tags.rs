//! Run-time types: one C type whose constructors each set a tag, on which some functions rely unchecked.
//!
//! The tag is a constant, or the address of a table of functions.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::model::{Contract, Product};
use crate::claims::{Claim, Constraint, Source, Subject};
use crate::facts::Facts;
use crate::vocabulary::Name;

struct Family {
    field: usize,
    /// Each constructor, with the tag that it sets.
    makers: Vec<(String, i64)>,
}

/// A function that is named for some of the types and never looks at the tag gets no object of the others.
pub fn keep_apart(contracts: &mut [Contract], facts: &Facts) {
    let families = families(contracts, facts);
    let takes_objects: BTreeSet<String> = contracts
        .iter()
        .filter(|it| it.first_object().is_some())
        .map(|it| it.name().into())
        .collect();
    for contract in contracts {
        let makers =
            contract.result.kind().and_then(|it| families.get(it)).map_or(&[][..], |it| &it.makers);
        if let Some((_, tag)) = makers.iter().find(|(name, _)| name == contract.name()) {
            let evidence = "it sets a member to a constant that other constructors set to others";
            contract.claims.push(claim(Subject::Result, Constraint::Tagged(*tag), evidence));
        }
        let Some(object) = contract.object(0) else { continue };
        let Some(family) = families.get(&object.kind) else { continue };
        let members = &facts.functions[contract.facts].members;
        if matches!(&contract.result, Product::Owned { kind, .. } if *kind == object.kind)
            || members.read.contains(&family.field)
            || members.followed.contains(&(family.field, 0))
        {
            continue;
        }
        let words = own_words(contract.name(), &object.kind);
        // What follows `to` is the type of the result.
        let words = Vec::from_iter(words.into_iter().take_while(|word| word != "to"));
        let meant = family.tags_meant(&words, &object.kind);
        let (right, wrong): (Vec<_>, Vec<_>) =
            family.makers.iter().partition(|(_, tag)| meant.contains(tag));
        let Some((example, _)) = right.first().filter(|_| !wrong.is_empty()) else { continue };
        let wrong: Vec<String> = wrong.iter().map(|(name, _)| name.clone()).collect();
        // The harness cannot tell what a constructor has made from what it was given.
        let plain = wrong.iter().filter(|name| !takes_objects.contains(*name)).cloned();
        contract.first_object_mut().into_iter().for_each(|it| it.never_after.extend(plain.clone()));
        let evidence =
            format!("it is named for the type that `{example}` sets, and never checks that");
        contract.claims.push(claim(Subject::Function, Constraint::NeverAfter(wrong), &evidence));
    }
}

fn claim(subject: Subject, constraint: Constraint, evidence: &str) -> Claim {
    Claim::new(subject, constraint, Source::Code, "run-time-type", evidence)
}

/// Without one mention of the kind, since a run-time type may be named by one of its words.
fn own_words(function: &str, kind: &str) -> Vec<String> {
    let mut words = Vec::from_iter(Name::new(function).words().map(String::from));
    for word in Name::new(kind).words() {
        words.iter().position(|it| it == word).map(|at| words.remove(at));
    }
    words
}

impl Family {
    /// Those that single words name, or else that of the longest constructor with whose whole name the words begin.
    fn tags_meant(&self, words: &[String], kind: &str) -> BTreeSet<i64> {
        let named = BTreeSet::from_iter(words.iter().filter_map(|it| self.tag_named(it, kind)));
        let makers = self.makers.iter().map(|(name, tag)| (own_words(name, kind), *tag));
        let contained = makers.filter(|(own, _)| own.len() > 1 && words.starts_with(own));
        let longest = contained.max_by_key(|(own, _)| own.len()).filter(|_| named.is_empty());
        longest.map_or(named, |(_, tag)| [tag].into())
    }

    /// The one tag of the constructors that have this word in their names.
    fn tag_named(&self, word: &String, kind: &str) -> Option<i64> {
        let named = self.makers.iter().filter(|(name, _)| own_words(name, kind).contains(word));
        named.map(|(_, tag)| *tag).all_equal_value().ok()
    }
}

/// For each kind, the member that most constructors set to constants of their own.
fn families(contracts: &[Contract], facts: &Facts) -> BTreeMap<String, Family> {
    let mut setters: BTreeMap<(&str, usize), Vec<(String, i64)>> = BTreeMap::new();
    for contract in contracts {
        let Product::Owned { kind, .. } = &contract.result else { continue };
        let members = &facts.functions[contract.facts].members;
        let tables = members.tables.iter().map(|(field, table)| (*field, *table as i64));
        let constants = Vec::from_iter(members.constants.iter().copied().chain(tables));
        for stores in constants.chunk_by(|one, next| one.0 == next.0) {
            if let [(field, tag)] = stores {
                setters.entry((kind, *field)).or_default().push((contract.name().into(), *tag));
            }
        }
    }
    let variety = |makers: &[(String, i64)]| makers.iter().unique_by(|it| it.1).count();
    let setters = setters.into_iter().filter(|(_, makers)| variety(makers) > 1);
    let family = |((kind, field), makers): ((&str, _), _)| (kind.into(), Family { field, makers });
    setters.sorted_by_key(|(_, makers)| variety(makers)).map(family).collect()
}
