//! What a sentence says about parameters: a phrase gives the constraint, and the words before it the subject.

use regex::Captures;

use super::sentences::{Sentence, is_negated, words_of};
use super::vocabulary::Vocabulary;
use crate::api::{Function, Kind, Type};
use crate::claims::Constraint::{self, *};
use crate::claims::{Claim, Subject};
use crate::pattern::{Pattern, compiled, pattern};

/// How a phrase finds its parameter.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// It is said of the words before it: "buf must not be NULL".
    Predicate,
    /// It is part of the description that follows a parameter's tag: "a NUL-terminated name".
    Description,
    /// Its group `p` names the parameter: "takes ownership of item".
    Naming,
}
use Form::*;

/// A phrase where it was found, and the parameter that it is about.
struct Phrase<'a> {
    groups: &'a Captures<'a>,
    ty: &'a Type,
    sentence: &'a Sentence,
    function: &'a Function,
    words: &'a Vocabulary<'a>,
}

type Rule = (&'static str, Form, Pattern, fn(&Phrase) -> Option<Constraint>);

#[rustfmt::skip]
static RULES: [Rule; 31] = [
    ("must-not-be-null", Predicate, compiled!(r"\b(?:(?:(?:must|may|shall|should|can) ?(?:not|never)|can't) be (?:a )?null|(?:must|shall|should|has to) be (?:an? )?(?:non-? ?null|not null|!= ?null|valid pointer))(?:$|[^-\w])"), |it| it.demand(NotNull)),
    ("must-not-be-null", Description, compiled!(r"\(not nullable\)|^(?:an? |the )?(?:non-?null|valid pointer)(?:$| )|[,(] ?(?:not|non|never)[ -]null(?:$|[,)])"), |it| it.demand(NotNull)),
    ("may-be-null", Predicate, compiled!(r"\b(?:(?:may|can|might|could) (?:also |safely )?be (?:set to )?null(?:$|[^-\w])|is optional\b)"), |it| it.nullable()),
    ("may-be-null", Description, compiled!(r"\((?:nullable|allow-none|optional)\)|\bor null(?:$|[,)]| (?:if|for|to)\b)|^(?:an? |the )?optional\b|\((?:or|maybe|possibly) null|[,(] ?null (?:for|to|means)\b|\bif (?:not |non-)null\b"), |it| it.nullable()),
    ("if-null", Naming, compiled!(r"\b(?:if|when) (?:the )?(?:(?<p>\w+)(?: (?:parameter|argument|pointer))? (?:is|==|!=) )?(?:not |non-?)?null(?:$|[^-\w])"), |it| it.nullable()),
    ("terminated", Predicate, compiled!(r"\b(?:must be|should be|has to be|is) (?:an? )?(?:nul|null|zero|0)[ -]terminated"), |it| it.terminated()),
    ("terminated", Description, compiled!(r"\b(?:nul|null|zero|0)[ -]terminated|\(array zero-terminated=1\)"), |it| it.terminated()),
    ("length-of", Naming, compiled!(r"^(?:i - )?(?:the )?(?:(?:total|maximum|max) )?(?:(?:length|size)(?: in bytes)? of|number of (?:bytes|octets|elements|items|entries|characters) (?:in|of|at)) (?:the )?(?:buffer |array |string )?(?<p>\w+)(?: (?:buffer|array|string))?(?:$|[,;]| \(| in bytes)"), |it| it.measured_by(it.sentence.topic)),
    ("of-length", Predicate, compiled!(r"\b(?:(?:buffer|string|array) )?(?:of|with) (?:length|size) (?<n>\w+)(?:$|[,;)]| [a-z])"), |it| it.sized()),
    ("of-length", Naming, compiled!(r"\b(?<n>\w+) (?<unit>bytes) (?:from|of|at|in|into) (?:the )?(?:buffer )?(?<p>\w+)(?:$|[ ,;])"), |it| it.measured_by(it.sibling()?)),
    ("array-length", Description, compiled!(r"\(array (?:length|fixed-size)=(?<n>\w+)"), |it| it.sized()),
    ("at-least", Predicate, compiled!(r"\b(?:must|should|has to|needs to) (?:be|hold|have (?:room|space) for|be able to hold|point to(?: an? (?:buffer|array) of)?)(?: at least)? (?<n>\w+) (?<unit>bytes|octets|chars|characters|elements|entries|samples|items)\b"), |it| it.sized()),
    ("at-least", Description, compiled!(r"\b(?:(?:array|buffer|block) of(?: at least)?|at least|room for) (?<n>\w+) (?<unit>bytes|octets|chars|characters|elements|entries|samples|items)\b"), |it| it.sized()),
    ("large-enough", Predicate, compiled!(r"\b(?:must|should|has to|needs to|is assumed to) (?:be (?:large|big|long) enough|have (?:enough|sufficient) (?:room|space)|(?:be|hold|have room for) (?:at least|>=) \(?\w+(?:\(| ?[*+] ?\w))"), |it| it.unknown_size()),
    ("large-enough", Description, compiled!(r"\b(?:large|big) enough|\bat least \(?\w+(?:\(| ?[*+] ?\w)"), |it| it.unknown_size()),
    ("output", Description, compiled!(r"^(?:\(\w+\) ?)*[(\[]out(?: caller-allocates)?[)\]]|^o - |^(?:an? |the )?(?:pointer to (?:an? |the )?)?(?:\w+ ){1,2}(?:(?:that|which) (?:will (?:hold|receive)|receives)|to receive)\b"), |it| it.output()),
    ("output", Predicate, compiled!(r"\b(?:will (?:hold|receive)|receives) (?:the|an?)\b"), |it| it.output()),
    ("kept", Predicate, compiled!(r"\b(?:(?:must|should|has to|needs to) (?:remain|stay|be kept) (?:valid|alive|allocated|accessible)|must outlive|(?:is|are|will) not (?:be )?(?:copied|duplicated)(?:$|[,;)]))"), |it| it.demand(Kept).filter(|_| !it.sentence.plain.contains("during"))),
    ("taken", Naming, compiled!(r"\b(?:(?:takes?|assumes) (?:over )?(?:the )?ownership|steals (?:the|a) reference)(?: (?:of|to) (?:the )?(?<p>\w+))?|\(transfer full\)"), |it| it.demand(Taken).filter(|_| !it.is_callers())),
    ("range", Predicate, compiled!(r"\b(?:must|should|has to|can) (?:be|lie|range) (?:a (?:value|number) )?(?:between|from|in the range(?: of| from)?) \[?(?<low>-?\w+)(?: and | to | ?\.\.\.? ?|, ?| ?- ?)(?<high>-?\w+)"), |it| it.range()),
    ("range", Description, compiled!(r"(?:\bbetween |\bfrom |\brange \[?|[,(:] ?)(?<low>-?\w+)(?: and | to | ?\.\.\.? ?|-)(?<high>-?\w+)(?:$|[,;)\]]| inclusive)"), |it| it.range()),
    ("range", Naming, compiled!(r"^(?:(?:possible|valid|allowed|legal|permissible|accepted) (?:values|range)|range)(?::| are| is)? (?:from |between )?(?<low>-?\w+)(?: and | to | ?\.\.\.? ?|-)(?<high>-?\w+)(?:$| inclusive)"), |it| it.range()),
    ("special-value", Naming, compiled!(r"^(?:(?:use|pass|submit) |a value of )?(?<n>-1|0) (?:causes|means|selects|disables|stands for|to|for)\b"), |it| it.special()),
    ("lower-bound", Predicate, compiled!(r"\b(?:must|should|has to) (?:be (?:(?<above>(?:strictly )?positive|(?:greater than |> ?)(?:0|zero))|non-?negative|(?:>= ?|at least )(?<low>\w+))|not be negative)(?:$|[,;)])"), |it| it.lower_bound()),
    ("one-of", Predicate, compiled!(r"\b(?:must|should|can) be (?:one of:? |either )?(?<list>-?\w+(?:, -?\w+)*,? or -?\w+)\)?$"), |it| it.one_of()),
    ("one-of", Description, compiled!(r"\b(?:one of|either):? (?<list>-?\w+(?:(?:,|,? or|,? and) -?\w+)+)\)?$"), |it| it.one_of()),
    ("checked", Naming, compiled!(r"(?:-1|\bnull|\berror|\bfails|\bfalse)\b[^,;]{0,30} (?:if|when) (?:the )?(?<p>\w+) is (?:out of (?:range|bounds)|invalid|not valid|too (?:large|big))"), |it| it.ty.is_integer().then_some(Checked)),
    ("undefined-if", Naming, compiled!(r"\bundefined(?: behaviou?r)? (?:if|when|unless) (?:the )?(?<p>\w+) "), |_| Some(Condition)),
    ("in-passing", Naming, compiled!(r"(?:^|\()(?<p>\w+) (?:is )?(?:at least \d|[<>]=? ?\w)"), |it| it.bound_in_passing()),
    ("in-passing", Naming, compiled!(r"\b(?<p>\w+), which (?:is (?:less than|below|at (?:least|most))|must) "), |it| it.bound_in_passing()),
    // Last, because it is for the demands that no rule above has understood.
    ("must", Predicate, compiled!(r"\b(?:must|has to) (?:not |already )?(?:be|have|point|contain|match|exceed|equal)\b(?<rest>.*)"), |it| it.other_demand()),
];

pub fn claims(function: &Function, sentence: &Sentence, words: &Vocabulary) -> Vec<Claim> {
    let parameters = &function.signature.parameters;
    let mut claims: Vec<Claim> = Vec::new();
    let is_description = sentence.is_first && matches!(sentence.topic, Subject::Parameter(_));
    for (rule, form, pattern, read) in &RULES {
        if (*form == Description && !is_description) || !pattern.is_match(&sentence.plain) {
            continue;
        }
        for groups in pattern.captures_iter(&sentence.plain) {
            for index in subjects(*form, &groups, sentence) {
                let Some(parameter) = parameters.get(index) else { continue };
                let subject = Subject::Parameter(index);
                let constraint =
                    read(&Phrase { groups: &groups, ty: &parameter.ty, sentence, function, words });
                let is_understood =
                    claims.iter().any(|it| it.subject == subject && it.constraint != MayBeNull);
                let constraint = constraint.filter(|it| *it != Condition || !is_understood);
                claims.extend(constraint.map(|it| sentence.claim(subject, it, rule)));
            }
        }
    }
    let is_warning = pattern!(r"^[@\\](warning|pre)\b").is_match(&sentence.text)
        && pattern!(r"\b(must|ha(s|ve) to) be\b").is_match(&sentence.plain)
        && !pattern!(r"free|releas|delet|destroy|thread|call").is_match(&sentence.plain);
    if is_warning && claims.is_empty() {
        let subjects = (0..parameters.len()).map(Subject::Parameter);
        claims.extend(subjects.map(|it| sentence.claim(it, Condition, "warning")));
    }
    if claims.is_empty() {
        claims.extend(super::state::claim(function, sentence, words));
    }
    let is_tagged_out = pattern!(r"^[@\\]param\s*\[out\]").is_match(&sentence.text);
    if let Subject::Parameter(index) = sentence.topic
        && is_tagged_out
        && parameters.get(index).is_some_and(|it| can_be_output(&it.ty))
    {
        claims.push(sentence.claim(sentence.topic, Output, "output"));
    }
    claims
}

fn subjects(form: Form, groups: &Captures, sentence: &Sentence) -> Vec<usize> {
    let lead = &sentence.plain[..groups.get_match().start()];
    let topic = match sentence.topic {
        Subject::Parameter(index) => Some(index),
        _ => None,
    };
    match (form, groups.name("p").map(|it| it.as_str())) {
        (Naming, Some(name)) if name != "it" && name != "this" => {
            let is_denied = pattern!(r"(\bnot|n't|\bnever) $").is_match(lead);
            Vec::from_iter(sentence.parameter(name).filter(|_| !is_denied))
        }
        (Naming, _) => Vec::from_iter(topic.filter(|_| !is_negated(lead))),
        (Description, _) => {
            // A later clause is about something else, as in "a function that returns a name or NULL".
            let clause = pattern!(
                r"\b(if|when|unless|not|no|non|whose|each|returns?|returning|be|set to|containing|where)\b|n't"
            );
            Vec::from_iter(topic.filter(|_| !clause.is_match(lead)))
        }
        (Predicate, _) => {
            let named = pattern!(
                r"(?:^|[,;:(] ?|\b(?:that|and|but|so|then|into|from) )(?:both |(?:each|all|every \w+) (?:of|in) )?(?:the )?(?:(?:parameter|argument|buffer|array|pointer) )?(\w+(?:(?:,|,? and) \w+)*)(?: (?:parameters?|arguments?|pointers?|buffers?|strings?|arrays?))? $"
            );
            let names = named.captures(lead).and_then(|it| it.get(1)).map_or("", |it| it.as_str());
            let listed = words_of(names).rev().filter(|word| *word != "and");
            let found = Vec::from_iter(listed.map_while(|word| sentence.parameter(word)));
            let implied = pattern!(
                r"(?:^|[,;:(-] ?|(?:^|[,;(] ?)(?:it|this|which|(?:this|the) (?:value|pointer|buffer|string|array|parameter|argument)) )$"
            );
            if found.is_empty() {
                Vec::from_iter(topic.filter(|_| implied.is_match(lead)))
            } else {
                found
            }
        }
    }
}

/// Manuals also say "out" of a live object that the call changes, so no struct or handle counts.
fn can_be_output(ty: &Type) -> bool {
    ty.pointee().is_some_and(|pointee| match pointee.kind {
        Kind::Record(_) | Kind::Function(_) => false,
        Kind::Void if !ty.aliases.is_empty() => false,
        _ => !pointee.is_const,
    })
}

impl Phrase<'_> {
    fn group(&self, name: &str) -> &str {
        self.groups.name(name).map_or("", |it| it.as_str())
    }

    fn number(&self, group: &str) -> Option<i64> {
        self.words.number(self.group(group), self.sentence)
    }

    fn rest(&self) -> &str {
        &self.sentence.plain[self.groups.get_match().end()..]
    }

    /// A constraint on a pointer, which must hold in every case.
    fn demand(&self, constraint: Constraint) -> Option<Constraint> {
        (self.ty.is_pointer() && !self.sentence.is_conditional()).then_some(constraint)
    }

    fn is_callers(&self) -> bool {
        pattern!(r"\b(caller|user|you|application|out)\b").is_match(&self.sentence.plain)
    }

    fn nullable(&self) -> Option<Constraint> {
        let text = &self.sentence.plain;
        let is_harmful = pattern!(r"undefined|crash|abort|assert|segfault|\bonly\b|\bunless\b|\bmust (not )?be (non-)?null|null,? (if|when|provided|as long as) \w+ (is|=)|if.*null.*\bmust\b").is_match(text);
        // Of a place for a result, it is what is left there that may be null.
        let is_of_content = self.ty.pointee()?.is_pointer()
            && pattern!(r"\b(receives?|stored?|returned|set to|result|on (error|failure))\b")
                .is_match(text);
        (!is_harmful && !is_of_content).then_some(MayBeNull)
    }

    fn terminated(&self) -> Option<Constraint> {
        let text = &self.sentence.plain;
        let is_doubted =
            pattern!(r"\b(or|may|need|not|will|output|out|result|receives?|store|write|written)\b")
                .is_match(text);
        // A pointer to a pointer is as often the place for a terminated result.
        let is_list = pattern!(r"terminated (array|list|vector)|\(array").is_match(text);
        self.demand(Terminated).filter(|_| !is_doubted && (is_list || !self.ty.points_to_pointer()))
    }

    fn output(&self) -> Option<Constraint> {
        let is_also_read = pattern!(r"\b(initially|on (input|entry)|in/out|inout|updated)\b")
            .is_match(&self.sentence.plain);
        (can_be_output(self.ty) && !is_also_read).then_some(Output)
    }

    fn sibling(&self) -> Option<Subject> {
        self.sentence.parameter(self.group("n")).map(Subject::Parameter)
    }

    /// The bytes of an element, if this can be a buffer.
    fn element_size(&self) -> Option<u64> {
        match self.ty.pointee()? {
            Type { kind: Kind::Void, .. } => self.ty.aliases.is_empty().then_some(1),
            element => element.size,
        }
    }

    fn measured_by(&self, size: Subject) -> Option<Constraint> {
        let Subject::Parameter(index) = size else { return None };
        let ty = &self.function.signature.parameters.get(index)?.ty;
        let is_number = matches!(ty.pointee().unwrap_or(ty).kind, Kind::Int { .. });
        let is_given_back = ty.is_pointer() && self.ty.pointee()?.is_pointer();
        let is_object = self.ty.pointee()?.record().is_some()
            && !pattern!(r"array|elements|entries").is_match(&self.sentence.plain);
        self.element_size()?;
        (is_number && !is_given_back && !is_object).then_some(MeasuredBy(size))
    }

    fn sized(&self) -> Option<Constraint> {
        if let Some(size) = self.sibling() {
            return self.measured_by(size);
        }
        let is_in_bytes = matches!(self.group("unit"), "bytes" | "octets");
        let element = self.element_size().filter(|_| !self.ty.points_to_pointer())?;
        let count = u64::try_from(self.number("n")?).ok().filter(|&it| it > 0)?;
        let is_partial =
            pattern!(r"^ ?(per|for each|each|more|plus|larger|longer|[+*])").is_match(self.rest());
        self.demand(Bytes(count.checked_mul(if is_in_bytes { 1 } else { element })?))
            .filter(|_| !is_partial)
    }

    fn unknown_size(&self) -> Option<Constraint> {
        self.element_size().and(self.demand(UnknownSize))
    }

    fn is_plain_number(&self) -> bool {
        let has_more = pattern!(
            r"\b(or|exclusive|default|e\.g|typical\w*|usually|recommended|special)\b|[*+^/]"
        );
        self.ty.is_integer()
            && !self.sentence.is_conditional()
            && !has_more.is_match(&self.sentence.plain)
    }

    fn range(&self) -> Option<Constraint> {
        let (low, high) = (self.number("low")?, self.number("high")?);
        let goes_on = pattern!(r"^(\.\d| ?- ?\d)").is_match(self.rest());
        let is_half_open = self.groups[0].contains('[') && self.rest().starts_with(')');
        (self.is_plain_number() && !goes_on && !is_half_open && low < high)
            .then_some(Range(low, high))
    }

    fn lower_bound(&self) -> Option<Constraint> {
        let bits = self.ty.size?.clamp(1, 8) * 8 - u64::from(self.ty.is_signed());
        let largest = i64::MAX >> 63u64.saturating_sub(bits);
        let least = match self.group("low") {
            "" => i64::from(!self.group("above").is_empty()),
            _ => self.number("low")?,
        };
        // What follows a comma may ask for more, which only a condition keeps.
        let goes_on = least > 0 && self.groups[0].ends_with(',');
        (self.is_plain_number() && !goes_on && least <= largest).then_some(Range(least, largest))
    }

    fn special(&self) -> Option<Constraint> {
        self.number("n").filter(|_| self.ty.is_integer()).map(Usually)
    }

    fn one_of(&self) -> Option<Constraint> {
        let items =
            self.group("list").split([' ', ',']).filter(|it| !["", "or", "and"].contains(it));
        let values: Option<_> = items.map(|it| self.words.number(it, self.sentence)).collect();
        let is_open = self.sentence.is_conditional()
            || pattern!(r"combin|bitwise|flags").is_match(&self.sentence.plain);
        values.filter(|_| self.ty.is_integer() && !is_open).map(OneOf)
    }

    fn bound_in_passing(&self) -> Option<Constraint> {
        (self.ty.is_integer() && !self.sentence.is_conditional()).then_some(Condition)
    }

    fn other_demand(&self) -> Option<Constraint> {
        // These are duties after the call, or hold for any argument.
        let is_idle = pattern!(
            r"^ (freed|released|deallocated|destroyed|closed|called|provided|(already |pre-?)?allocated|(an? )?valid (c )?(string|buffer|handle|object)$)\b"
        );
        (!is_idle.is_match(self.group("rest"))).then_some(Condition)
    }
}
