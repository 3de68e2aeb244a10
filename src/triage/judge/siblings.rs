//! A library would not ship with many functions that all crash on a new object. Where they do, the object is not meant for them.

use anyhow::Result;
use itertools::Itertools;

use super::Ruling;
use super::case::{Case, claims_that};
use super::draft::Draft;
use super::trial::Trial;
use crate::claims::{Constraint, Subject};
use crate::project::Rule;
use crate::triage::crash::{Class, UNINITIALISED};
use crate::triage::finding::Grade;
use crate::triage::program::Value;
use crate::vocabulary::common_prefix;

/// Each costs a process.
const MOST_TRIED: usize = 8;
/// Two functions may well share a bug.
const ENOUGH: usize = 3;

/// Takes back the confirmation of a crash on a new object, if the functions that are named most alike crash on it too.
pub fn doubt(trial: &Trial, ruling: &mut Ruling) -> Result<()> {
    let (case, call) = (&trial.case, trial.case.call);
    let first = case.arguments_of(call).find_map(|it| Some((case.object(&it)?, it.kind()?)));
    let Some((object, kind)) = first else { return Ok(()) };
    let Some((maker, _)) = case.maker(object).filter(|it| it.0.index != call.index) else {
        return Ok(());
    };
    let is_access = |class| matches!(class, Class::Access | Class::Lifetime);
    if ruling.grade != Grade::Confirmed
        || !is_access(case.crash.class())
        || case.crash.kind == UNINITIALISED
        || case.trace.was_refused
        || !case.is_first_use()
        || case.is_for_any_state(call)
        || !case.has_other_origin(kind, maker.function)
        || trial.needs_content()?
    {
        return Ok(());
    }
    let mut crashed = Vec::new();
    for sibling in case.siblings(kind) {
        let mut draft = Draft::of(case.program);
        case.add_call(&mut draft, call.index, sibling, Some(Value::of(object)));
        draft.remove(call.index);
        let crash = trial.lab.replay(&draft.finish().0.tidied())?.crash;
        // On the same line, it is one bug with several ways in.
        if crash.is_some_and(|it| is_access(it.class()) && !it.is_at_site_of(case.crash)) {
            crashed.push(format!("`{sibling}`"));
        }
        if crashed.len() == ENOUGH {
            (ruling.grade, ruling.rule) = (Grade::Unconfirmed, "unsuited-object");
            ruling.blame = Some(format!("{} {}", ruling.rule, maker.function));
            let never = Rule::NeverAfter { functions: vec![maker.function.into()] };
            ruling.lesson = Some((call.function.into(), never));
            ruling.reason += &format!(
                " But {} crash on what `{}` has made too, so they may all be for objects that are made in another way.",
                crashed.join(", "),
                maker.function
            );
            break;
        }
    }
    Ok(())
}

impl<'a> Case<'a> {
    /// Whether another function than `maker` gives, prepares or feeds objects of this kind.
    pub fn has_other_origin(&self, kind: &str, maker: &str) -> bool {
        let mut others = self.model.contracts.iter().filter(|it| it.function != maker);
        others.any(|other| {
            other.claims.iter().any(|it| match &it.constraint {
                Constraint::Gives(it) | Constraint::Initialised(it) => it == kind,
                Constraint::Prepares | Constraint::MeasuredBy(_) | Constraint::Terminated => {
                    self.takes_kind(&other.function, kind)
                }
                _ => false,
            })
        })
    }

    /// The other functions that take one object of this kind, and besides only numbers.
    fn siblings(&self, kind: &str) -> Vec<&'a str> {
        let is_sibling = |name: &&str| {
            let parameters = self.api.function(name).map_or(&[][..], |it| &it.signature.parameters);
            *name != self.call.function
                && self.takes_kind(name, kind)
                && parameters.iter().filter(|it| it.ty.is_pointer()).count() == 1
                && !claims_that(self.model.claims(name), Subject::Function, &Constraint::Private)
        };
        let names = self.model.contracts.iter().map(|it| it.function.as_str()).filter(is_sibling);
        let nearest =
            names.sorted_by_key(|it| std::cmp::Reverse(common_prefix(it, self.call.function)));
        nearest.take(MOST_TRIED).collect()
    }
}
