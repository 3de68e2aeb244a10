//! Calls that a repair adds, with the plainest arguments that their claims allow.

use super::case::{Argument, Case, claim, claims_that};
use super::draft::Draft;
use crate::api::{Function, Kind, Type};
use crate::claims::{self, Claim, Constraint, Subject};
use crate::triage::program::{Access, Call, Statement, Value};

/// How many objects deep the making of one may go.
const DEEPEST: usize = 3;
const ROOM: u64 = 1 << 16;

/// A function, and where it leaves the object that it makes.
pub type Constructor<'a> = (&'a str, Subject);

impl<'a> Case<'a> {
    /// The functions that make a new object of this kind, those that need least first.
    pub fn constructors(&self, kind: &str) -> Vec<Constructor<'a>> {
        let mut found = Vec::new();
        for contract in &self.model.contracts {
            let claims = &contract.claims;
            let is_giving =
                |it: &&Claim| matches!(&it.constraint, Constraint::Gives(it) if it == kind);
            let Some(gives) = claims.iter().find(is_giving) else { continue };
            let is_private = claims_that(claims, Subject::Function, &Constraint::Private);
            if claim!(claims, gives.subject, Constraint::Owned(_)).is_some() && !is_private {
                // A copy may take null for its original, but is no plain way to make one.
                let copies = self.takes_kind(&contract.function, kind);
                let effort = claims.iter().map(|it| effort(claims, it)).sum::<usize>()
                    + 8 * usize::from(copies);
                let constructor = (contract.function.as_str(), gives.subject);
                found.push((effort + contract.parameters.len(), constructor));
            }
        }
        found.sort_by_key(|(effort, _)| *effort);
        found.into_iter().map(|(_, constructor)| constructor).collect()
    }

    pub fn takes_kind(&self, function: &str, kind: &str) -> bool {
        let mut claims = self.model.claims(function).iter();
        claims.any(|it| matches!(&it.constraint, Constraint::Object(it) if it == kind))
    }

    /// Has whatever used `object` use one from the constructor.
    pub fn remake(&self, draft: &mut Draft, object: usize, constructor: Constructor) {
        let new = Adding { case: *self, draft, at: object }.object(constructor, DEEPEST);
        draft.redirect(object, new);
    }

    /// Calls `function` before the statement `at`, on `object` if there is one.
    pub fn add_call(&self, draft: &mut Draft, at: usize, function: &str, object: Option<Value>) {
        let mut arguments = Adding { case: *self, draft, at }.arguments(function, 0);
        let claims = self.model.claims(function);
        let kind = object.and_then(|it| self.passed_as(it.statement()?)?.kind());
        let taken = claims.iter().filter_map(|it| match (it.subject, &it.constraint) {
            (Subject::Parameter(position), Constraint::Object(it)) => {
                Some((Some(it.as_str()) != kind, position))
            }
            _ => None,
        });
        let position = taken.min().map_or(0, |(_, position)| position);
        arguments.iter_mut().skip(position).zip(object).for_each(|(it, object)| *it = object);
        draft.insert(at, Statement::Call { function: function.into(), arguments });
    }

    /// Makes `call` one of `function`, with its first `kept` arguments and plain ones after them.
    pub fn call_instead(&self, draft: &mut Draft, call: Call, function: &str, kept: usize) {
        let plain = Adding { case: *self, draft, at: call.index }.arguments(function, 0);
        if let Some(Statement::Call { function: name, arguments }) = draft.get(call.index) {
            *name = function.into();
            arguments.truncate(kept);
            arguments.extend(plain.into_iter().skip(kept));
        }
    }

    /// Passes the plainest value that is not null in the place of `argument`.
    pub fn make_plain(&self, draft: &mut Draft, argument: Argument) {
        let mut adding = Adding { case: *self, draft, at: argument.call.index };
        let value =
            adding.value(self.claims(argument.call), argument.subject(), argument.ty, DEEPEST);
        draft.set_argument(argument.call.index, argument.position, value);
    }
}

/// How much it takes to meet one of a function's `claims`.
fn effort(claims: &[Claim], claim: &Claim) -> usize {
    match claim.constraint {
        Constraint::Object(_) if !claims_that(claims, claim.subject, &Constraint::MayBeNull) => 8,
        Constraint::Terminated | Constraint::MeasuredBy(_) | Constraint::UnknownSize => 2,
        _ => 0,
    }
}

/// Makes values in a draft, before the statement `at`.
struct Adding<'a> {
    case: Case<'a>,
    draft: &'a mut Draft,
    at: usize,
}

impl Adding<'_> {
    fn add(&mut self, statement: Statement) -> Value {
        self.draft.insert(self.at, statement)
    }

    fn object(&mut self, (function, subject): Constructor, depth: usize) -> Value {
        let arguments = self.arguments(function, depth);
        let call = Statement::Call { function: function.into(), arguments: arguments.clone() };
        let result = self.add(call);
        let Subject::Parameter(position) = subject else { return result };
        let given = arguments.get(position).copied().unwrap_or(Value::NULL);
        match claim!(self.case.model.claims(function), subject, Constraint::Initialised(_)) {
            Some(_) => given,
            None => self.add(Statement::Load { at: given }),
        }
    }

    fn arguments(&mut self, function: &str, depth: usize) -> Vec<Value> {
        let Some(Function { signature, .. }) = self.case.api.function(function) else {
            return Vec::new();
        };
        let (claims, mut arguments) = (self.case.model.claims(function), Vec::new());
        for (position, parameter) in signature.parameters.iter().enumerate() {
            let subject = Subject::Parameter(position);
            let is_optional = claims_that(claims, subject, &Constraint::MayBeNull);
            arguments.push(match claim!(claims, subject, Constraint::Object(_)) {
                Some(_) if is_optional => Value::NULL,
                // Zeroes are no valid plugin or table, and the constructor would fail.
                None if is_optional && depth > 0 && parameter.ty.points_to_void() => Value::NULL,
                _ => self.value(claims, subject, &parameter.ty, depth),
            });
        }
        // Room for whatever goes to `...`, or for a struct that is returned.
        if signature.is_variadic || signature.result.record().is_some() {
            arguments.push(self.draft.insert_block(self.at, &[], ROOM));
        }
        arguments
    }

    /// The plainest value of this type that is not null.
    fn value(&mut self, claims: &[Claim], subject: Subject, ty: &Type, depth: usize) -> Value {
        let is_length = claims.iter().any(|it| it.constraint == Constraint::MeasuredBy(subject));
        let symbol = claims::strongest(claims, subject, |it| match it {
            Constraint::Callback(all) => all.last(),
            _ => None,
        });
        let constructor = claims::strongest(claims, subject, |it| match it {
            Constraint::Object(kind) if depth > 0 => self.case.constructors(kind).first().copied(),
            _ => None,
        });
        match (&ty.kind, symbol, constructor) {
            (Kind::Float, ..) => Value::Number(1f64.to_bits()),
            _ if ty.is_integer() && is_length => Value::Number(0),
            _ if ty.is_integer() => Value::Number(plain_numbers(claims, subject)[0] as u64),
            (_, Some((name, _)), _) => self.add(Statement::Symbol { expression: name.clone() }),
            (_, _, Some((constructor, _))) => self.object(constructor, depth - 1),
            _ if ty.pointee_record() == Some("_IO_FILE") => {
                self.add(Statement::File { access: Access::Stream, content: Vec::new() })
            }
            _ if claim!(claims, subject, Constraint::Terminated).is_some() => {
                self.draft.insert_block(self.at, b"a", 2)
            }
            _ => {
                let size = ty.pointee().unwrap_or(ty).size.unwrap_or(0);
                self.draft.insert_block(self.at, &[], size.max(ROOM))
            }
        }
    }
}

/// The safest values of a number, best first. There is at least one.
pub fn plain_numbers(claims: &[Claim], subject: Subject) -> Vec<i64> {
    let mut about: Vec<&Claim> = claims.iter().filter(|it| it.subject == subject).collect();
    about.sort_by_key(|it| {
        (!matches!(it.constraint, Constraint::Usually(_)), std::cmp::Reverse(it.source))
    });
    let mut numbers = Vec::new();
    for claim in &about {
        match claim.constraint {
            Constraint::Usually(usual) => numbers.push(usual),
            Constraint::OneOf(ref all) => numbers.extend(all.iter().take(2)),
            Constraint::Range(0, _) => numbers.push(0),
            Constraint::Range(min, max) if min <= max => numbers.push(8.clamp(min, max)),
            Constraint::Flags(_) | Constraint::Counted(_) => numbers.push(0),
            _ => {}
        }
    }
    if numbers.is_empty() {
        numbers = vec![1, 0];
    }
    numbers.dedup();
    numbers.truncate(3);
    numbers
}
