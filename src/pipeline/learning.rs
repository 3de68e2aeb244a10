//! The loop from findings through lessons to contracts. Triage only notes in a finding what it teaches, and
//! contracts only obey the lessons that they are given. Which lessons hold, and when to act on them, is decided here.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use anyhow::Result;

use super::stamps::Stamps;
use super::{Pipeline, Writer};
use crate::builder::{self, Variant};
use crate::project::{Dropped, Lesson, Model, Project, Rule};
use crate::triage::{self, Grade, Triage};
use crate::{campaign, console};

/// How many times the harnesses are tried, each time with the lessons of the last.
const MOST_TRIALS: usize = 3;

impl Pipeline<'_> {
    /// A lesson can be wrong, so it lasts only while its finding is open and its code unchanged.
    pub(super) fn lessons(&self) -> Result<Vec<Lesson>> {
        let mut findings = triage::findings(self.project)?;
        findings.retain(|it| !it.is_fixed && it.grade != Grade::Confirmed);
        findings.sort_by(|one, other| one.id.cmp(&other.id));
        // In a wrapper's crate, that is not the folder that `init` was given.
        let root = LazyCell::new(|| {
            Stamps::load(self.project).capture.map_or_else(|| self.root.clone(), |it| it.1.root)
        });
        let mut lessons: Vec<Lesson> = Vec::new();
        for lesson in findings.into_iter().flat_map(|it| it.lessons) {
            if lesson.is_of_code_in(&root) && !lessons.iter().any(|it| it.is_same_as(&lesson)) {
                lessons.push(lesson);
            }
        }
        Ok(lessons)
    }

    /// Brings the harnesses up to date and builds them, with only the lessons whose crashes still happen.
    pub fn prepare(&self, model: Model, variant: Variant) -> Result<Model> {
        builder::build(self.project, variant, self.toolchain)?;
        self.before_fuzzing(&model, variant)?;
        if self.lessons()? == model.lessons {
            return Ok(model);
        }
        let model = self.refresh()?;
        builder::build(self.project, variant, self.toolchain)?;
        Ok(model)
    }

    /// A finding whose own calls are cured must be known as fixed by then, or it would take in a new crash on its line.
    fn before_fuzzing(&self, model: &Model, variant: Variant) -> Result<()> {
        let triage = self.triage(model, variant);
        triage.review(|it| !it.is_fixed)?;
        triage.try_properties()
    }

    pub fn triage<'b>(&'b self, model: &'b Model, variant: Variant) -> Triage<'b> {
        Triage { project: self.project, model, toolchain: self.toolchain, variant }
    }

    /// Tells of the lessons that `model` does not have yet, and says whether there are any.
    pub fn announce_lessons(&self, model: &Model) -> Result<bool> {
        let lessons = self.lessons()?;
        let is_on_a_check =
            |it: &&Lesson| model.api.checks.iter().any(|check| check.name == it.function);
        let (refuted, new): (Vec<_>, Vec<_>) =
            lacking(&lessons, &model.lessons).partition(is_on_a_check);
        refuted
            .iter()
            .for_each(|it| console::status("Dropped", format!("{}. {}", it.function, it.evidence)));
        let functions =
            Vec::from_iter(BTreeSet::from_iter(new.iter().map(|it| it.function.as_str())));
        if !new.is_empty() {
            console::status("Learned", format!("preconditions of {}", functions.join(", ")));
        }
        for Lesson { function, evidence, finding, .. } in
            new.iter().filter(|it| it.rule == Rule::Avoid)
        {
            console::warn(format!(
                "`{function}` is left out until its code changes or finding {finding} is gone. {evidence}"
            ));
        }
        Ok(!new.is_empty() || !refuted.is_empty())
    }
}

fn lacking<'a>(all: &'a [Lesson], others: &'a [Lesson]) -> impl Iterator<Item = &'a Lesson> {
    all.iter().filter(|lesson| !others.iter().any(|it| it.is_same_as(lesson)))
}

pub fn announce_lapses(project: &Project, lessons: &[Lesson]) {
    for lesson in lacking(&project.model().map_or(Vec::new(), |it| it.lessons), lessons) {
        console::status(
            "Forgot",
            format!("a lesson on {}, whose code or finding has changed", lesson.function),
        );
    }
}

impl Writer<'_> {
    /// Tries the harnesses and learns their preconditions, then drops those that are of no use.
    /// The `settled` ones have had their trial, perhaps on another machine, and stay.
    pub(super) fn try_out(&self, mut model: Model, settled: &[String]) -> Result<Model> {
        let pipeline @ Pipeline { project, toolchain, settings, .. } = self.pipeline;
        pipeline.before_fuzzing(&model, Variant::Address)?;
        if pipeline.announce_lessons(&model)? {
            model = self.write(model.dropped)?.model;
            builder::build(project, Variant::Address, toolchain)?;
        }
        for trials_left in (0..MOST_TRIALS).rev() {
            console::status("Trying", console::count(model.targets.len(), "harness"));
            let campaign::Trial { failed, was_held_up } =
                campaign::trial(&pipeline.triage(&model, Variant::Address))?;
            let has_learned = pipeline.announce_lessons(&model)?;
            // A harness that was held up before the lessons may do well after them. Any others are for `run` to learn.
            let is_last = !has_learned || !was_held_up || trials_left == 0;
            let stays =
                |name: &String| settings.selection.insists_on(name) || settled.contains(name);
            let failed = failed.into_iter().filter(|it| is_last && !stays(&it.name));
            let dropped: Vec<Dropped> = failed.take(model.targets.len() - 1).collect();
            dropped
                .iter()
                .for_each(|it| console::status("Dropped", format!("{}: {}", it.name, it.reason)));
            if has_learned || !dropped.is_empty() {
                model = self.write([model.dropped, dropped].concat())?.model;
                console::status("Compiling", "the harnesses again");
                builder::build(project, Variant::Address, toolchain)?;
            }
            if is_last {
                break;
            }
        }
        pipeline.triage(&model, Variant::Address).confirm_unshrunk()?;
        Ok(model)
    }
}
