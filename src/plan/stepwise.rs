//! Harnesses for decoders that are fed in steps: find the frame, read its header, decode each block.

use itertools::Itertools;

use super::entry::Chain;
use super::model::{Fixed, Harness, Portion, Repeat, Stage, Step};
use crate::claims::{Failure, Source};
use crate::consumers::Part;
use crate::contracts::{Contract, Need};
use crate::facts::walks::Check;
use crate::project::TargetKind;
use crate::vocabulary::{Name, hint};

/// A decoder has at least this much behind its largest step.
const LEAST_REACH: u64 = 100;
const MOST_DECODERS: usize = 2;

/// One for each such kind of object, unless one of the `others` makes those calls already.
pub fn harnesses<'a>(steps: &[Step<'a>], others: &[Harness<'a>]) -> Vec<Harness<'a>> {
    let named = steps.iter().filter_map(|step| Some((rank(step.contract)?, *step))).collect_vec();
    let kinds = named.iter().filter_map(|(_, step)| worked_on(step.contract)).unique();
    let is_new = |order: &Vec<Step>| {
        let makes = |it: &Harness, step: &Step| it.fixed().any(|it| it.step.name() == step.name());
        !others.iter().any(|harness| order.iter().all(|step| makes(harness, step)))
    };
    let orders = kinds.filter_map(|kind| order(&named, kind)).filter(is_new);
    orders.filter_map(|order| harness(&order, steps)).take(MOST_DECODERS).collect()
}

fn rank(contract: &Contract) -> Option<usize> {
    let name = Name::new(contract.name());
    let finds_start = name.words().any(|it| it.starts_with("sync")).then_some(0);
    let part = finds_start.or_else(|| hint::STREAM_PARTS.iter().position(|it| name.says(*it)));
    part.filter(|_| !name.says(hint::NO_DECODING))
}

fn worked_on(contract: &Contract) -> Option<&str> {
    let object = contract.object(0).filter(|it| it.need == Need::Change)?;
    Some(&object.kind)
}

/// The largest function for each part. The first ones may look at the data without an object.
fn order<'a>(named: &[(usize, Step<'a>)], kind: &str) -> Option<Vec<Step<'a>>> {
    let is_own = |step: &Step| worked_on(step.contract) == Some(kind);
    let only_looks = |step: &Step| {
        let contract = step.contract;
        contract.first_object().is_none()
            && contract.data_argument().is_some()
            && contract.result_type().is_integer()
    };
    let first_own = named.iter().filter(|(_, step)| is_own(step)).map(|(rank, _)| *rank).min()?;
    let best = |part: usize| {
        let fits = |step: &&Step| is_own(step) || part < first_own && only_looks(step);
        let steps = named.iter().filter(|(rank, _)| *rank == part).map(|(_, step)| step);
        steps.filter(fits).max_by_key(|step| step.reach).copied()
    };
    let order = (0..hint::STREAM_PARTS.len()).filter_map(best).collect_vec();
    let own = order.iter().filter(|step| is_own(step)).collect_vec();
    let is_decoder = own.len() > 1
        && own[0].contract.data_argument().is_some()
        && own.iter().any(|step| step.reach >= LEAST_REACH);
    is_decoder.then_some(order)
}

fn harness<'a>(order: &[Step<'a>], steps: &[Step<'a>]) -> Option<Harness<'a>> {
    let part = |(index, step): (usize, &Step)| Part {
        function: step.name().to_owned(),
        takes_input: index == 0,
        is_repeated: index + 1 == order.len() && step.contract.data_argument().is_none(),
        is_optional: false,
        check: check(step.contract),
    };
    let parts = order.iter().enumerate().map(part).collect_vec();
    let mut stages = Chain::new(steps).along(&order.iter().copied().zip(&parts).collect_vec())?;
    // A header is read whole.
    for stage in &mut stages {
        if let Stage::Fixed(Fixed { repeat: repeat @ Repeat::Pieces, .. }) = stage {
            *repeat = Repeat::Once;
        }
    }
    let fed = order.iter().filter(|step| step.contract.data_argument().is_some());
    for (earlier, later) in fed.tuple_windows() {
        let result = earlier.contract.result_type();
        if !result.is_integer() || result.size < Some(4) {
            continue;
        }
        // A step that only looks tells how long the frame is. One that has read tells how much it has used.
        let portion =
            if worked_on(earlier.contract).is_some() { Portion::Rest } else { Portion::Start };
        for stage in &mut stages {
            let Stage::Fixed(fixed) = stage else { continue };
            fixed.tells_size |= fixed.step.name() == earlier.name();
            if fixed.step.name() == later.name() {
                fixed.portion = Some(portion);
            }
        }
    }
    let deepest = order.iter().max_by_key(|step| step.reach)?.name();
    let purpose =
        format!("Fuzzes `{deepest}` as one step of a decoder, with the others in their order.");
    Some(Harness::new(&format!("{deepest}_in_steps"), TargetKind::Entry, &purpose, stages))
}

/// A wrong guess at what failure looks like would shut out all valid data.
fn check(contract: &Contract) -> Option<Check> {
    match contract.failure()? {
        (Failure::Negative, _) => Some(Check::NotNegative),
        (_, Source::Guess) => None,
        (Failure::Zero, _) => Some(Check::IsNot(0)),
        (Failure::NonZero, _) => Some(Check::Is(0)),
    }
}
