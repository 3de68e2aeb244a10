//! The format of a fuzzer input. Corpora are stored in it, so it must not change within a version.
//!
//! ```text
//! input = payload [ call* length-of-calls:u32 "\0IG" version:u8 ]
//! call  = step:u32 length-of-fields:u32 field*
//! field = choice:u8 length:u16 bytes
//! ```
//!
//! Numbers are little-endian. A file with no trailer is all payload, so a sample reaches the parser
//! unchanged. Each argument has its own field, so changing one never shifts another. A field that is
//! not there counts as empty, which gives the argument its default.

const MARK: &[u8; 4] = b"\0IG\x01";
const TRAILER_LENGTH: usize = 4 + MARK.len();
const CALL_HEADER_LENGTH: usize = 8;
const FIELD_HEADER_LENGTH: usize = 3;

pub const LONGEST_FIELD: usize = u16::MAX as usize;

/// The step whose one field says which of the library's allocations fails.
pub const FAIL_ALLOCATION: u32 = 0;
/// The step that repeats two runs of the data. Its first field's choice is the count, as a power of
/// two. Each of the next two has a run's length as its choice, and its start as its bytes.
pub const REPEAT: u32 = 1;

/// The step whose one field is bare data: a sample, or the input of a harness that we did not write.
pub const RAW: u32 = 2;
/// The step that drops a Rust value. Its field's choice says which, from the latest back.
pub const DROP: u32 = 3;

/// The number that stands for a function in inputs: the FNV-1a hash of its name.
pub const fn step_id(function: &str) -> u32 {
    let (name, mut hash, mut index) = (function.as_bytes(), 0x811c_9dc5_u32, 0);
    while index < name.len() {
        hash = (hash ^ name[index] as u32).wrapping_mul(0x0100_0193);
        index += 1;
    }
    hash
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Input<'a> {
    pub payload: &'a [u8],
    calls: &'a [u8],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Call<'a> {
    pub step: u32,
    /// Encoded, as [`Field::write`] leaves them.
    pub fields: &'a [u8],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Field<'a> {
    pub choice: u8,
    pub bytes: &'a [u8],
}

impl<'a> Input<'a> {
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Self {
        let split = || {
            let (rest, length) = bytes.strip_suffix(MARK)?.split_last_chunk::<4>()?;
            let (payload, calls) =
                rest.split_at(rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?);
            Some(Self { payload, calls })
        };
        split().unwrap_or(Self { payload: bytes, calls: &[] })
    }

    /// The calls, up to the first one that is cut short.
    #[inline]
    pub fn calls(&self) -> impl Iterator<Item = Call<'a>> {
        let mut rest = self.calls;
        std::iter::from_fn(move || {
            let (step, after_step) = rest.split_first_chunk::<4>()?;
            let (length, body) = after_step.split_first_chunk::<4>()?;
            let fields;
            (fields, rest) = body.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            Some(Call { step: u32::from_le_bytes(*step), fields })
        })
    }

    /// The first call of this step, or one with no fields.
    #[inline]
    pub fn call(&self, step: u32) -> Call<'a> {
        self.calls().find(|call| call.step == step).unwrap_or(Call { step, fields: &[] })
    }

    pub fn longest_field(&self) -> &'a [u8] {
        let fields = self.calls().flat_map(Call::each_field).map(|field| field.bytes);
        fields.max_by_key(|bytes| bytes.len()).unwrap_or_default()
    }
}

/// Replaces the content of `out` with an input.
#[inline]
pub fn write<'a>(out: &mut Vec<u8>, payload: &[u8], calls: impl IntoIterator<Item = Call<'a>>) {
    out.clear();
    out.extend_from_slice(payload);
    for call in calls {
        out.reserve(CALL_HEADER_LENGTH + call.fields.len() + TRAILER_LENGTH);
        out.extend_from_slice(&call.step.to_le_bytes());
        out.extend_from_slice(&(call.fields.len() as u32).to_le_bytes());
        out.extend_from_slice(call.fields);
    }
    if out.len() > payload.len() || payload.ends_with(MARK) {
        out.extend_from_slice(&((out.len() - payload.len()) as u32).to_le_bytes());
        out.extend_from_slice(MARK);
    }
}

impl<'a> Call<'a> {
    /// Takes the next field off the front.
    #[inline]
    pub fn take_field(&mut self) -> Field<'a> {
        let split = || {
            let ([choice, low, high], body) =
                self.fields.split_first_chunk::<FIELD_HEADER_LENGTH>()?;
            let (bytes, rest) =
                body.split_at_checked(usize::from(u16::from_le_bytes([*low, *high])))?;
            Some((Field { choice: *choice, bytes }, rest))
        };
        let field;
        (field, self.fields) = split().unwrap_or_default();
        field
    }

    /// The fields that are there.
    #[inline]
    pub fn each_field(mut self) -> impl Iterator<Item = Field<'a>> {
        std::iter::from_fn(move || (!self.fields.is_empty()).then(|| self.take_field()))
    }

    #[inline]
    pub fn field(self, index: usize) -> Field<'a> {
        self.each_field().nth(index).unwrap_or_default()
    }

    /// Appends this call's fields to `out`, with `field` in place of the one at `index`.
    #[inline]
    pub fn write_replacing(mut self, index: usize, field: Field, out: &mut Vec<u8>) {
        (0..index).for_each(|_| self.take_field().write(out));
        self.take_field();
        field.write(out);
        out.extend_from_slice(self.fields);
    }
}

impl Field<'_> {
    #[inline]
    pub fn write(self, out: &mut Vec<u8>) {
        let bytes = &self.bytes[..self.bytes.len().min(LONGEST_FIELD)];
        out.push(self.choice);
        out.extend_from_slice(&(bytes.len() as u16).to_le_bytes());
        out.extend_from_slice(bytes);
    }
}
