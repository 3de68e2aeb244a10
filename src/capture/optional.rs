//! Finds the optional feature for which configuring has failed, most often over a package that is not installed.

use std::path::Path;

use super::systems::leaves_out_an_extra;
use super::tree::text;
use crate::pattern::pattern;

/// The argument that turns off the option within whose `if` CMake has stopped, or stands in for a file that it lacks.
pub fn for_cmake(output: &str, source: &Path, build: &Path) -> Option<String> {
    // With a harmless value for what was not found, only the targets that need it fail. As a path, it would be made absolute.
    let missing = output.split_once("set to NOTFOUND").and_then(|it| {
        pattern!(r"(?m)^([A-Za-z]\w+)( \(ADVANCED\))?\n +(used|linked)").captures(it.1)
    });
    if let Some(found) = missing {
        return Some(format!(
            "-D{}:STRING={}",
            &found[1],
            if &found[3] == "linked" { "m" } else { "/usr/include" }
        ));
    }
    let cache = text(&build.join("CMakeCache.txt"));
    let on = pattern!(r"(?mi)^(\w+):BOOL=(on|true|yes|1)$").captures_iter(&cache);
    let on = Vec::from_iter(on.map(|it| it[1].to_owned()));
    // The error's own place comes first, then its callers. A whole path is one of CMake's modules.
    let places = pattern!(r"(?m)(?:^CMake Error at |^  )([^/\s]\S*):(\d+) \(")
        .captures_iter(output.split_once("CMake Error").map(|it| &output[it.0.len()..])?);
    let mut conditions = places
        .flat_map(|it| conditions_around(&text(&source.join(&it[1])), it[2].parse().unwrap_or(0)));
    let blamed = conditions.find_map(|condition| {
        let mut tested = pattern!(r"(NOT\s+)?(?:\$\{)?(\w+)")
            .captures_iter(&condition)
            .filter(|it| it.get(1).is_none());
        tested
            .find(|it| on.iter().any(|option| *option == it[2]))
            .map(|it| format!("-D{}=OFF", &it[2]))
    });
    blamed.or_else(|| {
        let mut off = pattern!(r"(?mi)^(\w+):BOOL=(off|false|no|0)$").captures_iter(&cache);
        off.find(|it| leaves_out_an_extra(&it[1])).map(|it| format!("-D{}=ON", &it[1]))
    })
}

/// Those of CMake or Meson that hold on this line, innermost first.
fn conditions_around(script: &str, line: usize) -> Vec<String> {
    let mut open: Vec<String> = Vec::new();
    for found in script
        .lines()
        .take(line)
        .filter_map(|it| pattern!(r"(?i)^\s*(if|elseif|elif|else|endif)\b\s*(.*)").captures(it))
    {
        let keyword = found[1].to_lowercase();
        if keyword != "if" {
            open.pop();
        }
        if keyword != "endif" {
            open.push(if keyword == "else" { String::new() } else { found[2].to_owned() });
        }
    }
    open.into_iter().rev().collect()
}

/// The argument that turns off the option within whose `if` Meson has stopped.
pub fn for_meson(output: &str, source: &Path) -> Option<String> {
    let place = pattern!(r"(?m)^(\S*meson\.build):(\d+):\d+: ERROR").captures(output)?;
    let conditions = conditions_around(&text(&source.join(&place[1])), place[2].parse().ok()?);
    let tested = pattern!(r"^\(?get_option\('([\w-]+)'\)\)?\s*($|and\b)");
    conditions.iter().find_map(|it| Some(format!("-D{}=false", &tested.captures(it)?[1])))
}

/// The arguments that a `configure` script's own error proposes.
pub fn for_configure(output: &str) -> Option<Vec<String>> {
    let (_, error) = output.rsplit_once("error:")?;
    let proposed = pattern!(r"--(disable|without)-[\w-]*\w").find(error);
    proposed.map(|it| vec![it.as_str().to_owned()]).or_else(|| {
        // With harmless flags for a package that was not found, only the parts that need it fail.
        let package = &pattern!(r"environment variables (\w+)_CFLAGS").captures(error)?[1];
        Some(vec![format!("{package}_CFLAGS=-w"), format!("{package}_LIBS=-lm")])
    })
}
