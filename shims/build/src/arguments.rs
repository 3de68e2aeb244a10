//! Sorts the words of a compiler's command line by what they are for.

use std::path::Path;

use super::recipe::Language;

/// Response files may name each other, even in a circle.
const MAX_RESPONSE_DEPTH: usize = 8;

/// Options whose value is a path, joined to them or not. A longer one precedes its prefix.
pub const PATH_OPTIONS: [&str; 8] = [
    "-I",
    "-iquote",
    "-isystem",
    "-idirafter",
    "-include-pch",
    "-include",
    "-imacros",
    "-isysroot",
];
const OTHER_JOINABLE: [&str; 9] = ["-D", "-U", "-L", "-l", "-o", "-x", "-MF", "-MT", "-MQ"];
const SEPARATE_ONLY: &str = "-mllvm -Xclang -Xlinker -Xassembler -Xpreprocessor -target -arch \
    --param --sysroot -z -u -T -e -B -MJ -rpath -soname -iprefix -iwithprefix -aux-info";
const LINK_OPTIONS: &str = "-shared -static* -rdynamic -pie -no-pie -r -s -nostdlib -nostartfiles \
    -nodefaultlibs -Wl,* -Xlinker -l -L -z -u -T -e -rpath -soname -fuse-ld=* -shared-libgcc";
/// What would make an object something other than plain machine code, or slow to make. OpenMP's threads would make no two runs alike.
const UNWANTED_OPTIONS: &str = "-flto* -ffat-lto-objects -emit-llvm -fembed-bitcode* -fsanitize* \
    -fno-sanitize* -fprofile* -fcoverage* -ftest-coverage --coverage -pg -g* -save-temps* \
    -fanalyzer -specs=* -fplugin* -include-pch -fpch-* -aux-info -fopenmp*";
const INCIDENTAL_OPTIONS: &str = "-O* -W* -w -pedantic* --pedantic* -pipe -v -Q* --param* \
    -fPIC -fpic -fPIE -fpie -fno-pic -fno-PIC -fno-pie -fno-PIE -fvisibility* -fstack-* \
    -fno-stack-* -fcf-protection* -ffunction-sections -fdata-sections -fomit-frame-pointer \
    -fno-omit-frame-pointer -fdiagnostics-* -fcolor-diagnostics -fno-color-diagnostics \
    -fmessage-length* -fmax-errors* -ferror-limit* -ffile-prefix-map* -fdebug-* \
    -fmacro-prefix-map* -funroll-* -finline* -fno-inline* -ftree-* -fno-plt -mtune=* \
    -fno-semantic-interposition -fno-asynchronous-unwind-tables -fno-unwind-tables \
    -ftrivial-auto-var-init* -fzero-call-used-regs*";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Source(Language),
    /// An object, a library or an option of the linker.
    Link,
    /// Decides what the code means.
    Meaning,
    /// Matters to this build, but not to ours.
    Incidental,
    Unwanted,
    /// Asks for a file of dependencies.
    Dependencies,
    /// `-c`, `-o` and `-x`.
    Driver,
}

/// An input, or an option and then its value.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub words: Vec<String>,
    pub purpose: Purpose,
}

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub arguments: Vec<Argument>,
}

impl Invocation {
    /// `is_cxx` says that the C++ driver was called, to which a `.c` file is C++.
    pub fn parse(words: &[String], dir: &Path, is_cxx: bool) -> Self {
        let mut words = expand(words, dir, 0).into_iter();
        let mut arguments = Vec::new();
        let mut forced = None;
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                let language = forced.unwrap_or_else(|| match language_of(Path::new(&word)) {
                    Some(Language::C) if is_cxx => Some(Language::Cxx),
                    language => language,
                });
                let purpose = language.map_or(Purpose::Link, Purpose::Source);
                arguments.push(Argument { words: vec![word], purpose });
                continue;
            }
            let option = with_value(word, &mut words);
            if let ("-x", Some(value)) = (option[0].as_str(), option.get(1)) {
                forced = match value.as_str() {
                    "none" => None,
                    "c" => Some(Some(Language::C)),
                    "c++" => Some(Some(Language::Cxx)),
                    "assembler" | "assembler-with-cpp" => Some(Some(Language::Assembly)),
                    _ => Some(None),
                };
            }
            arguments.push(Argument { purpose: purpose_of(&option), words: option });
        }
        Self { arguments }
    }

    pub fn has(&self, option: &str) -> bool {
        self.arguments.iter().any(|argument| argument.words[0] == option)
    }

    pub fn output(&self) -> Option<&str> {
        let last = self.arguments.iter().rfind(|argument| argument.words[0] == "-o")?;
        last.words.get(1).map(String::as_str)
    }

    pub fn sources(&self) -> Vec<(&str, Language)> {
        let sources = self.arguments.iter().filter_map(|argument| match argument.purpose {
            Purpose::Source(language) => Some((argument.words[0].as_str(), language)),
            _ => None,
        });
        sources.collect()
    }

    /// The words that have one of these purposes, in their order.
    pub fn words(&self, purposes: &[Purpose]) -> Vec<String> {
        let chosen = self.arguments.iter().filter(|argument| purposes.contains(&argument.purpose));
        chosen.flat_map(|argument| joined(&argument.words)).collect()
    }

    /// Whether the result is an object or a linked file, rather than text or nothing.
    pub fn makes_code(&self) -> bool {
        let wants_bitcode =
            self.has("-emit-llvm") && !self.output().is_some_and(|file| file.ends_with(".o"));
        let stops_early = ["-E", "-S", "-M", "-MM", "-fsyntax-only", "-###", "-"];
        !wants_bitcode && !stops_early.iter().any(|option| self.has(option))
    }
}

pub fn language_of(file: &Path) -> Option<Language> {
    match file.extension()?.to_str()? {
        "c" => Some(Language::C),
        "cc" | "cpp" | "cxx" | "c++" | "C" => Some(Language::Cxx),
        "s" | "S" | "sx" => Some(Language::Assembly),
        _ => None,
    }
}

/// Splits flags into options, each with its value.
pub fn options(flags: &[String]) -> Vec<Vec<String>> {
    let mut words = flags.iter().cloned();
    std::iter::from_fn(|| Some(joined(&with_value(words.next()?, &mut words)))).collect()
}

/// `-DX` and `-lm` are one word by custom; a path stays a word of its own.
fn joined(option: &[String]) -> Vec<String> {
    match option[0].as_str() {
        "-D" | "-U" | "-l" => vec![option.concat()],
        _ => option.to_vec(),
    }
}

fn with_value(word: String, rest: &mut impl Iterator<Item = String>) -> Vec<String> {
    let joinable = PATH_OPTIONS.iter().chain(&OTHER_JOINABLE).find(|name| word.starts_with(*name));
    match joinable {
        Some(name) if word != *name => vec![name.to_string(), word[name.len()..].to_owned()],
        None if !is_among(&word, SEPARATE_ONLY) => vec![word],
        _ => std::iter::once(word).chain(rest.next()).collect(),
    }
}

fn purpose_of(option: &[String]) -> Purpose {
    let (name, value) = (option[0].as_str(), option.get(1).map_or("", String::as_str));
    let macro_name = value.split('=').next().unwrap_or_default();
    match name {
        "-c" | "-o" | "-x" => Purpose::Driver,
        "-D" | "-U" if ["NDEBUG", "_FORTIFY_SOURCE"].contains(&macro_name) => Purpose::Incidental,
        _ if is_among(name, "-M* -Wp,-M*") => Purpose::Dependencies,
        _ if is_among(name, LINK_OPTIONS) => Purpose::Link,
        _ if is_among(name, UNWANTED_OPTIONS) => Purpose::Unwanted,
        _ if is_among(name, "-Wa,* -Wp,*") && !name.contains("_FORTIFY_SOURCE") => Purpose::Meaning,
        _ if is_among(name, INCIDENTAL_OPTIONS) => Purpose::Incidental,
        _ => Purpose::Meaning,
    }
}

/// Whether `word` is in a list of words, each of which may end in `*`.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace()
        .any(|entry| entry.strip_suffix('*').map_or(word == entry, |start| word.starts_with(start)))
}

fn expand(words: &[String], dir: &Path, depth: usize) -> Vec<String> {
    let contents = |word: &str| {
        let file = dir.join(word.strip_prefix('@').filter(|_| depth < MAX_RESPONSE_DEPTH)?);
        let text = super::read(file.is_file().then_some(&file)?).unwrap_or_default();
        shlex::split(&text.trim_start_matches('\u{feff}').replace('\r', ""))
    };
    let expanded = words.iter().flat_map(|word| match contents(word) {
        Some(inner) => expand(&inner, dir, depth + 1),
        None => vec![word.clone()],
    });
    expanded.collect()
}
