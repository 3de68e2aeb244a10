//! Adds the library's own harnesses to a generation.

use std::path::PathBuf;

use anyhow::Result;
use globset::Glob;

use super::analysis::Generation;
use crate::capture::OwnHarness;
use crate::emit;
use crate::plan::Selection;
use crate::project::{Model, Skipped, Target, TargetKind};
use crate::store::Files;

/// An option that names the harnesses leaves no room for others.
pub fn has_room_for(name: &str, selection: &Selection) -> bool {
    selection.top.is_none()
        && selection.entries.is_empty()
        && !selection.lazy
        && !is_excluded(name, selection)
}

fn is_excluded(name: &str, selection: &Selection) -> bool {
    selection
        .excluded
        .iter()
        .flat_map(|it| Glob::new(it))
        .any(|it| it.compile_matcher().is_match(name))
}

/// Any dictionary has the library's shipped words, and the first has those of its main parser.
pub fn share_dictionary(model: &Model, files: &mut Files, harness: &str) {
    let dictionary = |name: &str| PathBuf::from(format!("dictionaries/{name}.dict"));
    let words = model.targets.first().and_then(|it| files.get(&dictionary(&it.name))).cloned();
    files.extend(words.map(|it| (dictionary(harness), it)));
}

pub fn add(
    generation: &mut Generation,
    harnesses: &[OwnHarness],
    selection: &Selection,
) -> Result<()> {
    let Generation { model, files, .. } = generation;
    for OwnHarness { name, source, units } in harnesses {
        let shown = source.strip_prefix(&model.library.root)?.display().to_string();
        let reason = match units {
            _ if is_excluded(name, selection) => "it matches --exclude",
            _ if model.targets.iter().any(|it| it.name == *name) => {
                "a generated harness has that name"
            }
            Err(reason) => reason,
            Ok(units) => {
                let calls = model.api.functions_named_in(&crate::store::read_text(source)?);
                model.targets.push(Target {
                    name: name.clone(),
                    kind: TargetKind::Own,
                    calls,
                    leak_gap: None,
                });
                files.insert(
                    emit::target_file(name),
                    emit::own_target(&shown, model.library.bindings.is_some()).into(),
                );
                share_dictionary(model, files, name);
                model.own.extend(units.iter().map(|it| (name.clone(), it.clone())));
                continue;
            }
        };
        model
            .skipped
            .push(Skipped { function: format!("{name} ({shown})"), reason: reason.into() });
    }
    Ok(())
}
