//! The end of a `run`: what is new in the corpus is checked for properties, under the other sanitizers, with allocations failing, and with sizes that wrap.

mod sizes;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use fs_err as fs;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Pipeline;
use crate::builder::{self, Variant};
use crate::project::{Model, PROPERTIES, Target, TargetKind};
use crate::shared::input::{self, Call, Input};
use crate::{campaign, capture, console, emit, store};

/// Each look gets one part in this many of the time that was fuzzed, and at least a little.
const SHARE: u32 = 40;
const LEAST_TIME: Duration = Duration::from_secs(2);
/// The harnesses take turns with this many inputs each, so that a short look sees all of them.
const TURN: usize = 40;
/// Each crash costs a process and a judgement.
const MOST_CRASHES: usize = 25;
/// The turns of each harness, where no clock may decide.
const COUNTED_TURNS: usize = 3;
/// How many allocations of each input are made to fail: the first few, then some that the input's digest picks.
const FIRST_FAILURES: u8 = 6;
const LATER_FAILURES: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// The other harnesses' data, given to the one that checks them.
    Properties,
    Undefined,
    Memory,
    Allocations,
    Sizes,
}

impl Check {
    fn variant(self) -> Variant {
        match self {
            Self::Properties | Self::Allocations | Self::Sizes => Variant::Address,
            Self::Undefined => Variant::Undefined,
            Self::Memory => Variant::Memory,
        }
    }

    /// Nothing is confirmed on invented memory.
    fn suits(self, target: &Target) -> bool {
        match (self, target.kind) {
            (_, TargetKind::Lazy | TargetKind::Safe) => false,
            (Self::Allocations | Self::Sizes, _) => target.bears_failed_allocations(),
            (Self::Undefined, _) => true,
            (Self::Properties, TargetKind::Sequence) => false,
            (Self::Memory, TargetKind::Own) => false,
            _ => self == Self::Memory || target.name != PROPERTIES,
        }
    }

    fn manner(self) -> &'static str {
        match self {
            Self::Properties => "for the properties",
            Self::Undefined => "under UndefinedBehaviorSanitizer",
            Self::Memory => "under MemorySanitizer",
            Self::Allocations => "with allocations failing",
            Self::Sizes => "with sizes that wrap around",
        }
    }
}

#[derive(Serialize)]
pub struct Look {
    pub check: Check,
    pub new_inputs: usize,
    pub replayed: usize,
    /// Why none was.
    pub skipped: Option<String>,
}

/// For each check, the inputs that it has had on this code.
#[derive(Default, Serialize, Deserialize)]
struct Seen {
    code: String,
    inputs: BTreeMap<Check, BTreeSet<PathBuf>>,
}

impl Look {
    pub fn line(&self) -> String {
        let (manner, new) = (self.check.manner(), console::count(self.new_inputs, "new input"));
        match &self.skipped {
            Some(reason) => format!("Checked nothing {manner}, since {reason}."),
            None => format!("Checked {} of {new} {manner}.", self.replayed),
        }
    }
}

impl Pipeline<'_> {
    /// `fuzzed` is how long the campaign took, or `None` if it was bounded by count.
    pub fn second_look(
        &self,
        model: &Model,
        targets: &[&Target],
        fuzzed: Option<Duration>,
    ) -> Result<Vec<Look>> {
        let record = self.project.work_dir().join("second-look.json");
        // With other harnesses or checks, an input makes other calls.
        let harnesses = store::files_in(&self.project.dir.join("fuzz_targets")).into_iter();
        let shared = [emit::RUST_LIBRARY, emit::C_LAYER, emit::BRIDGE, emit::OWN_CALLBACKS];
        let harnesses = harnesses.map(|it| it.0).chain(shared.map(|it| self.project.dir.join(it)));
        let code = capture::stamp(&self.fingerprints.code, harnesses);
        let mut seen = store::load_cache::<Seen>(&record);
        if seen.code != code {
            seen = Seen { code, inputs: BTreeMap::new() };
        }
        let foreign = model.library.uninstrumented();
        let foreign =
            foreign.map(|it| format!("the library links {it}, which is not instrumented"));
        let has_properties = targets.iter().any(|it| it.name == PROPERTIES);
        let checks = has_properties.then_some(Check::Properties).into_iter();
        let checks = checks.chain([Check::Undefined, Check::Memory, Check::Allocations]);
        let triage = self.triage(model, Variant::Address);
        let has_sizes =
            targets.iter().flat_map(|it| &it.calls).any(|it| triage.has_sizes_to_wrap(it));
        let mut looks = Vec::new();
        for check in checks.chain(has_sizes.then_some(Check::Sizes)) {
            let done = seen.inputs.entry(check).or_default();
            let skipped = foreign.clone().filter(|_| check == Check::Memory);
            let new = |target: &Target| {
                Vec::from_iter(
                    self.project.inputs(&target.name).into_iter().filter(|it| !done.contains(it)),
                )
            };
            let mut new = Vec::from_iter(
                targets.iter().filter(|it| check.suits(it)).map(|it| (*it, new(it))),
            );
            if check == Check::Sizes {
                done.extend(sizes::pass_over(&triage, &mut new)?);
            }
            let (new_inputs, before) = (new.iter().map(|it| it.1.len()).sum(), done.len());
            let mut look = Look { check, new_inputs, replayed: 0, skipped };
            if look.skipped.is_none() && new_inputs > 0 && !campaign::is_interrupted() {
                console::status(
                    "Checking",
                    format!("{} {}", console::count(new_inputs, "new input"), check.manner()),
                );
                match builder::build(self.project, check.variant(), self.toolchain) {
                    Ok(()) => match self.replay(model, check, &new, fuzzed, done) {
                        Err(_) if campaign::is_interrupted() => {}
                        outcome => outcome?,
                    },
                    Err(error) => look.skipped = Some(format!("{error:#}")),
                }
            }
            looks.push(Look { replayed: done.len() - before, ..look });
            store::save(&record, &seen)?;
        }
        Ok(looks)
    }

    fn replay(
        &self,
        model: &Model,
        check: Check,
        new: &[(&Target, Vec<PathBuf>)],
        fuzzed: Option<Duration>,
        done: &mut BTreeSet<PathBuf>,
    ) -> Result<()> {
        let variant = check.variant();
        let triage = self.triage(model, variant);
        if check == Check::Sizes {
            return sizes::wrap(&triage, new, fuzzed.map(allowance), done);
        }
        triage.review(|it| !it.is_fixed && variant != Variant::Address)?;
        let turns = new.iter().flat_map(|(target, inputs)| {
            inputs.chunks(TURN).enumerate().map(move |it| (it, target.name.as_str()))
        });
        let (mut spent, mut crashes) = (Duration::ZERO, 0);
        for ((round, inputs), target) in turns.sorted_by_key(|((round, _), _)| *round) {
            let is_over = fuzzed.map_or(round >= COUNTED_TURNS, |it| spent >= allowance(it));
            if is_over || crashes >= MOST_CRASHES || campaign::is_interrupted() {
                break;
            }
            let dir = tempfile::tempdir()?;
            let target = if check == Check::Properties { PROPERTIES } else { target };
            let files = if check == Check::Allocations {
                failing(inputs, dir.path())?
            } else {
                inputs.to_vec()
            };
            // One harness's crashes must leave room for the others'.
            let replayed =
                triage.replay_files(target, &files, MOST_CRASHES.div_ceil(new.len().min(3)))?;
            (spent, crashes) = (spent + replayed.time, crashes + replayed.crashes);
            // One that crashes again and again must not keep the others from their turn.
            let finished =
                (replayed.files / (files.len() / inputs.len())).max(replayed.files.min(1));
            done.extend(inputs.iter().take(finished).cloned());
        }
        triage.complete()
    }
}

fn allowance(fuzzed: Duration) -> Duration {
    LEAST_TIME.max(fuzzed / SHARE)
}

/// Writes each input several times, each time with another allocation that fails.
fn failing(inputs: &[PathBuf], dir: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut changed) = (Vec::new(), Vec::new());
    for file in inputs {
        let bytes = fs::read(file)?;
        let input = Input::parse(&bytes);
        // Most inputs allocate little, so the smaller numbers are the likelier.
        let later = hex::decode(store::digest(&bytes))?.into_iter().zip(0..LATER_FAILURES);
        let later =
            later.map(|(byte, at)| (byte >> (at.min(4))).saturating_add(FIRST_FAILURES + 1));
        for nth in (1..=FIRST_FAILURES).chain(later) {
            let failure = Call { step: input::FAIL_ALLOCATION, fields: &[nth, 0, 0] };
            input::write(&mut changed, input.payload, [failure].into_iter().chain(input.calls()));
            files.push(dir.join(files.len().to_string()));
            fs::write(&files[files.len() - 1], &changed)?;
        }
    }
    Ok(files)
}
