//! Whether a finding was there at an earlier commit: its reproducer runs against the library as it was then.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::crash::{Class, Crash};
use super::lab::Lab;
use super::record::{self, Record};
use super::{Grade, Triage};
use crate::build_support::recipe::{Language, Unit};
use crate::process::Command;
use crate::project::{Model, Project};
use crate::repository::Repository;
use crate::{console, store};

impl Triage<'_> {
    /// The ids of the unfixed findings, misuse aside, that `commit` did not have. One that cannot be tried there is new unless it was on file.
    pub fn new_since(&self, commit: &str) -> Result<Vec<String>> {
        let mut records = record::all(self.project)?;
        records.retain(|it| !it.finding.is_fixed && it.finding.grade != Grade::Misuse);
        if records.is_empty() {
            return Ok(Vec::new());
        }
        let (repository, dir) =
            (Repository::around(self.model.library.home()), tempfile::tempdir()?);
        let tree = dir.path().join("tree");
        repository.unpack(commit, &tree)?;
        let then = |path: &Path| tree.join(path.strip_prefix(&repository.top).unwrap_or(path));
        let project = Project { dir: then(&self.project.dir) };
        let on_file =
            if project.dir.starts_with(&tree) { record::all(&project)? } else { Vec::new() };

        let mut model: Model = store::relocated(self.model, &repository.top, &tree)?;
        if !model.library.generated.exists() {
            model =
                store::relocated(&model, &model.library.generated, &self.model.library.generated)?;
        }
        if let Some(recipe) = project.recipe().ok().filter(|it| it.library == model.library.root) {
            model.library.units.extend(recipe.units);
        }
        let past = Triage { model: &model, ..*self };
        let can_try = |it: &Record| {
            it.finding.reproducer.is_some()
                && !it.cause.is_in_safe_rust
                && it.finding.sanitizer == self.variant
        };
        let library = records.iter().any(can_try).then(|| past.compile_library(dir.path()));
        let library = library.and_then(|it| it.inspect_err(|error| console::warn(format!("the library does not build at {commit:.8}, so a finding is new unless it was on file: {error:#}"))).ok());
        let mut new = Vec::new();
        for record in records {
            let mut was_there =
                on_file.iter().any(|it| it.finding.id == record.finding.id && !it.finding.is_fixed);
            if let (Some(library), Some(source)) = (&library, &record.finding.reproducer)
                && can_try(&record)
            {
                let lab = Lab::new(&past, self.any_harness()?)?.for_record(&record);
                if let Ok(program) = lab.link_reproducer(source, library)? {
                    let is_it = |it: Crash| {
                        let function = it.site().map(|it| &it.function);
                        past.is_still(&it, &record)
                            && (it.class() != Class::Leak
                                || function.is_none_or(|it| *it == record.finding.function))
                    };
                    was_there = lab.run_reproducer(&program)?.is_some_and(is_it);
                }
            }
            new.extend((!was_there).then_some(record.finding.id));
        }
        Ok(new)
    }

    /// Gives what a program needs on clang's command line to link it.
    fn compile_library(&self, dir: &Path) -> Result<Vec<OsString>> {
        let _spinner = console::spinner("Comparing");
        let mut units =
            Vec::from_iter(self.model.library.units.iter().filter(|it| it.source.exists()));
        units.sort_by_key(|it| &it.source);
        units.dedup_by_key(|it| (&it.source, &it.flags));
        let compile = |(number, Unit { source, language, flags }): (usize, &Unit)| {
            if *language == Language::Object {
                return Ok(source.into());
            }
            let (object, clang) =
                (dir.join(format!("{number}.o")), Command::new(&self.toolchain.clang));
            clang
                .args(flags)
                .args(self.variant.compile_flags(&self.model.library.header_flags))
                .arg("-c")
                .arg(source)
                .arg("-o")
                .arg(&object)
                .read()?;
            Ok(object.into())
        };
        let objects: Result<Vec<OsString>> =
            units.into_par_iter().enumerate().map(compile).collect();
        // The first is today's archive.
        Ok([objects?, crate::builder::plain_library(self.project, self.variant)?.split_off(1)]
            .concat())
    }
}
