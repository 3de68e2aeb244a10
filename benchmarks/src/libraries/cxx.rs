//! Libraries that are written in C++.

use super::{Library, PLAIN, Samples};

pub static LIBRARIES: [Library; 3] = [
    Library {
        name: "woff2",
        version: "1.0.2",
        harnesses: &["src/convert_woff2ttf_fuzzer.cc", "src/convert_woff2ttf_fuzzer_new_entry.cc"],
        ..PLAIN
    },
    Library {
        name: "nlohmann-json3",
        version: "3.11.2",
        harnesses: &[
            "tests/src/fuzzer-parse_json.cpp",
            "tests/src/fuzzer-parse_bson.cpp",
            "tests/src/fuzzer-parse_cbor.cpp",
            "tests/src/fuzzer-parse_msgpack.cpp",
            "tests/src/fuzzer-parse_ubjson.cpp",
            "tests/src/fuzzer-parse_bjdata.cpp",
        ],
        ..PLAIN
    },
    Library {
        name: "harfbuzz",
        version: "6.0.0+dfsg",
        harnesses: &[
            "test/fuzzing/hb-shape-fuzzer.cc -Isrc",
            "test/fuzzing/hb-subset-fuzzer.cc -Isrc",
            "test/fuzzing/hb-draw-fuzzer.cc -Isrc",
            "test/fuzzing/hb-set-fuzzer.cc -Isrc",
        ],
        samples: Samples::Files(&["test/api/fonts"]),
        ..PLAIN
    },
];
