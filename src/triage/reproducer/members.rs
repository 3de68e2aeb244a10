//! From places in memory to the members that lie there.

use std::ops::Range;

use crate::api::{Api, Kind, Type};

/// A number, a pointer or an array of bytes within a larger object.
pub struct Member<'a> {
    /// Such as `.limits.depth` or `[2]`; empty for the object itself.
    pub path: String,
    pub ty: &'a Type,
    pub bits: Range<u64>,
}

/// The members of a `ty` that overlap these `bits`. Of a union, those of the first choice that `fits` and covers most.
pub fn within<'a>(
    api: &'a Api,
    ty: &'a Type,
    bits: &Range<u64>,
    fits: &impl Fn(&Type) -> bool,
) -> Vec<Member<'a>> {
    let size = 8 * ty.size.unwrap_or(0);
    let inner = |path: String, ty: &'a Type, start: u64| {
        let bits = bits.start.saturating_sub(start)..bits.end.saturating_sub(start);
        Vec::from_iter(within(api, ty, &bits, fits).into_iter().map(|it| it.inside(&path, start)))
    };
    match &ty.kind {
        _ if bits.is_empty() || size > 0 && bits.start >= size && ty.record().is_none() => {
            Vec::new()
        }
        Kind::Array(element, count) if element.size > Some(1) => {
            let step = 8 * element.size.unwrap_or(1);
            let indices = bits.start / step
                ..bits.end.div_ceil(step).min(count.filter(|it| *it > 0).unwrap_or(u64::MAX));
            indices.flat_map(|index| inner(format!("[{index}]"), element, index * step)).collect()
        }
        Kind::Record(name) => {
            let Some(record) = api.records.get(name) else { return Vec::new() };
            let choices = record.fields.iter().map(|field| {
                let (start, path) = (field.offset_bits, format!(".{}", field.name));
                let overlaps = |width| start < bits.end && bits.start < start + width;
                let ends_before = |size| size > 0 && start + 8 * size <= bits.start;
                match field.width_bits {
                    Some(width) if overlaps(width) && path != "." => {
                        vec![Member { path, ty: &field.ty, bits: start..start + width }]
                    }
                    Some(_) => Vec::new(),
                    None if field.ty.size.is_some_and(ends_before) => Vec::new(),
                    None => inner(path.trim_end_matches('.').to_owned(), &field.ty, start),
                }
            });
            let choices = choices.filter(|it| !it.is_empty());
            match record.is_union {
                true => {
                    let left_out = |choice: &Vec<Member>| {
                        let covered = choice.iter().map(|it| {
                            it.bits.end.min(bits.end).saturating_sub(it.bits.start.max(bits.start))
                        });
                        std::cmp::Reverse(covered.sum::<u64>())
                    };
                    choices.filter(|it| fits(it[0].ty)).min_by_key(left_out).unwrap_or_default()
                }
                false => choices.flatten().collect(),
            }
        }
        _ if size == 0 => vec![Member { path: String::new(), ty, bits: 0..bits.end }],
        _ => vec![Member { path: String::new(), ty, bits: 0..size }],
    }
}

impl Member<'_> {
    /// The same member, seen from an object that holds its own at this `path` and bit.
    pub fn inside(self, path: &str, start: u64) -> Self {
        let bits = start + self.bits.start..start + self.bits.end;
        Self { path: format!("{path}{}", self.path), bits, ..self }
    }

    /// Its part of `bytes`, which lie at `offset`.
    pub fn bytes<'b>(&self, offset: u64, bytes: &'b [u8]) -> &'b [u8] {
        let at = |bit: u64| (bit.div_ceil(8).saturating_sub(offset) as usize).min(bytes.len());
        &bytes[at(self.bits.start)..at(self.bits.end)]
    }

    /// The value that those bytes give it, as a word like any argument's.
    pub fn word(&self, offset: u64, bytes: &[u8]) -> u64 {
        let byte = |at: u64| bytes.get(at.checked_sub(offset)? as usize);
        let bit = |at: u64| byte(at / 8).map_or(0, |it| it >> (at % 8) & 1);
        let width = (self.bits.end - self.bits.start).clamp(1, 64);
        let word = (0..width).fold(0, |word, at| word | u64::from(bit(self.bits.start + at)) << at);
        match self.ty.kind {
            Kind::Float if width == 32 => f64::from(f32::from_bits(word as u32)).to_bits(),
            Kind::Enum(_) if width < 32 => word,
            _ if self.ty.is_signed() => ((word << (64 - width)) as i64 >> (64 - width)) as u64,
            _ => word,
        }
    }
}
