//! One library call in C, with the plainest arguments that its contract allows.
//!
//! The code around it has the data in `in` and `size`, and may have `out`, `room`, `object`, `setting` and `is_last`.

use crate::api::{Kind, Type};
use crate::claims::Failure;
use crate::code::specifier;
use crate::contracts::{Argument, Contract, Destructor, Product, Role, Timing, Values};
use crate::pattern::pattern;
use crate::vocabulary::{Name, hint};

pub struct Binder<'a> {
    pub contracts: &'a [&'a Contract],
}

/// The call leaves its result in `result`, if it has one.
#[derive(Default)]
pub struct Bound {
    /// Up to and including the call.
    pub lines: Vec<String>,
    /// They free what was made for the call, and what it gave as its output.
    pub cleanup: Vec<String>,
    /// A condition.
    pub has_failed: String,
    pub input: Option<Form>,
    /// It is given `out`.
    pub has_room: bool,
    /// Where its output is, and the expression for its length.
    pub output: Option<(String, String, Form)>,
    /// The expression for the object that it gives, and what frees that.
    pub product: Option<(String, Option<Destructor>)>,
    /// The argument that takes `setting`, and its usual value.
    pub setting: Option<(Argument, i64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Bytes,
    Text,
}

#[derive(Clone, Copy, Default)]
pub struct Purpose<'a> {
    /// The kind of `object`.
    pub subject: Option<&'a str>,
    /// A level of effort is the fuzzer's to choose.
    pub has_setting: bool,
    /// It is told whether this piece is the last.
    pub feeds: bool,
    /// Its first other number is `size`.
    pub measures: bool,
    /// It makes an object for another call, and so gets no data, nor further objects.
    pub is_helper: bool,
}

pub fn destruction(destructor: &Destructor, variable: &str) -> String {
    let first = format!("{}{variable}", if destructor.by_address { "&" } else { "" });
    let rest = ", 0".repeat(destructor.arity.saturating_sub(1));
    format!("if ({variable}) {}((void *){first}{rest});", destructor.function)
}

fn is_bytes(ty: &Type) -> bool {
    ty.pointee().is_some_and(Type::is_byte)
}

fn plainest(argument: &Argument, values: &Values) -> Option<i64> {
    let first = match values {
        Values::OneOf(all) => all.first().map(|it| it.value),
        Values::Range { min, .. } => Some(*min),
        _ => None,
    };
    argument.usual.into_iter().chain([0]).chain(first).find(|it| values.admits(*it))
}

impl Binder<'_> {
    /// Whether it turns bytes into bytes.
    pub fn is_coder(&self, contract: &Contract) -> bool {
        let bound = self.bind(contract, Purpose::default(), "");
        bound.is_some_and(|it| it.input.is_some() && it.output.is_some())
    }

    /// The call, if it turns bytes into an object of this kind.
    pub fn parser(&self, contract: &Contract, kind: &str) -> Option<Bound> {
        let bound = self.bind(contract, Purpose::default(), "")?;
        (contract.makes(kind) && bound.input.is_some() && bound.product.is_some()).then_some(bound)
    }

    /// The call that makes such an object from nothing. Its variables begin with `prefix`.
    pub fn maker(&self, kind: &str, prefix: &str) -> Option<Bound> {
        let makers = self.contracts.iter().filter(|it| it.makes(kind));
        let bound = makers.filter_map(|it| {
            let bound = self.bind(it, Purpose { is_helper: true, ..Purpose::default() }, prefix)?;
            let rank = (std::cmp::Reverse(it.uses), it.arguments.len(), it.name().len());
            bound.product.is_some().then_some((rank, bound))
        });
        Some(bound.min_by_key(|(rank, _)| *rank)?.1)
    }

    /// `None` if an argument has no plain value.
    pub fn bind(&self, contract: &Contract, purpose: Purpose, prefix: &str) -> Option<Bound> {
        let mut call = Binding { contract, purpose, prefix, ..Binding::of(contract) };
        let values = (0..contract.arguments.len()).map(|index| call.argument(self, index));
        let values = values.collect::<Option<Vec<_>>>()?;
        call.finish(&values)
    }
}

struct Binding<'a> {
    contract: &'a Contract,
    purpose: Purpose<'a>,
    prefix: &'a str,
    bound: Bound,
    /// A pointer to output that the callee sets, and what frees that.
    given: Option<(String, Option<Destructor>, bool)>,
    length: Option<String>,
}

impl<'a> Binding<'a> {
    fn of(contract: &'a Contract) -> Self {
        let (purpose, prefix, bound, given, length) = Default::default();
        Self { contract, purpose, prefix, bound, given, length }
    }

    /// Declares what the argument points to, and gives its name.
    fn variable(&mut self, index: usize, value: &str) -> Option<String> {
        let ty = self.contract.arguments[index].ty.pointee().filter(|it| it.size.is_some())?;
        let name = format!("{}a{index}", self.prefix);
        self.bound.lines.push(format!("{}{name} = {value};", specifier(&ty.spelling)));
        Some(name)
    }

    fn argument(&mut self, binder: &Binder, index: usize) -> Option<String> {
        let Self { contract, purpose, .. } = *self;
        let argument = &contract.arguments[index];
        let (name, cast) = (Name::new(&argument.name), |it: &str| format!("(void *){it}"));
        let is_data = contract.data_argument() == Some(index) && !purpose.is_helper;
        let is_room = !self.bound.has_room
            && is_bytes(&argument.ty)
            && !purpose.is_helper
            && !name.suggests(hint::ERR);
        let of_data = |of: &usize| contract.data_argument() == Some(*of) && !purpose.is_helper;
        let of_room = |of: &usize| matches!(contract.arguments[*of].role, Role::Output { .. });
        let is_stream = argument
            .role
            .members()
            .iter()
            .any(|it| it.timing != Timing::OnceIfChosen && it.value.ty.is_pointer());
        Some(match &argument.role {
            Role::Buffer { element: 1, .. } | Role::Text { element: 1, .. } if is_data => {
                let is_text = matches!(argument.role, Role::Text { .. });
                self.bound.input = Some(if is_text { Form::Text } else { Form::Bytes });
                cast("in")
            }
            Role::Output { .. }
            | Role::Huge { is_input: false }
            | Role::SpareRoom { is_input: false, .. }
            | Role::Fixed { is_input: false, .. }
                if is_room =>
            {
                if let Role::Fixed { bytes, .. } = argument.role {
                    self.length = Some(bytes.to_string());
                }
                self.bound.has_room = true;
                cast("out")
            }
            Role::Length { of, unit: 1, .. } if of_data(of) => "size".into(),
            Role::Length { of, unit: 1, .. } if of_room(of) => "room".into(),
            Role::End { of } if of_data(of) => cast("(in + size)"),
            Role::LengthCell { of, unit: 1 } if of_data(of) => {
                format!("&{}", self.variable(index, "size")?)
            }
            Role::LengthCell { unit: 1, .. } => {
                self.length = self.variable(index, "room");
                format!("&{}", self.length.as_ref()?)
            }
            Role::Cell(_) => {
                let cell = self.variable(index, "0")?;
                if name.is_length() && !name.says(hint::CONSUMED) {
                    self.length = Some(cell.clone());
                }
                format!("&{cell}")
            }
            Role::Out(product) => {
                let slot = self.variable(index, "0")?;
                self.take(product, &slot, argument.ty.pointee()?, name.says(hint::TELLS_ERROR));
                format!("&{slot}")
            }
            Role::Initialised { destructor, members, .. } if members.is_empty() => {
                let place = format!("(&{})", self.variable(index, "{0}")?);
                self.bound.product = Some((place.clone(), destructor.clone()));
                place
            }
            Role::Final => if purpose.feeds { "is_last" } else { "1" }.into(),
            Role::Number(_)
                if !name.says(hint::EFFORT) && std::mem::take(&mut self.purpose.measures) =>
            {
                "size".into()
            }
            Role::Number(values) => {
                let usual = plainest(argument, values)?;
                if purpose.has_setting && name.says(hint::EFFORT) && self.bound.setting.is_none() {
                    self.bound.setting =
                        Some((Argument { name: "setting".into(), ..argument.clone() }, usual));
                    return Some("setting".into());
                }
                usual.to_string()
            }
            Role::Object(object) if object.by_address || object.is_freed || is_stream => {
                return None;
            }
            Role::Object(object) if !object.after.is_empty() => return None,
            Role::Object(object) if purpose.subject == Some(&object.kind) => "object".into(),
            Role::Object(object)
                if !purpose.is_helper && (argument.is_essential || !argument.is_nullable) =>
            {
                let Some(made) = binder.maker(&object.kind, &format!("a{index}_")) else {
                    return argument.is_nullable.then(|| "0".into());
                };
                let (object, destructor) = made.product?;
                self.bound.lines.extend(made.lines);
                self.bound.lines.push(format!("if (!{object}) return 0;"));
                self.bound.cleanup.extend(destructor.map(|it| destruction(&it, &object)));
                object
            }
            Role::Null | Role::UserData | Role::Element | Role::Counted(_) => "0".into(),
            _ if argument.is_nullable => "0".into(),
            Role::Struct { .. } if !argument.ty.points_to_const() => {
                format!("&{}", self.variable(index, "{0}")?)
            }
            Role::Length { of, .. } if contract.arguments[*of].is_nullable => "0".into(),
            _ => return None,
        })
    }

    /// Notes what the call leaves in `variable`.
    fn take(&mut self, product: &Product, variable: &str, ty: &Type, is_message: bool) {
        match product {
            Product::Owned { destructor, .. } if !is_message => {
                self.bound.product = Some((variable.to_owned(), destructor.clone()))
            }
            Product::Memory { destructors, is_text } if is_bytes(ty) && !is_message => {
                let plain =
                    destructors.iter().find(|it| !it.has_header).filter(|_| destructors.len() == 1);
                self.given = Some((variable.to_owned(), plain.cloned(), *is_text));
            }
            _ => {}
        }
    }

    fn finish(mut self, values: &[String]) -> Option<Bound> {
        let (contract, result) = (self.contract, format!("{}result", self.prefix));
        let ty = contract.result_type();
        if ty.record().is_some()
            || contract.function.member().is_some()
            || !contract.function.definition.is_empty()
        {
            return None;
        }
        let call = format!("{}({});", contract.name(), values.join(", "));
        self.bound.lines.push(match ty.kind {
            Kind::Void => call,
            _ => format!("{}{result} = {call}", specifier(&ty.spelling)),
        });
        self.take(&contract.result, &result, ty, false);
        let may_count = matches!(ty.kind, Kind::Int { .. }) && !contract.gives_status;
        let counts_bytes = ty.spelling.ends_with("size_t")
            || pattern!(r"(?i)\breturns [^.]*\b(bytes|consumed)\b")
                .is_match(&contract.function.comment);
        let is_count = may_count && self.length.is_none() && self.bound.has_room;
        self.bound.has_failed = match contract.failure() {
            _ if is_count => format!("(size_t){result} > room"),
            // It may stop before the end of its data.
            _ if may_count && self.purpose.feeds && counts_bytes => {
                format!("(size_t){result} != size")
            }
            None => "0".into(),
            Some((Failure::Zero, _)) => format!("!{result}"),
            Some((Failure::NonZero, _)) => format!("{result} != 0"),
            Some((Failure::Negative, _)) if ty.size == Some(4) => format!("(int){result} < 0"),
            Some((Failure::Negative, _)) => format!("(long){result} < 0"),
        };
        let length = self.length.or(is_count.then_some(result));
        let (start, is_text) = match self.given {
            Some((start, destructor, is_text)) => {
                self.bound.has_failed = match self.bound.has_failed == format!("!{start}") {
                    true => self.bound.has_failed,
                    false => format!("{} || !{start}", self.bound.has_failed),
                };
                self.bound.cleanup.splice(..0, destructor.map(|it| destruction(&it, &start)));
                (Some(start), is_text)
            }
            None => {
                // Beside a status, nothing says where bytes end. A digest needs no end.
                let is_char = |it: &Argument| {
                    it.ty.pointee().is_some_and(|it| it.kind == Kind::Char && !it.is_const)
                };
                let has_end = ty.kind == Kind::Void
                    || self.purpose.subject.is_some()
                    || contract.arguments.iter().any(is_char);
                (self.bound.has_room.then(|| "out".into()), has_end || !contract.gives_status)
            }
        };
        self.bound.output = start.and_then(|start| match length {
            Some(length) => Some((start, length, Form::Bytes)),
            None if is_text => Some((
                start.clone(),
                format!("__builtin_strlen((const char *){start})"),
                Form::Text,
            )),
            None => None,
        });
        Some(self.bound)
    }
}
