//! Carries a crate of format 1 or 2 over. Those kept the options, and digests of all files, in `.intelligen`.

use anyhow::Result;
use fs_err as fs;
use serde_json::Value;

use super::ledger::{Digests, text_digest};
use crate::console;
use crate::project::{Dropped, ENCODINGS, Project};
use crate::store::{self, write_atomically};

const RECORDS: [&str; 6] =
    ["encodings.json", "files.json", "lessons.json", "lock", "model.json", "settings.json"];
const KEYS: [(&str, &str); 7] = [
    ("headers", "header"),
    ("libraries", "library"),
    ("configure_args", "configure-arg"),
    ("defines", "define"),
    ("entries", "entry"),
    ("excluded", "exclude"),
    ("folders", "consumer"),
];
/// The runtime's methods that have new names.
const METHODS: [(&str, &str); 3] = [
    (".roomy(", ".with_spare_room("),
    (".vast_input(", ".huge_input("),
    (".vast_output(", ".huge_output("),
];
/// What they held is now in `src/lib.rs` and `c/calls.c`.
const MERGED: [&str; 7] = [
    "src/bindings.rs",
    "src/c.rs",
    "src/declared.rs",
    "src/objects.rs",
    "src/steps.rs",
    "src/table.rs",
    "c/interface.c",
];

fn record<T: serde::de::DeserializeOwned + Default>(project: &Project, name: &str) -> Result<T> {
    Ok(store::load(&project.state_dir().join(name))?.unwrap_or_default())
}

/// The options of its last `init`, as `intelligen.toml` has them.
pub fn options(project: &Project) -> Result<toml::Table> {
    let saved: Value = record(project, "settings.json")?;
    let parts = ["", "/capture", "/capture/cargo", "/selection", "/consumers"];
    let members = parts.iter().filter_map(|it| saved.pointer(it)?.as_object()).flatten();
    let options = members.filter(|(key, value)| !value.is_object() && !key.ends_with("_from"));
    let renamed = options.map(|(key, value)| {
        (KEYS.iter().find(|it| it.0 == key).map_or(key.replace('_', "-"), |it| it.1.into()), value)
    });
    super::settings::those_given(&std::collections::BTreeMap::from_iter(renamed))
}

pub fn dropped(project: &Project) -> Vec<Dropped> {
    let mut model: Value = record(project, "model.json").unwrap_or_default();
    serde_json::from_value(model["dropped"].take()).unwrap_or_default()
}

/// Gives the digests of its files as they were generated.
pub fn begin(project: &Project) -> Result<Digests> {
    let digests: Digests = record(project, "files.json")?;
    let (old, new) =
        (project.state_dir().join(ENCODINGS), project.dir.join("corpus").join(ENCODINGS));
    if old.exists() && !new.exists() {
        write_atomically(&new, &fs::read(old)?)?;
    }
    for (path, then) in &digests {
        let full = project.dir.join(path);
        let Some(text) =
            fs::read_to_string(&full).ok().filter(|it| text_digest(it.as_bytes()) != *then)
        else {
            continue;
        };
        if path.starts_with("fuzz_targets") {
            let renamed = METHODS.iter().fold(text, |text, (old, new)| text.replace(old, new));
            write_atomically(&full, renamed.as_bytes())?;
        } else if MERGED.iter().any(|it| path == *it) {
            console::warn(format!(
                "{} has changes of yours, but is no longer built; state them in intelligen.toml or in a harness",
                full.display()
            ));
        }
    }
    Ok(digests)
}

/// Once all that they held is in its new place. The lessons are in their findings.
pub fn finish(project: &Project) -> Result<()> {
    let records = RECORDS.map(|it| project.state_dir().join(it));
    Ok(records.iter().filter(|it| it.exists()).try_for_each(fs::remove_file)?)
}
