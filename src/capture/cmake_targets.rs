//! Asks CMake for its targets, so that choosing one library spares the build of the others.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::naming;
use super::tree::{files_below, name, text};

const API_FOLDER: &str = ".cmake/api/v1";

/// Call it before configuring.
pub fn ask(build: &Path) -> Result<()> {
    crate::store::write_atomically(&build.join(API_FOLDER).join("query/codemodel-v2"), b"")
}

/// The `wanted` libraries, the programs in C that use them, and what those need.
/// Empty if one is not found, and everything must be built.
pub fn needed(build: &Path, wanted: &[String]) -> Vec<String> {
    let replies = files_below(&build.join(API_FOLDER).join("reply"));
    let replies = replies.iter().filter(|file| name(file).starts_with("target-"));
    let targets: Vec<Value> = replies.flat_map(|file| serde_json::from_str(&text(file))).collect();
    let is_named = |target: &Value, wanted: &str| {
        let is_library = target["type"].as_str().is_some_and(|kind| kind.ends_with("_LIBRARY"));
        let file = target["nameOnDisk"].as_str().filter(|_| is_library);
        file.is_some_and(|file| naming::is_product(&naming::product_name(file.as_ref()), wanted))
    };
    if !wanted.iter().all(|name| targets.iter().any(|target| is_named(target, name))) {
        return Vec::new();
    }
    let libraries = targets.iter().filter(|target| wanted.iter().any(|it| is_named(target, it)));
    let libraries = BTreeSet::from_iter(libraries.filter_map(|target| target["id"].as_str()));
    let is_user = |target: &Value| {
        target["type"] == "EXECUTABLE"
            && each(target, "compileGroups", "language").any(|language| language == "C")
            && each(target, "dependencies", "id").any(|id| libraries.contains(id))
    };
    let is_among = |target: &Value, ids: &BTreeSet<&str>| {
        target["id"].as_str().is_some_and(|id| ids.contains(id))
    };
    let is_goal = |target: &Value| is_user(target) || is_among(target, &libraries);
    // A static library can be built without those that it calls.
    let goals = targets.iter().filter(|target| is_goal(target));
    let below = goals.flat_map(|target| each(target, "dependencies", "id")).collect();
    let needed = targets.iter().filter(|target| is_goal(target) || is_among(target, &below));
    needed.filter_map(|target| Some(target["name"].as_str()?.to_owned())).collect()
}

/// One key of each item in a target's list.
fn each<'a>(target: &'a Value, list: &str, key: &'a str) -> impl Iterator<Item = &'a str> {
    target[list].as_array().into_iter().flatten().filter_map(move |item| item[key].as_str())
}
