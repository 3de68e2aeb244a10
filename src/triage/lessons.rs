//! A lesson can be wrong, so it lasts only as long as its finding and the code that it was learned on.

use std::path::Path;

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::judge::Ruling;
use super::{Grade, Triage, findings};
use crate::project::{Lesson, Project};

const DIGEST_BYTES: usize = 8;

fn digest(root: &Path, file: &Path) -> String {
    let text = std::fs::read(root.join(file)).unwrap_or_default();
    hex::encode(&Sha256::digest(text)[..DIGEST_BYTES])
}

impl Triage<'_> {
    /// The finding is still to be named.
    pub(super) fn lesson(&self, ruling: &Ruling) -> Option<Lesson> {
        let (function, rule) = ruling.lesson.clone()?;
        let root = &self.model.library.root;
        let header = self
            .model
            .api
            .function(&function)
            .and_then(|it| it.location.file.strip_prefix(root).ok());
        let files = ruling.crash.stack.frames.iter().map(|it| it.file.as_path()).chain(header);
        let code = files
            .filter(|it| it.is_relative())
            .map(|it| (it.to_owned(), digest(root, it)))
            .collect();
        Some(Lesson {
            function,
            rule,
            evidence: ruling.reason.clone(),
            finding: String::new(),
            code,
        })
    }
}

/// Forgets the lessons whose code has changed, or whose finding is gone, fixed or real after all.
pub fn drop_lapsed_lessons(project: &Project, root: &Path) -> Result<Vec<Lesson>> {
    let mut findings = findings(project)?;
    findings.retain(|it| !it.is_fixed && it.grade != Grade::Confirmed);
    let holds = |lesson: &Lesson| {
        findings.iter().flat_map(|it| &it.lessons).any(|it| it.is_same_as(lesson))
            && lesson.code.iter().all(|(file, then)| digest(root, file) == *then)
    };
    let (kept, lapsed): (Vec<_>, Vec<_>) = project.lessons()?.into_iter().partition(holds);
    if !lapsed.is_empty() {
        project.save_lessons(&kept)?;
    }
    Ok(lapsed)
}
