//! Tells the tool which edges each input has run, so that it can choose a few inputs that run them all.

use std::fs::File;
use std::io::Write;
use std::sync::OnceLock;

use intelligen_shared::variable;

static FILE: OnceLock<File> = OnceLock::new();

/// Before the fence would refuse it.
pub fn open() {
    if let Some(file) = std::env::var_os(variable::FOOTPRINTS).and_then(|it| File::create(it).ok())
    {
        FILE.get_or_init(|| file);
    }
}

#[inline]
pub fn record() {
    let Some(mut file) = FILE.get() else { return };
    let bits =
        |counts: &[u8]| counts.iter().rev().fold(0, |bits, count| bits << 1 | u8::from(*count > 0));
    let bytes = super::counters::current().chunks(8).map(bits);
    // An input without a footprint is only never chosen.
    let _ = file
        .write_all(&Vec::from_iter((bytes.len() as u32).to_le_bytes().into_iter().chain(bytes)));
}
