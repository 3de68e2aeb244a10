//! What the library compared during one input.

use std::sync::Mutex;

use crate::call;

/// Comparisons are kept by a hash of their site and constant, so a loop does not crowd out the rest.
const SLOTS: usize = 2048;
const PAGE: usize = 4096;
const LONGEST_TEXT: usize = 32;

extern "C" {
    static __executable_start: u8;
    static _end: u8;
}

#[derive(Clone, Copy, Default)]
pub struct Text {
    bytes: [u8; LONGEST_TEXT],
    length: u8,
}

#[derive(Clone, Copy)]
pub enum Operands {
    /// Of this many bytes.
    Numbers(u64, u64, u8),
    /// The cases, the value, and its bytes.
    Switch(&'static [u64], u64, u8),
    Texts(Text, Text),
}

#[derive(Clone, Copy)]
pub struct Comparison {
    pub site: u32,
    /// The id of the public function that was being called.
    pub step: u32,
    pub operands: Operands,
    /// Whether the first operand is.
    pub is_constant: bool,
}

struct Log {
    kept: Vec<Comparison>,
    /// For each slot, one more than the position in `kept`.
    slots: [u16; SLOTS],
    count: usize,
}

static LOG: Mutex<Log> = Mutex::new(Log { kept: Vec::new(), slots: [0; SLOTS], count: 0 });

pub(super) fn clear() {
    if let Ok(mut log) = LOG.lock() {
        log.kept.clear();
        // Growing it during an input would look like a leak to libFuzzer.
        log.kept.reserve(SLOTS);
        (log.slots, log.count) = ([0; SLOTS], 0);
    }
}

/// Moves what has been recorded to `comparisons`.
pub fn take(comparisons: &mut Vec<Comparison>) {
    if let Ok(mut log) = LOG.lock() {
        comparisons.append(&mut log.kept);
    }
}

pub fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
}

impl Text {
    pub fn new(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut text = Self::default();
        for (place, byte) in text.bytes.iter_mut().zip(bytes) {
            *place = byte;
            text.length += 1;
        }
        text
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.length)]
    }

    pub fn hash(&self) -> u64 {
        self.bytes().iter().fold(1, |hash, byte| mix(hash, u64::from(*byte)))
    }
}

/// Comparisons with the same `site` and `variety` share a slot.
fn record(site: usize, variety: u64, operands: Operands, is_constant: bool) {
    let Ok(mut log) = LOG.try_lock() else { return };
    let comparison = Comparison { site: site as u32, step: call::current(), operands, is_constant };
    let slot = mix(site as u64, variety) as usize % SLOTS;
    log.count += 1;
    match usize::from(log.slots[slot]) {
        0 => {
            log.kept.push(comparison);
            log.slots[slot] = log.kept.len() as u16;
        }
        // A parser's last comparisons are the likeliest to have stopped it, but the others get a chance too.
        position if mix(log.count as u64, variety) % 2 == 0 => log.kept[position - 1] = comparison,
        _ => {}
    }
}

#[no_mangle]
extern "C" fn intelligen_record_numbers(
    site: usize,
    one: u64,
    other: u64,
    width: usize,
    is_constant: bool,
) {
    // Two equal values are of interest only as a checksum.
    if is_constant || one != other || one > 0xff_ffff {
        record(
            site,
            u64::from(one == other),
            Operands::Numbers(one, other, width as u8),
            is_constant,
        );
    }
}

/// `cases` starts with their count and their width in bits.
#[no_mangle]
unsafe extern "C" fn intelligen_record_switch(site: usize, value: u64, cases: *const u64) {
    let (all, width) =
        (std::slice::from_raw_parts(cases.add(2), *cases as usize), *cases.add(1) / 8);
    record(site, value, Operands::Switch(all, value, width.clamp(1, 8) as u8), true);
}

#[no_mangle]
unsafe extern "C" fn intelligen_record_bytes(
    site: usize,
    one: *const u8,
    other: *const u8,
    most: usize,
    is_text: bool,
) {
    // The sanitizer is to report a bad pointer, in the function that the library called.
    if one.is_null() || other.is_null() {
        return;
    }
    let read = |start: *const u8| {
        // The library may stop at the first difference, so the next page need not be there.
        Text::new(
            (0..most.min(PAGE - start as usize % PAGE))
                .map(|at| start.add(at).read_volatile())
                .take_while(|byte| !is_text || *byte != 0),
        )
    };
    let program = std::ptr::addr_of!(__executable_start)..std::ptr::addr_of!(_end);
    let (first, second) = if program.contains(&one) { (one, other) } else { (other, one) };
    let (wanted, found) = (read(first), read(second));
    record(site, wanted.hash(), Operands::Texts(wanted, found), program.contains(&first));
}
