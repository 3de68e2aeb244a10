//! Writes files whole or not at all, and keeps JSON with its format's version.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The version in every JSON file that we save.
const FORMAT: u64 = 2;

/// File contents by their path in a crate.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

/// A copy of `value` in which each path has gone where the first of the `moves` that holds it leads.
pub fn relocated<T: Serialize + DeserializeOwned>(
    value: &T,
    moves: &[(&Path, &Path)],
) -> Result<T> {
    use serde_json::Value;
    fn visit(json: &mut Value, moves: &[(&Path, &Path)]) {
        match json {
            Value::String(text) => {
                if let Some(path) = moves
                    .iter()
                    .find_map(|(from, to)| Some(to.join(Path::new(text).strip_prefix(from).ok()?)))
                {
                    *text = path.components().collect::<PathBuf>().to_string_lossy().into_owned();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, moves)),
            Value::Object(members) => members.values_mut().for_each(|member| visit(member, moves)),
            _ => {}
        }
    }
    let mut json = serde_json::to_value(value)?;
    visit(&mut json, moves);
    Ok(serde_json::from_value(json)?)
}

/// Saves `value` as JSON, with the format's version.
pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::json!({ "format": FORMAT, "data": value });
    write_atomically(path, format!("{json:#}\n").as_bytes())
}

/// Reads what [`save`] wrote; `None` if the file is not there.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if !path.exists() {
        return Ok(None);
    }
    let damaged = || {
        format!(
            "{} is damaged; restore it, or move it away and run `cargo intelligen init`",
            path.display()
        )
    };
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut json: serde_json::Value = serde_json::from_slice(&bytes).with_context(damaged)?;
    if json["format"].as_u64().with_context(damaged)? > FORMAT {
        bail!("{} was written by a newer cargo-intelligen; upgrade it", path.display());
    }
    serde_json::from_value(json["data"].take()).map(Some).with_context(damaged)
}

/// Writes the whole file or none of it, making its folder first.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let write = || -> std::io::Result<()> {
        let dir = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(dir)?;
        let mut file = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(dir)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
