//! Codecs, and libraries with much state or a strict order of calls.

use super::{Library, PLAIN, Samples};

pub static LIBRARIES: [Library; 8] = [
    Library { name: "libgsm", version: "1.0.22", ..PLAIN },
    Library {
        name: "opus",
        version: "1.3.1",
        landmarks: &["celt_decode_with_ec", "silk_Decode", "celt_encode_with_ec", "silk_Encode"],
        ..PLAIN
    },
    Library {
        name: "libvpx",
        version: "1.12.0",
        harnesses: &["examples/vpx_dec_fuzzer.cc"],
        variants: Some(("DECODER", &["vp8", "vp9"])),
        landmarks: &["vp8_decode_frame", "vp9_decode_frame"],
        ..PLAIN
    },
    Library {
        name: "libjpeg-turbo",
        version: "2.1.5",
        harnesses: &[
            "fuzz/cjpeg.cc",
            "fuzz/compress.cc",
            "fuzz/compress_yuv.cc",
            "fuzz/decompress.cc",
            "fuzz/decompress_yuv.cc",
            "fuzz/transform.cc",
        ],
        helpers: &["cdjpeg.c", "rdgif.c", "rdswitch.c", "rdtarga.c"],
        defines: &["BMP_SUPPORTED", "GIF_SUPPORTED", "PPM_SUPPORTED", "TARGA_SUPPORTED"],
        samples: Samples::Files(&["testimages"]),
        landmarks: &["decode_mcu"],
        ..PLAIN
    },
    Library {
        name: "libpng1.6",
        version: "1.6.39",
        harnesses: &["contrib/oss-fuzz/libpng_read_fuzzer.cc"],
        dictionary: Some("contrib/oss-fuzz/png.dict"),
        samples: Samples::Files(&["contrib/pngsuite", "contrib/testpngs", "pngtest.png"]),
        landmarks: &["png_read_IDAT_data"],
        ..PLAIN
    },
    Library {
        name: "libxml2",
        version: "2.9.14+dfsg",
        harnesses: &[
            "fuzz/html.c",
            "fuzz/regexp.c",
            "fuzz/schema.c",
            "fuzz/uri.c",
            "fuzz/xml.c",
            "fuzz/xpath.c",
        ],
        helpers: &["fuzz/fuzz.c"],
        dictionary: Some("fuzz/*.dict"),
        samples: Samples::Generated {
            program: "fuzz/genSeed.c",
            patterns: &[
                ("html", &["test/HTML/*"]),
                ("schema", &["test/schemas/*.xsd"]),
                ("xpath", &["test/XPath"]),
                (
                    "xml",
                    &[
                        "test/*",
                        "test/errors/*.xml",
                        "test/errors10/*.xml",
                        "test/namespaces/*",
                        "test/valid/*.xml",
                        "test/VC/*",
                        "test/VCM/*",
                        "test/XInclude/docs/*",
                        "test/xmlid/*",
                    ],
                ),
            ],
            ready: "fuzz/static_seed",
        },
        landmarks: &["xmlParseStartTag2", "xmlXPathCompOpEval"],
        ..PLAIN
    },
    Library {
        name: "libevent",
        version: "2.1.12-stable",
        landmarks: &["evhttp_uri_parse_with_flags", "evbuffer_search_eol", "evtag_unmarshal"],
        ..PLAIN
    },
    Library {
        name: "libyaml",
        version: "0.2.5",
        landmarks: &["yaml_parser_state_machine", "yaml_emitter_state_machine"],
        ..PLAIN
    },
];
