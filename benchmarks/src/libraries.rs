//! The comparison set. Paths are relative to the source package.

use std::path::Path;

pub struct Library {
    /// The Debian source package.
    pub name: &'static str,
    pub version: &'static str,
    /// Where a user would run `init`.
    pub root: &'static str,
    pub init_arguments: &'static [&'static str],
    /// Every harness that the maintainers ship.
    pub harnesses: &'static [&'static str],
    /// Compiled into each of them.
    pub helpers: &'static [&'static str],
    /// Where the maintainers build each harness several times: a macro and its values.
    pub variants: Option<(&'static str, &'static [&'static str])>,
    pub dictionary: Option<&'static str>,
    pub samples: Samples,
}

pub enum Samples {
    /// These files, and those in these folders.
    Files(&'static [&'static str]),
    /// Every tenth one-line pattern of this test script.
    Patterns(&'static str),
}

pub struct Harness {
    pub name: String,
    pub source: &'static str,
    pub define: Option<String>,
}

impl Library {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let known = || ALL.each_ref().map(|library| library.name).join(", ");
        let found = ALL.iter().find(|library| library.name == name);
        found.ok_or_else(|| format!("the libraries are {}", known()))
    }

    pub fn harness_builds(&self) -> Vec<Harness> {
        let builds = |source: &&'static str| {
            let name = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
            let Some((variable, values)) = self.variants else {
                return vec![Harness { name: name.into(), source, define: None }];
            };
            let variant = |value| Harness {
                name: format!("{name}_{value}"),
                source,
                define: Some(format!("-D{variable}={value}")),
            };
            values.iter().map(variant).collect()
        };
        self.harnesses.iter().flat_map(builds).collect()
    }
}

const PLAIN: Library = Library {
    name: "",
    version: "",
    root: "",
    init_arguments: &[],
    harnesses: &[],
    helpers: &[],
    variants: None,
    dictionary: None,
    samples: Samples::Files(&[]),
};

pub static ALL: [Library; 6] = [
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
];
