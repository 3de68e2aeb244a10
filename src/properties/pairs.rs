//! Which functions may belong together, by their names, and what says so besides.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use heck::ToSnakeCase;
use itertools::Itertools;

use super::Candidate;
use super::binding::Binder;
use crate::claims::{Property, Source};
use crate::contracts::{Contract, Role};
use crate::facts::walks::{Call, Walk};
use crate::pattern::pattern;
use crate::vocabulary::{Hint, Name, hint};

const MOST_ENCODERS_OF_A_DECODER: usize = 3;

type Words = BTreeSet<String>;

/// The most promising first.
pub fn candidates<'a>(binder: &Binder<'a>, walks: &[Walk]) -> Vec<Candidate<'a>> {
    let current = binder.contracts.iter().copied().filter(|it| !it.function.is_deprecated);
    let current = current.sorted_by_key(|it| (words(it).len(), it.name().len())).collect_vec();
    let pair = |property, functions: [&'a Contract; 2]| {
        let (source, evidence) = attestation(functions, walks);
        Candidate { property, functions: functions.into(), source, evidence }
    };
    let coders = current.iter().copied().filter(|it| binder.is_coder(it)).collect_vec();
    let mut found = Vec::<Candidate>::new();
    for &encoder in &coders {
        let Some(decoder) = decoder_of(encoder, &coders) else { continue };
        let rivals = found.iter().filter(|it| it.functions[1].name() == decoder.name());
        if rivals.count() < MOST_ENCODERS_OF_A_DECODER {
            found.push(pair(Property::RoundTrip, [encoder, decoder]));
            found
                .extend(bound_of(encoder, &current).map(|it| pair(Property::Bound, [encoder, it])));
        }
    }
    for &function in &current {
        let parser = parser_of(function, &current, binder);
        found.extend(parser.map(|it| pair(Property::RoundTrip, [function, it])));
        found.extend(stream(function, &current, walks));
    }
    found.sort_by_key(|it| {
        // A coder with an object often needs other calls first, and then its check does nothing.
        let has_state = it.property != Property::Pieces
            && binder.is_coder(it.functions[0])
            && it.functions[0].first_object().is_some();
        (has_state, it.property == Property::Bound, it.source == Source::Guess)
    });
    found
}

/// Unlike a `Name`'s, they keep their digits, which tell one format from another.
fn words(contract: &Contract) -> Words {
    contract.name().to_snake_case().split('_').map(str::to_owned).collect()
}

/// The other words, if one is `verb` or ends with it. What comes before the verb in that word is a word too.
fn beside(contract: &Contract, verb: &str) -> Option<Words> {
    let mut words = words(contract);
    let stem = |word: &String| {
        let stem = word.trim_end_matches(|it: char| it.is_ascii_digit()).strip_suffix(verb)?;
        (!stem.ends_with("de") && !stem.ends_with("un")).then(|| (word.clone(), stem.to_owned()))
    };
    let (word, stem) = words.iter().find_map(stem)?;
    words.remove(&word);
    words.extend((!stem.is_empty()).then_some(stem));
    words.retain(|it| !hint::CHECKED.includes(it));
    Some(words)
}

/// An encoder's name may say more than its decoder's, such as how hard it tries.
fn decoder_of<'a>(encoder: &Contract, coders: &[&'a Contract]) -> Option<&'a Contract> {
    let fit = |(decoder, (forth, back)): (&&'a Contract, &(&str, &str))| {
        let (own, other) = (beside(encoder, forth)?, beside(decoder, back)?);
        other.is_subset(&own).then_some((Reverse(other.len()), *decoder))
    };
    let fitting = coders.iter().cartesian_product(&hint::INVERSES).filter_map(fit);
    Some(fitting.min_by_key(|(shared, _)| *shared)?.1)
}

fn bound_of<'a>(encoder: &Contract, all: &[&'a Contract]) -> Option<&'a Contract> {
    let own = words(encoder);
    let fit = |bound: &&'a Contract| {
        let name = Name::new(bound.name());
        let is_bound = name.says(hint::BOUND) || name.says(hint::LIMIT) && name.is_length();
        let mut rest = words(bound);
        rest.retain(|it| {
            !hint::BOUND.includes(it) && !hint::LIMIT.includes(it) && !Name::new(it).is_length()
        });
        // As `compressed` is of `compress2`.
        let is_shared = |word: &String| {
            let is_verb = |verb: &str| word.starts_with(verb) && beside(encoder, verb).is_some();
            own.contains(word) || hint::INVERSES.iter().any(|(verb, _)| is_verb(verb))
        };
        let has_verb =
            rest.iter().any(|it| hint::INVERSES.iter().any(|(verb, _)| it.starts_with(verb)));
        (is_bound && has_verb && rest.iter().all(is_shared))
            .then_some((Reverse(rest.len()), *bound))
    };
    Some(all.iter().filter_map(fit).min_by_key(|(shared, _)| *shared)?.1)
}

/// A printer whose name has a word of its own may well print another format.
fn parser_of<'a>(
    printer: &Contract,
    all: &[&'a Contract],
    binder: &Binder,
) -> Option<&'a Contract> {
    let subject = |contract: &Contract, verbs: Hint| {
        let mut words = words(contract);
        let has_verb = words.iter().any(|it| verbs.includes(it));
        words.retain(|it| !verbs.includes(it) && !hint::MANNER.includes(it));
        has_verb.then_some(words)
    };
    let (own, kind) = (subject(printer, hint::PRINTS)?, &printer.first_object()?.kind);
    all.iter().copied().find(|it| {
        subject(it, hint::PARSES).as_ref() == Some(&own) && binder.parser(it, kind).is_some()
    })
}

fn stream<'a>(feeder: &'a Contract, all: &[&'a Contract], walks: &[Walk]) -> Option<Candidate<'a>> {
    let kind = &feeder.object(0)?.kind;
    let has_flag = feeder.has_role(|it| matches!(it, Role::Final));
    let ends = |it: &&Contract| {
        Name::new(it.name()).says(hint::ENDS_STREAM)
            && it.object(0).is_some_and(|object| object.kind == *kind && !object.is_freed)
            && !it.has_role(|role| matches!(role, Role::Buffer { .. }))
    };
    let shared = |it: &&Contract| Reverse(words(it).intersection(&words(feeder)).count());
    let end = all.iter().copied().filter(ends).min_by_key(shared).filter(|_| !has_flag);
    if !has_flag && (end.is_none() || !Name::new(feeder.name()).says(hint::FEEDS)) {
        return None;
    }
    let is_looped = |it: &Call| it.symbol == feeder.function.symbol && !it.loops.is_empty();
    let said =
        pattern!(r"(?i)\b(chunk|piece|incremental|repeatedly)\w*").find(&feeder.function.comment);
    let (source, evidence) = match (said, walks.iter().find(|it| it.calls.iter().any(is_looped))) {
        (Some(word), _) => (Source::Manual, format!("its comment says \"{}\"", word.as_str())),
        _ if has_flag => (Source::Code, "it is told which piece is the last".into()),
        (_, Some(walk)) => (Source::Consumers, format!("{} calls it in a loop", file_of(walk))),
        _ => (Source::Guess, "it is named so".into()),
    };
    let functions = [feeder].into_iter().chain(end).collect();
    Some(Candidate { property: Property::Pieces, functions, source, evidence })
}

fn attestation([one, other]: [&Contract; 2], walks: &[Walk]) -> (Source, String) {
    for (speaker, named) in [(one, other), (other, one)] {
        let mut words = pattern!(r"\w+").find_iter(&speaker.function.comment);
        // A name that is a plain word may be meant as that word.
        let is_call = |it: regex::Match| {
            it.as_str() == named.name()
                && (self::words(named).len() > 1
                    || speaker.function.comment[it.end()..].starts_with('('))
        };
        if words.any(is_call) {
            return (
                Source::Manual,
                format!("the comment on `{}` names `{}`", speaker.name(), named.name()),
            );
        }
    }
    let calls = |walk: &Walk, it: &Contract| {
        walk.calls.iter().any(|call| call.symbol == it.function.symbol)
    };
    match walks.iter().find(|it| calls(it, one) && calls(it, other)) {
        Some(walk) => (Source::Consumers, format!("{} calls both", file_of(walk))),
        None => (Source::Guess, "they are named so".into()),
    }
}

fn file_of(walk: &Walk) -> String {
    walk.source.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
