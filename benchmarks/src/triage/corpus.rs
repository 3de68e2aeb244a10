//! The labelled crashes in `benchmarks/triage`, one file for each library.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_intelligen::builder::Variant;
use cargo_intelligen::triage::Program;
use serde::{Deserialize, Serialize};

use crate::files;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/triage");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Library {
    /// The Debian source package, whose upstream tarball is used.
    pub name: String,
    pub version: String,
    /// Where a user would run `init`.
    pub root: PathBuf,
    pub is_held_out: bool,
    /// The census drew it.
    #[serde(default)]
    pub is_drawn: bool,
    pub mutants: Vec<Mutant>,
    pub crashes: Vec<Crash>,
}

/// The `if` on this line is never taken.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mutant {
    file: PathBuf,
    line: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Crash {
    pub id: String,
    pub is_real: bool,
    pub label_from: LabelSource,
    /// The same for the crashes of one library that one fix would cure.
    pub cause: u32,
    /// The position of the mutant that it needs.
    pub mutant: Option<usize>,
    #[serde(default)]
    pub sanitizer: Variant,
    pub calls: Program,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LabelSource {
    /// It is gone with the maintainers' fix.
    Patch,
    /// It is gone without the mutant.
    Mutant,
    /// A model that had not seen the grade read the calls against the source.
    Model,
}

pub fn load() -> Result<Vec<Library>> {
    let read = |path: PathBuf| {
        serde_json::from_slice(&fs::read(&path)?)
            .with_context(|| format!("cannot read {}", path.display()))
    };
    files::list(Path::new(FOLDER))?.into_iter().map(read).collect()
}

/// The environment variable that turns a mutant on. All of a library's are in one build.
pub fn switch(mutant: usize) -> String {
    format!("MUTANT_{mutant}")
}

impl Mutant {
    pub fn plant(&self, source: &Path, number: usize) -> Result<()> {
        let path = source.join(&self.file);
        let (text, age) = (fs::read(&path)?, fs::metadata(&path)?.modified()?);
        let mut lines = Vec::from_iter(text.split(|byte| *byte == b'\n').map(<[u8]>::to_vec));
        let planted = lines.get_mut(self.line - 1).and_then(|line| {
            let (start, mut depth) = (line.iter().position(|byte| *byte == b'(')?, 0);
            let end = start
                + line[start..].iter().position(|byte| {
                    depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
                    depth == 0
                })?;
            let is_off = format!(
                ") && __extension__({{ extern char *getenv(const char *); !getenv(\"{}\"); }})",
                switch(number)
            );
            line.splice(end..end, is_off.bytes());
            line.insert(start, b'(');
            Some(())
        });
        planted.with_context(|| format!("{}:{} has no `if`", path.display(), self.line))?;
        fs::write(&path, lines.join(&b'\n'))?;
        // A newer file could make the build generate others again.
        Ok(fs::File::options().write(true).open(&path)?.set_modified(age)?)
    }
}
