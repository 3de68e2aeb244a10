//! The library's functions by their priority, under the names that its source has for them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use crate::api::Api;
use crate::contracts::inline::WRAPPER_PREFIX;
use crate::facts::Facts;
use crate::project::Ranked;
use crate::toolchain::Toolchain;
use crate::vocabulary::cxx;

pub fn of(api: &Api, facts: &Facts, toolchain: &Toolchain) -> Result<Vec<Ranked>> {
    let names = toolchain
        .readable_names(&facts.functions.iter().map(|it| it.name.as_str()).collect_vec())?;
    let public = BTreeSet::from_iter(api.functions.iter().map(|it| it.symbol.as_str()));
    let inline = BTreeSet::from_iter(
        api.functions.iter().filter(|it| it.is_inline).map(|it| it.name.as_str()),
    );
    let is_own = |at: &usize| {
        let symbol = &facts.functions[*at].name;
        let is_ours = symbol.starts_with(WRAPPER_PREFIX)
            || symbol.starts_with(crate::api::cxx::SYMBOL_PREFIX)
            || ["intelligen_", "__cxx_global_", "__clang_", "_GLOBAL__"]
                .iter()
                .any(|it| names[*at].starts_with(it));
        !is_ours && !cxx::is_standard(symbol)
    };
    let callees = |at: usize| {
        let own = facts.functions[at].callees.iter().filter(|it| is_own(it));
        own.map(|it| names[*it].clone()).unique().collect_vec()
    };
    let ranked = (0..names.len()).filter(is_own).map(|at| {
        let (function, name) = (&facts.functions[at], names[at].clone());
        let public = public.contains(name.as_str())
            && (function.is_exported || inline.contains(name.as_str()));
        (
            Ranked { name, priority: function.priority, public, callees: callees(at) },
            function.name.starts_with("_Z"),
        )
    });
    let indirect = api.functions.iter().filter(|it| it.is_method() || it.cxx.is_some()).filter_map(
        |function| {
            let (at, is_cxx) = (facts.index_of(&function.symbol)?, function.cxx.is_some());
            let callees = if is_cxx { callees(at) } else { vec![names[at].clone()] };
            Some((
                Ranked {
                    name: function.name.clone(),
                    priority: facts.functions[at].priority,
                    public: true,
                    callees,
                },
                is_cxx,
            ))
        },
    );
    // In C++ one name stands for all the instances of a template, and for a function and our call of it.
    let (mut ranking, mut merged) = (Vec::new(), BTreeMap::<String, Ranked>::new());
    for (ranked, is_cxx) in ranked.chain(indirect) {
        match merged.get_mut(&ranked.name).filter(|_| is_cxx) {
            Some(known) => {
                known.priority = known.priority.max(ranked.priority);
                known.public |= ranked.public;
                known.callees = known.callees.drain(..).chain(ranked.callees).unique().collect();
            }
            None if is_cxx => _ = merged.insert(ranked.name.clone(), ranked),
            None => ranking.push(ranked),
        }
    }
    let overloaded = api.functions.iter().map(|it| cxx::overload_set(&it.name));
    overloaded.for_each(|name| merged.get_mut(name).into_iter().for_each(|it| it.public = true));
    ranking.extend(merged.into_values());
    ranking.sort_by(|first, second| {
        second.priority.cmp(&first.priority).then_with(|| first.name.cmp(&second.name))
    });
    // An inline function has a copy in each unit that uses it.
    ranking
        .dedup_by(|first, second| (&first.name, first.priority) == (&second.name, second.priority));
    Ok(ranking)
}
