//! Calls that a repair adds, with the plainest arguments that their claims allow.

use super::case::{Case, claim};
use super::draft::Draft;
use crate::api::{Kind, Type};
use crate::claims::{self, Claim, Constraint, Subject};
use crate::triage::program::{Access, Statement, Value};

/// How many objects deep the making of one may go.
const DEEPEST: usize = 3;
const ROOM: u64 = 1 << 16;

impl<'a> Case<'a> {
    /// The functions that make a new object of this kind, those that need least first.
    pub fn constructors(&self, kind: &str) -> Vec<(&'a str, Subject)> {
        let mut found = Vec::new();
        for contract in &self.model.contracts {
            let claims = &contract.claims;
            let gives = claims
                .iter()
                .find(|it| matches!(&it.constraint, Constraint::Gives(it) if it == kind));
            let Some(gives) = gives else { continue };
            let is_private = claim!(claims, Subject::Function, Constraint::Private).is_some();
            if claim!(claims, gives.subject, Constraint::Owned(_)).is_some() && !is_private {
                let effort = |it: &Claim| match it.constraint {
                    Constraint::Object(_)
                        if claim!(claims, it.subject, Constraint::MayBeNull).is_none() =>
                    {
                        8
                    }
                    Constraint::Terminated
                    | Constraint::MeasuredBy(_)
                    | Constraint::UnknownSize => 2,
                    _ => 0,
                };
                let effort = claims.iter().map(effort).sum::<usize>() + contract.parameters.len();
                found.push((effort, contract.function.as_str(), gives.subject));
            }
        }
        found.sort_by_key(|(effort, ..)| *effort);
        found.into_iter().map(|(_, function, subject)| (function, subject)).collect()
    }

    /// Calls the constructor before the statement `at`, and gives the object.
    pub fn construct(
        &self,
        draft: &mut Draft,
        at: usize,
        (function, subject): (&str, Subject),
    ) -> Value {
        self.construct_within(draft, at, (function, subject), DEEPEST)
    }

    fn construct_within(
        &self,
        draft: &mut Draft,
        at: usize,
        (function, subject): (&str, Subject),
        depth: usize,
    ) -> Value {
        let arguments = self.plain_arguments(draft, at, function, depth);
        let result = draft.insert(
            at,
            Statement::Call { function: function.into(), arguments: arguments.clone() },
        );
        let Subject::Parameter(position) = subject else { return result };
        let given = arguments.get(position).copied().unwrap_or(Value::NULL);
        match claim!(self.model.claims(function), subject, Constraint::Initialised(_)) {
            Some(_) => given,
            None => draft.insert(at, Statement::Load { at: given }),
        }
    }

    /// Calls `function` before the statement `at`, on `object` if there is one.
    pub fn add_call(&self, draft: &mut Draft, at: usize, function: &str, object: Option<Value>) {
        let mut arguments = self.plain_arguments(draft, at, function, 0);
        let claims = self.model.claims(function);
        let takes_object =
            |it: &usize| claim!(claims, Subject::Parameter(*it), Constraint::Object(_)).is_some();
        let position = (0..arguments.len()).find(takes_object).unwrap_or(0);
        arguments.iter_mut().skip(position).zip(object).for_each(|(it, object)| *it = object);
        draft.insert(at, Statement::Call { function: function.into(), arguments });
    }

    fn plain_arguments(
        &self,
        draft: &mut Draft,
        at: usize,
        function: &str,
        depth: usize,
    ) -> Vec<Value> {
        let parameters = self.api.function(function).map_or(&[][..], |it| &it.signature.parameters);
        let claims = self.model.claims(function);
        let plain = |(position, parameter): (usize, &crate::api::Parameter)| {
            let subject = Subject::Parameter(position);
            match claim!(claims, subject, Constraint::Object(_)).and(claim!(
                claims,
                subject,
                Constraint::MayBeNull
            )) {
                Some(_) => Value::NULL,
                None => self.plain_within(draft, at, claims, subject, &parameter.ty, depth),
            }
        };
        // Room for whatever goes to `...`, or for a struct that is returned.
        let mut arguments: Vec<Value> = parameters.iter().enumerate().map(plain).collect();
        let signature = self.api.function(function).map(|it| &it.signature);
        if signature.is_some_and(|it| it.is_variadic || it.result.record().is_some()) {
            arguments.push(draft.insert_block(at, &[], ROOM));
        }
        arguments
    }

    /// The plainest value of this type that is not null, made before the statement `at`.
    pub fn plain(
        &self,
        draft: &mut Draft,
        at: usize,
        claims: &[Claim],
        subject: Subject,
        ty: &Type,
    ) -> Value {
        self.plain_within(draft, at, claims, subject, ty, DEEPEST)
    }

    fn plain_within(
        &self,
        draft: &mut Draft,
        at: usize,
        claims: &[Claim],
        subject: Subject,
        ty: &Type,
        depth: usize,
    ) -> Value {
        let is_length = claims.iter().any(|it| it.constraint == Constraint::MeasuredBy(subject));
        let symbol = claims::strongest(claims, subject, |it| match it {
            Constraint::Callback(all) => all.last(),
            _ => None,
        });
        let constructor = claims::strongest(claims, subject, |it| match it {
            Constraint::Object(kind) if depth > 0 => self.constructors(kind).first().copied(),
            _ => None,
        });
        match (&ty.kind, symbol, constructor) {
            (Kind::Float, ..) => Value::Number(1f64.to_bits()),
            _ if ty.is_integer() && is_length => Value::Number(0),
            _ if ty.is_integer() => Value::Number(plain_numbers(claims, subject)[0] as u64),
            (_, Some((expression, _)), _) => {
                draft.insert(at, Statement::Symbol { expression: expression.clone() })
            }
            (_, _, Some((constructor, _))) => {
                self.construct_within(draft, at, constructor, depth - 1)
            }
            _ if ty.pointee().and_then(Type::record) == Some("_IO_FILE") => {
                draft.insert(at, Statement::File { access: Access::Stream, content: Vec::new() })
            }
            _ if claim!(claims, subject, Constraint::Terminated).is_some() => {
                draft.insert_block(at, b"a", 2)
            }
            _ => {
                draft.insert_block(at, &[], ty.pointee().unwrap_or(ty).size.unwrap_or(0).max(ROOM))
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
            Constraint::Flags(_) => numbers.push(0),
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
