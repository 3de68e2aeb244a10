//! Null for what is optional, where anything else would only stand between a harness and its objects.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::model::{Contract, Party, Product, Role};
use crate::claims::{self, Claim, Constraint, Source, Subject};
use crate::facts::Facts;
use crate::vocabulary::Name;

/// A context comes first in the constructors of at least this many other types.
const LEAST_TYPES: usize = 3;

/// A constructor that can do without invented memory does, so that its object is real.
pub fn spare_invention(contract: &mut Contract) {
    if !contract.products().iter().any(|(_, it)| matches!(it, Product::Owned { .. })) {
        return;
    }
    for argument in contract.arguments.iter_mut().filter(|it| it.is_nullable) {
        if matches!(argument.role, Role::Lazy) {
            argument.recast(Role::Null, "it is optional, and its type is hidden");
        }
    }
}

/// Where null stands for the library's default context, no call needs another, and a context keeps no object.
pub fn default_contexts(contracts: &mut [Contract], facts: &Facts) {
    let context = |contract: &Contract| {
        let kind = &contract.object(0).filter(|it| !it.is_freed)?.kind;
        let code = facts.functions[contract.facts].parameters.first()?;
        let is_optional = may_be_null(contract) && !code.null_skips_most;
        (is_optional && Name::new(kind).has(&["context", "ctx"])).then(|| kind.clone())
    };
    let served = contracts.iter().filter_map(|it| match &it.result {
        Product::Owned { kind, .. } => Some((context(it)?, kind)),
        _ => None,
    });
    let types = served.unique().counts_by(|(context, _)| context).into_iter();
    let contexts = BTreeSet::from_iter(types.filter(|it| it.1 >= LEAST_TYPES).map(|it| it.0));
    for contract in contracts {
        if context(contract).is_some_and(|kind| contexts.contains(&kind)) {
            (contract.arguments[0].is_nullable, contract.arguments[0].is_essential) = (true, false);
            let (subject, why) =
                (Subject::Parameter(0), "its constructors take null for the default context");
            contract.claims.push(Claim::new(
                subject,
                Constraint::NullIsDefault,
                Source::Code,
                "default-context",
                why,
            ));
            contract.links.retain(|link| link.object != Party::Argument(0));
        }
    }
}

/// The code outweighs a lesson here, since the context that an experiment tries may have faults of its own.
fn may_be_null(contract: &Contract) -> bool {
    let nullness = |constraint: &Constraint| match constraint {
        Constraint::MayBeNull => Some(true),
        Constraint::NotNull => Some(false),
        _ => None,
    };
    claims::strongest(&contract.claims, Subject::Parameter(0), nullness).is_some_and(|it| it.0)
}
