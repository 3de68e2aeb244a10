//! The compiler flags of each kind of build.

use std::env;

use super::words;

/// Libraries skip checksums and the like under this macro.
pub const FUZZING_MODE: &str = "FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION";
const COMMON: &str = "-O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls -U_FORTIFY_SOURCE \
    -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION";
/// Rust links position-independent programs, and code that older compilers took must still build.
const ALWAYS: &str = "-fPIC -w -Wno-everything";
/// The checks that stop a run on OSS-Fuzz.
const UNDEFINED: &str = "-fsanitize=array-bounds,bool,builtin,enum,integer-divide-by-zero,null,object-size,\
    return,returns-nonnull-attribute,shift,signed-integer-overflow,unreachable,vla-bound -fno-sanitize-recover=all";
const MEMORY: &str = "-fsanitize=memory -fsanitize-memory-track-origins";
/// The bounds checks of both C++ standard libraries.
pub const ASSERTIONS: &str =
    "-D_GLIBCXX_ASSERTIONS -D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_FAST";
const IMAGE_VARIABLES: [&str; 4] =
    ["CFLAGS", "CXXFLAGS", "LIB_FUZZING_ENGINE", "INTELLIGEN_DEFINES"];
const FEEDBACK: &str = "-fsanitize=fuzzer-no-link";
const PROFILE: &str = "-fprofile-instr-generate";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(in_tool, derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum Variant {
    #[default]
    Address,
    Undefined,
    Memory,
    Coverage,
}

impl Variant {
    pub const SANITIZERS: [Self; 3] = [Self::Address, Self::Undefined, Self::Memory];

    /// Also the crate's feature for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Undefined => "undefined",
            Self::Memory => "memory",
            Self::Coverage => "coverage",
        }
    }

    /// What the library is compiled with, for a program that is no fuzzer.
    pub fn compile_flags(self, header_flags: &[String]) -> Vec<String> {
        let mode = mode_switch(header_flags);
        [words(COMMON), words(ALWAYS), words(ASSERTIONS), self.link_flags(), mode].concat()
    }

    /// What a program needs on clang's command line to link the library of this variant.
    pub fn link_flags(self) -> Vec<String> {
        let own = match self {
            Self::Address => "-fsanitize=address",
            Self::Undefined => UNDEFINED,
            Self::Memory => MEMORY,
            Self::Coverage => PROFILE,
        };
        words(&format!("{own} {FEEDBACK}"))
    }
}

/// The flag among them that turns the fuzzing mode off, if there is one.
pub fn mode_switch(header_flags: &[String]) -> Vec<String> {
    header_flags.iter().filter(|it| it.strip_prefix("-U") == Some(FUZZING_MODE)).cloned().collect()
}

pub struct Flags {
    /// For C of our own, whose branches are not the library's.
    pub support: Vec<String>,
    /// For the library and the C layer, which holds the headers' inline functions. They give feedback to libFuzzer.
    pub library: Vec<String>,
    /// What the library's C++ gets besides.
    pub cxx: Vec<String>,
    /// What clang would be given to link a fuzzer.
    pub link: Vec<String>,
    /// The parts of the names of the runtimes that rustc links itself, under `cargo fuzz`.
    pub from_rustc: Vec<&'static str>,
}

impl Flags {
    /// Leaves the fuzzing mode off if the library's `header_flags` do.
    pub fn suited_to(mut self, header_flags: &[String]) -> Self {
        self.library.extend(mode_switch(header_flags));
        self
    }

    /// By the crate's features, unless `cargo fuzz` has asked rustc for something else.
    pub fn from_cargo() -> Self {
        let has_feature = |name: &str| env::var_os(format!("CARGO_FEATURE_{name}")).is_some();
        let rustflags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
        let rust_sanitizer =
            rustflags.split('\x1f').find_map(|flag| Some(flag.split_once("sanitizer=")?.1));
        let rust_profiles = rustflags.contains("instrument-coverage");

        let mut sanitizers = Vec::new();
        let mut from_rustc = Vec::new();
        if let Some(sanitizer) = rust_sanitizer {
            sanitizers.push(format!("-fsanitize={sanitizer}"));
            from_rustc.extend(["san", "interceptors"]);
        }
        if has_feature("UNDEFINED") {
            sanitizers.extend(words(UNDEFINED));
        } else if has_feature("MEMORY") {
            sanitizers.extend(words(MEMORY));
        } else if rust_sanitizer.is_none() && !has_feature("COVERAGE") {
            sanitizers.push("-fsanitize=address".into());
        }

        let mut support = [words(COMMON), words(ALWAYS), sanitizers.clone()].concat();
        let mut library = [support.clone(), words(FEEDBACK)].concat();
        let mut link = [sanitizers, words("-fsanitize=fuzzer")].concat();
        if has_feature("COVERAGE") || rust_profiles {
            library.extend([PROFILE.into(), "-fcoverage-mapping".into()]);
            link.push(PROFILE.into());
        }
        if rust_profiles {
            from_rustc.push("profile");
            support.push("-DINTELLIGEN_RUSTC_PROFILES".into());
        }
        Self { support, library, cxx: words(ASSERTIONS), link, from_rustc }
    }

    /// As OSS-Fuzz's environment has them, by [`IMAGE_VARIABLES`].
    pub fn from_image() -> Self {
        let [c, cxx, engine, defines] = IMAGE_VARIABLES.map(|name| {
            let value = env::var(name).unwrap_or_default();
            let mut flags = shlex::split(&value).unwrap_or_else(|| words(&value));
            // Symbols cannot be renamed in bitcode, and rustc's linker would not read it.
            flags.retain(|flag| !flag.starts_with("-flto") && !flag.starts_with("-fuse-ld"));
            flags
        });
        let library =
            [c.clone(), defines, words(ALWAYS), words("-UNDEBUG -U_FORTIFY_SOURCE")].concat();
        let measuring = [FEEDBACK, "-fsanitize-coverage", PROFILE, "-fcoverage-mapping"];
        let mut support = library.clone();
        support.retain(|flag| !measuring.iter().any(|part| flag.contains(part)));
        support.push("-fno-sanitize=unsigned-integer-overflow".into());
        let link = [cxx.clone(), engine].concat();
        let cxx =
            cxx.into_iter().filter(|flag| !c.contains(flag)).chain(words(ASSERTIONS)).collect();
        Self { support, library, cxx, link, from_rustc: Vec::new() }
    }
}
