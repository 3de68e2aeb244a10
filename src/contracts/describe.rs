//! Contracts in words, for `explain` and for the comments in harnesses.

use itertools::Itertools;

use super::model::*;
use crate::claims::Failure;
use crate::project::{Explanation, Term};

const MOST_CONSTANTS: usize = 6;

impl Argument {
    /// What it is given. `siblings` names the arguments or members beside it.
    pub fn summary(&self, siblings: &[&str]) -> String {
        let units = |unit: &u64| if *unit == 1 { "bytes" } else { "elements" };
        let what = match &self.role {
            Role::Number(values) => values.summary(),
            Role::Float => "any number".into(),
            Role::Length { of, unit, .. } => {
                format!("the length of `{}` in {}", siblings[*of], units(unit))
            }
            Role::LengthCell { of, unit } => {
                format!("points to the length of `{}` in {}", siblings[*of], units(unit))
            }
            Role::Index { of, .. } => format!("an index into `{}`", siblings[*of]),
            Role::Counted(Count { counter, may_equal }) => {
                format!("{} what `{counter}` gives", if *may_equal { "up to" } else { "below" })
            }
            Role::Final => "true for the last piece".into(),
            Role::Inside { of } => format!("points into `{}`", siblings[*of]),
            Role::Start { of } => format!("the start of `{}`", siblings[*of]),
            Role::End { of } => format!("the end of `{}`", siblings[*of]),
            Role::Buffer { is_terminated: true, .. } => "an input buffer, terminated".into(),
            Role::Buffer { .. } => "an input buffer".into(),
            Role::Output { .. } => "an output buffer".into(),
            Role::Text { .. } if !self.ty.points_to_const() => "a writable string".into(),
            Role::Text { .. } => "a string".into(),
            Role::Literal(text) => format!("the string {text:?}"),
            Role::Strings => "an array of strings".into(),
            Role::Cursor => "points to a pointer to a string".into(),
            Role::Advancing { is_input: true } => "points to a pointer to an input buffer".into(),
            Role::Advancing { .. } => "points to a pointer to an output buffer".into(),
            Role::Fixed { bytes, .. } => format!("a buffer of {bytes} bytes"),
            Role::SpareRoom { .. } => "a buffer with room to spare".into(),
            Role::Huge { .. } => "a huge buffer".into(),
            Role::Rows { .. } => "an array of huge rows".into(),
            Role::Setting { of, .. } => format!("what the option in `{}` takes", siblings[*of]),
            Role::Cell(_) => "points to one number".into(),
            Role::Out(product) => format!("receives {}", product.summary()),
            Role::Object(object) => object.summary(),
            Role::Initialised { .. } => {
                let made = self.role.product().map(|it| it.summary()).unwrap_or_default();
                format!("zeroed memory that becomes {made}")
            }
            Role::Struct { members, .. } if members.is_empty() => "a zeroed struct".into(),
            Role::Struct { .. } => "a struct filled member by member".into(),
            Role::Symbol(_) if self.ty.callback().is_some() => "a callback".into(),
            Role::Symbol(_) => "one of the library's globals".into(),
            Role::UserData => "user data".into(),
            Role::Element => "an element with a key".into(),
            Role::Null => return "null".into(),
            Role::Stream => "an open file".into(),
            Role::Descriptor => "the descriptor of an open file".into(),
            Role::Socket => "a connected socket".into(),
            Role::Replies => "what arrives on the sockets that it opens".into(),
            Role::Path => "the path of a scratch file".into(),
            Role::Lazy => "lazy memory".into(),
        };
        match self.usual {
            Some(usual) => format!("{what}, usually {usual}"),
            None if self.is_nullable => format!("{what}, or null"),
            None => what,
        }
    }
}

impl Object {
    fn summary(&self) -> String {
        let condition = match self.need {
            _ if self.is_freed => ", which is freed",
            _ if self.results == Results::Read => {
                " that holds the results of a call that succeeded"
            }
            _ if self.ends_on == Some(Failure::Negative) => {
                ", which is not changed again after a negative result"
            }
            _ if self.ends_on.is_some() => ", which is not changed again after a result of 0",
            _ if self.is_finished => ", which is not changed again",
            Need::Owned => " that the caller owns",
            Need::Unrelated => " not yet linked to the other arguments",
            Need::Member(..) => " in the first argument's list",
            Need::Read | Need::Change => "",
        };
        let order = |when: &str, all: &[String]| match all {
            [] => String::new(),
            all => format!(", {when} `{}`", all.join("` or `")),
        };
        let (after, never) = (order("after", &self.after), order("never after", &self.never_after));
        format!("a live `{}`{condition}{after}{never}", type_of(&self.kind))
    }
}

/// The C type in a pool's name, which may go on to say what the object is for.
fn type_of(kind: &str) -> &str {
    kind.split_once(" until ").map_or(kind, |(name, _)| name)
}

impl Values {
    fn summary(&self) -> String {
        let list = |constants: &[Constant]| {
            let spelling = |it: &Constant| it.name.clone().unwrap_or_else(|| it.value.to_string());
            let more = (constants.len() > MOST_CONSTANTS).then(|| "...".into());
            constants.iter().take(MOST_CONSTANTS).map(spelling).chain(more).join(", ")
        };
        match self {
            Self::Any { offered } if offered.is_empty() => "any number".into(),
            Self::Any { offered } => format!("any number, often {}", list(offered)),
            Self::Range { min, max, .. } => format!("a number from {min} to {max}"),
            Self::OneOf(constants) if constants.len() == 1 => format!("always {}", list(constants)),
            Self::OneOf(constants) => format!("one of {}", list(constants)),
            Self::Flags(flags) => format!("flags among {}", list(flags)),
            Self::Packed(parts) => {
                parts.iter().map(|part| format!("one of {}", list(part))).join(" with ")
            }
        }
    }
}

impl Product {
    pub fn summary(&self) -> String {
        let freed = match self.destructors() {
            [] => "with no known destructor".into(),
            all => format!("freed by `{}`", all.iter().map(|it| &it.function).join("` or `")),
        };
        match self {
            Self::Nothing => "a pointer that the caller does not own".into(),
            Self::Owned { kind, .. } => format!("a new `{}`, {freed}", type_of(kind)),
            Self::Borrowed { kind, .. } => format!("a borrowed `{}`", type_of(kind)),
            Self::Memory { .. } => format!("new memory, {freed}"),
        }
    }
}

impl Contract {
    pub fn party_name(&self, party: Party) -> String {
        match party {
            Party::Argument(index) => format!("`{}`", self.arguments[index].name),
            Party::Result => "the result".into(),
        }
    }

    pub fn link_summary(&self, link: &Link) -> String {
        let (object, other) = (self.party_name(link.object), self.party_name(link.other));
        match link.bond {
            Bond::HeldBy => format!("{object} is stored in {other}, which is left to free it"),
            Bond::ReferredToBy => {
                format!("{object} is stored in {other}, and outlives it if its count has risen")
            }
            Bond::MovedInto => {
                format!("{object} is not used again if {other} has taken over its parts")
            }
            Bond::Aliases => {
                format!("{object} may share parts with {other}, so neither is changed again")
            }
            Bond::DependsOn => format!("{object} may point into {other}, which must outlive it"),
        }
    }

    /// The declaration, as in a header.
    pub fn declaration(&self) -> String {
        if let Some(call) = &self.function.cxx {
            return call.declaration.clone();
        }
        let declare = |spelling: &str, name: &str| match spelling.split_once("(*)") {
            Some((result, parameters)) => format!("{result}(*{name}){parameters}"),
            None if spelling.ends_with('*') => format!("{spelling}{name}"),
            None => format!("{spelling} {name}"),
        };
        let signature = &self.function.signature;
        let named = self.arguments.iter().take(signature.parameters.len());
        let named = named.map(|argument| declare(&argument.ty.spelling, &argument.name));
        let parameters = named.chain(signature.is_variadic.then(|| "...".into())).join(", ");
        declare(&signature.result.spelling, &format!("{}({parameters})", self.name()))
    }

    pub fn explanation(&self) -> Explanation {
        let result = self.result_type().is_pointer().then(|| Term {
            name: "result".into(),
            role: self.result.summary(),
            evidence: self.result_evidence.clone(),
            ..Term::default()
        });
        let facts = [
            (self.success == Success::Zero, "zero means success"),
            (self.success == Success::NonZero, "zero means failure"),
            (self.success == Success::HasPointer, "a result with no pointer set is not used"),
            (self.is_once, "it may be called only once on an object"),
            (self.is_setup, "it sets up the library, and is called first"),
            (self.has_cursor, "it may be called again while it gives items"),
        ];
        let facts = facts.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned());
        let undoing = self.teardown.iter().map(|it| format!("`{}` ends each input", it.function));
        let facts = facts.chain(undoing);
        Explanation {
            function: self.name().to_owned(),
            declaration: self.declaration(),
            parameters: terms(&self.arguments.iter().collect_vec(), ""),
            result,
            notes: self.links.iter().map(|link| self.link_summary(link)).chain(facts).collect(),
            claims: self.claims.clone(),
        }
    }
}

fn terms(arguments: &[&Argument], prefix: &str) -> Vec<Term> {
    let mut all = Vec::new();
    let names: Vec<&str> = arguments.iter().map(|argument| argument.name.as_str()).collect();
    for argument in arguments {
        let name = format!("{prefix}{}", argument.name);
        let named = match &argument.role {
            Role::Number(Values::OneOf(all) | Values::Flags(all)) => all.clone(),
            Role::Number(Values::Packed(parts)) => parts.concat(),
            _ => Vec::new(),
        };
        all.push(Term {
            constants: named.iter().filter_map(|it| Some((it.name.clone()?, it.value))).collect(),
            is_flags: matches!(argument.role, Role::Number(Values::Flags(_) | Values::Packed(_))),
            name: name.clone(),
            role: argument.summary(&names),
            evidence: argument.evidence.clone(),
        });
        let members = argument.role.members().iter().map(|member| &member.value).collect_vec();
        all.extend(terms(&members, &format!("{name}.")));
    }
    all
}
