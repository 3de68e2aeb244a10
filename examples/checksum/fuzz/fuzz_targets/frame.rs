#![no_main]

libfuzzer_sys::fuzz_target!(|frame: &[u8]| {
    checksum::of_frame(frame);
});
