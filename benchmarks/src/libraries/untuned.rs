//! Libraries that are run but never studied: no change to the tool may come from their results.

use super::{Library, PLAIN, Samples};

pub static LIBRARIES: [Library; 6] = [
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
        name: "jansson",
        version: "2.14",
        harnesses: &["test/ossfuzz/json_load_dump_fuzzer.cc"],
        ..PLAIN
    },
    Library {
        name: "md4c",
        version: "0.4.8",
        harnesses: &["test/fuzzers/fuzz-mdhtml.c -Isrc"],
        ..PLAIN
    },
    Library { name: "utf8proc", version: "2.8.0", harnesses: &["test/fuzzer.c -I."], ..PLAIN },
];
