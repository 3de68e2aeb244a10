//! Which numbers to give an integer argument.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::constants::{Macros, Named, is_promise};
use super::library::Library;
use super::model::{Constant, Values};
use crate::api::{Kind, Type};
use crate::facts::{Usage, Use};
use crate::vocabulary::{Name, hint};

/// Sizes and counts above this only buy time and memory.
const LARGEST_SIZE: i64 = 1024;
/// Thresholds up to this are worth crossing all the same.
pub const LARGEST_OFFERED_SIZE: i64 = 1 << 17;
/// Keeps a product of sizes within a buffer whose size the library is not told.
pub const LARGEST_DIMENSION: i64 = 16;
/// The same for a huge buffer.
pub const LARGEST_HUGE_DIMENSION: i64 = 64;
/// The same for a single count.
pub const LARGEST_HUGE_COUNT: i64 = 8192;
const MOST_THREADS: i64 = 3;
const MOST_OFFERED: usize = 48;
/// Constants that the headers name are worth more.
const MOST_NAMED: usize = 128;

pub struct Number<'a> {
    pub function: &'a Name,
    pub name: &'a Name,
    pub ty: &'a Type,
    pub usage: &'a Usage,
    /// Where the call has a buffer of unstated size, the most that it has room for.
    pub room: Option<i64>,
}

/// The values, and the evidence for them.
pub fn infer(Library { api, macros, .. }: &Library, number: &Number) -> (Values, String) {
    let Number { name, ty, usage, .. } = *number;
    let is_size = name.is_size();
    if ty.kind == Kind::Bool {
        return (Values::OneOf(vec![0.into(), 1.into()]), "its type is bool".into());
    }
    if let Kind::Enum(kind) = &ty.kind
        && let Some(values) =
            api.enums.get(kind).and_then(|found| variants(&found.variants, number))
    {
        return (values, format!("its type is the enum `{}`", ty.spelling));
    }
    let is_version = name.says(hint::ABI_VERSION) && !name.says(hint::EXTREME);
    let versions = usage.equals.iter().rev().filter(|it| is_version && **it != 0);
    if let versions @ [_, ..] = &versions.copied().map_into().collect_vec()[..] {
        return (
            Values::OneOf(versions.to_vec()),
            "it is a version, and compared with these".into(),
        );
    }
    if name.says(hint::THREADS) {
        let range = Values::range(0, MOST_THREADS);
        return (range, "it is named as a count of threads, and more only cost time".into());
    }
    if let Some(modes) = macros.modes(number) {
        return (Values::OneOf(modes), "the code compares it with these modes".into());
    }
    if let Some(parts) = macros.packed(number).filter(|_| !is_size) {
        return (Values::Packed(parts), "the code takes it apart with the headers' masks".into());
    }
    if let Some(flags) = flags(macros, number).filter(|_| !is_size) {
        return (Values::Flags(flags), "the code tests these bits of it".into());
    }
    let is_checked = usage.ever(Use::ORDERED) || !usage.equals.is_empty();
    if usage.now.contains(Use::INDEX) && !usage.ever(Use::ALLOCATION_SIZE) && number.room.is_none()
    {
        if !is_checked && ty.size > Some(1) {
            return (Values::only(0), "it is an index that the code never checks".into());
        }
        // The limit of a sum is not among its own.
        let has_limit = usage.limits.last().map_or(usage.now.contains(Use::ORDERED), |it| *it > 1);
        if name.is_length() && !usage.now.contains(Use::BOUND) && !has_limit {
            let evidence =
                "it is the length of memory that is no argument, and is checked against no limit";
            return (Values::only(0), evidence.into());
        }
    }
    let offered = offered(macros, number);
    if is_size
        || name.is_position()
        || usage.ever(Use::ALLOCATION_SIZE | Use::COPY_SIZE | Use::BOUND)
        || number.room.is_some()
    {
        let max = number.room.unwrap_or(LARGEST_SIZE);
        let largest = number.room.unwrap_or(LARGEST_OFFERED_SIZE);
        let may_be_negative = ty.is_signed() && usage.limits.iter().any(|it| (-1..=1).contains(it));
        let least = if may_be_negative { -1 } else { 0 };
        // A value that is singled out by equality is a code rather than a size.
        let is_fine = |constant: &Constant| {
            (least..=largest).contains(&constant.value)
                || (!is_size && usage.equals.contains(&constant.value))
        };
        let min = i64::from(usage.ever(Use::DIVISOR) && !is_checked);
        let mut offered = offered.into_iter().filter(is_fine).collect_vec();
        // A check of an index's upper bound may have forgotten the lower one.
        let is_bounded_index =
            !is_size && name.is_position() && usage.now.contains(Use::INDEX | Use::BOUND);
        if is_bounded_index
            && ty.is_signed()
            && number.room.is_none()
            && offered.iter().all(|it| it.value != -1)
        {
            offered.push((-1).into());
        }
        let evidence = "it is a size or a bound, so large values only cost time and memory";
        return (Values::Range { min, max, offered }, evidence.into());
    }
    if usage.now.contains(Use::DIVISOR) && !is_checked {
        return (
            Values::range(1, LARGEST_SIZE),
            "it is a divisor that the code never checks".into(),
        );
    }
    let evidence =
        if offered.is_empty() { "nothing restricts it" } else { "the code compares it with these" };
    (Values::Any { offered }, evidence.into())
}

fn variants(variants: &[(String, i64)], number: &Number) -> Option<Values> {
    let is_marker = |name: &str| {
        let name = Name::new(name);
        name.says(hint::END_MARKER)
            || name.words().tuple_windows().any(|it: (_, _)| it == ("number", "of"))
    };
    let is_place = |name: &str| Name::new(name).says(hint::END);
    let real = match variants.split_last()? {
        ((name, value), _) if is_place(name) && number.usage.equals.contains(value) => variants,
        ((name, _), rest) if is_marker(name) && !rest.is_empty() => rest,
        _ => variants,
    };
    // Nothing is of the type "none", though an option may well be.
    let is_no_type = |name: &str| {
        number.name.says(hint::TYPE) && real.len() > 2 && Name::new(name).says(hint::NO_TYPE)
    };
    let fit =
        real.iter().filter(|(name, value)| !is_no_type(name) && (*value == 0 || !is_promise(name)));
    let values = fit.map(|(_, value)| *value).unique();
    let values = values.sorted_by_key(|value| (value.unsigned_abs(), *value)).collect_vec();
    values.first()?;
    let are_bits = values.iter().all(|value| value.count_ones() <= 1) && values.len() > 3;
    Some(if are_bits && !number.usage.masks.is_empty() {
        Values::Flags(values.into_iter().filter(|value| *value != 0).map(Constant::from).collect())
    } else {
        Values::OneOf(values.into_iter().map(Constant::from).collect())
    })
}

fn flags(macros: &Macros, number: &Number) -> Option<Vec<Constant>> {
    let width = 8 * number.ty.size.unwrap_or(4).min(8) as u32;
    let within = |mask: &i64| if width < 64 { mask & ((1 << width) - 1) } else { *mask };
    let masks =
        number.usage.masks.iter().map(within).filter(|mask| (1..=4).contains(&mask.count_ones()));
    let bits: BTreeSet<i64> = masks
        .flat_map(|mask| (0..width).map(|bit| 1 << bit).filter(move |bit| mask & bit != 0))
        .collect();
    let is_named_so = number.name.suggests(hint::BIT_SET);
    let single_bits = number.usage.masks.iter().filter(|mask| mask.count_ones() == 1).count();
    let is_used_so = single_bits >= 2
        && !number.usage.now.contains(Use::ORDERED)
        && number.usage.equals.iter().all(|value| value.count_ones() <= 1);
    if bits.is_empty() || !(is_named_so || is_used_so) {
        return None;
    }
    let lists = macros.ranked(&bits, number);
    let is_flag_list = |list: &&[Named]| {
        3 * list.iter().filter(|named| named.value.count_ones() <= 1).count() > 2 * list.len()
    };
    let flag_lists = || lists.iter().copied().filter(is_flag_list);
    let name_of = |bit: &i64| flag_lists().flatten().find(|named| within(&named.value) == *bit);
    let named: Vec<&Named> = bits.iter().filter_map(name_of).collect();
    // A wrong name would mislead more than none.
    let is_ambiguous = |named: &Named| {
        let rivals = flag_lists().filter(|list| list.iter().any(|it| it.value == named.value));
        rivals.count() > 1 && !Name::new(&named.name).abbreviates(number.name)
    };
    // Where the headers name the flags, a bit without a name is the library's own.
    let mut flags: Vec<Constant> = if 2 * named.len() > bits.len() {
        let flag =
            |it: &Named| if is_ambiguous(it) { within(&it.value).into() } else { it.constant() };
        named.into_iter().filter(|it| !is_promise(&it.name)).map(flag).collect()
    } else {
        let is_harmless = |bit: &i64| !name_of(bit).is_some_and(|it| is_promise(&it.name));
        bits.iter().copied().filter(is_harmless).map_into().collect()
    };
    let is_vouching = |flag: &Constant| {
        let mut namesakes = lists.iter().copied().flatten().filter(|it| it.value == flag.value);
        namesakes.any(|named| {
            is_promise(&named.name) && Name::new(&named.name).shared_words(number.function) > 1
        })
    };
    flags.retain(|flag| !is_vouching(flag));
    Some(flags).filter(|flags| !flags.is_empty())
}

fn offered(macros: &Macros, number: &Number) -> Vec<Constant> {
    let Usage { equals, limits, .. } = number.usage;
    let likeliest = macros.ranked(equals, number).first().copied().unwrap_or_default();
    let names = likeliest.iter().filter(|named| equals.contains(&named.value)).collect_vec();
    let constant = |value: &i64| {
        let named = names.iter().find(|named| named.value == *value).filter(|_| names.len() > 2);
        named.map_or((*value).into(), |named| named.constant())
    };
    let around = limits.iter().flat_map(|it| [it.saturating_sub(1), *it, it.saturating_add(1)]);
    let around = around.filter(|value| !equals.contains(value)).sorted().dedup();
    let compared = equals.iter().map(constant).chain(around.map_into()).take(MOST_OFFERED);
    // What is left to a `default` or looked up in a table is in no comparison.
    let is_choice = names.len() > 2 && !number.name.is_size() && !number.name.is_position();
    let kin = if is_choice { macros.kin(likeliest, &names) } else { Vec::new() };
    compared.chain(kin).unique_by(|it| it.value).take(MOST_NAMED).collect()
}
