//! One comment above several like declarations, such as a row of getters.

use std::collections::BTreeSet;

use super::sentences::{Sentence, words_of};
use super::vocabulary::Vocabulary;
use super::{Headers, Passage, parameters};
use crate::api::{Function, Parameter};
use crate::claims::{Claim, Constraint, Subject};
use crate::pattern::pattern;
use crate::vocabulary::Name;

/// The demands that each declaration with no comment shares with the first of its group, and those of its heading.
/// What a comment allows is not shared, since a wrong guess there would confirm a false finding.
pub fn claims<'a>(
    declared: &[Passage<'a>],
    headers: &Headers,
    words: &Vocabulary,
) -> Vec<(&'a Function, Claim)> {
    let mut in_order = Vec::from_iter(declared.iter().filter(|it| it.0.cxx.is_none()));
    in_order.sort_by_key(|(it, _)| (&it.location.file, it.location.line));
    let is_one_group = |(above, _): &&Passage, (below, said): &&Passage| {
        said.is_empty()
            && above.location.file == below.location.file
            && headers[above.location.file.as_path()].are_adjacent(above, below)
    };
    let mut claims = Vec::new();
    for group in in_order.chunk_by(is_one_group) {
        let (first, said) = group[0];
        for order in said.iter().filter_map(|it| shared_order(it, words)) {
            let is_earlier = |it: &Function| matches!(&order.constraint, Constraint::After(all) if all.contains(&it.name));
            claims.extend(
                group.iter().filter(|it| !is_earlier(it.0)).map(|it| (it.0, order.clone())),
            );
        }
        let stated = said.iter().flat_map(|it| parameters::claims(first, it, words));
        let stated = Vec::from_iter(stated.filter(is_demand));
        for (other, _) in group[1..].iter().filter(|it| is_also_about(said, first, it.0)) {
            claims.extend(stated.iter().filter_map(|it| Some((*other, moved(it, first, other)?))));
        }
    }
    for (function, _) in in_order {
        let said = headers[function.location.file.as_path()].heading(function);
        let stated = said.iter().flat_map(|it| parameters::claims(function, it, words));
        claims.extend(stated.filter(is_demand).map(|it| (*function, it)));
    }
    claims
}

fn is_demand(claim: &Claim) -> bool {
    matches!(claim.constraint, Constraint::Condition | Constraint::Range(..) | Constraint::NotNull)
}

/// As in "these may only be called after `box_open`".
fn shared_order(sentence: &Sentence, words: &Vocabulary) -> Option<Claim> {
    let order = pattern!(
        r"^(?:the (?:last|other) \w+|the others|these(?: \w+)?|they|both) (?:must|may|can) only be (?:called|used) (?:.*, )?after (?:calling |a (?:successful )?call to )?(.*)"
    );
    let earlier = words.listed(order.captures(&sentence.plain)?.get(1)?.as_str(), sentence);
    let names = Vec::from_iter(earlier.iter().map(|it| it.name.clone()));
    (!names.is_empty())
        .then(|| sentence.claim(Subject::Function, Constraint::After(names), "called-after"))
}

/// Their names differ in one word, and the comment does not single out the first by it.
fn is_also_about(said: &[Sentence], first: &Function, other: &Function) -> bool {
    let names = [first, other].map(|it| Name::new(&it.name));
    let [own, others] = names.each_ref().map(|it| BTreeSet::from_iter(it.words()));
    let mentions =
        |word: &&str| said.iter().flat_map(|it| words_of(&it.plain)).any(|it| it.starts_with(word));
    own.difference(&others).count() <= 1
        && others.difference(&own).count() <= 1
        && (!own.difference(&others).any(mentions) || others.difference(&own).any(mentions))
}

fn moved(claim: &Claim, first: &Function, other: &Function) -> Option<Claim> {
    let Subject::Parameter(at) = claim.subject else { return None };
    let Parameter { name, ty, .. } = &first.signature.parameters[at];
    let at = other.signature.parameters.iter().position(|it| it.name == *name && it.ty == *ty)?;
    Some(Claim { subject: Subject::Parameter(at), ..claim.clone() })
}
