//! What a campaign has reached of the changes. The field names are the keys of `since` in `run --json`.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::Changes;
use crate::coverage;
use crate::triage::{self, Triage};

/// Line numbers by the file's path from the library's folder.
type Lines = BTreeMap<String, Vec<u32>>;

#[derive(Serialize)]
pub struct Outcome {
    pub commit: String,
    pub reached: Lines,
    pub unreached: Lines,
    /// Their ids.
    pub new_findings: Vec<String>,
}

impl Changes {
    /// Only lines that hold code count. Those on the stack of a crash were reached, though its input leaves no coverage.
    pub fn outcome(&self, triage: &Triage) -> Result<Outcome> {
        let Triage { project, model, toolchain, .. } = triage;
        let (mut reached, mut unreached) = (Lines::new(), Lines::new());
        let findings = triage::findings(project)?;
        let frames =
            Vec::from_iter(findings.iter().filter(|it| !it.is_fixed).flat_map(|it| &it.stack));
        let measured = (!self.lines.is_empty())
            .then(|| coverage::measure(project, model, toolchain, false))
            .transpose()?;
        for file in measured.iter().flat_map(|it| &it.files) {
            for number in self.lines.get(&file.path).into_iter().flatten() {
                let Some(line) = file.source.get(number) else { continue };
                let has_crashed =
                    frames.iter().any(|it| it.line == *number && file.path.ends_with(&it.file));
                let lines =
                    if line.executions > 0 || has_crashed { &mut reached } else { &mut unreached };
                lines.entry(coverage::short_path(model, &file.path)).or_default().push(*number);
            }
        }
        Ok(Outcome {
            commit: self.commit.clone(),
            reached,
            unreached,
            new_findings: triage.new_since(&self.commit)?,
        })
    }
}

impl Outcome {
    pub fn text(&self) -> Vec<String> {
        let Self { commit, reached, unreached, new_findings } = self;
        let [hit, missed] = [reached, unreached].map(|it| it.values().map(Vec::len).sum::<usize>());
        let mut text = vec![format!(
            "\nOf the lines of code that changed since {commit:.8}, {hit} of {} were reached.",
            hit + missed
        )];
        for (heading, files) in [("Reached", reached), ("Not reached", unreached)] {
            text.extend(
                files.iter().map(|(file, lines)| format!("  {heading}: {file}:{}", ranges(lines))),
            );
        }
        text.push(match new_findings.is_empty() {
            true => format!("No finding is new since {commit:.8}."),
            false => format!("New since {commit:.8}: {}.", new_findings.join(", ")),
        });
        text
    }
}

fn ranges(lines: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(lines.chunk_by(|one, next| one + 1 == *next).map(range)).join(", ")
}
