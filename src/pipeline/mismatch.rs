//! Whether the crate's files are still those for the library, for commands that do not write them.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use fs_err as fs;

use super::Pipeline;
use super::ledger::Ledger;
use crate::emit::{self, C_LAYER};
use crate::pattern::pattern;
use crate::project::{Model, SAFE_API};
use crate::vocabulary::cxx;

const MOST_SHOWN: usize = 10;

impl Pipeline<'_> {
    /// Refuses a crate that lacks a function or a file of the library's, or has one that is gone. A changed signature fails the build.
    pub fn check_match(&self, Model { api, library, ranking, safe_api, .. }: &Model) -> Result<()> {
        let mut differences = Vec::new();
        let layer = crate::store::read_text(&self.project.dir.join(C_LAYER))?;
        let known = pattern!(r"(?:\bintelligen_call_|Not called: |(?m)^SAME_SIGNATURE\()([\w$]+)")
            .captures_iter(&layer);
        let known = BTreeSet::from_iter(known.map(|it| it[1].to_owned()));
        let added = api
            .functions
            .iter()
            .filter(|it| !known.contains(&it.name) && !known.contains(&cxx::identifier(&it.name)));
        differences.extend(added.map(|it| format!("`{}` is new, and nothing fuzzes it", it.name)));
        let checked = pattern!(r"(?m)^SAME_SIGNATURE\(([\w$]+)")
            .captures_iter(&layer)
            .map(|it| it[1].to_owned());
        let gone = checked.filter(|name| {
            api.function(name).is_none() && ranking.iter().all(|it| it.name != *name)
        });
        differences.extend(gone.map(|name| format!("`{name}` is gone")));

        // What the user has taken out of that harness is not missing.
        let file = emit::target_file(SAFE_API);
        if !Ledger::open(self.project, Default::default())
            .users_files("fuzz_targets")
            .any(|it| it == file)
        {
            let harness = fs::read_to_string(self.project.dir.join(file)).unwrap_or_default();
            let functions = safe_api.iter().flat_map(|it| &it.functions);
            let added = functions.filter(|it| {
                it.steps.first().is_some_and(|step| !harness.contains(&format!("{step}(")))
            });
            differences
                .extend(added.map(|it| format!("`{}` is new, and nothing fuzzes it", it.name)));
        }

        let recipe = self.project.recipe()?;
        let [built, own] = [&recipe.units, &library.units].map(|units| {
            let sources =
                units.iter().map(|it| &it.source).filter(|it| !it.starts_with(&self.project.dir));
            BTreeSet::from_iter(sources.filter_map(|it| it.strip_prefix(&library.root).ok()))
        });
        differences.extend(
            own.difference(&built).map(|it| format!("{} is new, and is not built", it.display())),
        );
        differences.extend(
            built.difference(&own).map(|it| format!("{} is no longer the library's", it.display())),
        );
        if differences.is_empty() {
            return Ok(());
        }
        let shown: String =
            differences.iter().take(MOST_SHOWN).map(|it| format!("  {it}\n")).collect();
        let more = if differences.len() > MOST_SHOWN { "  ...\n" } else { "" };
        bail!(
            "the fuzz crate no longer matches the library:\n{shown}{more}run `{}`, and commit the crate",
            self.project.command("init")
        )
    }
}
