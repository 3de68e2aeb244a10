//! Constants and enum values.

use super::{Comparison, Difference, Place, same_name};
use crate::api::{self, Api, ConstantValue, Location};
use crate::ffi::mismatch::Fault;
use crate::ffi::rust::{self, Value};

impl Comparison<'_> {
    pub(super) fn constant(&mut self, item: &rust::Item, value: &Value, api: &Api) -> Option<()> {
        let (c_name, c_value, location) = namesake(api, &item.name)?;
        let (agree, rust, c) = match (value, &c_value) {
            (Value::Int(rust), ConstantValue::Int(c)) => {
                (same_integer(*rust, *c, item.ty.size), rust.to_string(), c.to_string())
            }
            (Value::Float(rust), ConstantValue::Float(c)) => {
                (same_float(*rust, *c, item.ty.size), rust.to_string(), c.to_string())
            }
            (Value::Text(rust), ConstantValue::Text(c)) => {
                (rust == c, format!("{rust:?}"), format!("{c:?}"))
            }
            _ => return None,
        };
        if !agree {
            let difference = Difference::new(Fault::Constant, rust, &c, format!("set it to {c}"));
            self.report(&Place::of(api, &item.name, c_name, location), difference);
        }
        Some(())
    }

    /// Each Rust variant must have its namesake's value or, if it has none, some value of the C enum.
    pub(super) fn enum_values(
        &mut self,
        api: &Api,
        name: &str,
        variants: &[(String, i128)],
        c_name: &str,
        c: &api::Enum,
    ) {
        let place = Place::of(api, name, c_name, &c.location);
        let first = c.variants.first().map_or("", |(name, _)| name);
        let is_shared =
            |&end: &usize| c.variants.iter().all(|(name, _)| name.starts_with(&first[..=end]));
        let prefix = first.rmatch_indices('_').map(|(end, _)| end).find(is_shared).unwrap_or(0);
        for (variant, value) in variants {
            let is_namesake = |c: &str| same_name(variant, c) || same_name(variant, &c[prefix..]);
            let is_equal = |(_, c_value): &(String, i64)| *value == i128::from(*c_value);
            let (c_word, in_c, fix) = match c.variants.iter().find(|(c, _)| is_namesake(c)) {
                Some(namesake) if is_equal(namesake) => continue,
                Some((name, right)) => (&**name, right.to_string(), format!("set it to {right}")),
                None if c.variants.iter().any(is_equal) => continue,
                None => {
                    let fix = "correct its value, or remove it";
                    (c_name, format!("no enumerator is {value}"), fix.into())
                }
            };
            let difference = Difference::new(Fault::EnumValue, value, in_c, fix);
            self.report(&place.member(variant, c_word), difference);
        }
    }
}

/// A macro or an enumerator. bindgen puts the enum's name before the latter's.
fn namesake<'a>(api: &'a Api, name: &str) -> Option<(&'a str, ConstantValue, &'a Location)> {
    if let Some(constant) = api.constants.iter().find(|constant| constant.name == name) {
        return Some((&constant.name, constant.value.clone(), &constant.location));
    }
    api.enums.iter().find_map(|(enum_name, declared)| {
        let short = name.strip_prefix(enum_name).and_then(|rest| rest.strip_prefix('_'));
        let (variant, value) =
            declared.variants.iter().find(|(it, _)| it == name || Some(&**it) == short)?;
        Some((&**variant, ConstantValue::Int(*value), &declared.location))
    })
}

/// The same bits count as the same value, as long as C's value fits the Rust type under either sign.
fn same_integer(rust: i128, c: i64, size: u64) -> bool {
    let range = 1i128 << (8 * size.min(8));
    let fits = (-range / 2..range).contains(&c.into());
    fits && rust.rem_euclid(range) == i128::from(c).rem_euclid(range)
}

/// C's literal may be a `float` or a `double`, whichever Rust's is.
fn same_float(rust: f64, c: f64, size: u64) -> bool {
    let is_single = size == 4 || f64::from(c as f32) == c;
    rust == c || rust.is_nan() && c.is_nan() || is_single && rust as f32 == c as f32
}
