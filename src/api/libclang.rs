//! Loads the toolchain's libclang, and parses with it.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use clang::{Clang, Entity, Index, TranslationUnit, Unsaved};

use super::Location;
use crate::toolchain::Toolchain;

const PATH_VARIABLE: &str = "LIBCLANG_PATH";
/// The name of the text that we parse, which is in no file.
const MAIN_FILE: &str = "/intelligen/prelude.c";

pub struct Parser<'a> {
    index: Index<'a>,
    /// What any parse needs.
    basics: Vec<String>,
    header_flags: &'a [String],
}

/// Runs `work` with libclang loaded on this thread, where bindgen finds it too.
pub fn with<T>(
    toolchain: &Toolchain,
    header_flags: &[String],
    work: impl FnOnce(&Parser) -> Result<T>,
) -> Result<T> {
    // The `clang` crate allows one instance at a time.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let clang = load(&toolchain.libclang()?)?;
    let resources = format!("-resource-dir={}", toolchain.resource_dir()?.display());
    let basics = ["-xc", "-Wno-everything", "-ferror-limit=0", "-fno-builtin", &resources];
    let basics = basics.map(String::from).to_vec();
    work(&Parser { index: Index::new(&clang, false, false), basics, header_flags })
}

fn load(library: &Path) -> Result<Clang> {
    let path = CString::new(library.as_os_str().as_bytes())?;
    let previous = std::env::var_os(PATH_VARIABLE);
    // SAFETY: the path is terminated. The handle is never closed, because libclang registers itself
    // with the LLVM that we share, and must not be unloaded. The variable is the only way to choose
    // the library; our other threads read the environment through std alone, which locks it.
    let loaded = unsafe {
        libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        std::env::set_var(PATH_VARIABLE, library);
        let loaded = Clang::new();
        match previous {
            Some(value) => std::env::set_var(PATH_VARIABLE, value),
            None => std::env::remove_var(PATH_VARIABLE),
        }
        loaded
    };
    loaded.map_err(|cause| {
        anyhow!("cannot load {}: {cause}; run `cargo intelligen doctor`", library.display())
    })
}

impl Parser<'_> {
    pub fn arguments(&self) -> Vec<String> {
        [&self.basics, self.header_flags].concat()
    }

    /// Parses C text under the headers' flags.
    pub fn parse(&self, text: &str) -> Result<TranslationUnit<'_>> {
        self.index
            .parser(MAIN_FILE)
            .arguments(&self.arguments())
            .unsaved(&[Unsaved::new(MAIN_FILE, text)])
            .detailed_preprocessing_record(true)
            .parse()
            .context("libclang cannot read the public headers; name the right ones with --header")
    }

    pub fn parse_source(&self, source: &Path, flags: &[String]) -> Option<TranslationUnit<'_>> {
        self.index.parser(source.to_str()?).arguments(&[&self.basics, flags].concat()).parse().ok()
    }
}

/// Where an entity is written, or where the macro that made it is used.
pub fn location(entity: &Entity) -> Location {
    let Some(place) = entity.get_location().map(|it| it.get_expansion_location()) else {
        return Location::default();
    };
    let file = place.file.map(|file| crate::capture::normalized(&file.get_path()));
    Location { file: file.unwrap_or_default(), line: place.line }
}

/// The entities at the top of `unit` that come from these files.
pub fn entities_in<'tu>(
    unit: &'tu TranslationUnit<'tu>,
    files: &BTreeSet<PathBuf>,
) -> impl Iterator<Item = Entity<'tu>> {
    let all = unit.get_entity().get_children().into_iter();
    let defining = all.filter(|it| it.get_kind() != clang::EntityKind::MacroExpansion);
    defining.filter(|entity| files.contains(&location(entity).file))
}

/// The bytes of its file that an entity covers.
pub fn extent(entity: &Entity) -> Option<std::ops::Range<usize>> {
    let range = entity.get_range()?;
    let [start, end] = [range.get_start(), range.get_end()].map(|it| it.get_expansion_location());
    Some(start.offset as usize..end.offset.max(start.offset) as usize)
}
