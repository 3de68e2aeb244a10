//! Libraries that are run but never studied: no change to the tool may come from their results.

use super::{Library, PLAIN, Samples};

pub static LIBRARIES: [Library; 4] = [
    Library {
        name: "libidn2",
        version: "2.3.3",
        harnesses: &[
            "fuzz/libidn2_register_fuzzer.c",
            "fuzz/libidn2_to_ascii_8z_fuzzer.c",
            "fuzz/libidn2_to_unicode_8z8z_fuzzer.c",
        ],
        dictionary: Some("fuzz/*.dict"),
        samples: Samples::Files(&["fuzz/libidn2_to_ascii_8z_fuzzer.in"]),
        ..PLAIN
    },
    Library {
        name: "nghttp2",
        version: "1.52.0",
        harnesses: &[
            "fuzz/fuzz_target.cc",
            "fuzz/fuzz_target_fdp.cc",
            "fuzz/fuzz_frames.cc tests/nghttp2_test_helper.c -Itests -Ilib",
        ],
        samples: Samples::Files(&["fuzz/corpus"]),
        ..PLAIN
    },
    Library {
        name: "libspng",
        version: "0.7.3",
        harnesses: &["tests/spng_read_fuzzer.c", "tests/spng_write_fuzzer.c"],
        dictionary: Some("tests/spng.dict"),
        samples: Samples::Files(&["tests/images"]),
        ..PLAIN
    },
    Library {
        name: "libpcap",
        version: "1.10.3",
        harnesses: &[
            "testprogs/fuzz/fuzz_both.c",
            "testprogs/fuzz/fuzz_filter.c",
            "testprogs/fuzz/fuzz_pcap.c",
        ],
        samples: Samples::Files(&["tests"]),
        ..PLAIN
    },
];
