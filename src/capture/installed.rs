//! The headers that a build would install, learnt without installing anything.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::arguments::is_among;
use super::tree::{distinct, files_below, is_header, name, normalized, parent, text};

pub fn by_cmake(build: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for script in files_below(build).iter().filter(|file| name(file) == "cmake_install.cmake") {
        for rule in text(script).split("file(INSTALL DESTINATION ").skip(1) {
            let rule = rule.split(")\n").next().unwrap_or_default();
            let files = rule.split_once(" FILES").map_or("", |(_, files)| files);
            let list = files.split(" REGEX ").next().unwrap_or_default();
            for path in list.split('"').skip(1).step_by(2) {
                paths.extend(installed_below(
                    &normalized(path.as_ref()),
                    &files[list.len()..],
                    list.contains(" FILES_MATCHING"),
                ));
            }
        }
    }
    headers_among(paths)
}

/// The files that a rule's `filters` leave. An excluded folder goes with all that is in it.
fn installed_below(path: &Path, filters: &str, must_match: bool) -> Vec<PathBuf> {
    let filter = |text: &str| {
        let (pattern, options) = text.rsplit_once('"')?;
        Some((Regex::new(&pattern.replace(r"\\", r"\")).ok()?, options.contains("EXCLUDE")))
    };
    let filters = Vec::from_iter(filters.split(" REGEX \"").filter_map(filter));
    let matches = |path: &Path, excluding: bool| {
        filters.iter().any(|it| it.1 == excluding && it.0.is_match(&path.to_string_lossy()))
    };
    let mut files = if path.is_dir() { files_below(path) } else { vec![path.to_owned()] };
    files.retain(|file| {
        !file.ancestors().take_while(|it| it.starts_with(path)).any(|it| matches(it, true))
            && (!must_match || matches(file, false))
    });
    files
}

pub fn by_meson(build: &Path) -> Vec<PathBuf> {
    let lists = files_below(build).into_iter().filter(|file| name(file) == "intro-installed.json");
    let lists =
        lists.flat_map(|file| serde_json::from_str::<BTreeMap<PathBuf, String>>(&text(&file)));
    headers_among(lists.flat_map(BTreeMap::into_keys).collect())
}

/// Reads the output of `make -n -w install`, run in `dir`.
pub fn by_make(dry_run: &str, dir: &Path) -> Vec<PathBuf> {
    let mut dirs = vec![dir.to_owned()];
    let mut paths = Vec::new();
    for line in dry_run.replace("\\\n", " ").lines() {
        if let Some((_, entered)) = line.split_once(": Entering directory ") {
            dirs.push(entered.trim_matches(['\'', '`']).into());
        } else if line.contains(": Leaving directory ") {
            dirs.pop();
        }
        let words: Vec<&str> =
            line.split(|it: char| it.is_whitespace() || "'\";=()".contains(it)).collect();
        let copies =
            |word: &&str| is_among(&name(Path::new(word)), "install install-sh ginstall cp");
        if !words.iter().any(copies) || !line.contains("include") || line.starts_with("make") {
            continue;
        }
        let mut here = dirs.last().map_or(dir, PathBuf::as_path).to_owned();
        for pair in words.windows(2).filter(|pair| pair[0] == "cd") {
            here.push(pair[1]);
        }
        for word in words {
            let path = normalized(&here.join(word));
            if is_header(&path) && name(&path).starts_with("*.") || word.ends_with("/*") {
                let files = files_below(parent(&path));
                paths.extend(files.into_iter().filter(|file| parent(file) == parent(&path)));
            } else if is_header(&path) {
                paths.push(path);
            }
        }
    }
    headers_among(paths.into_iter().filter(|path| path.starts_with(parent(dir))).collect())
}

fn headers_among(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let files = paths.into_iter().flat_map(|path| match normalized(&path) {
        dir if dir.is_dir() => files_below(&dir),
        file => vec![file],
    });
    distinct(files.filter(|file| is_header(file) && file.is_file()))
}
