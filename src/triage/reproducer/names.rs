//! Names for variables that hide nothing the program needs.

use std::collections::BTreeSet;

use crate::api::{Api, Type};
use crate::code::{KEYWORDS, free_name};

/// What a reproducer uses of libc, and what the compiler defines.
const RESERVED: &str = "errno fopen free linux main memcpy open std stderr stdin stdout unix";

pub struct Names(BTreeSet<String>);

impl Names {
    pub fn new(api: &Api) -> Self {
        let words = [KEYWORDS, RESERVED].into_iter().flat_map(str::split_whitespace);
        let mut taken = BTreeSet::from_iter(words.map(str::to_owned));
        taken.extend(super::support::helper_names());
        taken.extend(api.constants.iter().map(|it| it.name.clone()));
        taken.extend(api.globals.iter().map(|it| it.name.clone()));
        taken.extend(api.enums.values().flat_map(|it| &it.variants).map(|(name, _)| name.clone()));
        for function in &api.functions {
            taken.insert(function.name.clone());
            // The alias of an id may be only its parameter's name.
            for ty in function
                .signature
                .types()
                .filter(|it| api.least_id(it).is_none() || it.aliases.contains(&it.spelling))
            {
                let layers = std::iter::successors(Some(ty), |it| it.pointee());
                taken.extend(layers.flat_map(|it: &Type| it.aliases.iter().cloned()));
            }
        }
        Self(taken)
    }

    pub fn fresh(&mut self, wish: &str) -> String {
        let stem = wish.trim_start_matches(|first: char| !first.is_ascii_alphabetic());
        let stem = if stem.is_empty() { "value" } else { stem };
        free_name(stem, "", |name| self.0.insert(name.clone()))
    }
}
