//! Parsers and compressors whose maintainers ship harnesses.

use super::{Library, PLAIN, Samples};

pub static LIBRARIES: [Library; 12] = [
    Library {
        name: "cjson",
        version: "1.7.15",
        harnesses: &["fuzzing/cjson_read_fuzzer.c"],
        dictionary: Some("fuzzing/json.dict"),
        samples: Samples::Files(&["fuzzing/inputs", "tests/inputs"]),
        ..PLAIN
    },
    Library {
        name: "expat",
        version: "2.5.0",
        root: "expat",
        harnesses: &["expat/fuzz/xml_parse_fuzzer.c", "expat/fuzz/xml_parsebuffer_fuzzer.c"],
        variants: Some((
            "ENCODING_FOR_FUZZING",
            &["UTF-16", "UTF-8", "ISO-8859-1", "US-ASCII", "UTF-16BE", "UTF-16LE"],
        )),
        // Its other XML files are megabytes long.
        samples: Samples::Files(&["expat/doc/xmlwf.xml"]),
        ..PLAIN
    },
    Library {
        name: "cmark",
        version: "0.30.2",
        harnesses: &["test/cmark-fuzz.c"],
        dictionary: Some("test/fuzzing_dictionary"),
        samples: Samples::Files(&["test/afl_test_cases", "bench/samples"]),
        ..PLAIN
    },
    Library {
        name: "c-ares",
        version: "1.18.1",
        harnesses: &["test/ares-test-fuzz.c", "test/ares-test-fuzz-name.c"],
        samples: Samples::Files(&["test/fuzzinput", "test/fuzznames"]),
        ..PLAIN
    },
    Library {
        name: "lz4",
        version: "1.9.4",
        harnesses: &[
            "ossfuzz/compress_fuzzer.c",
            "ossfuzz/compress_frame_fuzzer.c",
            "ossfuzz/compress_hc_fuzzer.c",
            "ossfuzz/decompress_fuzzer.c",
            "ossfuzz/decompress_frame_fuzzer.c",
            "ossfuzz/round_trip_fuzzer.c",
            "ossfuzz/round_trip_frame_fuzzer.c",
            "ossfuzz/round_trip_frame_uncompressed_fuzzer.c",
            "ossfuzz/round_trip_hc_fuzzer.c",
            "ossfuzz/round_trip_stream_fuzzer.c",
        ],
        helpers: &["ossfuzz/lz4_helpers.c", "ossfuzz/fuzz_data_producer.c"],
        // It ships one frame; the rest is text to compress.
        samples: Samples::Files(&["tests/goldenSamples", "lib/LICENSE", "lib/README.md"]),
        ..PLAIN
    },
    Library {
        name: "pcre2",
        version: "10.42",
        // The maintainers' harness is not for the POSIX wrapper, so that counts for neither side.
        init_arguments: &["--library", "pcre2-8"],
        harnesses: &["src/pcre2_fuzzsupport.c"],
        samples: Samples::Patterns("testdata/testinput1"),
        ..PLAIN
    },
    Library {
        name: "libzip",
        version: "1.7.3",
        harnesses: &["regress/zip_read_fuzzer.cc"],
        samples: Samples::Files(&[
            "regress/test.zip",
            "regress/testdeflated.zip",
            "regress/testcomment.zip",
        ]),
        ..PLAIN
    },
    Library {
        name: "libonig",
        version: "6.9.8",
        // Those that its makefile builds as fuzzers.
        harnesses: &[
            "harnesses/base.c",
            "harnesses/base.c -DSYNTAX_TEST",
            "harnesses/base.c -DUTF16_BE",
            "harnesses/base.c -DUTF16_LE",
            "harnesses/regset.c",
        ],
        dictionary: Some("harnesses/ascii_compatible.dict"),
        ..PLAIN
    },
    Library {
        name: "libplist",
        version: "2.2.0",
        harnesses: &["fuzz/bplist_fuzzer.cc", "fuzz/xplist_fuzzer.cc"],
        dictionary: Some("fuzz/*.dict"),
        samples: Samples::Files(&["test/data"]),
        ..PLAIN
    },
    Library {
        name: "xz-utils",
        version: "5.4.1",
        harnesses: &["tests/ossfuzz/fuzz.c"],
        dictionary: Some("tests/ossfuzz/config/fuzz.dict"),
        samples: Samples::Files(&["tests/files"]),
        ..PLAIN
    },
    Library {
        name: "openjpeg2",
        version: "2.5.0",
        harnesses: &[
            "tests/fuzzers/opj_decompress_fuzzer_J2K.cpp",
            "tests/fuzzers/opj_decompress_fuzzer_JP2.cpp",
        ],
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
