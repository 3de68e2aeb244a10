//! Chooses the inputs whose sizes are made to wrap around.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use fs_err as fs;
use itertools::Itertools;

use crate::campaign;
use crate::project::{Target, TargetKind};
use crate::shared::input::{self, Input};
use crate::triage::Triage;

/// Each costs several processes.
const INPUTS_FOR_A_FUNCTION: usize = 3;

type Inputs<'a> = [(&'a Target, Vec<PathBuf>)];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn<'a> {
    round: usize,
    file: PathBuf,
    target: &'a str,
    function: &'a str,
}

/// Takes out of `new` the inputs that get no turn.
pub fn pass_over(triage: &Triage, new: &mut Inputs) -> Result<Vec<PathBuf>> {
    let chosen = BTreeSet::from_iter(turns(triage, new)?.into_iter().map(|it| it.file));
    let others = new.iter_mut().flat_map(|it| it.1.extract_if(.., |it| !chosen.contains(it)));
    Ok(others.collect())
}

pub fn wrap(
    triage: &Triage,
    new: &Inputs,
    allowance: Option<Duration>,
    done: &mut BTreeSet<PathBuf>,
) -> Result<()> {
    let (mut spent, mut left) = (Duration::ZERO, BTreeSet::new());
    for Turn { file, target, function, .. } in turns(triage, new)? {
        if allowance.is_some_and(|it| spent >= it) || campaign::is_interrupted() {
            left.insert(file);
        } else {
            spent += triage.wrap_sizes(target, &file, function)?;
        }
    }
    done.extend(new.iter().flat_map(|it| &it.1).filter(|it| !left.contains(*it)).cloned());
    triage.complete()
}

/// Each function gets the inputs that make the most calls after it, since a block that is too small shows only when it is used.
fn turns<'a>(triage: &Triage, new: &Inputs<'a>) -> Result<Vec<Turn<'a>>> {
    let mut callers = BTreeMap::<&str, Vec<_>>::new();
    for &(target, ref files) in new {
        let functions = target.calls.iter().filter(|it| triage.has_sizes_to_wrap(it)).collect_vec();
        for file in files.iter().filter(|_| !functions.is_empty()) {
            let bytes = fs::read(file)?;
            let steps = Input::parse(&bytes).calls().map(|it| it.step).collect_vec();
            for function in functions.iter().filter(|_| !steps.contains(&input::FAIL_ALLOCATION)) {
                let first = steps.iter().position(|it| *it == input::step_id(function));
                let later = first.map(|it| steps.len() - it);
                // An entry's fixed calls are made without being named.
                if later.is_some() || target.kind == TargetKind::Entry {
                    callers.entry(function).or_default().push((
                        Reverse(later),
                        file,
                        &*target.name,
                    ));
                }
            }
        }
    }
    let turns = callers.into_iter().flat_map(|(function, inputs)| {
        let best = inputs.into_iter().k_smallest(INPUTS_FOR_A_FUNCTION).enumerate();
        best.map(move |(round, (_, file, target))| Turn {
            round,
            file: file.clone(),
            target,
            function,
        })
    });
    Ok(turns.sorted().collect())
}
