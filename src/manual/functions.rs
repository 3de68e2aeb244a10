//! What a sentence says about when a function may be called, and on what.

use super::sentences::{Sentence, is_negated, words_of};
use super::vocabulary::Vocabulary;
use crate::api::Function;
use crate::claims::Constraint::{
    After, AnyState, Condition, Last, NeverAfter, Once, SetsUp, Taken,
};
use crate::claims::{Claim, Constraint, Subject};
use crate::pattern::{Pattern, compiled, pattern};
use crate::vocabulary::cxx::own_name;

static STATEMENTS: [(&str, Constraint, Pattern); 6] = [
    (
        "callback-owns",
        Taken,
        compiled!(
            r"\b(?:callback|handler) (?:owns|takes (?:over )?(?:the )?ownership|(?:must|should|has to) (?:free|release)|is responsible for (?:freeing|releasing))\b"
        ),
    ),
    (
        "sets-up",
        SetsUp,
        compiled!(
            r"(?:be called|^call(?: this| it)?(?: function)?)(?: once| first)? (?:before|prior to) (?:calling |using )?(?:any|all) other (?:\w+ )?(?:functions?|calls?|api|routines?)(?:$|,| in (?:the|this) library| of the library)"
        ),
    ),
    (
        "only-once",
        Once,
        compiled!(
            r"(?:must|may|can|should) (?:only be called once|be called (?:only|at most|exactly) once|not be called (?:twice|more than once))|^call(?: this| it)?(?: function)?(?: only| exactly)? once(?:$|,| before| only)"
        ),
    ),
    (
        "last-call",
        Last,
        compiled!(
            r"\bno (?:further|more|other) calls (?:\w+ ){0,4}(?:allowed|permitted|made|possible)|^after(?:wards| this(?: call| function)?(?: returns)?),? (?:the )?\w+ (?:can no longer|cannot|must not) be used|\b(?:can no longer|cannot|must not) be used (?:afterwards|after this call)$|^(?:the )?\w+ can no longer be used$"
        ),
    ),
    (
        "error-in-any-state",
        AnyState,
        compiled!(
            r"(?:-1|\bnull|\berror|\bfails|\bfalse)\b[^,;]{0,30} (?:if|when) (?:the )?\w+ (?:is empty|is uninitiali[sz]ed|(?:is|was|has) not (?:yet )?(?:been )?(?:open|opened|initiali[sz]ed|started))\b"
        ),
    ),
    (
        "trusts-input",
        Condition,
        compiled!(
            r"\b(?:no|without|not (?:do|perform)(?: any)?) (?:bounds?|range)[ -]check|\bdoes not validate(?:$| (?:the |its |any )?(?:input|arguments?|parameters?|data)\b)|\bonly (?:be used )?(?:for|with|on) (?:trusted|valid|well-formed) (?:input|data)|\b(?:never|not) (?:be )?used? (?:\w+ ){0,2}(?:with|on|for) untrusted|\bnot protected against malicious|\b(?:assumes|presumes) (?:that )?(?:the |its )?input is (?:valid|well-formed|trusted)"
        ),
    ),
];

/// The group is where the list of the functions to call earlier starts.
static EARLIER: [Pattern; 5] = [
    compiled!(
        r"(?:(?:must|should|can|may) only be (?:called|used)|(?:must|has to) be (?:called|used)(?: only)?|(?:can|may) be (?:called|used) only) after (?:calling |a (?:successful )?call to )?(.*)"
    ),
    compiled!(
        r"(?:^|you must |caller must |need to )call (.*) (?:first|beforehand|before (?:calling |using )?(?:this|it)(?: function)?)$"
    ),
    compiled!(
        r"^(.*?) (?:must|has to|needs to) (?:have been|be) called (?:first|before|beforehand|before (?:calling |using )?this(?: function)?)$"
    ),
    compiled!(
        r"\b(?:previously|must (?:first |already )?(?:be|have been)) (?:initiali[sz]ed|opened|set up|prepared) (?:with|by|using|via) (?:calling |a call to )?(.*)"
    ),
    compiled!(
        r"\b(?:needs?|requires?) an? (?:successful|prior|previous|earlier) (?:call (?:to|of) )?(.*)"
    ),
];
static FORBIDDEN: Pattern = compiled!(
    r"(?:cannot|can't|(?:must|may|can) not) be (?:called|used) (?:again )?after (?:calling |a call to )?(.*)"
);
static LATER: Pattern = compiled!(
    r"(?:must|has to|needs to) be called (?:before|prior to) (?:calling |using |(?:any|the first) calls? to )?(.*)"
);

/// The claims, each with the function that it is about.
pub fn claims<'a>(
    function: &'a Function,
    sentence: &Sentence,
    words: &Vocabulary<'a>,
) -> Vec<(&'a Function, Claim)> {
    let text = &sentence.plain;
    let mut found = Vec::new();
    let mut add = |about, constraint, rule| {
        found.push((about, sentence.claim(Subject::Function, constraint, rule)));
    };
    let is_self = |lead: &str| {
        pattern!(r"^((note that )?(this|it|the)( function| routine| call| method)? )?$")
            .is_match(lead)
            || words_of(lead)
                .next_back()
                .is_some_and(|it| it.eq_ignore_ascii_case(own_name(&function.name)))
    };
    let others = |list: &str| {
        let mut listed = words.listed(list, sentence);
        listed.retain(|it| own_name(&it.name) != own_name(&function.name));
        listed
    };
    let names = |list: &[&Function]| Vec::from_iter(list.iter().map(|it| it.name.clone()));
    let is_optional = || {
        pattern!(r"\b(if|when|unless|otherwise|except|optional\w*|in order to)\b|^(to|for) ")
            .is_match(text)
    };

    for (rule, constraint, pattern) in &STATEMENTS {
        let Some(at) = pattern.find(text) else { continue };
        let lead = &text[..at.start()];
        let is_about_another = words_of(lead).any(|word| !others(word).is_empty());
        let holds = match constraint {
            AnyState => {
                sentence.topic == Subject::Result
                    || text.contains("return")
                    || text.contains("fails")
            }
            _ => sentence.topic == Subject::Function && !is_optional() && !is_negated(lead),
        };
        if holds && !is_about_another {
            add(function, constraint.clone(), rule);
        }
    }
    for (index, pattern) in EARLIER.iter().enumerate() {
        let Some(it) = pattern.captures(text).filter(|_| !is_optional()) else { continue };
        let (lead, earlier) = (&text[..it.get_match().start()], others(&it[1]));
        if !earlier.is_empty() && !is_negated(lead) && (index > 0 || is_self(lead)) {
            add(function, After(names(&earlier)), "called-after");
        }
    }
    for (pattern, is_demand) in [(&FORBIDDEN, false), (&LATER, true)] {
        let Some(it) = pattern.captures(text) else { continue };
        let later = others(&it[1]);
        if later.is_empty() || !is_self(&text[..it.get_match().start()]) {
            continue;
        }
        add(function, NeverAfter(names(&later)), "never-after");
        // An option must be set before the work starts, but the work does not need it set.
        let is_setter =
            pattern!(r"((^|_|[a-z])Set|(^|_)set)($|[^uU]|[uU][^p])|(?i:option|enable|disable)")
                .is_match(own_name(&function.name));
        for other in later.into_iter().filter(|_| is_demand && !is_setter && !is_optional()) {
            add(other, After(names(&[function])), "called-before");
        }
    }
    found
}
