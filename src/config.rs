//! `intelligen.toml`: the user's word on contracts and findings. We never write to it after making it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use toml::Spanned;

use crate::project::Project;

pub const FILE_NAME: &str = "intelligen.toml";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: Option<Spanned<u64>>,
    /// Findings that the maintainer knows of, which no longer fail a run.
    pub accepted: Vec<Remark>,
    /// Findings that are bugs, whatever their grade.
    pub real: Vec<Remark>,
    functions: BTreeMap<Spanned<String>, FunctionOverride>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    text: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Remark {
    pub id: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct FunctionOverride {
    pub skip: Option<bool>,
    pub once: Option<bool>,
    pub after: Option<Spanned<Vec<Spanned<String>>>>,
    pub zero_is_success: Option<bool>,
    pub result: Option<Spanned<ResultOwnership>>,
    pub destructor: Option<Spanned<String>>,
    pub parameters: BTreeMap<Spanned<String>, ParameterOverride>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResultOwnership {
    Owned,
    Borrowed,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ParameterOverride {
    pub role: Option<RoleName>,
    pub of: Option<Spanned<String>>,
    pub size: Option<u64>,
    pub nullable: Option<bool>,
    pub values: Option<Vec<i64>>,
    pub flags: Option<Vec<i64>>,
    pub range: Option<[i64; 2]>,
    pub words: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RoleName {
    String,
    Buffer,
    Output,
    Length,
    Index,
    Inside,
    End,
    Fixed,
    Null,
    UserData,
    Path,
    Descriptor,
    Lazy,
    Moved,
    Kept,
    Freed,
    Borrowed,
}

impl RoleName {
    pub fn is_for_pointers(self) -> bool {
        !matches!(self, Self::Length | Self::Index | Self::Descriptor)
    }
}

impl Config {
    pub fn load(project: &Project) -> Result<Self> {
        let path = project.dir.join(FILE_NAME);
        if !path.exists() {
            return Ok(Self::default());
        }
        let bytes =
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let source = Self { text: decode(bytes), path, ..Self::default() };
        let parsed: Self = toml::from_str(&source.text)
            .map_err(|error| source.error(error.span().unwrap_or(0..0), error.message()))?;
        if let Some(version) = parsed.version.as_ref().filter(|version| *version.get_ref() != 1) {
            return Err(
                source.error(version.span(), "only version 1 is known; upgrade cargo-intelligen")
            );
        }
        Ok(Self { path: source.path, text: source.text, ..parsed })
    }

    /// Changes whenever the overrides, or the lines that they are on, do.
    pub fn overrides_text(&self) -> &str {
        if self.functions.is_empty() { "" } else { &self.text }
    }

    pub fn function(&self, name: &str) -> Option<&FunctionOverride> {
        self.functions.get(name)
    }

    /// Refuses an entry for a function that does not exist, as a typing error would otherwise go unnoticed.
    pub fn check_functions<'a>(
        &self,
        exists: impl Fn(&str) -> bool,
        known: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let earlier = self.functions.values().filter_map(|wishes| wishes.after.as_ref());
        let mut named = self.functions.keys().chain(earlier.flat_map(Spanned::get_ref));
        match named.find(|name| !exists(name.get_ref())) {
            Some(name) => Err(self.error(
                name.span(),
                &format!(
                    "the library has no function `{name}`{}",
                    suggestion(name.get_ref(), known)
                ),
            )),
            None => Ok(()),
        }
    }

    pub fn error(&self, span: Range<usize>, message: &str) -> anyhow::Error {
        let line = self.line(&span);
        anyhow!(
            "{}:{line}: {message}\n{line:>5} | {}",
            self.path.display(),
            self.text.lines().nth(line - 1).unwrap_or_default()
        )
    }

    pub fn evidence(&self, span: Range<usize>) -> String {
        format!("{FILE_NAME}, line {}", self.line(&span))
    }

    fn line(&self, span: &Range<usize>) -> usize {
        1 + self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count()
    }
}

/// `; did you mean ...?`, if one of `known` is close to `name`.
pub fn suggestion<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let nearest = known
        .map(|candidate| {
            (strsim::levenshtein(&name.to_lowercase(), &candidate.to_lowercase()), candidate)
        })
        .min();
    nearest
        .filter(|(distance, _)| *distance <= name.len() / 3 + 1)
        .map(|(_, candidate)| format!("; did you mean `{candidate}`?"))
        .unwrap_or_default()
}

/// Reads what editors save: UTF-8 or UTF-16 with a byte order mark, plain UTF-8, or else Latin-1.
fn decode(bytes: Vec<u8>) -> String {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &units.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect::<Vec<_>>(),
        )
    };
    match bytes.as_slice() {
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec())
            .unwrap_or_else(|_| rest.iter().map(|byte| char::from(*byte)).collect()),
    }
}
