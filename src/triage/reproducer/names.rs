//! Names for variables that hide nothing the program needs.

use std::collections::BTreeSet;

use crate::api::{Api, Type};

/// Keywords that a type or a field could suggest, and what a reproducer uses of libc.
const RESERVED: &str = "auto bool break case char const continue default do double else enum errno extern float \
    fopen for free goto if inline int linux long main memcpy open register restrict return short signed sizeof \
    static stderr stdin stdout struct switch typedef union unix unsigned void volatile while \
    and catch class delete false friend namespace new not operator or private public std template this throw true try using";

pub struct Names(BTreeSet<String>);

impl Names {
    pub fn new(api: &Api) -> Self {
        let mut taken: BTreeSet<String> = RESERVED.split_whitespace().map(str::to_owned).collect();
        taken.extend(super::support::helper_names());
        taken.extend(api.constants.iter().map(|it| it.name.clone()));
        taken.extend(api.globals.iter().map(|it| it.name.clone()));
        taken.extend(api.enums.values().flat_map(|it| &it.variants).map(|(name, _)| name.clone()));
        for function in &api.functions {
            taken.insert(function.name.clone());
            for ty in function.signature.types() {
                let layers = std::iter::successors(Some(ty), |it| it.pointee());
                taken.extend(layers.flat_map(|it: &Type| it.aliases.iter().cloned()));
            }
        }
        Self(taken)
    }

    pub fn fresh(&mut self, wish: &str) -> String {
        let stem = wish.trim_start_matches(|first: char| !first.is_ascii_alphabetic());
        let stem = if stem.is_empty() { "value" } else { stem };
        let mut candidates =
            std::iter::once(stem.to_owned()).chain((2..).map(|count| format!("{stem}{count}")));
        candidates.find(|name| self.0.insert(name.clone())).unwrap_or_default()
    }
}
