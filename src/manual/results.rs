//! What is said of a result: who frees it, and which values mean failure.

use super::sentences::{Sentence, is_negated, words_of};
use super::vocabulary::Vocabulary;
use crate::api::Function;
use crate::claims::{Claim, Constraint, Failure, Subject};
use crate::pattern::{Pattern, compiled, pattern};

static BORROWED: Pattern = compiled!(
    r"\b(?:(?:must|should|shall) (?:not|never) be (?:\w+ or )?(?:freed|released|deallocated)|(?:must not|should not|do not|don't|never) (?:\w+ or )?free|(?:owned|managed) by (?:the )?\w+|borrowed reference|statically allocated)\b|\(transfer none\)"
);
static OWNED: Pattern = compiled!(
    r"\b(?:(?:must|should|has to|needs to) be (?:freed|released|deallocated|destroyed)|(?:caller|user|you) (?:must|should|has to|needs? to) (?:free|release|deallocate)|(?:responsible for|responsibility to|up to the (?:caller|user) to) (?:free|releas|deallocat)\w*|owned by the caller|new reference|free (?:it|the result) (?:with|using)|newly allocated)\b|\(transfer full\)"
);
/// A value, and the words up to the next one's place.
static VALUE: Pattern = compiled!(
    r"(?:^|[\s(])(non-? ?zero|(?:negative|positive)(?: error)?(?: (?:value|number|integer|code))?|[<>] ?0|(?:an |other )?error (?:code|number)|-?\w+)"
);

pub fn ownership(function: &Function, sentence: &Sentence, words: &Vocabulary) -> Option<Claim> {
    let text = &sentence.plain;
    let names_result = pattern!(r"\b(returned|results?|resulting|return value)\b|^returns?\b");
    let is_about_result = match sentence.topic {
        Subject::Result => true,
        Subject::Function => names_result.is_match(text),
        _ => false,
    };
    if !function.signature.result.is_pointer() || !is_about_result {
        return None;
    }
    let found =
        BORROWED.find(text).into_iter().chain(OWNED.find(text)).min_by_key(|it| it.start())?;
    let (lead, rest) = (&text[..found.start()], &text[found.start()..]);
    let clause = lead.rsplit([',', ';']).next().unwrap_or(lead);
    let is_about_parameter = words_of(clause).any(|it| sentence.parameter(it).is_some())
        && !names_result.is_match(clause);
    let is_hedged =
        pattern!(r"\b(if|unless|otherwise|either|may|might)\b|(\bnot?|n't)( \w+){0,2} $")
            .is_match(lead);
    let has_exception = pattern!(r"\b(unless|if|except)\b").is_match(rest)
        && !pattern!(r"\bif (it is )?no[nt].null").is_match(rest);
    if is_about_parameter || is_hedged || has_exception {
        return None;
    }
    let is_callers = pattern!(r"^\w+ by (the )?(caller|user|application)").is_match(rest);
    if BORROWED.is_match(found.as_str()) && !is_callers {
        // "Do not free it with free()" and "before the parser" forbid one way or one time only.
        let is_partial = pattern!(r"\b(with|using|before|until|while|directly)\b").is_match(rest);
        return (!is_partial)
            .then(|| sentence.claim(Subject::Result, Constraint::Borrowed, "library-owns"));
    }
    let named = pattern!(r"\b(?:with|using|by calling|via|by) (.*)")
        .captures(rest)
        .filter(|_| !is_negated(rest));
    let release =
        named.and_then(|it| words.listed(&it[1], sentence).first().map(|it| it.name.clone()));
    let release = release.filter(|name| *name != function.name);
    // Many a new node belongs to the tree that it was added to.
    if release.is_none() && found.as_str() == "newly allocated" && !rest.contains("free") {
        return None;
    }
    Some(sentence.claim(Subject::Result, Constraint::Owned(release), "caller-frees"))
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Negative,
    Zero,
    Positive,
    NonZero,
    /// "An error code", which may have any sign.
    Code,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Success,
    Failure,
    Unsaid,
}

/// Weighs all the sentences of one comment, since each may give one of the values.
pub fn failure(function: &Function, sentences: &[Sentence], words: &Vocabulary) -> Option<Claim> {
    let about_result = Vec::from_iter(sentences.iter().filter(|it| {
        it.topic == Subject::Result
            || (it.topic == Subject::Function
                && pattern!(r"\breturn(s|ed)?\b").is_match(&it.plain)
                && !pattern!(r"callback|handler|\b(has|have|had) returned").is_match(&it.plain))
    }));
    let stated = Vec::from_iter(about_result.iter().flat_map(|&sentence| {
        outcomes(sentence, words)
            .into_iter()
            .map(move |(value, outcome)| (value, outcome, sentence))
    }));
    let has = |value, outcome| stated.iter().any(|it| (it.0, it.1) == (value, outcome));
    let mentions = |value| stated.iter().any(|it| it.0 == value);
    let fails = |value| has(value, Outcome::Failure);
    let succeeds = |value| has(value, Outcome::Success);
    let is_quantity = about_result.iter().any(|it| {
        pattern!(r"\b(number of|how many|bytes|length|size|count|index|offset|position|amount|value of)\b").is_match(&it.plain)
    });
    let result = &function.signature.result;
    let fails_upwards = fails(Value::Positive) || fails(Value::NonZero);
    let succeeds_upwards = succeeds(Value::Positive) || succeeds(Value::NonZero);
    let is_status = !succeeds_upwards && !fails(Value::Zero) && !is_quantity;
    let has_codes = fails(Value::Code) && mentions(Value::Zero);
    let failure = if result.is_pointer() {
        fails(Value::Zero).then_some(Failure::Zero)?
    } else if !result.is_integer() || (succeeds(Value::Zero) && fails(Value::Zero)) {
        return None;
    } else if (succeeds(Value::Zero) || has_codes) && !mentions(Value::Negative) {
        is_status.then_some(Failure::NonZero)?
    } else if fails_upwards || has_codes {
        (is_status && (succeeds(Value::Zero) || fails(Value::NonZero)))
            .then_some(Failure::NonZero)?
    } else if fails(Value::Negative) || (succeeds(Value::Zero) && !mentions(Value::Positive)) {
        let is_clear = result.is_signed() && !fails(Value::Zero) && !succeeds(Value::Negative);
        is_clear.then_some(Failure::Negative)?
    } else {
        let is_zero =
            (succeeds_upwards && mentions(Value::Zero)) || (fails(Value::Zero) && !is_quantity);
        let is_predicate = pattern!(r"(^|_)(is|has)_|[a-z](Is|Has)[A-Z]|(?i:compare|equal)")
            .is_match(&function.name);
        (is_zero && !is_predicate && !mentions(Value::Negative)).then_some(Failure::Zero)?
    };
    let telling = [Outcome::Failure, Outcome::Success]
        .iter()
        .find_map(|outcome| stated.iter().find(|it| it.1 == *outcome))?;
    Some(telling.2.claim(Subject::Result, Constraint::FailsWith(failure), "fails-with"))
}

/// Each value that `sentence` gives as a result, and what it is said to mean.
fn outcomes(sentence: &Sentence, words: &Vocabulary) -> Vec<(Value, Outcome)> {
    let mut found = Vec::new();
    let mut announced = Outcome::Unsaid;
    let text = pattern!(r"(success|error|failure) (-?\d)").replace_all(&sentence.plain, "$1, $2");
    for clause in pattern!(r"[,;]| or | and | else |\breturn(?:s|ed)?\b:?").split(&text) {
        let clause = pattern!(r"^(?:[\s:(-]* |or |and |else |otherwise |an? |the |o -)*")
            .replace(clause, "");
        let first = VALUE.captures(&clause).and_then(|it| it.get(1));
        let Some((value, first)) =
            first.and_then(|it| Some((value(it.as_str(), sentence, words)?, it)))
        else {
            // As in "on error, -1 is returned".
            if pattern!(r"^(on|upon|in case of) (an )?\w+ ?(it |this function )?$")
                .is_match(&clause)
            {
                announced = outcome(&clause);
            }
            continue;
        };
        let rest = &clause[first.end()..];
        let meaning = match (outcome(rest), std::mem::replace(&mut announced, Outcome::Unsaid)) {
            (Outcome::Unsaid, Outcome::Unsaid) => match first.as_str() {
                name if pattern!(r"(^|_)(ok|success|no_?error|error_none)$").is_match(name) => {
                    Outcome::Success
                }
                name if pattern!(r"(^|[_ ])(err|fail)").is_match(name) => Outcome::Failure,
                _ if value == Value::Negative && rest.ends_with(" invalid") => Outcome::Failure,
                _ => Outcome::Unsaid,
            },
            (Outcome::Unsaid, meaning) | (meaning, _) => meaning,
        };
        found.push((value, meaning));
    }
    found
}

fn value(text: &str, sentence: &Sentence, words: &Vocabulary) -> Option<Value> {
    Some(match text {
        "null" | "false" => Value::Zero,
        "true" => Value::Positive,
        _ if text.starts_with("negative") || text.starts_with('<') => Value::Negative,
        _ if text.starts_with("positive") || text.starts_with('>') => Value::Positive,
        _ if text.starts_with("non") && text.ends_with("zero") => Value::NonZero,
        _ if text.contains("error ") => Value::Code,
        _ => match words.number(text, sentence)? {
            ..0 => Value::Negative,
            0 => Value::Zero,
            _ => Value::Positive,
        },
    })
}

/// What the words after a value say of it.
fn outcome(text: &str) -> Outcome {
    let success = pattern!(r"^[\s:=)-]*(\w+ ){0,5}?(success\w*|succeed\w*|ok|no errors?)\b");
    let failure = pattern!(r"^[\s:=)-]*(\w+ ){0,6}?(errors?|fail\w*|unsuccessful)\b");
    match (success.find(text), failure.find(text)) {
        (Some(it), _) if it.as_str().contains("no error") || !is_negated(it.as_str()) => {
            Outcome::Success
        }
        (None, Some(it)) if !is_negated(it.as_str()) => Outcome::Failure,
        _ => Outcome::Unsaid,
    }
}
