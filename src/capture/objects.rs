//! Reads objects, archives and shared libraries.
//!
//! Each object that we compile carries a mark in its `.comment` section. The mark survives
//! renaming, `ar`, `ld -r`, `strip` and linking, so a finished library itself says what is in it.

use std::collections::BTreeSet;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol};
use serde::{Deserialize, Serialize};

use crate::build_support::default_version;
use crate::vocabulary::cxx::word_of;

const MARK_PREFIX: &str = "intelligen:";
/// The mark of an object that stands in for a test.
pub const BLANK: &str = "blank";

/// Included before every source, with [`mark_flag`].
pub const MARKER_HEADER: &str = "#ifdef __ASSEMBLER__
.ident INTELLIGEN_MARK
#else
#define INTELLIGEN_QUOTE_(text) #text
#define INTELLIGEN_QUOTE(text) INTELLIGEN_QUOTE_(text)
__asm__(\".ident \" INTELLIGEN_QUOTE(INTELLIGEN_MARK));
#endif
";

pub fn mark_flag(id: &str) -> String {
    format!("-DINTELLIGEN_MARK=\"{MARK_PREFIX}{id}\"")
}

/// The global symbols of an object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Symbols {
    /// Those that may be defined only once.
    pub strong: BTreeSet<String>,
    pub weak: BTreeSet<String>,
    /// Variables declared with neither `extern` nor a value, which old C repeats in many files.
    pub common: BTreeSet<String>,
    pub undefined: BTreeSet<String>,
    /// Those that a shared library would not export.
    pub hidden: BTreeSet<String>,
}

impl Symbols {
    /// `None` if the bytes are not machine code.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let file = object::File::parse(bytes).ok()?;
        let mut symbols = Self::default();
        let table = match file.kind() {
            object::ObjectKind::Dynamic => file.dynamic_symbols(),
            _ => file.symbols(),
        };
        for symbol in table.filter(ObjectSymbol::is_global) {
            let Ok(name) = symbol.name().map(default_version) else { continue };
            if symbol.is_definition() && symbol.scope() == object::SymbolScope::Linkage {
                symbols.hidden.insert(name.to_owned());
            }
            let set = match (symbol.is_undefined(), symbol.is_weak()) {
                (true, true) => continue,
                (true, false) => &mut symbols.undefined,
                (false, true) => &mut symbols.weak,
                (false, false) if symbol.is_common() => &mut symbols.common,
                (false, false) => &mut symbols.strong,
            };
            set.insert(name.to_owned());
        }
        Some(symbols)
    }

    pub fn defined(&self) -> impl Iterator<Item = &String> {
        self.strong.iter().chain(&self.weak).chain(&self.common)
    }

    /// The words by which the source names its strong symbols.
    pub fn words(&self) -> BTreeSet<String> {
        self.strong.iter().map(|it| word_of(it).to_owned()).collect()
    }

    pub fn has_main(&self) -> bool {
        self.strong.contains("main")
    }
}

fn comments(bytes: &[u8]) -> impl Iterator<Item = &str> {
    let section = object::File::parse(bytes)
        .ok()
        .and_then(|file| file.section_by_name(".comment")?.data().ok());
    section.unwrap_or_default().split(|&byte| byte == 0).flat_map(std::str::from_utf8)
}

/// The ids of the compilations that went into an object or a shared library.
pub fn marks(bytes: &[u8]) -> Vec<String> {
    comments(bytes).filter_map(|text| text.strip_prefix(MARK_PREFIX)).map(String::from).collect()
}

/// Whether a compiler of C or C++ has signed it, as no assembler does.
pub fn is_compiled(bytes: &[u8]) -> bool {
    comments(bytes).any(|text| text.starts_with("GCC:") || text.contains("clang version"))
}

/// The names and contents of an archive's members; `None` if the file is no archive.
pub fn members(path: &Path, bytes: &[u8]) -> Option<Vec<(String, Vec<u8>)>> {
    let archive = object::read::archive::ArchiveFile::parse(bytes).ok()?;
    let members = archive.members().map_while(Result::ok).filter_map(|member| {
        let name = String::from_utf8_lossy(member.name()).into_owned();
        let contents = if member.is_thin() {
            std::fs::read(path.with_file_name(&name)).ok()?
        } else {
            member.data(bytes).ok()?.to_vec()
        };
        Some((name, contents))
    });
    Some(members.collect())
}
