//! A port of `runs.c` with four differences, each marked `Planted`.
#![cfg(feature = "export-symbols")]

use std::ffi::{c_char, c_int, c_long, CStr};

const IS_FAITHFUL: bool = cfg!(feature = "faithful");

/// Laid out unlike the C's, which is no difference.
#[derive(Default)]
pub struct Counter {
    runs: Vec<u8>,
}

#[repr(C)]
pub struct Summary {
    longest: usize,
    letter: u8,
    place: *const c_char,
}

unsafe fn bytes<'a>(data: *const u8, size: usize) -> &'a [u8] {
    if size == 0 {
        return &[];
    }
    std::slice::from_raw_parts(data, size)
}

#[no_mangle]
unsafe extern "C" fn runs_encode(data: *const u8, size: usize, out: *mut u8, capacity: usize) -> c_long {
    let runs = bytes(data, size).chunk_by(u8::eq).flat_map(|run| run.chunks(9));
    // Planted: a run of three is written as one of four.
    let length = |run: &[u8]| run.len() as u8 + u8::from(run.len() == 3 && !IS_FAITHFUL);
    let encoded = Vec::from_iter(runs.flat_map(|run| [length(run), run[0]]));
    if encoded.len() > capacity {
        return -1;
    }
    // What lies past the output is no difference either.
    out.write_bytes(0xee, capacity);
    out.copy_from(encoded.as_ptr(), encoded.len());
    encoded.len() as c_long
}

#[no_mangle]
extern "C" fn runs_counter_new() -> Box<Counter> {
    Box::default()
}

#[no_mangle]
unsafe extern "C" fn runs_counter_add(counter: &mut Counter, data: *const u8, size: usize) {
    let known = counter.runs.len();
    counter.runs.extend(bytes(data, size));
    // Planted: a run does not go on from one call to the next.
    let mut new = counter.runs.split_off(if IS_FAITHFUL { 0 } else { known });
    new.dedup();
    counter.runs.extend(new);
}

#[no_mangle]
extern "C" fn runs_counter_total(counter: &Counter) -> u32 {
    counter.runs.len() as u32
}

#[no_mangle]
extern "C" fn runs_counter_free(_counter: Option<Box<Counter>>) {}

#[no_mangle]
unsafe extern "C" fn runs_summarise(text: *const c_char, summary: *mut Summary) {
    let runs = CStr::from_ptr(text).to_bytes().chunk_by(u8::eq).rev();
    let longest = runs.max_by_key(|run| run.len()).unwrap_or_default();
    summary.write_bytes(0xee, 1);
    (*summary).longest = longest.len();
    (*summary).letter = longest.first().copied().unwrap_or(0);
    (*summary).place = longest.as_ptr().cast();
}

#[no_mangle]
unsafe extern "C" fn runs_kind(data: *const u8, size: usize) -> c_int {
    let data = bytes(data, size);
    match data.first() {
        // Planted: this panics where there is no second byte.
        Some(b'P') if !IS_FAITHFUL => c_int::from(data[1]).clamp(1, 1),
        first => c_int::from(first == Some(&b'P')),
    }
}

#[no_mangle]
unsafe extern "C" fn runs_digest(data: *const u8, size: usize, out: &mut [u8; 4]) {
    // Planted: the last byte is left out.
    let data = bytes(data, size.min(if IS_FAITHFUL { 4 } else { 3 }));
    *out = std::array::from_fn(|at| data.get(at).copied().unwrap_or(0));
}
