//! The headers' constants, and which of them belong together.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;

use super::model::Constant;
use super::values::Number;
use crate::api::{Api, ConstantValue};
use crate::facts::Usage;
use crate::pattern::pattern;
use crate::vocabulary::{Name, common_prefix, hint};

/// Constants this many lines apart belong to different lists.
const LIST_GAP: u32 = 12;

/// The headers' integer macros, in the lists that they are written in.
pub struct Macros {
    lists: Vec<Vec<Named>>,
    /// The variants of enums that the bindings have as constants.
    bound_variants: BTreeSet<String>,
}

pub struct Named {
    pub name: String,
    pub value: i64,
    is_bound: bool,
}

impl Macros {
    pub fn new(api: &Api) -> Self {
        let mut lists: Vec<Vec<Named>> = Vec::new();
        let mut last = None;
        for constant in &api.constants {
            let ConstantValue::Int(value) = constant.value else { continue };
            let is_near = last.is_some_and(|last: &crate::api::Location| {
                last.file == constant.location.file
                    && last.line.abs_diff(constant.location.line) <= LIST_GAP
            });
            let named = Named { name: constant.name.clone(), value, is_bound: constant.is_bound };
            match lists.last_mut() {
                Some(list) if is_near && list.iter().all(|it| it.value != value) => {
                    list.push(named)
                }
                _ => lists.push(vec![named]),
            }
            last = Some(&constant.location);
        }
        let variant = |(name, value)| Named { name, value, is_bound: false };
        lists.extend(
            api.enums.values().map(|it| it.variants.iter().cloned().map(variant).collect()),
        );
        let declared = pattern!(r"(?m)^pub const (\w+):").captures_iter(&api.bindings);
        let mut bound_variants: BTreeSet<_> = declared.map(|it| it[1].to_owned()).collect();
        api.constants.iter().for_each(|it| _ = bound_variants.remove(&it.name));
        Self { lists, bound_variants }
    }

    fn spelled(&self, named: &Named) -> Constant {
        let is_bound = named.is_bound || self.bound_variants.contains(&named.name);
        Constant { value: named.value, name: is_bound.then(|| named.name.clone()) }
    }

    /// The constant of this name, unless it promises something about the input.
    pub fn named(&self, name: &str) -> Option<Constant> {
        let named = self.lists.iter().flatten().find(|it| it.name == name);
        named.filter(|it| !is_promise(&it.name)).map(|it| self.spelled(it))
    }

    /// The constants of `list` whose names begin as all of `some` do.
    pub fn kin(&self, list: &[Named], some: &[&Named]) -> Vec<Constant> {
        let Some(first) = some.first().map(|it| it.name.as_str()) else { return Vec::new() };
        let shared = some.iter().map(|it| common_prefix(first, &it.name)).min().unwrap_or(0);
        let prefix = first.get(..shared).map_or("", family);
        let kin = list.iter().filter(|it| it.name.starts_with(prefix) && it.is_choice());
        kin.filter(|_| !prefix.is_empty()).map(|it| self.spelled(it)).collect()
    }

    /// For a mode, the family of constants that accounts for what the code compares it with.
    pub fn modes(&self, Number { name, usage, .. }: &Number) -> Option<Vec<Constant>> {
        let hits =
            |family: &[Named]| family.iter().filter(|it| usage.equals.contains(&it.value)).count();
        let is_telling = |family: &&[Named]| {
            let is_hinted = |it: &Named| {
                let own = Name::new(&it.name);
                own.says(hint::ACCESS_MODE)
                    || own.says(hint::READING) && !own.suggests(hint::FAILURE)
            };
            // Single bits may be meant to be combined.
            let are_bits =
                family.iter().all(|it| it.value.count_ones() <= 1) && !usage.masks.is_empty();
            hits(family) > 1
                && 2 * hits(family) > family.len().max(usage.equals.len())
                && family.iter().any(is_hinted)
                && !are_bits
        };
        let lists = self.lists.iter().filter(|_| name.says(hint::ACCESS_MODE));
        let families = lists.flat_map(|it| it.chunk_by(|a, b| family(&a.name) == family(&b.name)));
        let best = families.filter(is_telling).max_set_by_key(|it| (hits(it), Reverse(it.len())));
        let choices = best.into_iter().exactly_one().ok()?.iter().filter(|it| it.is_choice());
        Some(choices.map(|it| self.spelled(it)).collect_vec()).filter(|it| it.len() > 1)
    }

    /// For a number of several parts, the constants under each mask that the headers name and the code uses.
    pub fn packed(&self, number: &Number) -> Option<Vec<Vec<Constant>>> {
        let Usage { equals, masks, .. } = number.usage;
        let list = *self.ranked(equals, number).first()?;
        let (mut parts, mut taken) = (Vec::new(), 0);
        let named_masks = list.iter().filter(|it| it.is_mask() && masks.contains(&it.value));
        for mask in named_masks.map(|it| it.value).sorted_by_key(|it| it.count_ones()) {
            let is_within = |it: &&Named| it.value & !mask == 0 && it.value != 0 && it.is_choice();
            let within = list.iter().filter(is_within).map(|it| self.spelled(it));
            let part = [0.into()].into_iter().chain(within).collect_vec();
            if mask & taken == 0 && part.len() > 2 {
                taken |= mask;
                parts.push(part);
            }
        }
        (parts.len() > 1).then_some(parts)
    }

    /// The names of a variadic setter's options: for each value, its name in the list that fits best.
    pub fn options(&self, values: &BTreeSet<i64>, number: &Number) -> Vec<(Constant, Name)> {
        let lists = self.ranked(values, number);
        let named = |value: &i64| lists.iter().copied().flatten().find(|it| it.value == *value);
        values.iter().filter_map(named).map(|it| (it.constant(), Name::new(&it.name))).collect()
    }

    /// The lists that hold some of `values`, likeliest first.
    pub fn ranked(&self, values: &BTreeSet<i64>, number: &Number) -> Vec<&[Named]> {
        let fit = |list: &[Named]| {
            let hits = || list.iter().filter(|named| values.contains(&named.value));
            let is_hinted = |name: &Name| {
                name.abbreviates(number.name) || name.shared_words(number.function) > 1
            };
            let count = hits().count();
            let hinted = hits().map(|named| Name::new(&named.name)).filter(is_hinted).count();
            // Any list has a 1 or a 2 in it.
            let is_telling = count > 3
                || (count > 1 && count == list.len() && count == values.len())
                || (hinted > 0 && list.len() > 1)
                || hits().any(|named| named.value > 0xffff);
            let fit = (16 * count + 10 * hinted).saturating_sub(list.len() - count);
            (is_telling && fit > 0).then_some(fit)
        };
        let fitting = self.lists.iter().filter_map(|list| Some((fit(list)?, list.as_slice())));
        fitting.sorted_by_key(|(fit, _)| Reverse(*fit)).map(|(_, list)| list).collect()
    }
}

/// A name up to its last word.
fn family(name: &str) -> &str {
    &name[..name.rfind('_').map_or(0, |at| at + 1)]
}

impl Named {
    fn is_mask(&self) -> bool {
        Name::new(&self.name).suggests(hint::MASK)
    }

    /// Whether a harness may pass it.
    fn is_choice(&self) -> bool {
        !self.is_mask() && !is_promise(&self.name) && !Name::new(&self.name).says(hint::END_MARKER)
    }

    pub fn constant(&self) -> Constant {
        Constant { value: self.value, name: self.is_bound.then(|| self.name.clone()) }
    }
}

/// A flag by which the caller vouches for the input, which a fuzzer cannot.
pub fn is_promise(name: &str) -> bool {
    let name = Name::new(name);
    (name.says(hint::WITHOUT) && name.suggests(hint::CHECK))
        || name.says(hint::TRUSTED)
        || name.suggests(hint::TERMINATED)
}
