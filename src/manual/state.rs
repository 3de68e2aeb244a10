//! What a sentence demands of the state of a function's object. It speaks of that by what it is, or not at all.

use super::sentences::{Sentence, words_of};
use super::vocabulary::Vocabulary;
use crate::api::Function;
use crate::claims::{Claim, Constraint, STATE_RULE, Subject};
use crate::pattern::pattern;

pub fn claim(function: &Function, sentence: &Sentence, words: &Vocabulary) -> Option<Claim> {
    let (text, parameters) = (&sentence.plain, &function.signature.parameters);
    let object = parameters.iter().position(|it| it.ty.pointee_record().is_some())?;
    let is_of_state = pattern!(
        r"^(?:(?:the |this )?\w+ )?(?:must|may) (?:not be empty|be non-?empty|(?:have|contain|hold) at least one)\b|^(?:(?:this|it)(?: function)? (?:is )?)?(?:only valid|valid only|(?:must|may|can) only be (?:called|used)) (?:for|on|if|when|while)\b|\bundefined(?: behaviou?r)? (?:if|when|for|on) (?:the |an? )?(?:\w+ is )?empty\b|^(?:must|may) not be (?:called|used) (?:on|for|if|when) "
    );
    let query = pattern!(
        r"^(?:(\w+)(?:\([^)]*\))? must (?:not )?(?:be|return) (?:non-?zero|zero|true|false|positive|greater|at least|>)|(?:requires|needs) (\w+)(?:\([^)]*\))? ?(?:>|!=))"
    );
    let asked = query.captures(text).and_then(|it| it.get(1).or(it.get(2)));
    let is_of_query = asked.is_some_and(|it| words.mentioned(it.as_str(), sentence).is_some());
    // "Names must not be empty" is about the parameter `name`.
    let noun = words_of(text).find(|it| *it != "the").and_then(|it| it.strip_suffix('s'));
    let is_of_another = noun.and_then(|it| sentence.parameter(it)).is_some_and(|it| it != object);
    let holds = sentence.topic == Subject::Function
        && (is_of_state.is_match(text) || is_of_query)
        && !is_of_another
        && !text.contains("thread");
    holds.then(|| sentence.claim(Subject::Parameter(object), Constraint::Condition, STATE_RULE))
}
