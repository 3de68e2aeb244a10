//! Memory that the harness freed too early, wrongly or not at all. The trace is evidence enough here.

use std::collections::BTreeSet;

use anyhow::Result;
use heck::ToSnakeCase;

use super::Ruling;
use super::case::Case;
use crate::project::Rule;
use crate::triage::Grade;
use crate::triage::crash::Crash;
use crate::triage::program::{Call, Program, Statement};
use crate::triage::trace::Trace;

const DESTRUCTOR_WORDS: [&str; 17] = [
    "cleanup", "close", "dealloc", "decref", "deinit", "del", "delete", "destroy", "dispose",
    "end", "finalize", "fini", "finish", "free", "release", "term", "unref",
];

pub fn is_destructor_name(function: &str) -> bool {
    function.to_snake_case().split('_').any(|word| DESTRUCTOR_WORDS.contains(&word))
}

fn misuse(reason: String) -> Option<Ruling> {
    Some(Ruling::new(Grade::Misuse, reason))
}

fn doubt(reason: String) -> Option<Ruling> {
    Some(Ruling::new(Grade::Unconfirmed, reason))
}

/// A use after free, or a second free.
pub fn dangling(case: &Case) -> Result<Option<Ruling>> {
    let Case { crash, trace, program, call, .. } = *case;
    let Some(region) = &crash.region else { return Ok(None) };
    let holders: Vec<usize> = (0..trace.values.len())
        .filter(|&it| region.contains(&trace.values[it]) || region.start == trace.values[it])
        .collect();
    let user = call.function;
    let Some(freer) = crash.freed.as_ref().and_then(|stack| stack.call.as_deref()) else {
        return Ok(released_by_harness(case, &holders));
    };
    let freeing = match holders.iter().find_map(|it| trace.freed_by.get(it)) {
        Some(&index) => program.call(index),
        // The harness never saw this memory, or it was freed in the call that crashed.
        None if freer == user && !holders.is_empty() => Some(call),
        None => {
            let by_name = || program.calls().rev().filter(|it| it.function == freer);
            let destroying = by_name().find(|it| trace.freed_by.values().any(|&at| at == it.index));
            // A destructor that is called twice did the freeing the first time.
            let before = by_name().find(|it| {
                it.index < call.index && is_destructor_name(freer) && it.arguments == call.arguments
            });
            before.or(destroying).or_else(|| by_name().next())
        }
    };
    let Some(freeing) = freeing else { return Ok(None) };
    if freeing.index == call.index {
        return Ok(within_one_call(case, &holders));
    }
    let is_given = |call: Call| objects(program, call).iter().any(|it| holders.contains(it));
    let is_stored = program.statements[freeing.index..].iter().any(|it| {
        matches!(it, Statement::Store { pointer, .. } if pointer.statement().is_some_and(|it| holders.contains(&it)))
    });
    if is_given(call) || is_stored {
        let reason = format!("The harness gave `{user}` a pointer that `{freer}` had freed");
        return Ok(if is_given(freeing) && !is_destructor_name(freer) && case.depends_on_data()? {
            doubt(reason + ", though only with some data, and its name does not say so.")
        } else {
            misuse(reason + ".")
        });
    }
    // A call that is also given the other object could have unlinked the two.
    let given = objects(program, freeing);
    if given.len() > 1 {
        return Ok(None);
    }
    let destroyed = given.first().filter(|it| trace.freed_by.get(it) == Some(&freeing.index));
    if let Some(&destroyed) = destroyed {
        let Some(link) = link_between(program, destroyed, &objects(program, call)) else {
            let reason = format!(
                "`{user}` uses an object that the harness had given to `{freer}`. No call linked them, so it may have been the library's default."
            );
            return Ok(if holders.contains(&destroyed) && !case.depends_on_data()? {
                doubt(reason)
            } else {
                None
            });
        };
        let reason = format!(
            "The harness destroyed an object with `{freer}` while another, which it then gave to `{user}`, \
             still referred to it; `{}` had linked them.",
            link.function
        );
        return Ok(misuse(reason).map(|ruling| avoiding(ruling, link, case)));
    }
    let is_ours = |object: &usize| program.block_size(*object).is_some();
    if is_destructor_name(freer) && given.iter().all(is_ours) {
        return Ok(doubt(format!(
            "The harness called `{user}` after `{freer}`, which looks like the last call allowed."
        )));
    }
    Ok(None)
}

fn released_by_harness(case: &Case, holders: &[usize]) -> Option<Ruling> {
    let user = case.call.function;
    let Some(&block) = holders.first() else {
        return doubt("The memory was freed outside any call of the library.".to_owned());
    };
    match case.program.receivers(block).next_back() {
        Some((keeper, position)) if keeper.index != case.call.index => {
            let name = case.describe(keeper, position);
            let reason = format!(
                "The library keeps {name}, and the harness freed that before it called `{user}`."
            );
            misuse(reason).map(|ruling| ruling.teaching(keeper.function, Rule::Avoid))
        }
        _ => misuse(format!("The harness freed a block that `{user}` could still reach.")),
    }
}

fn within_one_call(case: &Case, holders: &[usize]) -> Option<Ruling> {
    let Case { trace, program, call, .. } = *case;
    let mut addresses: Vec<u64> = call
        .arguments
        .iter()
        .filter(|it| it.statement().is_some())
        .map(|&it| trace.address(it))
        .collect();
    addresses.sort_unstable();
    if addresses.windows(2).any(|pair| pair[0] == pair[1]) {
        return doubt(format!("The harness gave `{}` one object as two arguments.", call.function));
    }
    let links: Vec<Call> = program
        .calls()
        .filter(|it| it.index != call.index)
        .filter(|&it| {
            let members = members(program, it);
            members.len() > 1 && members.iter().any(|member| holders.contains(member))
        })
        .collect();
    let handovers = links.iter().filter(|it| !holders.contains(&it.index)).count();
    match links[..] {
        [.., before, last] if handovers > 0 => doubt(format!(
            "The harness tied the object to others more than once, by `{}` and `{}`, so it may have two owners.",
            before.function, last.function
        )),
        _ => None,
    }
}

/// Only a call that takes both objects can be left out; one that makes the second is how the library is used.
fn avoiding(ruling: Ruling, link: Call, case: &Case) -> Ruling {
    let is_needed = objects(case.program, link).len() < 2 || link.index == case.call.index;
    if is_needed { ruling } else { ruling.teaching(link.function, Rule::Avoid) }
}

/// What a call is given that the library could tie to something else: its own objects, and the harness's structs.
fn objects(program: &Program, call: Call) -> BTreeSet<usize> {
    let is_object = |&it: &usize| match program.statements[it] {
        Statement::Call { .. } | Statement::Load { .. } => true,
        Statement::Block { .. } => program.receivers(it).count() > 1 || call.arguments.len() == 1,
        _ => false,
    };
    // An object may be handed over by the address of a variable that holds it.
    let through_slot = |slot: usize| {
        let stored = program.statements[..call.index].iter().rev().find_map(|it| match it {
            Statement::Store { at, pointer } if at.statement() == Some(slot) => pointer.statement(),
            _ => None,
        });
        stored.filter(|_| program.block_size(slot) == Some(8)).unwrap_or(slot)
    };
    call.arguments
        .iter()
        .filter_map(|it| it.statement())
        .map(through_slot)
        .filter(is_object)
        .collect()
}

/// The objects that a call is given, and those that it gives.
fn members(program: &Program, call: Call) -> BTreeSet<usize> {
    let after = program.statements.iter().enumerate().skip(call.index + 1);
    let loads = after.take_while(|(_, it)| !matches!(it, Statement::Call { .. }));
    let loads =
        loads.filter(|(_, it)| matches!(it, Statement::Load { .. })).map(|(index, _)| index);
    let given = loads.chain([call.index]).filter(|&it| program.receivers(it).next().is_some());
    objects(program, call).into_iter().chain(given).collect()
}

/// The call that last tied `object`, through any number of others, to one of `others`.
fn link_between<'a>(
    program: &'a Program,
    object: usize,
    others: &BTreeSet<usize>,
) -> Option<Call<'a>> {
    let calls: Vec<(Call, BTreeSet<usize>)> =
        program.calls().map(|it| (it, members(program, it))).collect();
    let mut reached = BTreeSet::from([object]);
    loop {
        let extends = |(_, members): &&(Call, BTreeSet<usize>)| {
            !members.is_disjoint(&reached) && !members.is_subset(&reached)
        };
        let (call, members) = calls.iter().rfind(extends)?;
        if !members.is_disjoint(others) {
            return Some(*call);
        }
        reached.extend(members);
    }
}

/// A free of what is no allocation, or is another allocator's.
pub fn wrong_free(case: &Case) -> Result<Option<Ruling>> {
    let Case { crash, trace, call, .. } = *case;
    let wrong_destructor =
        format!("`{}` may be the wrong destructor for this object.", call.function);
    if !["bad-free", "alloc-dealloc-mismatch"].contains(&crash.kind.as_str()) {
        // A destructor that reaches outside the very object it is given takes it for another type.
        let start = crash.region.as_ref().map(|region| region.start);
        let is_given = matches!(call.arguments, [only] if Some(trace.address(*only)) == start);
        let is_wrong = is_given && is_destructor_name(call.function) && !case.depends_on_data()?;
        return Ok(doubt(wrong_destructor).filter(|_| is_wrong));
    }
    let is_held = crash.address.is_some_and(|address| trace.values.contains(&address));
    let is_chosen = is_destructor_name(call.function)
        && crash.stack.frames.len() <= 2
        && (has_rival(case) || !case.depends_on_data()?);
    Ok(match (is_held, is_chosen) {
        (true, _) => misuse(format!(
            "The harness had `{}` free a pointer that it had only borrowed.",
            call.function
        )),
        (false, true) => doubt(wrong_destructor),
        (false, false) => None,
    })
}

/// Whether the destructor only hands the object to another public one, with less than that can be told.
fn has_rival(case: &Case) -> bool {
    let inner = case.crash.site().and_then(|site| case.api.function(&site.function));
    inner.is_some_and(|it| it.signature.parameters.len() > case.call.arguments.len())
}

pub fn leak(crash: &Crash, trace: &Trace) -> Ruling {
    let holder = trace.values.iter().rposition(|&value| Some(value) == crash.address);
    let was_destroyed =
        |holder| trace.program.receivers(holder).any(|(it, _)| is_destructor_name(it.function));
    let Some(call) = &crash.stack.call else {
        return Ruling::new(Grade::Misuse, "The harness leaked memory of its own.");
    };
    if holder.is_some_and(|holder| !was_destroyed(holder)) {
        let reason = format!("The harness never gave what it got from `{call}` to a destructor.");
        return Ruling::new(Grade::Misuse, reason);
    }
    let reason = format!(
        "Memory allocated during `{call}` is left after the harness ran the destructors it knows."
    );
    Ruling::new(Grade::Resource, reason)
}
