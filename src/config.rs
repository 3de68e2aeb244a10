//! `intelligen.toml`: the options of `init`, and the user's word on contracts and findings. We write only the options.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use toml::Spanned;

use crate::project::Project;

pub const FILE_NAME: &str = "intelligen.toml";
const NEW_FILE: &str = r#"# The options of `init`, your corrections to the inferred contracts, and the findings that you accept.
# `cargo intelligen explain FUNCTION` shows a contract.
version = 1

# [functions.decode]
# destructor = "image_free"
# parameters.size = { role = "length", of = "data" }
# parameters.depth = { values = [8, 16] }

# [[properties]]
# kind = "round-trip"
# functions = ["encode", "decode"]

# [[accepted]]
# id = "0123abcd"
# reason = "Documented: the caller must check the size first."

# [[real]]
# id = "4567cdef"
# reason = "A null name is allowed."
"#;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: Option<Spanned<u64>>,
    pub init: BTreeMap<Spanned<String>, toml::Value>,
    /// Findings that the maintainer knows of, which no longer fail a run.
    pub accepted: Vec<Remark>,
    /// Findings that are bugs, whatever their grade.
    pub real: Vec<Remark>,
    functions: BTreeMap<Spanned<String>, FunctionOverride>,
    pub properties: Vec<PropertyWish>,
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

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PropertyWish {
    pub kind: crate::claims::Property,
    pub functions: Spanned<Vec<Spanned<String>>>,
    #[serde(default = "yes")]
    pub holds: bool,
}

fn yes() -> bool {
    true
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

impl ParameterOverride {
    pub fn restricts_values(&self) -> bool {
        self.values.is_some() || self.flags.is_some() || self.range.is_some()
    }
}

impl RoleName {
    pub fn is_for_objects(self) -> bool {
        matches!(self, Self::Moved | Self::Kept | Self::Freed | Self::Borrowed)
    }

    pub fn is_for_pointers(self) -> bool {
        !matches!(self, Self::Length | Self::Index | Self::Descriptor)
    }
}

impl Config {
    pub fn load(project: &Project) -> Result<Self> {
        let path = project.dir.join(FILE_NAME);
        let bytes = if path.exists() { fs_err::read(&path)? } else { NEW_FILE.into() };
        let mut encoding = chardetng::EncodingDetector::new();
        encoding.feed(&bytes, true);
        let source = Self {
            text: encoding.guess(None, true).decode(&bytes).0.into(),
            path,
            ..Self::default()
        };
        let parsed: Self = toml::from_str(&source.text)
            .map_err(|error| source.error(error.span().unwrap_or(0..0), error.message()))?;
        if let Some(version) = parsed.version.as_ref().filter(|version| *version.get_ref() != 1) {
            return Err(
                source.error(version.span(), "only version 1 is known; upgrade cargo-intelligen")
            );
        }
        Ok(Self { path: source.path, text: source.text, ..parsed })
    }

    /// Makes the file if there is none, and puts in its `[init]` table what differs from when it was loaded.
    pub fn keep_options(&self, project: &Project, options: &toml::Table) -> Result<()> {
        let changed = options.iter().filter(|(key, it)| self.init.get(key.as_str()) != Some(it));
        let gone = self.init.keys().filter(|it| !options.contains_key(it.as_ref()));
        let (mut changed, mut gone) = (Vec::from_iter(changed), Vec::from_iter(gone));
        // The user may have saved it since.
        let now = Self::load(project)?;
        changed.retain(|(key, it)| now.init.get(key.as_str()) != Some(it));
        gone.retain(|it| now.init.contains_key(*it));
        let mut document: toml_edit::DocumentMut = now.text.parse()?;
        if !changed.is_empty() || !gone.is_empty() {
            let table = document.entry("init").or_insert(toml_edit::table());
            let table = table.as_table_like_mut().context("`init` is not a table")?;
            gone.iter().for_each(|it| _ = table.remove(it.as_ref()));
            for (key, value) in changed {
                table.insert(key, value.to_string().parse::<toml_edit::Value>()?.into());
            }
        } else if self.path.exists() {
            return Ok(());
        }
        crate::store::write_atomically(&self.path, document.to_string().as_bytes())
    }

    /// Changes whenever the overrides, or their places in the file, do.
    pub fn overrides_text(&self) -> String {
        format!("{:?}", (&self.functions, &self.properties))
    }

    pub fn function(&self, name: &str) -> Option<&FunctionOverride> {
        self.functions
            .get(name)
            .or_else(|| self.functions.get(crate::vocabulary::cxx::overload_set(name)))
    }

    /// Refuses an entry for a function that does not exist, as a typing error would otherwise go unnoticed.
    pub fn check_functions<'a>(
        &self,
        exists: impl Fn(&str) -> bool,
        known: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let earlier = self.functions.values().filter_map(|wishes| wishes.after.as_ref());
        let lists = earlier.chain(self.properties.iter().map(|it| &it.functions));
        let mut named = self.functions.keys().chain(lists.flat_map(Spanned::get_ref));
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
