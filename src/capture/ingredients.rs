//! Which of the tree's sources the build may have made its generated files from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::fingerprint::is_source;
use super::record::Compilation;
use super::tree::{files_below, is_header, name};
use super::{Job, naming, scan};

/// `members` have their lasting paths. With `lacks_files`, mending any source may give the library more.
pub fn of(job: &Job, members: &[Compilation], lacks_files: bool) -> Vec<PathBuf> {
    let generated = files_below(&job.generated);
    if generated.is_empty() && !lacks_files {
        return Vec::new();
    }
    let read = members.iter().flat_map(|it| it.includes.iter().chain([&it.unit.source]));
    let in_place = BTreeSet::from_iter(read.map(PathBuf::as_path));
    let unread = || job.tree.files().filter(|it| !in_place.contains(it));
    let templates = BTreeSet::from_iter(unread().map(first_word));
    let is_explained = |file: &PathBuf| templates.contains(&first_word(file)) || is_settings(file);
    // A table or a list of prototypes may be drawn from a source that is compiled too.
    let may_be_any = lacks_files || !generated.iter().all(is_explained);
    let is_ingredient = |file: &&Path| match in_place.contains(file) {
        true => may_be_any,
        false => is_header(file) || !naming::is_in_test_suite(job.tree.relative(file)),
    };
    job.tree.files().filter(|it| is_source(it)).filter(is_ingredient).map(Path::to_owned).collect()
}

/// `config` for `config.h` and for `config.h.in`.
fn first_word(file: &Path) -> String {
    name(file).split('.').next().unwrap_or_default().to_owned()
}

/// Whether it has only lines for the preprocessor, as what a build writes about the machine does.
fn is_settings(file: &Path) -> bool {
    let text = scan::without_comments(file).replace("\\\n", " ");
    text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'))
}
